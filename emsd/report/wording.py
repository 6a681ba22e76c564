"""The sentences and figures that the terminal and the page share."""

from collections.abc import Iterator

from msgspec import Struct

from emsd.advice import Status
from emsd.plant import Plant, Pms
from emsd.replay import Findings, Policy
from emsd.replay.ledger import Outcome
from emsd.sources.log import Log


class Measure(Struct, frozen=True):
    """A field of `Outcome`. Less is better for each."""

    field: str
    label: str
    decimals: int

    def of(self, outcome: Outcome) -> float | None:
        value: float | None = getattr(outcome, self.field)
        return None if value is None else round(value, self.decimals)

    def text(self, outcome: Outcome) -> str:
        value = self.of(outcome)
        return "-" if value is None else f"{value:,.{self.decimals}f}"

    def excess(self, findings: Findings, other: Policy = Policy.PMS) -> float:
        """How much more emsd took than the other."""
        return (self.of(findings.outcomes[Policy.EMSD]) or 0) - (self.of(findings.outcomes[other]) or 0)


MEASURES = (
    Measure("short_min", "Minutes short of reserve", 1),
    Measure("overload_min", "Minutes overloaded", 1),
    Measure("starts", "Starts", 0),
    Measure("running_h", "Running hours", 1),
    Measure("low_load_h", "Hours at low load", 1),
    Measure("fuel_kg", "Estimated fuel, kg", 0),
    Measure("cost", "Total cost, set-minutes", 0),
)
COST = MEASURES[-1]
STATUS_WORDS = {
    Status.DEGRADED: "frozen, implausible or partly unread",
    Status.NO_DATA: "without a load",
}


def duration(seconds: float) -> str:
    units = ((2 * 86_400, 86_400, "days"), (7200, 3600, "h"), (120, 60, "min"), (0, 1, "s"))
    return next(f"{round(seconds / size, 2):g} {unit}" for least, size, unit in units if seconds >= least)


def extent(log: Log) -> str:
    first, last = (log.time(tick).strftime("%Y-%m-%d %H:%M:%S") for tick in (0, log.ticks - 1))
    return f"{log.ticks:,} periods of {log.period_s:g} s, from {first} to {last} UTC."


def comparison(findings: Findings, other: Policy, name: str) -> str:
    excess, theirs = COST.excess(findings, other), findings.outcomes[other].cost
    worse = [
        measure.label.lower().removesuffix(", kg") for measure in MEASURES[:-1] if measure.excess(findings, other) > 0
    ]
    share = f"{100 * abs(excess) / max(theirs, 1):.1f} %"
    if excess > 0:
        return f"emsd did worse than {name}: its total cost was {share} higher."
    overall = (
        f"emsd did better than {name}: its total cost was {share} lower."
        if excess
        else f"emsd cost the same as {name}."
    )
    return f"{overall} It did worse on {', '.join(worse)}." if worse else overall


def verdicts(findings: Findings) -> Iterator[str]:
    if not findings.outcomes:
        yield "No gensets are configured, so this replay only forecasts. List them in --config to get hints."
        return
    if not findings.statuses[Status.OK]:
        yield "No period had sound data after the warm-up, so the figures say little. Check the load's unit and sign."
    yield comparison(findings, Policy.PMS, "the PMS alone")
    if Policy.CREW in findings.outcomes:
        yield comparison(findings, Policy.CREW, "the crew")


def forecast_verdict(findings: Findings) -> str:
    accuracy = findings.accuracy
    if accuracy is None:
        return "The log is too short or too faulty to score a forecast."
    steps, ratio = len(accuracy.error_kw), accuracy.error_ratio
    judgement = "" if ratio is None else f" ({100 * abs(1 - ratio):.1f} % {'worse' if ratio > 1 else 'better'})"
    return (
        f"Forecast by {findings.model}, up to {duration(steps * findings.period_s)} ahead: mean error "
        f"{sum(accuracy.error_kw) / steps:,.1f} kW, against {sum(accuracy.last_value_error_kw) / steps:,.1f} kW for "
        f'"the load stays as it is"{judgement}. The 80 % band held {100 * accuracy.within_band:.0f} % of the loads.'
    )


def caveats(findings: Findings, plant: Plant) -> Iterator[str]:
    if not findings.outcomes:
        return
    if findings.indicative:
        yield f"Reserve figures are indicative: a log at {findings.period_s:g} s misses the peaks between its rows."
    pms = plant.pms or Pms()
    yield (
        f"The PMS ({'as configured' if plant.pms else 'factory settings'}) starts a set above {pms.start_pct:g} % for "
        f"{pms.start_delay_s:g} s, and stops one if the rest stay below {pms.stop_pct:g} % for {pms.stop_delay_s:g} s."
    )
    if plant.stops is False and plant.pms is None:
        yield "With `stops: false` and no `pms` key, nothing in this replay stops a set for emsd. Add `pms: {}`."
    if findings.outcomes[Policy.EMSD].fuel_kg is None:
        yield "Fuel is estimated only when every genset has its `fuel_curve`."


def status_notes(findings: Findings) -> Iterator[str]:
    for status, words in STATUS_WORDS.items():
        if count := findings.statuses[status]:
            yield f"Periods {words}: {count:,} ({100 * count / findings.ticks:.1f} %)."
