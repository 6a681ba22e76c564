"""RBF features: what followed the past windows that lie nearest to the present one.

Every window of the past is a centre, under two distances at each of two resolutions. The distances to all of them are
sliding sums, which one product with a banded matrix gives for a block of positions at a time.
"""

import numpy as np

from emsd.forecast.network import Array
from emsd.window import HORIZON

POINTS = 1024
COARSE = 3  # samples to a point of the coarse series
LOOK_BACK = POINTS * COARSE
WIDTH = 48  # points to a window
BLOCK = 16  # a block of positions gives one analog at most, so that few are near copies
BLOCKS = (POINTS - WIDTH) // BLOCK
NEAREST = 12
ANCHOR = 4  # an analog that is matched by its shape is moved to the present level of this many samples
UNUSABLE = 1e12

# By resolution and distance: the points over which it fades into the past, and how far it overlooks a change of level.
FADES = np.array([[4, 18], [5, 22]])
BY_SHAPE = np.array([[0, 1], [0.98, 1]])
SETS = FADES.size

_TAPERS = np.exp(np.arange(WIDTH) / FADES[..., None])
_TAPERS /= _TAPERS.sum(axis=-1, keepdims=True)
_SPAN = np.arange(WIDTH + BLOCK)
_IN_BLOCKS = (np.arange(BLOCKS)[:, None] * BLOCK + _SPAN).ravel()
_OFFSET = _SPAN[:, None] - np.arange(BLOCK)
_BAND = np.where((_OFFSET >= 0) & (_OFFSET < WIDTH), _OFFSET, WIDTH).ravel()
_BANDED_TAPERS = np.ascontiguousarray(np.pad(_TAPERS, ((0, 0), (0, 0), (0, 1)))[..., _BAND].reshape(2, 2, -1, BLOCK))
_BANDED_LEVELS = _BANDED_TAPERS * np.sqrt(BY_SHAPE)[..., None, None]
_LEVELS = (_TAPERS * BY_SHAPE[..., None])[..., None]

_AGES = np.repeat([1, COARSE], 2)[:, None] * (POINTS - WIDTH - np.arange(BLOCKS * BLOCK))
_NEEDS_SAMPLES = np.where(_AGES >= HORIZON, _AGES + 8, LOOK_BACK + 1).reshape(1, -1)
_ENDS = LOOK_BACK - 1 - np.maximum(_AGES, HORIZON).ravel()
# The recent past wins a close call. This also breaks ties, so that every back end picks the same analogs.
_AGE_PENALTY = 1 + 0.1 * np.log1p(_AGES / 64).ravel()
_AROUND = np.arange(1 - ANCHOR, HORIZON + 1)
_ANCHORED = np.ones((SETS, ANCHOR, 1)) * (BY_SHAPE > 0).reshape(SETS, 1, 1) / ANCHOR
_BY_RANK = 0.7 ** np.arange(NEAREST)[None] / np.sum(0.7 ** np.arange(NEAREST))
_QUARTERS = np.kron(np.eye(4), np.full(NEAREST // 4, 4 / NEAREST))


def _distances(series: Array) -> Array:
    """Weighted mean squared differences between the last window of `series[batch, resolution, 1, :]` and each other."""
    xp, batch = series.__array_namespace__(), series.shape[0]
    present = series[..., -WIDTH:]
    tapered = (present - (present[..., None, :] @ xp.asarray(_LEVELS))[..., 0]) * xp.asarray(_TAPERS)
    padded = xp.concat([-2 * tapered, 0 * tapered[..., :1]], axis=-1)
    banded = xp.reshape(xp.take(padded, xp.asarray(_BAND), axis=-1), (batch, 2, 2, -1, BLOCK))
    past = xp.reshape(xp.take(series, xp.asarray(_IN_BLOCKS), axis=-1), (batch, 2, 1, BLOCKS, -1))
    levels = past @ xp.asarray(_BANDED_LEVELS)
    energy = tapered[..., None, :] @ present[..., None] + 1e-3
    return xp.reshape(
        (past * past) @ xp.asarray(_BANDED_TAPERS) + past @ banded - levels * levels + energy, (batch, -1)
    )


def analogs(load: Array, coarse: Array, samples: Array) -> tuple[Array, Array]:
    """Forecasts `[batch, SETS * 5, step]`, and how far off the analogs of each set are.

    A set gives the mean of its analogs, weighted by rank, and the means of their four quarters at each step. `load` is
    relative to its last value, and only its last `samples` values are real.
    """
    xp, batch = load.__array_namespace__(), load.shape[0]
    distances = _distances(xp.reshape(xp.concat([load[:, -POINTS:], coarse], axis=1), (batch, 2, 1, POINTS)))
    distances = xp.where(xp.asarray(_NEEDS_SAMPLES) > samples, UNUSABLE, distances) * xp.asarray(_AGE_PENALTY)
    distances = xp.reshape(distances, (-1,))
    places = xp.argmin(xp.reshape(distances, (-1, BLOCK)), axis=1) + xp.arange(0, batch * _ENDS.size, BLOCK)
    ranked = xp.argsort(xp.reshape(xp.take(distances, places), (-1, BLOCKS)), axis=1)[:, :NEAREST]
    chosen = xp.take(places, xp.reshape(ranked + xp.arange(0, batch * SETS * BLOCKS, BLOCKS)[:, None], (-1,)))
    least = xp.reshape(xp.take(distances, chosen), (batch, SETS, NEAREST))
    usable = xp.astype(least < UNUSABLE, xp.float64)

    ends = xp.take(xp.asarray(_ENDS), chosen % _ENDS.size) + chosen // _ENDS.size * LOOK_BACK
    around = xp.reshape(ends[:, None] + xp.asarray(_AROUND), (-1,))
    paths = xp.reshape(xp.take(xp.reshape(load, (-1,)), around), (batch, SETS, NEAREST, -1))
    moves = (load[:, None, None, -ANCHOR:] - paths[..., :ANCHOR]) @ xp.asarray(_ANCHORED)
    futures = (paths[..., ANCHOR:] + moves) * usable[..., None]
    forecasts = xp.concat([xp.asarray(_BY_RANK) @ futures, xp.asarray(_QUARTERS) @ xp.sort(futures, axis=2)], axis=2)
    far_off = 4 * xp.sqrt(xp.abs(least * usable)[..., ::3])
    return xp.reshape(forecasts, (batch, -1, HORIZON)), xp.reshape(far_off, (batch, -1))
