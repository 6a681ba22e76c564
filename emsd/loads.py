"""Follows each section's load from tick to tick: its history, and what is wrong with its data."""

import math
from datetime import datetime

import msgspec
import numpy as np

from emsd.advice import Smoothed, six_digits
from emsd.bus import Bus, Layout
from emsd.gensets import Unit
from emsd.history import SectionHistory, Series, summed
from emsd.plant import Plant, Section, signal_name, ticks
from emsd.quality import FreezeWatch, Stillness, implausible
from emsd.schedule.risk import MEMORY_TICKS
from emsd.snapshot import Readings, Snapshot
from emsd.state import State, StateError
from emsd.window import Samples, Window

PEAK_S = 300.0
MOST_PEAK_TICKS = 100_000
TRUSTED_SHARE = 0.8
BLINK_TICKS = 2


class LoadWatch:
    def __init__(self, plant: Plant, layout: Layout, period_s: float, look_back: int) -> None:
        self.layout, self.look_back, self.installed_kw = layout, look_back, plant.installed_kw
        self.peak_ticks = min(ticks(PEAK_S, period_s) + 1, MOST_PEAK_TICKS)
        raw_ticks = max(look_back, MEMORY_TICKS, self.peak_ticks)
        self.signals = needed_signals(plant, layout)
        self.history = {
            section.name: SectionHistory(plant.smoothing, raw_ticks, look_back, self.peak_ticks)
            for section in layout.sections
        }
        self.freezes = {section.name: FreezeWatch(Stillness(), Stillness()) for section in layout.sections}
        self.drivers = {name: Series(look_back) for name in plant.drivers}
        self.switches = switches(plant)
        self.switches_read: dict[str, tuple[int, float]] = {}
        self.faults: dict[str, list[str]] = {}
        self.last: tuple[int, datetime] | None = None
        self.previous_time: datetime | None = None

    def record(self, snapshot: Snapshot, units: list[Unit]) -> None:
        skipped = max(0, snapshot.tick - self.last[0] - 1) if self.last else 0
        self.previous_time = self.last[1] if self.last and self.last[0] == snapshot.tick - 1 else None
        self.last = snapshot.tick, snapshot.time
        for section in self.layout.sections:
            load_kw = self.layout.load_kw(section, snapshot.signals)
            self.faults[section.name] = faults = self.judge(section, load_kw, snapshot.signals, units)
            believed = load_kw is not None and not implausible(load_kw, self.installed_kw)
            self.history[section.name].skip(skipped)
            self.history[section.name].append(load_kw if believed else None, trusted=not faults)
        for name in self.switches:
            if (value := snapshot.signals.get(name)) is not None:
                self.switches_read[name] = snapshot.tick, value
        for name, series in self.drivers.items():
            series.skip(skipped)
            series.append(snapshot.signals.get(signal_name("drivers", name)))

    def judge(self, section: Section, load_kw: float | None, readings: Readings, units: list[Unit]) -> list[str]:
        here = [unit for unit in units if unit.section == section.name]
        faults = [f"{name} was not read" for name in self.signals[section.name] if readings.get(name, 0) is None]
        faults += [unit.fault for unit in here if unit.fault]
        if load_kw is None:
            faults = faults or ["the load was not read"]
        elif implausible(load_kw, self.installed_kw):
            faults.append(f"a load of {load_kw:g} kW is implausible")
        heartbeat = readings.get(signal_name(section.name, "heartbeat"))
        dead_bus = bool(units) and not any(unit.counted for unit in here)
        frozen = self.freezes[section.name].fault(load_kw, heartbeat, dead_bus=dead_bus)
        return [*faults, frozen] if frozen else faults

    def was_trusted(self, section: str) -> bool:
        trust = self.history[section].trust.values
        return bool(np.count_nonzero(trust == 1) >= TRUSTED_SHARE * len(trust)) and not self.freezes[section].suspect

    def just_lost(self, tick: int) -> dict[str, float]:
        """The ties, modes, requests and supplies that have only just gone unread, as they were last read."""
        return {name: value for name, (at, value) in self.switches_read.items() if 0 < tick - at <= BLINK_TICKS}

    def raw_kw(self, bus: Bus) -> Samples:
        return summed([self.history[name].raw_kw for name in bus.members])

    def window(self, bus: Bus, snapshot: Snapshot) -> Window:
        smoothed_kw = summed([self.history[name].smoothed_kw for name in bus.members])[-self.look_back :]
        drivers = {name: series.values for name, series in self.drivers.items()}
        return Window(snapshot.tick, snapshot.time, self.raw_kw(bus)[-len(smoothed_kw) :], smoothed_kw, drivers)

    def smoothed(self, bus: Bus) -> Smoothed | None:
        if self.previous_time is None:
            return None
        kw = sum(self.history[name].smoothed_kw.values.item(-2) for name in bus.members)
        raw_kw = sum(self.history[name].raw_kw.values.item(-2) for name in bus.members)
        return None if math.isnan(kw) else Smoothed(self.previous_time, six_digits(kw), replaced=kw != raw_kw)

    def state(self) -> State:
        return {
            "last": self.last,
            "history": {name: history.state() for name, history in self.history.items()},
            "freezes": self.freezes,
            "switches_read": self.switches_read,
            "drivers": {name: series.values for name, series in self.drivers.items()},
        }

    def restore(self, state: State) -> None:
        if state["history"].keys() != self.history.keys():
            raise StateError("the state was saved for other sections")
        if state["drivers"].keys() != self.drivers.keys():
            raise StateError("the state was saved for other drivers")
        self.last = msgspec.convert(state["last"], tuple[int, datetime] | None)
        self.freezes = msgspec.convert(state["freezes"], dict[str, FreezeWatch])
        self.switches_read = msgspec.convert(state["switches_read"], dict[str, tuple[int, float]])
        for name, history in self.history.items():
            history.restore(state["history"][name])
        for name, series in self.drivers.items():
            series.restore(state["drivers"][name])


def switches(plant: Plant) -> list[str]:
    supplies = {signal_name(supply.name, "online") for supply in plant.supplies}
    return [name for name in plant.signals() if name.endswith((".closed", ".when", ".request")) or name in supplies]


def needed_signals(plant: Plant, layout: Layout) -> dict[str, list[str]]:
    """For each section, the signals without which it is degraded. Drivers and hour meters are not among them."""
    everywhere = tuple(section.name for section in layout.sections)
    places: dict[str, tuple[str, ...]] = {name: (name,) for name in everywhere}
    places |= {name: (at,) for name, at in layout.section_of.items()}
    places |= {supply.name: (supply.section,) for supply in plant.supplies}
    places |= {user.name: (user.section,) for user in plant.consumers}
    places |= {tie.name: tie.between for tie in plant.ties}
    concerned = {"stop_block": everywhere}
    for owner, part in plant.parts():
        keys = [key for key in part.__struct_fields__ if key != "running_h"]
        concerned |= {signal_name(owner, key): places.get(owner, everywhere) for key in keys}
    mapped = plant.signals()
    return {at: [name for name in concerned if name in mapped and at in concerned[name]] for at in everywhere}
