"""What it costs to be short of reserve or overloaded, in minutes of running an average set."""

import numpy as np
from msgspec import Struct

from emsd.plant import Costs
from emsd.window import Samples

WORST_OVERLOAD = 5.0


class Capacity(Struct, frozen=True):
    """Above `limit_kw` a line-up is short of reserve, and above `rated_kw` it is overloaded."""

    limit_kw: float
    rated_kw: float


def overload(load_kw: Samples, rated_kw: float | Samples) -> Samples:
    """How many overload minutes one minute at each load counts for."""
    excess = load_kw / np.maximum(rated_kw, 1e-9) - 1
    return np.where(excess > 0, np.minimum(1 + 10 * excess, WORST_OVERLOAD), 0)


def penalty(load_kw: Samples, capacity: Capacity, costs: Costs) -> Samples:
    """The cost of one minute at each load."""
    short = load_kw > capacity.limit_kw
    return costs.short_minute * short + costs.overload_minute * overload(load_kw, capacity.rated_kw)
