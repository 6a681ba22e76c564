"""The kinds of trained network."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from emsd.forecast import bp, elman, hy_attn, lagged, rbf, svr
from emsd.forecast.adaptive import deep
from emsd.forecast.network import Array


class Kind(Struct, frozen=True):
    """`forward(weights, **inputs)` keeps to the array API, so that it can be both trained and exported.

    It returns `forecast_kw[batch, 1 or 9, step]`, and may add `features[batch, step, :]` for the learner's read-out.
    """

    forward: Callable[..., dict[str, Array]]
    inputs: tuple[str, ...]


WITH_DRIVERS = ("raw_kw", "drivers", "drivers_known", "week_s")
KINDS = {
    "bp": Kind(partial(lagged.in_kw, bp.forward), ("smoothed_kw",)),
    "rbf": Kind(partial(lagged.in_kw, rbf.forward), ("smoothed_kw",)),
    "elman": Kind(partial(lagged.in_kw, elman.forward), ("smoothed_kw",)),
    "adaptive": Kind(deep.forward, ("raw_kw", "known")),
    "icoa-svr": Kind(svr.forward, WITH_DRIVERS),
    "hy-attn": Kind(hy_attn.forward, WITH_DRIVERS),
}
