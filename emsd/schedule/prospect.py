"""What a genset is worth beside a line-up, from the forecast and the risk beyond it.

All prices are in minutes of running an average set. The constants were chosen on simulated loads.
"""

import itertools
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from emsd.forecast.network import Weights
from emsd.plant import Costs
from emsd.schedule.cost import WORST_OVERLOAD, Capacity
from emsd.schedule.reach import Reach
from emsd.schedule.risk import SPELLS_MIN, WAITS_MIN, Past, assess, edges, ticks_per_min
from emsd.window import DECILES, Samples

# A set that is kept saves more than one late start: it also keeps the choice of stopping later, when more is known.
STARTS_SAVED = 3.5
LATENESS_SAVED = 1.3
# Likewise, a set that is started early need only be expected to save this share of its start.
EARLY_SHARE = 0.55
# A start that can wait may prove needless, so it waits until that costs this many times the set's running, and a
# start's price in this many minutes.
WAITING_RUNS = 3.0
WAITING_MIN = 50.0
NEAR_WAITS = 4
# On a bus whose load does not jump, expected overload is mostly rare extremes, which the usual ship never meets.
CALM_OVERLOAD_WEIGHT = 1 / 3
# A short history has not shown all that the ship does. The odds of a rise are up to this many times higher.
YOUNG_ODDS = 3.75
YOUNG_MIN = 60.0
TELLING_CHANCE = 0.3
LAST_SPELL_REPEATS = 5


class Worth(Struct, frozen=True):
    """`kept` is what a running set saves, less its running, if it is kept for the best length of time.

    `throughout` is the same if it is kept until the load passes the limit, or for all the time that is foreseen.
    """

    kept: float
    throughout: float
    start_pays: bool
    waiting_per_min: float


class Wait(Struct, frozen=True):
    """A span of the future: the chance that the load first passes the limit in it, the minutes of it that are expected
    to go by before that, and the price of being a start's lead too late.
    """

    chance: float
    minutes: float
    late: float


class Danger(NamedTuple):
    """To a line-up. `spells` has the length of each span after a start's lead, and the price of a minute in it."""

    waits: list[Wait]
    spells: list[tuple[float, float]]


class Prospect:
    def __init__(self, weights: Weights, past: Past, deciles_kw: Samples, costs: Costs) -> None:
        self.weights, self.past, self.deciles_kw, self.costs = weights, past, deciles_kw, costs
        self.period_s = past.period_s
        self.wait_ends: list[int] = edges(WAITS_MIN, self.period_s).tolist()
        self.likely_kw, _, self.foreseen_kw = deciles_kw[-3:].max(axis=1).tolist()
        self.reach = Reach(past, settling_min=costs.start / 2)
        self.odds = 1 + (YOUNG_ODDS - 1) / (1 + (len(past.kw) / ticks_per_min(self.period_s) / YOUNG_MIN) ** 2)
        self.worst_overload = WORST_OVERLOAD * costs.overload_minute * (1 if self.reach.jumps else CALM_OVERLOAD_WEIGHT)
        self.dangers: dict[tuple[Capacity, int], Danger] = {}

    def worth(self, capacity: Capacity, running_cost: float, lead_ticks: int) -> Worth:
        """Of one more set, beside a line-up with this capacity."""
        waits, spells = self.danger(capacity, lead_ticks)
        start = self.costs.start
        # Never more than it would cost to stay short: with a dear start, the load is ridden out.
        saved_start = min(STARTS_SAVED * start, self.price(1, 1) * SPELLS_MIN[-1])
        kept = [w.chance * (LATENESS_SAVED * w.late + saved_start) - w.minutes * running_cost for w in waits]
        best, near = best_total(kept), waits[:NEAR_WAITS]
        waiting_per_min = sum([w.chance * w.late for w in near]) / sum([w.minutes for w in near])
        pays = (
            best > 0
            and waiting_per_min > WAITING_RUNS * running_cost + (1 - sum(w.chance for w in near)) * start / WAITING_MIN
            and best_total([w.chance * (w.late + start) - w.minutes * running_cost for w in waits])
            > EARLY_SHARE * start
            and best_total([minutes * (price - running_cost) for minutes, price in spells]) > start
        )
        return Worth(best, sum(kept), pays, waiting_per_min)

    def chance(self, capacity: Capacity, lead_ticks: int) -> tuple[float, float]:
        """The chance of passing the limit, and within how many seconds: the first time by which it is telling."""
        chances = np.cumsum([wait.chance for wait in self.danger(capacity, lead_ticks).waits])
        wait = min(int(chances.searchsorted(TELLING_CHANCE)), len(chances) - 1)
        return chances.item(wait), self.wait_ends[wait + 1] * self.period_s

    def price(self, short: float, overload: float) -> float:
        return self.costs.short_minute * short + self.worst_overload * overload

    def danger(self, capacity: Capacity, lead_ticks: int) -> Danger:
        if (capacity, lead_ticks) not in self.dangers:
            self.dangers[capacity, lead_ticks] = self.assessed(capacity, lead_ticks)
        return self.dangers[capacity, lead_ticks]

    def assessed(self, capacity: Capacity, lead_ticks: int) -> Danger:
        """The risk network's view, raised wherever the forecast's deciles show more."""
        tick_min = self.period_s / 60
        if capacity.limit_kw > self.likely_kw and not self.reach.includes(capacity.limit_kw):
            return Danger([Wait(0, self.wait_ends[-1] * tick_min, 0)], [(tick_min, 0)])
        risk, shown = assess(self.weights, self.past, capacity, lead_ticks), self.shown(capacity.limit_kw)
        waits, unpassed, odds, lead_min = [], 1.0, self.odds, lead_ticks * tick_min
        prices = map(self.price, risk.lead_short, risk.lead_overload)
        for (begin, end), hazard, price in zip(itertools.pairwise(self.wait_ends), risk.hazard, prices, strict=True):
            hazard = odds * hazard / (1 + (odds - 1) * hazard)
            if begin < len(shown) and (most_unpassed := 1 - max(shown[begin:end])) < unpassed:
                hazard = max(hazard, 1 - (most_unpassed / unpassed) ** (1 / (end - begin)))
            chance = unpassed * (1 - (1 - hazard) ** (end - begin))
            waits.append(Wait(chance, tick_min * chance / hazard, lead_min * price))
            unpassed -= chance
        spells, ends = [], (edges(SPELLS_MIN, self.period_s) + lead_ticks - 1).tolist()
        for at, short in enumerate(risk.spell_short):
            begin, end = ends[at : at + 2]
            short = max(short, sum(shown[begin:end]) / (end - begin))
            repeats = LAST_SPELL_REPEATS if end == ends[-1] else 1
            spells.append((repeats * (end - begin) * tick_min, self.price(short, risk.spell_overload[at])))
        return Danger(waits, spells)

    def shown(self, limit_kw: float) -> list[float]:
        """For each step of the forecast, the least chance that its deciles give of a load above the limit."""
        if limit_kw >= self.foreseen_kw:
            return []
        chances: list[float] = ((self.deciles_kw > limit_kw).sum(axis=0) / (len(DECILES) + 1)).tolist()
        return chances


def best_total(gains: list[float]) -> float:
    """Of the first few spans, at least one."""
    return max(itertools.accumulate(gains))
