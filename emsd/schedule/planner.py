"""The planner: the change of line-up with the lowest expected cost."""

import itertools
import sys
from collections.abc import Callable

from emsd.advice import Action, Reason
from emsd.bus import Bus
from emsd.gensets import Unit
from emsd.schedule.cost import Capacity
from emsd.schedule.guards import stop_objection
from emsd.schedule.prospect import Prospect, Worth
from emsd.schedule.situation import Lineup, Plan, Situation, duration, kilowatts, names

STANDING_SHARE = 0.5
CHOICE_MIN = 60.0
CLEARLY_CHEAPER_MIN = 10.0
SWAPS_TRIED = 3
SETTLED_S = 3600.0


def capacity(bus: Bus, lineup: Lineup) -> Capacity:
    return Capacity(bus.limit_kw(lineup), bus.capacity_kw(lineup))


def preferred(units: Lineup, price: Callable[[Unit], float]) -> Unit:
    """The first, unless another is clearly cheaper: the crew's order of priority is worth something too."""
    if len({(unit.capacity_kw, unit.running_cost, unit.genset.start_s, unit.section) for unit in units}) == 1:
        return units[0]
    prices = [price(unit) for unit in units]
    return next(unit for unit, cost in zip(units, prices, strict=True) if cost <= min(prices) + CLEARLY_CHEAPER_MIN)


class Planner:
    """A set starts when waiting would cost more, and stops when it is worth nothing.

    So that no hint flickers, a start stands until the set would be stopped again if it ran, and a stop until the set
    is worth half of a start.
    """

    def __init__(self, now: Situation, prospect: Prospect) -> None:
        self.now, self.prospect = now, prospect
        self.start_cost = now.plant.costs.start
        self.spare = now.spare(())
        leads = (unit.genset.start_ticks(prospect.period_s) for unit in self.spare)
        self.quickest_ticks = min(leads, default=sys.maxsize)
        self.worths: dict[tuple[Capacity, float, int], Worth] = {}

    def plan(self) -> Plan:
        if starts := self.starts():
            return self.explained(starts)
        if stops := self.stops():
            return Plan(Reason.SURPLUS, "", stops=stops)
        return self.swap() or self.steady()

    def lead_ticks(self, unit: Unit) -> int:
        """If the load rose without this set, it or the quickest spare would answer."""
        return min(unit.genset.start_ticks(self.prospect.period_s), self.quickest_ticks)

    def worth(self, unit: Unit, bus: Bus, beside: Lineup) -> Worth:
        case = capacity(bus, beside), unit.running_cost, self.lead_ticks(unit)
        if case not in self.worths:
            self.worths[case] = self.prospect.worth(*case)
        return self.worths[case]

    def starts(self) -> Lineup:
        now = self.now
        starts: Lineup = ()
        for unit in self.spare:
            if unit.hinted is Action.START and self.worth(unit, now.promised, now.counted + starts).kept > 0:
                starts += (unit,)
        while best := self.next_start(now.counted + starts, now.spare(starts)):
            starts += (best,)
        return starts

    def next_start(self, lineup: Lineup, spare: Lineup) -> Unit | None:
        bus = self.now.promised
        if not spare or not self.worth(min(spare, key=lambda unit: unit.running_cost), bus, lineup).start_pays:
            return None
        paying = [unit for unit in spare if self.worth(unit, bus, lineup).start_pays]
        helpful = tuple(unit for unit in paying if bus.is_helped(lineup, unit))
        return preferred(helpful, lambda unit: self.price(unit, lineup)) if helpful else None

    def price(self, unit: Unit, lineup: Lineup) -> float:
        """Of the wait for a set, an hour of its running, and the further starts that it would leave to be made."""
        bus = self.now.promised
        waiting = self.worth(unit, bus, lineup).waiting_per_min * unit.genset.start_s / 60
        further = max(0.0, self.now.load_kw - bus.limit_kw((*lineup, unit))) / unit.capacity_kw * self.start_cost
        return waiting + CHOICE_MIN * unit.running_cost + max(0, self.worth(unit, bus, (*lineup, unit)).kept) + further

    def stops(self) -> Lineup:
        """The sets that are worth nothing: the one already hinted, then the dearest to run, then the last in order."""
        now = self.now
        if (len(now.counted) < 2 and not now.bus.supplies) or not now.bus.rules.stops:
            return ()
        standing, capacity_kw = STANDING_SHARE * self.start_cost, now.bus.capacity_kw(now.counted)
        idle = tuple(
            unit
            for unit in reversed(now.online)
            if now.peak_kw <= now.bus.max_load_share * (capacity_kw - unit.capacity_kw)
            and self.worth(unit, now.bus, now.without(unit)).kept <= standing * (unit.hinted is Action.STOP)
        )
        if not idle:
            return ()
        best = preferred(idle, lambda unit: -CHOICE_MIN * unit.running_cost)
        return tuple(sorted(idle, key=lambda unit: (unit.hinted is not Action.STOP, unit is not best)))

    def swap(self) -> Plan | None:
        """Starts a cheaper set, if the stop of a dearer one can follow and saves more than the start costs."""
        now = self.now
        if now.plant.stopping_pms or any(unit.unchanged_s < SETTLED_S for unit in now.units):
            return None
        unused_kw = now.bus.capacity_kw(now.counted) - now.peak_kw / now.bus.max_load_share
        pairs = [
            (new, old)
            for new, old in itertools.product([unit for unit in now.units if unit.may_start], now.online)
            if CHOICE_MIN * (old.running_cost - new.running_cost) > CLEARLY_CHEAPER_MIN
            and old.capacity_kw - new.capacity_kw <= unused_kw
            and (not new.failed or new.hinted is Action.START)
        ]
        pairs.sort(key=lambda pair: (pair[0].hinted is not Action.START, pair[0].running_cost - pair[1].running_cost))
        for new, old in pairs[:SWAPS_TRIED]:
            if self.swap_gain(new, old) > 0:
                why = f"it costs less to run than {old.name}, which can stop once it carries load"
                return Plan(Reason.SWAP, why, (new,))
        return None

    def swap_gain(self, new: Unit, old: Unit) -> float:
        joined = self.now.joined_by(new)
        if stop_objection(joined, old):
            return 0
        after = capacity(joined.bus, joined.without(old))
        saved = -self.prospect.worth(after, old.running_cost - new.running_cost, self.lead_ticks(old)).throughout
        return saved - self.start_cost * (STANDING_SHARE if new.hinted is Action.START else 1)

    def explained(self, starts: Lineup) -> Plan:
        now = self.now
        lacking = capacity(now.promised, now.counted)
        if not lacking.rated_kw:
            return Plan(Reason.SHORTFALL_NOW, "no set is online", starts)
        if now.load_kw > lacking.limit_kw:
            return Plan(Reason.SHORTFALL_NOW, excess(now.load_kw, lacking.limit_kw), starts)
        chance, within_s = self.prospect.chance(lacking, self.lead_ticks(starts[0]))
        percent = min(max(5 * round(20 * chance), 5), 95)
        why = f"{percent} % chance of passing {kilowatts(lacking.limit_kw)} within {duration(within_s)}"
        return Plan(Reason.SHORTFALL_AHEAD, why, starts)

    def steady(self) -> Plan:
        now = self.now
        state = f"{kilowatts(now.load_kw)} on {names((*now.counted, *now.bus.supplies))}"
        if now.load_kw > (limit_kw := now.bus.limit_kw(now.counted)):
            return Plan(Reason.STEADY, f"{excess(now.load_kw, limit_kw)}, but a start would not pay yet")
        for unit in reversed(now.online if len(now.online) > 1 else ()):
            if now.load_kw < (rest_kw := now.bus.limit_kw(now.without(unit))):
                why = f"{state}; {unit.name} stays on in case the load passes {kilowatts(rest_kw)}"
                return Plan(Reason.STEADY, why, reserved=unit)
        return Plan(Reason.STEADY, f"{state}, with room up to {kilowatts(limit_kw)}")


def excess(load_kw: float, limit_kw: float) -> str:
    if limit_kw <= 0:
        return "there is no reserve"
    if load_kw < 1.01 * limit_kw:
        return f"the load is at the limit of {kilowatts(limit_kw)}"
    return f"the load is {kilowatts(load_kw - limit_kw)} above the limit of {kilowatts(limit_kw)}"
