"""Prometheus metrics. A value that is missing or has expired is absent, never 0."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from prometheus_client import Metric, generate_latest

from emsd.advice import Action, Advice, GensetAdvice, GensetState, SectionAdvice, Status
from emsd.outputs.latest import Latest
from emsd.outputs.links import Link, LinkState

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Part = TypeVar("Part")


class Family(NamedTuple, Generic[Part]):
    """With a `label`, `value` gives a number for each of that label's values. A name in `_total` is a counter."""

    name: str
    meaning: str
    value: Callable[[Part], float | dict[str, float] | None]
    label: str | None = None


def one_of(choices: Iterable[str], chosen: str) -> dict[str, float]:
    return {str(choice): choice == chosen for choice in choices}


def peaks_kw(bus: SectionAdvice) -> dict[str, float] | None:
    forecast = bus.forecast
    return {"p10": max(forecast.p10), "p50": max(forecast.p50), "p90": max(forecast.p90)} if forecast else None


DAEMON: tuple[Family[Latest], ...] = (
    Family("emsd_advice_valid", "1 while there is an advice that has not expired", lambda d: d.advice is not None),
    Family("emsd_advice_age_seconds", "Time since the last advice", lambda d: d.age_s),
    Family("emsd_advice_sequence", "The tick's number", lambda d: d.advice.sequence if d.advice else None),
)

SECTION: tuple[Family[SectionAdvice], ...] = (
    Family("emsd_section_status", "1 for the status it is in", lambda s: one_of(Status, s.status), "status"),
    Family("emsd_section_action", "1 for the hinted action", lambda s: one_of(Action, s.hint.action), "action"),
    Family("emsd_section_reason", "1 for the hint's reason", lambda s: {s.hint.reason.value: 1}, "reason"),
    Family("emsd_section_keep_running", "1 asks the PMS to stop no set here", lambda s: s.keep_running),
    Family("emsd_section_load_kw", "The raw load", lambda s: s.load_kw),
    Family("emsd_section_capacity_kw", "The online capacity", lambda s: s.capacity_kw),
    Family("emsd_section_limit_kw", "Above this load it is short of reserve", lambda s: s.limit_kw),
    Family("emsd_forecast_peak_kw", "A decile's highest value over the horizon", peaks_kw, "decile"),
    Family(
        "emsd_forecast_skill",
        "Share of the last value's loss that is saved",
        lambda s: s.forecast.skill if s.forecast else None,
    ),
)

GENSET: tuple[Family[GensetAdvice], ...] = (
    Family("emsd_genset_state", "1 for the state it is in", lambda g: one_of(GensetState, g.state), "state"),
    Family("emsd_genset_kw", "The set's load", lambda g: g.kw),
    Family("emsd_genset_keep_running", "1 asks the PMS not to stop this set", lambda g: g.keep_running),
)

DEVICE: tuple[Family[Link], ...] = (
    Family("emsd_link_up", "1 if any of the device's signals was read", lambda d: d.state is not LinkState.LOST),
    Family("emsd_link_missing_signals", "Signals that were not read in this tick", lambda d: len(d.missing)),
    Family("emsd_link_missed_reads_total", "Signals that were not read, over all ticks", lambda d: d.missed_reads),
)


class Families(Generic[Part]):
    """A Prometheus collector: these families, measured on parts that each come with their labels."""

    def __init__(self, families: Iterable[Family[Part]], parts: list[tuple[dict[str, str], Part]]) -> None:
        self._families = families
        self._parts = parts

    def collect(self) -> Iterator[Metric]:
        for family in self._families:
            stem = family.name.removesuffix("_total")
            metric = Metric(stem, family.meaning, "gauge" if stem == family.name else "counter")
            for labels, part in self._parts:
                value = family.value(part)
                if isinstance(value, dict):
                    for choice, number in value.items():
                        metric.add_sample(family.name, labels | {str(family.label): choice}, number)
                elif value is not None:
                    metric.add_sample(family.name, labels, value)
            yield metric


def daemon_metrics(latest: Latest) -> bytes:
    return generate_latest(Families(DAEMON, [({}, latest)]))


def tick_metrics(advice: Advice, links: list[Link]) -> bytes:
    sections = [({"section": bus.name}, bus) for bus in advice.sections]
    gensets = [({"genset": genset.name}, genset) for bus in advice.sections for genset in bus.gensets]
    devices = [({"device": link.device}, link) for link in links]
    collectors = (Families(SECTION, sections), Families(GENSET, gensets), Families(DEVICE, devices))
    return b"".join(generate_latest(collector) for collector in collectors)
