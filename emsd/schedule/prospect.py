"""What a genset is worth beside a line-up, from the forecast and the risk beyond it.

All prices are in minutes of running an average set.
"""

import math

import numpy as np
from msgspec import Struct

from emsd.forecast.network import Weights
from emsd.plant import Costs
from emsd.schedule.cost import WORST_OVERLOAD, Capacity
from emsd.schedule.risk import OUTPUTS, SPELLS_MIN, WAITS_MIN, Past, Risk, assess, edges, split
from emsd.window import Samples

NEAR_WAITS = 4
TELLING_CHANCE = 0.3
KEPT_START_GAIN = 2.0
WAITING_MIN = 40.0
NO_RISK = split([1e-9] * OUTPUTS)


class Worth(Struct, frozen=True):
    kept: float
    kept_throughout: float
    per_min: float
    start_pays: bool


class Prospect:
    def __init__(self, weights: Weights, past: Past, deciles_kw: Samples, costs: Costs) -> None:
        self.weights, self.past, self.deciles_kw, self.costs = weights, past, deciles_kw, costs
        self.period_s = past.period_s
        self.waits: list[int] = np.diff(edges(WAITS_MIN, self.period_s)).tolist()
        self.spells: list[int] = np.diff(edges(SPELLS_MIN, self.period_s)).tolist()
        lowest_kw, highest_kw = past.levels_kw[2].min(), past.levels_kw[0].max()
        self.reach_kw = float(max(2 * highest_kw - lowest_kw, deciles_kw[-1].max()))
        self.risks: dict[tuple[Capacity, int], Risk] = {}

    def risk(self, capacity: Capacity, lead_ticks: int) -> Risk:
        if capacity.limit_kw > self.reach_kw:
            return NO_RISK
        if (capacity, lead_ticks) not in self.risks:
            self.risks[capacity, lead_ticks] = assess(self.weights, self.past, capacity, lead_ticks)
        return self.risks[capacity, lead_ticks]

    def price(self, short: float, overload: float) -> float:
        return self.costs.short_minute * short + self.costs.overload_minute * WORST_OVERLOAD * overload

    def worth(self, capacity: Capacity, running_cost: float, lead_ticks: int) -> Worth:
        risk, minutes, start = self.risk(capacity, lead_ticks), self.period_s / 60, self.costs.start
        unpassed, kept, best, near_cost, near_min = 1.0, 0.0, -math.inf, 0.0, 0.0
        for wait, (ticks, hazard) in enumerate(zip(self.waits, risk.hazard, strict=True)):
            passing = unpassed * (1 - (1 - hazard) ** ticks)
            unpassed -= passing
            late = lead_ticks * minutes * self.price(risk.lead_short[wait], risk.lead_overload[wait])
            kept += passing * (late + KEPT_START_GAIN * start - running_cost * minutes / hazard)
            best = max(best, kept)
            if wait < NEAR_WAITS:
                near_cost, near_min = near_cost + passing * late, near_min + passing * minutes / hazard
        per_min = near_cost / near_min
        return Worth(best, kept, per_min, best > 2 * start and per_min > 2 * running_cost + start / WAITING_MIN)

    def chance(self, capacity: Capacity, lead_ticks: int) -> tuple[float, float]:
        """The chance of passing the limit, and within how many seconds: the first time by which it is telling."""
        unpassed, waited = 1.0, 0
        for ticks, hazard in zip(self.waits[:-2], self.risk(capacity, lead_ticks).hazard, strict=False):
            unpassed, waited = unpassed * (1 - hazard) ** ticks, waited + ticks
            if 1 - unpassed >= TELLING_CHANCE:
                break
        return 1 - unpassed, waited * self.period_s
