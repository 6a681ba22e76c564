"""What more capacity is worth, from the forecast and the bus's own past."""

import numpy as np
from msgspec import Struct

from emsd.plant import Costs
from emsd.schedule.cost import Capacity, penalty
from emsd.window import Samples

MEMORY_TICKS = 8192


class Outlook(Struct, frozen=True):
    past_kw: Samples
    deciles_kw: Samples
    period_s: float
    costs: Costs

    def worth(self, lower: Capacity, upper: Capacity, running_cost: float, lead_ticks: int) -> float:
        minutes = self.period_s / 60
        ahead = penalty(self.deciles_kw, lower, self.costs) - penalty(self.deciles_kw, upper, self.costs)
        recent_kw = self.past_kw[-max(1, round(self.costs.start / minutes)) :]
        needed = float(np.nanmax(recent_kw) > lower.limit_kw)
        return float(ahead.mean(axis=0).sum() * minutes + needed * self.costs.start / 2 - running_cost * minutes)

    def chance(self, limit_kw: float) -> tuple[float, float]:
        chances = (self.deciles_kw > limit_kw).sum(axis=0) / 10
        return float(chances.max()), float(chances.argmax() + 1) * self.period_s
