"""RBF features: what followed the past windows that lie nearest to the present one.

Every window of the past is a centre, under two distances at each of two resolutions. The distances to all of them are
sliding sums, which one product with a banded matrix gives for a block of positions at a time. They are float64, so
that every back end picks the same analogs.
"""

from typing import NamedTuple

import numpy as np

from emsd.forecast.adaptive.namespace import namespace
from emsd.forecast.network import Array
from emsd.window import HORIZON

POINTS = 1024
COARSE = 3  # samples to a point of the coarse series
LOOK_BACK = POINTS * COARSE
WIDTH = 48  # points to a window
BLOCK = 16  # a block of positions gives one analog at most, so that few are near copies
BLOCKS = (POINTS - WIDTH) // BLOCK
NEAREST = 12
BEFORE = 16  # samples of an analog's own past that are compared with the present's
UNUSABLE = 1e30

# By resolution and distance: the points over which it fades into the past, how far it overlooks a change of level,
# and the samples by whose mean an analog is then moved to the present level.
FADES = np.array([[4, 18], [5, 22]])
BY_SHAPE = np.array([[0, 1], [0.98, 1]])
ANCHORS = (0, 3, 3, 8)
SETS = FADES.size

_TAPERS = np.exp(np.arange(WIDTH) / FADES[..., None])
_TAPERS /= _TAPERS.sum(axis=-1, keepdims=True)
_SPAN = np.arange(WIDTH + BLOCK - 1)
_IN_BLOCKS = (1 + np.arange(BLOCKS)[:, None] * BLOCK + _SPAN).ravel()
_OFFSET = _SPAN[:, None] - np.arange(BLOCK)
_BAND = np.where((_OFFSET >= 0) & (_OFFSET < WIDTH), _OFFSET, WIDTH).ravel()


def _padded(kernels: Array) -> Array:
    return np.pad(kernels, [(0, 0)] * (kernels.ndim - 1) + [(0, 1)])


_BANDED_TAPERS = np.ascontiguousarray(_padded(_TAPERS)[..., _BAND].reshape(2, 2, -1, BLOCK))
_BANDED_LEVELS = _BANDED_TAPERS * np.sqrt(BY_SHAPE)[..., None, None]
_TO_KERNEL = _padded(-2 * (np.eye(WIDTH) - (_TAPERS * BY_SHAPE[..., None])[..., None]) * _TAPERS[..., None, :])

_AGES = np.repeat([1, COARSE], 2)[:, None] * np.arange(BLOCKS * BLOCK)[::-1]
_NEEDS_SAMPLES = np.where(_AGES >= HORIZON, _AGES + 8, LOOK_BACK + 1)
_ENDS = LOOK_BACK - 1 - np.maximum(_AGES, HORIZON).ravel()
_AGE_PENALTY = 1 + 0.1 * np.log1p(_AGES / 64)  # the recent past wins a close call, and a tie
_AROUND = np.arange(1 - BEFORE, HORIZON + 1)


def _mean_of(ages: range) -> Array:
    return np.isin(np.arange(BEFORE)[::-1], ages) / max(len(ages), 1)


_ANCHORED = np.array([_mean_of(range(count)) for count in ANCHORS])[..., None]
_MISFITS = np.array([_mean_of(range(*ages)) for ages in ((0, 1), (1, 2), (2, 4), (4, 8), (8, BEFORE))]).T
_BY_RANK = 0.75 ** np.arange(NEAREST)[None] / np.sum(0.75 ** np.arange(NEAREST))
_QUARTERS = np.kron(np.eye(4), np.full(NEAREST // 4, 4 / NEAREST))


class Analogs(NamedTuple):
    """Each set of analogs gives five `forecasts[batch, :, step]`: its mean by rank, and the means of its quarters.

    `misfits` say how the present has lately differed from each set, and `far_off` how distant its members are.
    """

    forecasts: Array
    misfits: Array
    far_off: Array


def _distances(series: Array) -> Array:
    """Weighted mean squared differences between the last window of `series[batch, resolution, 1, :]` and each other."""
    xp, batch = namespace(series), series.shape[0]
    kernels = series[..., None, -WIDTH:] @ xp.asarray(_TO_KERNEL)
    banded = xp.reshape(xp.take(kernels, xp.asarray(_BAND), axis=-1), (batch, 2, 2, -1, BLOCK))
    past = xp.reshape(xp.take(series, xp.asarray(_IN_BLOCKS), axis=-1), (batch, 2, 1, BLOCKS, -1))
    levels = past @ xp.asarray(_BANDED_LEVELS)
    sums = xp.reshape((past * past) @ xp.asarray(_BANDED_TAPERS) + past @ banded - levels * levels, (batch, SETS, -1))
    return sums - (sums[..., -1:] - 1e-3)  # the last window is the present one


def analogs(load: Array, coarse: Array, samples: Array) -> Analogs:
    """`load` is relative to its last value, and only its last `samples` values are real."""
    xp, batch = namespace(load), load.shape[0]
    distances = _distances(xp.reshape(xp.concat([load[:, -POINTS:], coarse], axis=1), (batch, 2, 1, POINTS)))
    distances = xp.where(xp.asarray(_NEEDS_SAMPLES) > samples[..., None], UNUSABLE, distances)
    distances = xp.reshape(distances * xp.asarray(_AGE_PENALTY), (-1,))
    places = xp.argmin(xp.reshape(distances, (-1, BLOCK)), axis=1) + xp.arange(0, batch * _ENDS.size, BLOCK)
    ranked = xp.argsort(xp.reshape(xp.take(distances, places), (-1, BLOCKS)), axis=1)[:, :NEAREST]
    chosen = xp.take(places, xp.reshape(ranked + xp.arange(0, batch * SETS * BLOCKS, BLOCKS)[:, None], (-1,)))
    least = xp.reshape(xp.take(distances, chosen), (batch, SETS, NEAREST))
    usable = xp.astype(least < UNUSABLE, xp.float64)

    ends = xp.take(xp.asarray(_ENDS), chosen % _ENDS.size) + chosen // _ENDS.size * LOOK_BACK
    around = xp.reshape(ends[:, None] + xp.asarray(_AROUND), (-1,))
    paths = xp.reshape(xp.take(xp.reshape(load, (-1,)), around), (batch, SETS, NEAREST, -1))
    present, by_rank = load[:, None, None, -BEFORE:], xp.asarray(_BY_RANK)
    paths = (paths + (present - paths[..., :BEFORE]) @ xp.asarray(_ANCHORED)) * usable[..., None]
    mean = by_rank @ paths
    forecasts = xp.concat([mean[..., BEFORE:], xp.asarray(_QUARTERS) @ xp.sort(paths[..., BEFORE:], axis=2)], axis=2)
    return Analogs(
        xp.reshape(forecasts, (batch, -1, HORIZON)),
        xp.reshape((present - mean[..., :BEFORE]) @ xp.asarray(_MISFITS), (batch, -1)),
        xp.reshape(4 * xp.sqrt(xp.abs(least * usable)[..., ::3]), (batch, -1)),
    )
