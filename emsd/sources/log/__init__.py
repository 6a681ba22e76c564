"""The one reader of recorded logs. It needs a table library, so the daemon never imports it.

A file becomes `tables` of text; `layout` finds their columns; `time_columns`, `channels` and `mapping` choose among
them; a `recording` reads those; `clock` puts the rows in order; `voyage` joins the files; `grid` samples each tick.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from msgspec import Struct

from emsd.plant import Plant, signal_name
from emsd.signals import Role, role_of
from emsd.snapshot import Snapshot
from emsd.sources.log.choices import Choices
from emsd.sources.log.clock import Fault, Times
from emsd.sources.log.grid import Grid, looks_change_only
from emsd.sources.log.mapping import WHOLE_PLANT
from emsd.sources.log.stamps import SECOND
from emsd.sources.log.voyage import Voyage
from emsd.window import Samples

NO_CHOICES = Choices()
NO_PLANT = Plant()
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Log(Struct, frozen=True):
    """One value per tick and signal, NaN where it is missing. `load_kw` is the whole plant's load.

    `signals` is keyed by the names of `Plant.signals`, and has each section's `load_kw`.
    `chosen` says how the log was read, and `faults` what was wrong with it.
    """

    times_us: Times
    period_s: float
    load_kw: Samples
    signals: dict[str, Samples]
    chosen: tuple[str, ...] = ()
    faults: dict[Fault, int] = {}

    @property
    def ticks(self) -> int:
        return len(self.load_kw)

    @property
    def start(self) -> datetime:
        return self.time(0)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.chosen, *self.fault_notes)

    @property
    def fault_notes(self) -> list[str]:
        return [f"{fault.capitalize()}: {count:,}." for fault, count in self.faults.items()]

    def time(self, tick: int) -> datetime:
        return EPOCH + timedelta(microseconds=self.times_us.item(tick))

    def snapshots(self) -> Iterator[Snapshot]:
        for tick in range(self.ticks):
            values = ((name, series.item(tick)) for name, series in self.signals.items())
            yield Snapshot(tick, self.time(tick), {name: value if value == value else None for name, value in values})


def read_log(
    paths: Sequence[Path], choices: Choices = NO_CHOICES, plant: Plant = NO_PLANT, period_s: float | None = None
) -> Log:
    """The files of one voyage, with the signals that `plant` maps. Without `period_s`, at the log's own period."""
    voyage = Voyage(paths, plant, choices)
    mapping, faults = voyage.first.mapping, voyage.faults
    grid = Grid(voyage.series[mapping.load_names[0]], period_s, choices.hold_s, faults)
    chosen = [*reading_notes(voyage, choices), *voyage.notes, *period_notes(voyage, grid, period_s)]
    signals = {
        name: grid.sample(voyage.series.pop(name), is_flag=role_of(name) is Role.FLAG) for name in list(voyage.series)
    }
    loads_kw = {section: total([signals[name] for name in names]) for section, names in mapping.loads.items()}
    load_kw = total(list(loads_kw.values()))
    signals |= {signal_name(section, "load_kw"): kw for section, kw in loads_kw.items() if section != WHOLE_PLANT}
    if WHOLE_PLANT in loads_kw:
        others = {name: values for name, values in signals.items() if name not in mapping.load_names}
        signals = spread(load_kw, voyage.plant) | others
    missing = np.isnan(load_kw)
    faults[Fault.GAP] = int(missing[0]) + int(np.count_nonzero(missing[1:] & ~missing[:-1]))
    chosen += signal_notes(voyage, signals)
    chosen += doubts(load_kw, voyage)
    return Log(grid.ticks, grid.period_s, load_kw, signals, tuple(chosen), {f: faults[f] for f in Fault if faults[f]})


def total(parts: list[Samples]) -> Samples:
    with np.errstate(over="ignore"):
        return sum(parts[1:], parts[0])


def spread(load_kw: Samples, plant: Plant) -> dict[str, Samples]:
    """The whole plant's load says nothing of its sections: each takes a share by its rating, across closed ties."""
    rated_kw = {part.name: sum(source.rated_kw for source in plant.sources_of(part)) for part in plant.bus_sections}
    installed_kw = plant.installed_kw
    shares = {name: kw / installed_kw if installed_kw else 1 / len(rated_kw) for name, kw in rated_kw.items()}
    loads_kw = {
        signal_name(name, "load_kw"): load_kw if share == 1 else load_kw * share for name, share in shares.items()
    }
    closed = np.broadcast_to(1.0, len(load_kw))
    return loads_kw | {signal_name(tie.name, "closed"): closed for tie in plant.ties if tie.closed is not False}


def reading_notes(voyage: Voyage, choices: Choices) -> Iterator[str]:
    mapping = voyage.first.mapping
    zone = "" if voyage.zoned else f", in {choices.time_zone}" if choices.time_zone else ", with no zone: taken as UTC"
    yield f"Time: {voyage.first.time}{zone if voyage.dated else ', with no date: taken from 1970-01-01'}."
    for section, names in mapping.loads.items():
        whose = f" of {section}" if len(mapping.loads) > 1 else ""
        yield f"Load{whose}: {' + '.join(str(mapping.picks[name]) for name in names)}."
    if any(column.sample[:1] == ["simulated"] for column in voyage.first.layout.columns.every):
        yield "The log says that it is simulated."
    if WHOLE_PLANT in mapping.loads and len(voyage.plant.sections) > 1:
        yield "The sections share that load by their ratings, and a tie that the log lacks is taken as closed."


def period_notes(voyage: Voyage, grid: Grid, asked_s: float | None) -> Iterator[str]:
    own_s = grid.step_us / SECOND
    if grid.too_slow:
        yield f"The log has a row every {own_s:g} s, so it is taken at that period and not at {asked_s:g} s."
    elif grid.polls:
        yield f"The log has a row about every {own_s:g} s, and is sampled every {grid.period_s:g} s."
    load = voyage.series[voyage.first.mapping.load_names[0]]
    if not grid.hold_us and len(load.times) > 10 and looks_change_only(load, grid.step_us):
        yield (
            "The rows come at no steady pace. If the logger writes only when a value changes, give --hold SECONDS; "
            "if its pace was changed, set period_s to the slowest."
        )
    if voyage.faults[Fault.REPEATED] * 2 > len(load.times):
        yield (
            "Many rows share a time, and the first of each is used. If a column tells them apart, name it with --tags; "
            "if a spreadsheet has dropped the seconds, use the logger's own file."
        )


def doubts(load_kw: Samples, voyage: Voyage) -> Iterator[str]:
    if np.count_nonzero(load_kw < 0) > np.count_nonzero(load_kw > 0):
        yield "The load is mostly negative. If that is the logger's sign for power, map it with `scale: -1`."
    installed_kw = voyage.plant.installed_kw
    too_high = np.count_nonzero(load_kw > installed_kw) > np.count_nonzero(load_kw <= installed_kw)
    if installed_kw and (too_high or not np.any(abs(load_kw) > installed_kw / 100)):
        how = "mostly above" if too_high else "never above 1 % of"
        yield f"The load is {how} the plant's {installed_kw:,.0f} kW. If its unit is wrong, give --unit."


def signal_notes(voyage: Voyage, signals: dict[str, Samples]) -> Iterator[str]:
    mapping = voyage.first.mapping
    if others := [pick.told_as(name) for name, pick in mapping.picks.items() if name not in mapping.load_names]:
        yield f"Signals: {', '.join(others)}."
    if unread := [name for name in mapping.picks if name in signals and np.isnan(signals[name]).all()]:
        yield f"Without one readable value, so unread throughout and taken at their worst: {', '.join(unread)}."
    if lacking := [name for name in voyage.plant.signals() if name not in signals]:
        yield f"Not in the log, so taken as not mapped: {', '.join(lacking)}."
