"""The power plant as it is built and set up: what does not change from tick to tick."""

import functools
import math
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct, field, structs

from emsd.signals import Signal
from emsd.smoothing import Smoothing

MAIN = "main"

Name = Annotated[str, Meta(min_length=1, max_length=64)]
Kilowatts = Annotated[float, Meta(gt=0, le=1e9)]
Seconds = Annotated[float, Meta(ge=0, le=7 * 86400)]
Percent = Annotated[float, Meta(gt=1, le=100)]
Minutes = Annotated[float, Meta(ge=0, le=1e9)]
FuelCurve = dict[Annotated[float, Meta(gt=1, le=120)], Annotated[float, Meta(ge=50, le=2000)]]


def signal_name(owner: str, key: str) -> str:
    """`DG1.online`, `port.load_kw`; the only section's signals need no prefix."""
    return key if owner == MAIN else f"{owner}.{key}"


@functools.lru_cache(maxsize=1024)
def ticks(seconds: float, period_s: float) -> int:
    """The whole periods that cover a time."""
    return math.ceil(round(seconds / period_s, 9))


class Genset(Struct, frozen=True):
    name: Name
    rated_kw: Kilowatts
    start_s: Seconds = 60.0
    min_run_s: Seconds = 600.0
    min_off_s: Seconds = 120.0
    min_load_pct: Annotated[float, Meta(ge=0, le=100)] = 30.0
    fuel_curve: FuelCurve | None = None  # g/kWh by per cent of the rating
    online: Signal | None = None
    kw: Signal | None = None
    available: Signal | None = None
    auto: Signal | None = None
    running: Signal | None = None
    available_kw: Signal | None = None
    running_h: Signal | None = None

    def __post_init__(self) -> None:
        if self.fuel_curve is not None and len(self.fuel_curve) < 2:
            raise ValueError("`fuel_curve` needs at least two points, such as {25: 210, 75: 190, 100: 186}")

    def start_ticks(self, period_s: float) -> int:
        return max(1, ticks(self.start_s, period_s))


class Supply(Struct, frozen=True):
    """Shore power, a shaft generator or a battery: counted as capacity, never scheduled."""

    name: Name
    rated_kw: Kilowatts
    online: Signal | bool
    section: Name = MAIN
    kw: Signal | None = None
    available_kw: Signal | None = None


class Consumer(Struct, frozen=True):
    """A heavy consumer that asks for its power before it starts."""

    name: Name
    rated_kw: Kilowatts
    request: Signal
    section: Name = MAIN
    kw: Signal | None = None


class Section(Struct, frozen=True):
    """A piece of busbar. Without `load_kw`, its load is the sum of its sets' and supplies' `kw`."""

    name: Name
    gensets: tuple[Name, ...] = ()
    load_kw: Signal | None = None
    heartbeat: Signal | None = None


class Tie(Struct, frozen=True):
    between: tuple[Name, Name]
    closed: Signal | bool

    @property
    def name(self) -> str:
        return "-".join(self.between)


class Reserve(StrEnum):
    """What the plant must be able to lose, from the least strict to the most."""

    NONE = "none"
    LARGEST_SET = "largest_set"
    LARGEST_SECTION = "largest_section"


class Mode(Struct, frozen=True):
    when: Signal | bool
    reserve: Reserve = Reserve.NONE
    min_sets: Annotated[int, Meta(ge=1)] = 1
    stops: bool | None = None

    def allows_stops(self, name: str) -> bool:
        """Unless it is said, a mode that is named for DP or manoeuvring allows none."""
        if self.stops is not None:
            return self.stops
        return not re.search(r"(?<![a-z])dp(?![a-z])|dynamic|man(oe|e|œ)uv", name.lower())


class Pms(Struct, frozen=True):
    """The load-dependent start and stop of the ship's own PMS. The defaults are a DEIF PPM 300's."""

    start_pct: Percent = 90.0
    start_delay_s: Seconds = 30.0
    stop_pct: Percent = 70.0
    stop_delay_s: Seconds = 30.0
    stop_block_wired: bool = False


class Costs(Struct, frozen=True):
    """In minutes of running an average set."""

    start: Minutes = 60.0
    short_minute: Minutes = 60.0
    overload_minute: Minutes = 300.0


class Priority(StrEnum):
    LIST = "list"
    RUNNING_HOURS = "running_hours"


class Plant(Struct, frozen=True):
    max_load_pct: Percent = 90.0
    costs: Costs = Costs()
    smoothing: Smoothing = Smoothing()
    stops: bool | None = None
    pms: Pms | None = None
    priority: Priority = Priority.LIST
    load_kw: Signal | None = None
    heartbeat: Signal | None = None
    stop_block: Signal | None = None
    gensets: Annotated[tuple[Genset, ...], Meta(max_length=32)] = ()
    sections: Annotated[tuple[Section, ...], Meta(max_length=8)] = ()
    ties: tuple[Tie, ...] = ()
    supplies: tuple[Supply, ...] = ()
    consumers: tuple[Consumer, ...] = ()
    modes: dict[Name, Mode] = field(default_factory=dict)
    drivers: dict[Name, Signal] = field(default_factory=dict)

    @property
    def bus_sections(self) -> tuple[Section, ...]:
        """The sections as configured, or else the one section `main`, which has everything."""
        return self.sections or (Section(MAIN, tuple(g.name for g in self.gensets), self.load_kw, self.heartbeat),)

    @property
    def installed_kw(self) -> float:
        return sum(genset.rated_kw for genset in self.gensets) + sum(supply.rated_kw for supply in self.supplies)

    @property
    def stopping_pms(self) -> Pms | None:
        """The PMS's settings, if it stops sets by itself."""
        if self.stops is None:
            return self.pms
        return None if self.stops else self.pms or Pms()

    def sources_of(self, section: Section) -> tuple[Genset | Supply, ...]:
        gensets = (genset for genset in self.gensets if genset.name in section.gensets)
        return (*gensets, *(supply for supply in self.supplies if supply.section == section.name))

    def load_signals(self, section: Section) -> tuple[str, ...]:
        """The signals whose sum is a section's load."""
        sources = self.sources_of(section)
        if section.load_kw is None and sources and all(source.kw for source in sources):
            return tuple(signal_name(source.name, "kw") for source in sources)
        return (signal_name(section.name, "load_kw"),)

    def signals(self) -> dict[str, Signal]:
        """Every mapped signal, under its name in a snapshot."""
        mapped = {
            signal_name(owner, key): value
            for owner, part in self.parts()
            for key, value in structs.asdict(part).items()
            if isinstance(value, Signal)
        }
        mapped |= {"stop_block": self.stop_block} if self.stop_block else {}
        return mapped | {signal_name("drivers", name): signal for name, signal in self.drivers.items()}

    def parts(self) -> Iterator[tuple[str, Struct]]:
        """Each named part that can have signals."""
        for parts in self.bus_sections, self.gensets, self.supplies, self.consumers, self.ties:
            yield from ((part.name, part) for part in parts)
        yield from self.modes.items()
