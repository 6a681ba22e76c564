"""The planner: the change of line-up with the lowest expected cost."""

from emsd.advice import Action, Reason
from emsd.gensets import Unit
from emsd.schedule.outlook import Capacity, Outlook
from emsd.schedule.situation import Lineup, Plan, Situation, duration, kilowatts, names

STANDING_SHARE = 0.5


class Planner:
    """A set's worth is what having it online saves, after its running cost. It starts when that is more than a
    start costs, and stops when it is nothing. A standing hint lasts until the worth has crossed half of that gap.
    """

    def __init__(self, now: Situation, outlook: Outlook) -> None:
        self.now, self.outlook = now, outlook
        self.start_cost = now.plant.costs.start
        self.known: dict[tuple[Capacity, Capacity, float, int], float] = {}

    def plan(self) -> Plan:
        if starts := self.starts():
            return self.explained(starts)
        if stops := self.stops():
            return Plan(Reason.SURPLUS, "", stops=stops)
        return Plan(Reason.STEADY, self.steady())

    def capacity(self, lineup: Lineup) -> Capacity:
        return Capacity(self.now.bus.limit_kw(lineup), self.now.bus.capacity_kw(lineup))

    def worth(self, unit: Unit, beside: Lineup) -> float:
        lead_ticks = unit.genset.start_ticks(self.outlook.period_s)
        case = (self.capacity(beside), self.capacity((*beside, unit)), unit.running_cost, lead_ticks)
        if case not in self.known:
            self.known[case] = self.outlook.worth(*case)
        return self.known[case]

    def starts(self) -> Lineup:
        now = self.now
        starts: Lineup = ()
        for unit in now.spare(()):
            if unit.hinted is Action.START and (
                unit.hint_is_fresh or self.worth(unit, now.counted + starts) > STANDING_SHARE * self.start_cost
            ):
                starts += (unit,)
        while spare := now.spare(starts):
            best = max(spare, key=lambda unit: self.worth(unit, now.counted + starts))
            if self.worth(best, now.counted + starts) <= self.start_cost:
                break
            starts += (best,)
        return starts

    def stops(self) -> Lineup:
        now = self.now
        if len(now.counted) < 2 and not now.bus.supplies:
            return ()
        worths = {unit.name: self.worth(unit, now.without(unit)) for unit in now.online}
        standing = STANDING_SHARE * self.start_cost
        idle = [unit for unit in now.online if worths[unit.name] <= standing * (unit.hinted is Action.STOP)]
        return tuple(sorted(idle[::-1], key=lambda unit: (unit.hinted is not Action.STOP, worths[unit.name])))

    def explained(self, starts: Lineup) -> Plan:
        now = self.now
        limit_kw = now.bus.limit_kw(now.counted)
        if now.load_kw > limit_kw:
            return Plan(Reason.SHORTFALL_NOW, f"{kilowatts(now.load_kw)} is above {kilowatts(limit_kw)}", starts)
        chance, within_s = self.outlook.chance(limit_kw)
        why = f"{100 * chance:.0f} % chance of passing {kilowatts(limit_kw)} within {duration(within_s)}"
        return Plan(Reason.SHORTFALL_AHEAD, why, starts)

    def steady(self) -> str:
        now = self.now
        limit_kw = now.bus.limit_kw(now.counted)
        return f"{kilowatts(now.load_kw)} on {names(now.counted)}, with room up to {kilowatts(limit_kw)}"
