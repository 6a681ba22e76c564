"""The loss that deciles are trained and judged by."""

import numpy as np

from emsd.forecast.network import Array
from emsd.window import DECILES, Samples


def pinball(error: Array, level: Array) -> Array:
    """`error` is the truth less the quantile at `level`."""
    return (level - (error < 0)) * error


def pinball_slope(errors: Samples) -> Samples:
    """How fast the loss falls as each decile rises, for `errors[decile, step]`. An error of 0 or NaN gives 0."""
    return np.asarray(DECILES[:, None] * (errors > 0) - (1 - DECILES[:, None]) * (errors < 0))
