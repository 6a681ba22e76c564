"""A plant that obeys every hint, and its own PMS too if it has one."""

from typing import Self

from msgspec import Struct, structs

from emsd.advice import Action, Advice
from emsd.bus import Bus, Layout, Source, derated_kw, is_set
from emsd.plant import Genset, Plant, Pms, signal_name, ticks
from emsd.schedule.conventional import ThresholdRule
from emsd.snapshot import Readings


class LoadedBus(Struct, frozen=True):
    """A bus in one tick. `online` has each genset's capacity; `capacity_kw` counts the supplies too."""

    members: tuple[str, ...]
    load_kw: float | None
    capacity_kw: float
    limit_kw: float
    online: dict[str, float]


class Switchboard:
    """A set told to start in tick t is online at t + ceil(start_s / period_s); one told to stop is off at t + 1."""

    def __init__(self, plant: Plant, period_s: float) -> None:
        self.plant, self.period_s = plant, period_s
        self.layout = Layout(plant)
        self.gensets = {genset.name: genset for genset in plant.gensets}
        self.tick = -1
        self.online: dict[str, int] = {}  # the first tick in which each may stop, oldest first
        self.starting: dict[str, int] = {}  # the tick in which each is due
        self.starts = 0
        self.buses: list[LoadedBus] = []
        self._rested_at: dict[str, int] = {}
        self._tripped: set[str] = set()
        self._jammed: set[str] = set()
        self._kept: set[str] = set()
        self._rules: dict[tuple[str, ...], ThresholdRule] = {}
        self._unlit = {section.name for section in plant.bus_sections}
        self._readings: Readings = {}
        self._buses: list[Bus] = []

    @classmethod
    def pms_alone(cls, plant: Plant, period_s: float) -> Self:
        return cls(structs.replace(plant, pms=plant.pms or Pms(), stops=None), period_s)

    def read(self, readings: Readings) -> dict[str, float | None]:
        """Moves on one tick, and adds the sets' own signals to the readings."""
        self.advance(readings)
        return {**readings, **self._signals()}

    def advance(self, readings: Readings) -> None:
        if self.plant.pms:
            for bus in self._buses:
                self._run_pms(self._beside_others(bus), self.plant.pms)
        self.tick += 1
        self._readings, self._buses = readings, self.layout.buses(readings)
        for name in [name for name, due in self.starting.items() if due <= self.tick and name not in self._jammed]:
            del self.starting[name]
            self.online[name] = self.tick + ticks(self.gensets[name].min_run_s, self.period_s)
        for bus in self._buses:
            if bus.load_kw is not None and self._unlit.intersection(bus.members):
                self._light(bus, bus.load_kw)
        self.buses = [self._loaded(self._beside_others(bus)) for bus in self._buses]

    def obey(self, advice: Advice) -> None:
        self._kept = {genset.name for bus in advice.sections for genset in bus.gensets if genset.keep_running}
        for section in advice.sections:
            for name in section.hint.gensets:
                if section.hint.action is Action.START:
                    self._start(name)
                elif self._may_stop(name):
                    self._stop(name)

    def trip(self, name: str) -> None:
        self._tripped.add(name)
        self.starting.pop(name, None)
        self._stop(name)

    def jam(self, name: str) -> None:
        """The engine will run up, and never connect."""
        self._jammed.add(name)

    def repair(self, name: str) -> None:
        if name in self._jammed:
            self.starting.pop(name, None)
        self._jammed.discard(name)
        self._tripped.discard(name)

    def _flag(self, name: str, key: str) -> bool:
        return is_set(self._readings, signal_name(name, key), unread=False, unmapped=True)

    def _may_start(self, name: str) -> bool:
        idle = name not in self.online and name not in self.starting and self._rested_at.get(name, 0) <= self.tick
        return idle and name not in self._tripped and self._flag(name, "available") and self._flag(name, "auto")

    def _may_stop(self, name: str) -> bool:
        return name in self.online and self.online[name] <= self.tick and self._flag(name, "auto")

    def _start(self, name: str) -> None:
        if self._may_start(name):
            self.starting[name] = self.tick + self.gensets[name].start_ticks(self.period_s)
            self.starts += 1

    def _stop(self, name: str) -> None:
        if self.online.pop(name, None) is not None:
            self._rested_at[name] = self.tick + 1 + ticks(self.gensets[name].min_off_s, self.period_s)

    def _on(self, bus: Bus, names: dict[str, int] | dict[str, Genset]) -> list[Source]:
        return [
            Source(name, section, derated_kw(self.gensets[name], self._readings))
            for name in names
            if (section := self.layout.section_of[name]) in bus.members
        ]

    def _beside_others(self, bus: Bus) -> Bus:
        return bus.beside([(other, self._on(other, self.online)) for other in self._buses if other is not bus])

    def _light(self, bus: Bus, load_kw: float) -> None:
        """The fewest sets, in order, that carry a bus's first load; they are free to stop."""
        self._unlit.difference_update(bus.members)
        for source in self._on(bus, self.gensets):
            lineup = self._on(bus, self.online)
            if (lineup or bus.supplies) and load_kw <= bus.max_load_share * bus.capacity_kw(lineup):
                return
            if self._may_start(source.name):
                self.online[source.name] = self.tick

    def _loaded(self, bus: Bus) -> LoadedBus:
        lineup = self._on(bus, self.online)
        online = {source.name: source.capacity_kw for source in lineup}
        return LoadedBus(bus.members, bus.load_kw, bus.capacity_kw(lineup), bus.limit_kw(lineup), online)

    def _run_pms(self, bus: Bus, pms: Pms) -> None:
        """The PMS acts on the last tick after the hints have, so the two never start a set each for one need."""
        rule = self._rules.setdefault(bus.members, ThresholdRule(pms, self.period_s))
        online = self._on(bus, self.online)
        starting = [source for source in self._on(bus, self.starting) if self.starting[source.name] >= self.tick]
        spare = [source.name for source in self._on(bus, self.gensets) if self._may_start(source.name)]
        blocked = is_set(self._readings, "stop_block", unread=True, unmapped=False) or not self.plant.stopping_pms
        free = [source for source in online if not (pms.stop_block_wired and source.name in self._kept)]
        could_stop = free and len(online) > 1 and not starting and not blocked
        rest = [source for source in online if source is not free[-1]] if could_stop else None
        start, stop = rule.wants_start(bus, online + starting), rule.wants_stop(bus, rest)
        if start and spare:
            self._start(spare[0])
            rule.ticks_above = 0
        elif stop and self._may_stop(free[-1].name):
            self._stop(free[-1].name)
            rule.ticks_below = 0

    def _signals(self) -> dict[str, float | None]:
        signals: dict[str, float | None] = {}
        for bus in self.buses:
            for name, genset in self.gensets.items():
                if self.layout.section_of[name] in bus.members:
                    signals |= self._genset_signals(genset, bus)
        for section in self.layout.sections:
            signals[signal_name(section.name, "load_kw")] = self.layout.load_kw(section, self._readings)
        return signals

    def _genset_signals(self, genset: Genset, bus: LoadedBus) -> dict[str, float | None]:
        name = genset.name
        values: dict[str, float | None] = {"online": float(name in self.online)}
        if genset.kw or signal_name(name, "kw") in self._readings:
            share = bus.online.get(name, 0.0) / (bus.capacity_kw or 1)
            values["kw"] = None if bus.load_kw is None else bus.load_kw * share
        if genset.running or signal_name(name, "running") in self._readings:
            values["running"] = float(name in self.online or name in self.starting)
        if genset.available:
            values["available"] = float(name not in self._tripped and self._flag(name, "available"))
        return {signal_name(name, key): value for key, value in values.items()}
