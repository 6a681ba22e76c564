"""The guards: rules without a price, which have the last word on every plan."""

from collections.abc import Callable

from msgspec import Struct

from emsd.advice import Action, GensetState, Hint, Reason
from emsd.gensets import Unit
from emsd.plant import Reserve
from emsd.schedule.situation import Lineup, Plan, Situation, duration, hint, kilowatts, names

NEWS_S = 300.0
WORTH_WAITING_S = 600.0


class StopGuard(Struct, frozen=True):
    """`why` is what the watchkeeper reads; it may use the fields of `facts`."""

    reason: Reason
    rule: str
    why: str
    forbids: Callable[[Situation, Unit], bool]


class StartGuard(Struct, frozen=True):
    """`missing` is above zero while a line-up breaks the rule, and falls with each set that helps."""

    reason: Reason
    rule: str
    why: str
    missing: Callable[[Situation, Lineup], float]


def deficit_kw(now: Situation, lineup: Lineup, demand_kw: float) -> float:
    return sum(max(0.0, demand_kw - limit_kw) for limit_kw in now.promised.limits_kw(lineup))


def reserve_missing(now: Situation, lineup: Lineup) -> float:
    return deficit_kw(now, lineup, now.load_kw) if now.bus.rules.reserves else 0


def request_missing(now: Situation, lineup: Lineup) -> float:
    return deficit_kw(now, lineup, now.load_kw + now.bus.requested_kw) if now.bus.requests_kw else 0


def peak_too_high(now: Situation, unit: Unit, extra_kw: float = 0) -> bool:
    return now.peak_kw + extra_kw > now.bus.limit_kw(now.without(unit))


def pms_would_restart(now: Situation, unit: Unit) -> bool:
    pms = now.plant.pms or now.plant.stopping_pms
    return pms is not None and now.peak_kw > now.bus.limit_kw(now.without(unit), pms.start_pct / 100)


def pms_would_stop(now: Situation, starts: Lineup) -> bool:
    pms = now.plant.stopping_pms
    if pms is None or pms.stop_block_wired or now.stop_blocked or not now.bus.rules.stops:
        return False
    return now.load_kw + now.bus.requested_kw < now.bus.limit_kw(now.counted + starts[:-1], pms.stop_pct / 100)


START_GUARDS = (
    StartGuard(
        Reason.MODE_RESERVE,
        "The line-up must survive the loss that the mode names",
        "{modes} needs more reserve at {load}",
        reserve_missing,
    ),
    StartGuard(
        Reason.MIN_SETS,
        "The plant must have the mode's `min_sets` online",
        "{modes} needs {min_sets} online",
        lambda now, lineup: now.promised.sets_missing(lineup),
    ),
    StartGuard(
        Reason.CONSUMER_REQUEST,
        "There must be room for each heavy consumer that asks",
        "{consumers} asks for {requested}",
        request_missing,
    ),
)

STOP_GUARDS = (
    StopGuard(
        Reason.DOUBTFUL_DATA,
        "A signal is missing, frozen or implausible, or was for over a fifth of the last five minutes; or the load has "
        "read the same eight times running, and no heartbeat is mapped",
        "the data is or was doubtful",
        lambda now, _: not now.trusted,
    ),
    StopGuard(Reason.WARMING_UP, "Fewer than 30 samples are known", "emsd is warming up", lambda now, _: not now.warm),
    StopGuard(
        Reason.MODE_FORBIDS_STOP,
        "An active mode allows no stops",
        "{modes} allows no stops",
        lambda now, _: not now.bus.rules.stops,
    ),
    StopGuard(
        Reason.STOP_BLOCKED, "The `stop_block` input is set", "stops are blocked", lambda now, _: now.stop_blocked
    ),
    StopGuard(
        Reason.STARTING,
        "Another set is starting, and carries no load yet",
        "another set does not carry load yet",
        lambda now, _: len(now.counted) > len(now.online),
    ),
    StopGuard(
        Reason.LAST_SET, "It is the last set on its bus", "it is the last set", lambda now, _: len(now.online) < 2
    ),
    StopGuard(
        Reason.MIN_SETS,
        "The plant would have fewer than the mode's `min_sets` online",
        "{modes} needs {min_sets} online",
        lambda now, unit: now.bus.sets_missing(now.without(unit)) > 0,
    ),
    StopGuard(
        Reason.MODE_RESERVE,
        "The rest would not have kept the mode's reserve at the last five minutes' peak",
        "{modes} needs it in reserve",
        lambda now, unit: bool(now.bus.rules.reserves) and peak_too_high(now, unit),
    ),
    StopGuard(
        Reason.RECENT_PEAK,
        "The rest could not have carried the last five minutes' raw peak within `max_load_pct`",
        "the load reached {peak} in the last 5 min",
        peak_too_high,
    ),
    StopGuard(
        Reason.CONSUMER_REQUEST,
        "The rest would have no room for a heavy consumer that asks",
        "{consumers} asks for {requested}",
        lambda now, unit: peak_too_high(now, unit, now.bus.requested_kw),
    ),
    StopGuard(Reason.MANUAL, "The set is under manual control", "it is in manual", lambda _, unit: not unit.auto),
    StopGuard(
        Reason.MIN_RUN,
        "The set has not run for `min_run_s`",
        "{run_left} of its minimum run remain",
        lambda _, unit: unit.run_left_s > 0,
    ),
    StopGuard(
        Reason.PMS_WOULD_REVERSE,
        "The PMS would start a set again. A start that the PMS would undo is held back too",
        "the PMS would start it again",
        pms_would_restart,
    ),
    StopGuard(
        Reason.PMS_STOPS,
        "With `stops: false`, stopping is the PMS's job; the set loses its keep-running bit",
        "it is not needed, but stops are left to the PMS",
        lambda now, _: now.plant.stops is False,
    ),
)


def facts(now: Situation, unit: Unit | None = None) -> dict[str, str]:
    rules = now.bus.rules
    return {
        "modes": f"mode {' + '.join(rules.modes)}",
        "min_sets": f"{rules.min_sets} set{'s' * (rules.min_sets > 1)}",
        "consumers": " + ".join(now.bus.requests_kw),
        "requested": kilowatts(now.bus.requested_kw),
        "load": kilowatts(now.load_kw + now.bus.load_elsewhere_kw * (Reserve.LARGEST_SECTION in rules.reserves)),
        "peak": kilowatts(now.peak_kw),
        "run_left": duration(unit.run_left_s if unit else 0),
    }


class Verdict(Struct, frozen=True):
    """The hint, and the set that emsd no longer needs, whoever stops it."""

    hint: Hint
    released: str | None = None

    def kept_running(self, units: Lineup) -> set[str]:
        if self.hint.action is Action.NONE:
            return set()
        return ({unit.name for unit in units if unit.counted} | set(self.hint.gensets)) - {self.released}


def guard(plan: Plan, now: Situation) -> Verdict:
    starts, reason, why = plan.starts, plan.reason, plan.why
    while starts and pms_would_stop(now, starts):
        starts = starts[:-1]
    if plan.starts and not starts:
        reason, why = Reason.PMS_WOULD_REVERSE, "another set might help, but the PMS would stop it again"
    for rule in reversed(START_GUARDS):
        if rule.missing(now, now.counted) > 0 and (starts := required(rule, now, starts)):
            reason, why = rule.reason, rule.why.format_map(facts(now))
    lack = shortage(now, starts)
    if now.blinking and (starts or lack):
        starts, lack = tuple(unit for unit in starts if unit.hinted is Action.START), None
        reason, why = (reason, why) if starts else (Reason.DOUBTFUL_DATA, "a signal was lost; waiting for the next")
    if starts:
        return start(now, starts, reason, f"{why}; {lack}" if lack else why)
    if lack:
        known = all(unit.state is not GensetState.UNKNOWN for unit in now.units)
        return Verdict(hint(Action.HOLD, (), Reason.NO_SET_LEFT if known else Reason.DOUBTFUL_DATA, lack))
    settled = len(now.counted) == len(now.online)
    return guarded_stop(plan, now) if plan.stops and settled else hold(now, plan.reserved, reason, why)


def start(now: Situation, starts: Lineup, reason: Reason, why: str) -> Verdict:
    failed = [unit for unit in now.units if unit.failed_ago_s < NEWS_S and not unit.counted and unit not in starts]
    if failed:
        reason, why = Reason.START_FAILED, f"{why}; {names(failed)} dropped out or did not come online"
    return Verdict(hint(Action.START, [unit for unit in now.units if unit in starts], reason, why))


def hold(now: Situation, reserved: Unit | None, reason: Reason, why: str) -> Verdict:
    if starting := [unit for unit in now.units if unit.state is GensetState.STARTING]:
        reason, why = Reason.STARTING, f"waiting for {names(starting)} to carry load"
    elif reserved and (objection := stop_objection(now, reserved)) and objection.reason is not Reason.PMS_STOPS:
        return held_back(now, reserved, objection)
    return Verdict(hint(Action.HOLD, (), reason, why))


def required(rule: StartGuard, now: Situation, starts: Lineup) -> Lineup:
    """These starts, and what more the rule needs: the set that helps most, the one already hinted, the first."""
    while (missing := rule.missing(now, now.counted + starts)) > 0:
        left = {unit.name: rule.missing(now, (*now.counted, *starts, unit)) for unit in now.spare(starts)}
        helpful = [unit for unit in now.spare(starts) if left[unit.name] < missing]
        if not helpful:
            break
        starts += (min(helpful, key=lambda unit: (unit.hinted is not Action.START, left[unit.name])),)
    return starts


def shortage(now: Situation, starts: Lineup) -> str | None:
    """What is still missing when no further set can help."""
    lineup = now.counted + starts
    missing_kw = now.load_kw + now.bus.requested_kw - now.promised.limit_kw(lineup)
    ruled = bool(now.bus.rules.reserves or now.bus.requests_kw)
    if missing_kw > 0 and (ruled or not now.spare(starts)):
        if unknown := [unit for unit in now.units if unit.state is GensetState.UNKNOWN and not unit.counted]:
            return f"the state of {names(unknown)} is not known, so check the reserve"
        resting = [unit for unit in now.units if unit.state is GensetState.COOLING_DOWN and not unit.may_start]
        until = f" until {names(resting)} can start again" if resting else ""
        return f"{kilowatts(missing_kw)} of reserve is missing and no other set can start: reduce the load{until}"
    if now.promised.sets_missing(lineup) and not now.promised.sources_elsewhere:
        return "{modes} needs {min_sets} online, and no other set can start".format_map(facts(now))
    return None


def stop_objection(now: Situation, unit: Unit) -> StopGuard | None:
    return next((rule for rule in STOP_GUARDS if rule.forbids(now, unit)), None)


def guarded_stop(plan: Plan, now: Situation) -> Verdict:
    objections = []
    for unit in plan.stops:
        objection = stop_objection(now, unit)
        if objection is None:
            why = f"the others would carry {kilowatts(now.load_kw)}, with room up to "
            why += kilowatts(now.bus.limit_kw(now.without(unit)))
            return Verdict(hint(Action.STOP, (unit,), plan.reason, why), released=unit.name)
        objections.append((objection, unit))
        if objection.reason is Reason.MIN_RUN and unit.run_left_s <= WORTH_WAITING_S:
            break  # rather than stop a set that comes before it in priority
    objection, unit = next((pair for pair in objections if pair[0].reason is Reason.PMS_STOPS), objections[0])
    return held_back(now, unit, objection)


def held_back(now: Situation, unit: Unit, objection: StopGuard) -> Verdict:
    why = f"{unit.name} stays on: {objection.why.format_map(facts(now, unit))}"
    released = unit.name if objection.reason is Reason.PMS_STOPS else None
    return Verdict(hint(Action.HOLD, (), objection.reason, why), released)
