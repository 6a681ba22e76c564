"""Follows each genset from tick to tick: its state, its timers, and whether it did as it was hinted."""

import statistics
from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from emsd.advice import Action, GensetAdvice, GensetState, Hint, six_digits
from emsd.bus import Source, derated_kw, is_set
from emsd.plant import Genset, Plant, Priority, signal_name, ticks
from emsd.snapshot import Readings
from emsd.state import StateError

CARRYING_SHARE = 0.02
LOADING_S = 60.0
START_MARGIN_S = 30.0
SUSPECT_S = 1800.0
UNREAD_TICKS = 3
LONG_AGO = -(2**62)


class Unit(Source, frozen=True):
    """A genset in this tick. `counted` sets are those that a plan relies on: online, or on their way."""

    genset: Genset
    state: GensetState
    kw: float | None
    running_cost: float
    counted: bool
    may_start: bool
    run_left_s: float
    auto: bool
    hinted: Action
    unchanged_s: float
    failed_ago_s: float
    fault: str | None

    @property
    def failed(self) -> bool:
        return self.failed_ago_s < SUSPECT_S

    def advice(self, *, keep_running: bool) -> GensetAdvice:
        kw = None if self.kw is None else six_digits(self.kw)
        return GensetAdvice(self.name, self.section, self.state, six_digits(self.capacity_kw), kw, keep_running)


class Memory(Struct):
    """What is remembered of one set. Times are tick numbers."""

    closed: bool | None = None
    closed_read_at: int = LONG_AGO
    changed_at: int = LONG_AGO
    running_since: int | None = None
    hinted: Action = Action.NONE
    hinted_at: int = LONG_AGO
    failed_at: int = LONG_AGO
    online_ticks: int = 0


class Conduct(Struct):
    """The sets' memories, and how many start hints in a row nobody followed."""

    sets: dict[str, Memory]
    unfollowed: int = 0


def running_costs(gensets: tuple[Genset, ...]) -> dict[str, float]:
    """Each set's fuel flow at half load, against the mean. A set without a curve burns like those with one."""
    specific = {
        genset.name: float(np.interp(50, sorted(curve), [curve[pct] for pct in sorted(curve)]))
        for genset in gensets
        if (curve := genset.fuel_curve)
    }
    usual = statistics.fmean(specific.values() or [1.0])
    flows = {genset.name: genset.rated_kw * specific.get(genset.name, usual) for genset in gensets}
    return {name: flow / statistics.fmean(flows.values()) for name, flow in flows.items()}


class GensetWatch:
    def __init__(self, plant: Plant, section_of: dict[str, str], period_s: float) -> None:
        self.plant, self.section_of, self.period_s = plant, section_of, period_s
        self.running_cost = running_costs(plant.gensets)
        self.conduct = Conduct({genset.name: Memory() for genset in plant.gensets})

    def units(self, tick: int, readings: Readings) -> list[Unit]:
        """In the order in which to start them."""
        for genset in self.plant.gensets:
            self.follow(genset, tick, readings)
        units = [self.unit(genset, tick, readings) for genset in self.plant.gensets]
        if self.plant.priority is Priority.RUNNING_HOURS:
            units.sort(key=lambda unit: self.running_h(unit.name, readings))
        return units

    def note(self, tick: int, units: Iterable[Unit], hint: Hint) -> None:
        """What this tick's advice asked of a bus's sets."""
        for unit in units:
            memory, action = self.conduct.sets[unit.name], hint.action if unit.name in hint.gensets else Action.NONE
            if action is not memory.hinted:
                memory.hinted, memory.hinted_at = action, tick

    def hinted(self, unit: Unit) -> Action:
        """The latest hint, which may be of this very tick."""
        return self.conduct.sets[unit.name].hinted

    def restore(self, conduct: Conduct) -> None:
        if conduct.sets.keys() != self.conduct.sets.keys():
            raise StateError("the state was saved for other gensets")
        self.conduct = conduct

    def running_h(self, name: str, readings: Readings) -> float:
        metered_h = readings.get(signal_name(name, "running_h"))
        return self.conduct.sets[name].online_ticks * self.period_s / 3600 if metered_h is None else metered_h

    def start_deadline(self, genset: Genset) -> int:
        return genset.start_ticks(self.period_s) + max(2, ticks(START_MARGIN_S, self.period_s))

    def follow(self, genset: Genset, tick: int, readings: Readings) -> None:
        memory, closed = self.conduct.sets[genset.name], breaker(genset, readings)
        if closed is not None:
            if memory.closed is not None and closed != memory.closed:
                self.switched(memory, tick, closed=closed)
            memory.closed, memory.closed_read_at = closed, tick
            memory.online_ticks += closed
        running = readings.get(signal_name(genset.name, "running"))
        if running == 0:
            memory.running_since = None
        elif running and memory.running_since is None:
            memory.running_since = tick
        if closed is False:
            self.watch_start(genset, memory, tick)

    def switched(self, memory: Memory, tick: int, *, closed: bool) -> None:
        if closed:
            memory.failed_at = LONG_AGO
            self.conduct.unfollowed *= memory.hinted is not Action.START
        elif not self.plant.stopping_pms and all(one.hinted is not Action.STOP for one in self.conduct.sets.values()):
            memory.failed_at = tick  # it tripped, or the crew wants it off
        memory.changed_at, memory.hinted = tick, Action.NONE

    def watch_start(self, genset: Genset, memory: Memory, tick: int) -> None:
        """An engine that runs and does not connect has failed. So has the first set that does not answer a hint.

        If the next does not answer either, nobody is following, and the hint stays where it is.
        """
        deadline = self.start_deadline(genset)
        if memory.running_since is not None and memory.running_since > memory.changed_at:
            if tick - memory.running_since >= deadline:
                memory.failed_at = tick
        elif memory.hinted is Action.START and tick - memory.hinted_at >= deadline and not self.conduct.unfollowed:
            memory.failed_at = tick
            self.conduct.unfollowed += 1

    def unit(self, genset: Genset, tick: int, readings: Readings) -> Unit:
        name, memory = genset.name, self.conduct.sets[genset.name]
        since = tick - memory.changed_at
        kw = readings.get(signal_name(name, "kw"))
        auto = is_set(readings, signal_name(name, "auto"), unread=False, unmapped=True)
        capacity_kw = derated_kw(genset, readings)
        state, fault = self.state(genset, tick, readings, auto=auto, capacity_kw=capacity_kw)
        rested = since >= ticks(genset.min_off_s, self.period_s)
        # One lost reading must not start another set.
        just_unread = bool(memory.closed) and 0 < tick - memory.closed_read_at <= UNREAD_TICKS
        return Unit(
            name=name,
            section=self.section_of[name],
            capacity_kw=capacity_kw,
            genset=genset,
            state=state,
            kw=kw,
            running_cost=self.running_cost[name],
            counted=state in (GensetState.ONLINE, GensetState.STARTING) or just_unread,
            may_start=state in (GensetState.STANDBY, GensetState.COOLING_DOWN) and rested,
            run_left_s=max(0, ticks(genset.min_run_s, self.period_s) - since) * self.period_s,
            auto=auto,
            hinted=memory.hinted,
            unchanged_s=since * self.period_s,
            failed_ago_s=(tick - memory.failed_at) * self.period_s,
            fault=fault,
        )

    def state(
        self, genset: Genset, tick: int, readings: Readings, *, auto: bool, capacity_kw: float
    ) -> tuple[GensetState, str | None]:
        name, memory = genset.name, self.conduct.sets[genset.name]
        kw = readings.get(signal_name(name, "kw"))
        if memory.closed_read_at != tick:
            return GensetState.UNKNOWN, f"it is not known whether {name} is online"
        if memory.closed:
            if kw is None or carries(genset, kw) or not self.neighbours_carry(genset, readings):
                return GensetState.ONLINE, None
            if (tick - memory.changed_at) * self.period_s <= LOADING_S:
                return GensetState.STARTING, None
            return GensetState.ONLINE, f"the breaker of {name} is closed, but it carries no load"
        if kw is not None and carries(genset, kw):
            return GensetState.UNKNOWN, f"the breaker of {name} is open, but it carries {kw:.0f} kW"
        return self.idle_state(genset, tick, readings, auto=auto, capacity_kw=capacity_kw), None

    def idle_state(
        self, genset: Genset, tick: int, readings: Readings, *, auto: bool, capacity_kw: float
    ) -> GensetState:
        memory = self.conduct.sets[genset.name]
        running_since = memory.running_since
        run_up = running_since is not None and running_since > memory.changed_at
        if run_up and auto and tick - (running_since or 0) < self.start_deadline(genset):
            return GensetState.STARTING
        if not capacity_kw or not is_set(readings, signal_name(genset.name, "available"), unread=False, unmapped=True):
            return GensetState.UNAVAILABLE
        if not auto:
            return GensetState.MANUAL
        resting = tick - memory.changed_at < ticks(genset.min_off_s, self.period_s)
        return (
            GensetState.COOLING_DOWN if resting or (running_since is not None and not run_up) else GensetState.STANDBY
        )

    def neighbours_carry(self, genset: Genset, readings: Readings) -> bool:
        """Sets share load, so one that carries none beside a well-loaded neighbour is not really on the bus."""
        return any(
            (readings.get(signal_name(other.name, "kw")) or 0) > 5 * CARRYING_SHARE * other.rated_kw
            for other in self.plant.gensets
            if self.section_of[other.name] == self.section_of[genset.name]
        )


def carries(genset: Genset, kw: float) -> bool:
    return abs(kw) > CARRYING_SHARE * genset.rated_kw


def breaker(genset: Genset, readings: Readings) -> bool | None:
    """Whether a set is on the bus, by its breaker or else by its kW."""
    if (online := readings.get(signal_name(genset.name, "online"))) is not None:
        return online != 0
    if (kw := readings.get(signal_name(genset.name, "kw"))) is None:
        return None
    if carries(genset, kw):
        return True
    return None if signal_name(genset.name, "online") in readings else False
