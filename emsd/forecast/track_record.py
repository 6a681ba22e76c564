"""How a point forecast has done of late: how far to believe it, and how wide its deciles should be."""

import numpy as np

from emsd.forecast.knots import BETWEEN_KNOTS, KNOTS
from emsd.window import DECILES, HORIZON, Samples

ERRORS_KEPT = 512
TICKS_KEPT = ERRORS_KEPT + HORIZON
SHARES = np.linspace(0, 1, 5)

_ORIGINS = np.arange(HORIZON, TICKS_KEPT) - KNOTS[:, None]
_EACH_KNOT = np.arange(len(KNOTS))
_IN_ROWS = _ORIGINS + TICKS_KEPT * _EACH_KNOT[:, None]
_RANKS = np.abs(2 * DECILES - 1)[:, None]
_SIDES = np.sign(DECILES - 0.5)[:, None]
_FADING = np.exp(np.arange(ERRORS_KEPT) / 250)


def changes_kw(loads_kw: Samples) -> Samples:
    """`[knot, tick]`: the errors of "the load stays as it is", from the last `TICKS_KEPT` loads. NaN where unknown."""
    return np.asarray(loads_kw[HORIZON:] - loads_kw.take(_ORIGINS))


def when_due(by_origin: Samples) -> Samples:
    """Lines up `by_origin[knot, TICKS_KEPT]` with `changes_kw`."""
    return np.asarray(by_origin.take(_IN_ROWS))


def best_shares(errors_kw: Samples, moves_kw: Samples, toll: float = 0.0) -> Samples:
    """For each knot, the share of the proposed moves that would have left the least of those errors.

    Each kW moved is charged `toll` kW, so that a gain by chance does not count.
    """
    taken_kw = SHARES[:, None, None] * moves_kw
    losses = np.fmax(np.abs(errors_kw - taken_kw) + toll * np.abs(taken_kw), 0) @ _FADING
    return np.asarray(SHARES[losses.argmin(axis=0)])


def mirrored(errors: Samples) -> Samples:
    """Offsets `[decile, step]` from `errors[knot, tick]`, each of which counts both ways."""
    sizes = np.abs(errors)
    sizes.sort(axis=1)  # NaN sorts last
    ranks = (_RANKS * (sizes == sizes).sum(axis=1)).astype(np.intp)
    # A knot that has no errors yet takes the width of the one before it.
    return np.asarray(_SIDES * np.fmax.accumulate(np.fmax(sizes[_EACH_KNOT, ranks], 0), axis=1) @ BETWEEN_KNOTS)
