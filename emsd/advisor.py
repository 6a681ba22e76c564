"""The core: one snapshot in, one advice out, with no I/O and no clock."""

import math
from datetime import datetime, timedelta

import msgspec
import numpy as np

from emsd import state
from emsd.advice import (
    SCHEMA,
    VALID_PERIODS,
    Action,
    Advice,
    Forecast,
    GensetAdvice,
    GensetState,
    Hint,
    Reason,
    SectionAdvice,
    Smoothed,
    Status,
)
from emsd.bus import Bus, Layout, is_set
from emsd.forecast.learner import Learner
from emsd.forecast.network import Network
from emsd.gensets import Conduct, GensetWatch, Unit
from emsd.history import SectionHistory, Series, summed
from emsd.plant import Plant, Reserve, Section, signal_name, ticks
from emsd.quality import FreezeWatch, Stillness, implausible
from emsd.schedule.guards import Verdict, guard
from emsd.schedule.outlook import MEMORY_TICKS, Outlook
from emsd.schedule.planner import Planner
from emsd.schedule.situation import Lineup, Situation
from emsd.snapshot import Readings, Snapshot
from emsd.state import StateError
from emsd.window import Prediction, Samples, Window

WARM_UP_SAMPLES = 30
PEAK_S = 300.0
MOST_PEAK_TICKS = 100_000
TRUSTED_SHARE = 0.8
MOST_LEARNERS = 16

NO_DATA = Verdict(Hint(Action.NONE, (), Reason.NO_DATA, "No advice: the load was not read. The PMS is on its own"))
IMPLAUSIBLE = Verdict(Hint(Action.HOLD, (), Reason.DOUBTFUL_DATA, "Hold: the load reading is implausible"))
NO_GENSETS = Verdict(Hint(Action.NONE, (), Reason.NO_GENSETS, "No advice: no gensets are configured on this bus"))


class Advisor:
    def __init__(self, plant: Plant, network: Network, period_s: float) -> None:
        self.plant, self.network, self.period_s = plant, network, period_s
        self.layout = Layout(plant)
        self.installed_kw = sum(source.rated_kw for source in (*plant.gensets, *plant.supplies))
        self.peak_ticks = min(ticks(PEAK_S, period_s) + 1, MOST_PEAK_TICKS)
        self.section_of_signal = section_of_signal(plant, self.layout)
        self.forget()

    def forget(self) -> None:
        look_back, sections = self.network.look_back, self.layout.sections
        raw_ticks = max(look_back, MEMORY_TICKS, self.peak_ticks)
        self.last: tuple[int, datetime] | None = None
        self.history = {
            s.name: SectionHistory(self.plant.smoothing, raw_ticks, look_back, self.peak_ticks) for s in sections
        }
        self.freezes = {section.name: FreezeWatch(Stillness(), Stillness()) for section in sections}
        self.drivers = {name: Series(look_back) for name in self.plant.drivers}
        self.gensets = GensetWatch(self.plant, self.layout.section_of, self.period_s)
        self.learners: dict[str, Learner] = {}

    def step(self, snapshot: Snapshot) -> Advice:
        readings = {name: kw if kw is not None and math.isfinite(kw) else None for name, kw in snapshot.signals.items()}
        snapshot = Snapshot(snapshot.tick, snapshot.time, readings)
        units = self.gensets.units(snapshot.tick, readings)
        buses = self.layout.buses(readings)
        faults = self.record(snapshot, units)
        sections = []
        for bus in buses:
            others = [(other, self.relied_on(other, units)) for other in buses if other is not bus]
            here = tuple(unit for unit in units if unit.section in bus.members)
            sections.append(self.advise(bus.beside(others), here, faults, snapshot))
        self.last = snapshot.tick, snapshot.time
        valid_until = snapshot.time + timedelta(seconds=VALID_PERIODS * self.period_s)
        return Advice(SCHEMA, snapshot.tick, snapshot.time, valid_until, tuple(sections))

    def advise(self, bus: Bus, units: Lineup, faults: dict[str, list[str]], snapshot: Snapshot) -> SectionAdvice:
        # Under `largest_section` a bus answers for the whole plant's load, so it needs all the data.
        concerned = faults if Reserve.LARGEST_SECTION in bus.rules.reserves else bus.members
        doubts = tuple(dict.fromkeys(fault for name in concerned for fault in faults[name]))
        window = self.window(bus, snapshot)
        past_kw = summed([self.history[name].raw_kw for name in bus.members])
        warm = np.count_nonzero(np.isfinite(past_kw[-10 * WARM_UP_SAMPLES :])) >= WARM_UP_SAMPLES
        prediction = None if math.isnan(past_kw[-1]) else self.learner(bus).forecast(window)
        if prediction is None:
            verdict = NO_DATA if bus.load_kw is None else IMPLAUSIBLE
        elif not units:
            verdict = NO_GENSETS
        else:
            now = Situation(
                self.plant,
                bus,
                units,
                load_kw=float(past_kw[-1]),
                peak_kw=float(np.fmax.reduce(past_kw[-self.peak_ticks :])),
                warm=bool(warm),
                trusted=not doubts and all(self.was_trusted(name) for name in concerned),
                stop_blocked=is_set(snapshot.signals, "stop_block", unread=True, unmapped=False),
            )
            outlook = Outlook(past_kw, prediction.deciles_kw, self.period_s, self.plant.costs)
            verdict = guard(Planner(now, outlook).plan(), now)
        if prediction is not None:
            for unit in units:
                named = unit.name in verdict.hint.gensets
                self.gensets.note(snapshot.tick, unit.name, verdict.hint.action if named else Action.NONE)
        status = Status.DEGRADED if doubts else Status.OK if warm else Status.WARMING_UP
        online = [unit for unit in units if unit.state is GensetState.ONLINE]
        kept = kept_running(units, verdict)
        return SectionAdvice(
            name=bus.name,
            status=Status.NO_DATA if bus.load_kw is None else status,
            load_kw=None if bus.load_kw is None else six_digits(bus.load_kw),
            capacity_kw=six_digits(bus.capacity_kw(online)),
            online=tuple(unit.name for unit in online),
            smoothed=self.smoothed(bus, snapshot.tick),
            forecast=None if prediction is None else published(prediction),
            hint=verdict.hint,
            members=bus.members,
            limit_kw=six_digits(max(0.0, bus.limit_kw(online))),
            modes=bus.rules.modes,
            keep_running=bool(kept) and verdict.released is None,
            gensets=tuple(genset_advice(unit, keep_running=unit.name in kept) for unit in units),
            faults=doubts,
        )

    def relied_on(self, bus: Bus, units: list[Unit]) -> list[Unit]:
        """Another bus's line-up once its hints are followed, so that two buses do not both give or take the same."""
        hinted = {name: memory.hinted for name, memory in self.gensets.conduct.sets.items()}
        return [
            unit
            for unit in units
            if unit.section in bus.members and unit.counted and hinted[unit.name] is not Action.STOP
        ]

    def record(self, snapshot: Snapshot, units: list[Unit]) -> dict[str, list[str]]:
        """Adds a tick to the history, and returns what is wrong with each section's data."""
        skipped = max(0, snapshot.tick - self.last[0] - 1) if self.last else 0
        faults = {}
        for section in self.layout.sections:
            load_kw = self.layout.load_kw(section, snapshot.signals)
            faults[section.name] = self.faults(section, load_kw, snapshot.signals, units)
            believed = load_kw is not None and not implausible(load_kw, self.installed_kw)
            self.history[section.name].skip(skipped)
            self.history[section.name].append(load_kw if believed else None, trusted=not faults[section.name])
        for name, series in self.drivers.items():
            series.skip(skipped)
            series.append(snapshot.signals.get(signal_name("drivers", name)))
        return faults

    def faults(self, section: Section, load_kw: float | None, readings: Readings, units: list[Unit]) -> list[str]:
        here = [unit for unit in units if unit.section == section.name]
        faults = [
            f"{name} was not read"
            for name, sections in self.section_of_signal.items()
            if section.name in sections and readings.get(name, 0) is None
        ]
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
        return bool(np.count_nonzero(trust == 1) >= TRUSTED_SHARE * len(trust))

    def window(self, bus: Bus, snapshot: Snapshot) -> Window:
        histories = [self.history[name] for name in bus.members]
        smoothed_kw = summed([history.smoothed_kw for history in histories])[-self.network.look_back :]
        raw_kw = summed([history.raw_kw for history in histories])[-len(smoothed_kw) :]
        drivers = {name: series.values for name, series in self.drivers.items()}
        return Window(snapshot.tick, snapshot.time, raw_kw, smoothed_kw, drivers)

    def smoothed(self, bus: Bus, tick: int) -> Smoothed | None:
        if self.last is None or self.last[0] != tick - 1:
            return None
        histories = [self.history[name] for name in bus.members]
        kw = float(sum(history.smoothed_kw.values[-2] for history in histories))
        raw_kw = float(sum(history.raw_kw.values[-2] for history in histories))
        return None if math.isnan(kw) else Smoothed(self.last[1], six_digits(kw), replaced=kw != raw_kw)

    def learner(self, bus: Bus) -> Learner:
        """Each way of joining sections learns by itself; the one longest out of use gives way."""
        learner = self.learners.pop(bus.name, None) or Learner(self.network, self.period_s)
        self.learners[bus.name] = learner
        if len(self.learners) > MOST_LEARNERS:
            del self.learners[next(iter(self.learners))]
        return learner

    def save(self) -> bytes:
        return state.encode(
            {
                "period_s": self.period_s,
                "last": self.last,
                "history": {name: history.state() for name, history in self.history.items()},
                "freezes": self.freezes,
                "drivers": {name: series.values for name, series in self.drivers.items()},
                "conduct": self.gensets.conduct,
                "learners": {name: learner.state() for name, learner in self.learners.items()},
            }
        )

    def restore(self, saved: bytes) -> None:
        """Raises StateError, and leaves the advisor as new, if the state is damaged or made for another plant."""
        self.forget()
        try:
            self.resume(state.decode(saved))
        except (StateError, KeyError, TypeError, ValueError, msgspec.ValidationError) as error:
            self.forget()
            raise StateError(str(error) if isinstance(error, StateError) else f"damaged state: {error!r}") from error

    def resume(self, saved: state.State) -> None:
        conduct = msgspec.convert(saved["conduct"], Conduct)
        if saved["period_s"] != self.period_s:
            raise StateError(f"the state was saved with a period of {saved['period_s']:g} s")
        if saved["history"].keys() != self.history.keys() or conduct.sets.keys() != self.gensets.conduct.sets.keys():
            raise StateError("the state was saved for other sections or gensets")
        if saved["drivers"].keys() != self.drivers.keys():
            raise StateError("the state was saved for other drivers")
        self.last = msgspec.convert(saved["last"], tuple[int, datetime] | None)
        self.freezes = msgspec.convert(saved["freezes"], dict[str, FreezeWatch])
        self.gensets.conduct = conduct
        for name, history in self.history.items():
            history.restore(saved["history"][name])
        for name, series in self.drivers.items():
            series.restore(saved["drivers"][name])
        for name, learned in saved["learners"].items():
            self.learners[name] = Learner(self.network, self.period_s)
            self.learners[name].restore(learned)


def section_of_signal(plant: Plant, layout: Layout) -> dict[str, tuple[str, ...]]:
    """The sections that are degraded while a signal is unread. Drivers and hour meters degrade none."""
    everywhere = tuple(section.name for section in layout.sections)
    places = {name: (name,) for name in everywhere} | {name: (at,) for name, at in layout.section_of.items()}
    places |= {part.name: (part.section,) for part in (*plant.supplies, *plant.consumers)}
    places |= {tie.name: tie.between for tie in plant.ties}
    concerned = {"stop_block": everywhere}
    for owner, part in plant.parts():
        keys = [key for key in part.__struct_fields__ if key != "running_h"]
        concerned |= {signal_name(owner, key): places.get(owner, everywhere) for key in keys}
    return {name: sections for name, sections in concerned.items() if name in plant.signals()}


def kept_running(units: Lineup, verdict: Verdict) -> set[str]:
    if verdict.hint.action is Action.NONE:
        return set()
    wanted = {unit.name for unit in units if unit.counted} | set(verdict.hint.gensets)
    return wanted - {verdict.released}


def genset_advice(unit: Unit, *, keep_running: bool) -> GensetAdvice:
    kw = None if unit.kw is None else six_digits(unit.kw)
    return GensetAdvice(unit.name, unit.section, unit.state, six_digits(unit.capacity_kw), kw, keep_running)


def six_digits(kw: float) -> float:
    return float(f"{kw:.6g}")


def published(prediction: Prediction) -> Forecast:
    deciles_kw: Samples = prediction.deciles_kw.astype(np.float64)
    scale = 10.0 ** (5 - np.floor(np.log10(np.maximum(np.abs(deciles_kw), 1e-12))))
    rounded_kw = np.where(
        scale >= 1, np.rint(deciles_kw * scale) / scale, np.rint(deciles_kw * scale) * np.rint(1 / scale)
    )
    skill = None if prediction.skill is None else round(prediction.skill, 3)
    return Forecast(prediction.model, *rounded_kw.tolist(), skill=skill)
