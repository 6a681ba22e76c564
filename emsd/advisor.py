"""The core: one snapshot in, one advice out, with no I/O and no clock."""

import math
from datetime import timedelta

import msgspec
import numpy as np

from emsd import state
from emsd.advice import (
    SCHEMA,
    VALID_PERIODS,
    Action,
    Advice,
    Forecast,
    GensetState,
    Hint,
    Reason,
    SectionAdvice,
    Status,
    six_digits,
)
from emsd.bus import Bus, Layout, is_set
from emsd.forecast.learner import Learner
from emsd.forecast.network import Network
from emsd.gensets import Conduct, GensetWatch, Unit
from emsd.loads import LoadWatch
from emsd.plant import Plant, Reserve
from emsd.schedule.guards import Verdict, guard
from emsd.schedule.planner import Planner
from emsd.schedule.prospect import Prospect
from emsd.schedule.reach import without_lone_extremes
from emsd.schedule.risk import Past, shipped_weights
from emsd.schedule.situation import Situation
from emsd.snapshot import Snapshot
from emsd.state import StateError

WARM_UP_SAMPLES = 30
MOST_LEARNERS = 16

NO_DATA = Verdict(Hint(Action.NONE, (), Reason.NO_DATA, "No advice: the load was not read. The PMS is on its own"))
IMPLAUSIBLE = Verdict(Hint(Action.HOLD, (), Reason.DOUBTFUL_DATA, "Hold: the load reading is implausible"))
NO_GENSETS = Verdict(Hint(Action.NONE, (), Reason.NO_GENSETS, "No advice: no gensets are configured on this bus"))


class Advisor:
    def __init__(self, plant: Plant, network: Network, period_s: float) -> None:
        self.plant, self.network, self.period_s = plant, network, period_s
        self.layout = Layout(plant)
        self.risk_weights = shipped_weights()
        self.forget()

    def forget(self) -> None:
        self.loads = LoadWatch(self.plant, self.layout, self.period_s, self.network.look_back)
        self.gensets = GensetWatch(self.plant, self.layout.section_of, self.period_s)
        self.learners: dict[str, Learner] = {}

    def step(self, snapshot: Snapshot) -> Advice:
        readings = {name: kw if kw is not None and math.isfinite(kw) else None for name, kw in snapshot.signals.items()}
        snapshot = Snapshot(snapshot.tick, snapshot.time, readings)
        units = self.gensets.units(snapshot.tick, readings)
        buses = self.layout.buses(readings)
        self.loads.record(snapshot, units)
        sections = tuple(self.advise(*self.beside_others(bus, buses, units), units, snapshot) for bus in buses)
        valid_until = snapshot.time + timedelta(seconds=VALID_PERIODS * self.period_s)
        return Advice(SCHEMA, snapshot.tick, snapshot.time, valid_until, sections)

    def beside_others(self, bus: Bus, buses: list[Bus], units: list[Unit]) -> tuple[Bus, Bus]:
        """A bus beside what the others surely have, and beside what they will have once their hints are followed.

        So two buses never both give up, or both start, the one set that the plant as a whole can spare or lacks.
        """
        sure, promised = [], []
        for other in buses:
            if other is not bus:
                kept = [u for u in units if u.section in other.members and self.gensets.hinted(u) is not Action.STOP]
                sure.append((other, [unit for unit in kept if unit.counted and unit.state is not GensetState.STARTING]))
                promised.append((other, [u for u in kept if u.counted or self.gensets.hinted(u) is Action.START]))
        return bus.beside(sure), bus.beside(promised)

    def advise(self, bus: Bus, promised: Bus, all_units: list[Unit], snapshot: Snapshot) -> SectionAdvice:
        units = tuple(unit for unit in all_units if unit.section in bus.members)
        # Under `largest_section` a bus answers for the whole plant's load, so it needs all the data.
        concerned = self.loads.faults if Reserve.LARGEST_SECTION in bus.rules.reserves else bus.members
        doubts = tuple(dict.fromkeys(fault for name in concerned for fault in self.loads.faults[name]))
        raw_kw = self.loads.raw_kw(bus)
        warm = bool(np.count_nonzero(np.isfinite(raw_kw[-10 * WARM_UP_SAMPLES :])) >= WARM_UP_SAMPLES)
        prediction = None if math.isnan(raw_kw[-1]) else self.learner(bus).forecast(self.loads.window(bus, snapshot))
        if prediction is None:
            verdict = NO_DATA if bus.load_kw is None else IMPLAUSIBLE
        elif not units:
            verdict = NO_GENSETS
        else:
            now = Situation.of(
                self.plant,
                bus,
                promised,
                units,
                load_kw=raw_kw.item(-1),
                peak_kw=float(np.fmax.reduce(raw_kw[-self.loads.peak_ticks :])),
                warm=warm,
                blinking=self.blinking(bus, all_units, snapshot),
                trusted=not doubts and all(self.loads.was_trusted(name) for name in concerned),
                stop_blocked=is_set(snapshot.signals, "stop_block", unread=True, unmapped=False),
            )
            past = Past(without_lone_extremes(raw_kw), self.period_s, bus.capacity_kw(units))
            prospect = Prospect(self.risk_weights, past, prediction.deciles_kw, self.plant.costs)
            verdict = guard(Planner(now, prospect).plan(), now)
            self.gensets.note(snapshot.tick, units, verdict.hint)
        status = Status.DEGRADED if doubts else Status.OK if warm else Status.WARMING_UP
        online = [unit for unit in units if unit.state is GensetState.ONLINE]
        kept = verdict.kept_running(units)
        return SectionAdvice(
            name=bus.name,
            status=Status.NO_DATA if bus.load_kw is None else status,
            load_kw=None if bus.load_kw is None else six_digits(bus.load_kw),
            capacity_kw=six_digits(bus.capacity_kw(online)),
            online=tuple(unit.name for unit in online),
            smoothed=self.loads.smoothed(bus),
            forecast=None if prediction is None else Forecast.of(prediction),
            hint=verdict.hint,
            members=bus.members,
            limit_kw=six_digits(max(0.0, bus.limit_kw(online))),
            modes=bus.rules.modes,
            keep_running=bool(kept) and verdict.released is None,
            gensets=tuple(unit.advice(keep_running=unit.name in kept) for unit in units),
            faults=doubts,
        )

    def blinking(self, bus: Bus, units: list[Unit], snapshot: Snapshot) -> bool:
        """Whether a signal has only just been lost, and the bus would have room as that signal last read."""
        if not (lost := self.loads.just_lost(snapshot.tick)):
            return False
        last = next(one for one in self.layout.buses({**snapshot.signals, **lost}) if bus.members[0] in one.members)
        lineup = [unit for unit in units if unit.counted and unit.section in last.members]
        return last.load_kw is not None and last.load_kw <= last.max_load_share * last.capacity_kw(lineup)

    def learner(self, bus: Bus) -> Learner:
        """Each way of joining sections learns by itself; the one longest out of use gives way."""
        learner = self.learners.pop(bus.name, None) or Learner(self.network, self.period_s)
        self.learners[bus.name] = learner
        if len(self.learners) > MOST_LEARNERS:
            del self.learners[next(iter(self.learners))]
        return learner

    def save(self) -> bytes:
        learners = {name: learner.state() for name, learner in self.learners.items()}
        return state.encode(
            {"period_s": self.period_s, "conduct": self.gensets.conduct, "learners": learners} | self.loads.state()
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
        if saved["period_s"] != self.period_s:
            raise StateError(f"the state was saved with a period of {saved['period_s']:g} s")
        self.gensets.restore(msgspec.convert(saved["conduct"], Conduct))
        self.loads.restore(saved)
        for name, learned in saved["learners"].items():
            self.learners[name] = Learner(self.network, self.period_s)
            self.learners[name].restore(learned)
