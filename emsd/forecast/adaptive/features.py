"""A window of any size of load, as the numbers that the deep network reads. Nothing here is trained.

NumPy's cost lies in the number of calls, so like work is gathered into one call by the index tables at the top.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emsd.forecast.adaptive.analogs import COARSE, LOOK_BACK, POINTS, analogs
from emsd.forecast.network import Array

# The changes over each of these many samples are measured throughout the last RECENT samples.
STRIDES = (1, 2, 3, 5, 8, 16, 30)
RECENT = 640
SORTED = 128
QUANTILES = np.array([0, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 1])


class Features(NamedTuple):
    """Loads are `asinh((load - last) / spread_kw)`. `by_step[batch, step, :]` are the analog forecasts."""

    overall: Array
    by_step: Array
    spread_kw: Array


def _blocks(end: int, size: int, count: int) -> NDArray[np.int64]:
    """The index before each of the blocks that lead up to `end`, and its last index."""
    return np.array([[-size], [0]]) + end - size * np.arange(count)[::-1]


_AGES = np.arange(RECENT)[::-1, None]
_FADES = np.exp(-_AGES / [40, 400, 12]) + [0.03, 0, 0] * np.exp(-_AGES / 400)
_EARLIER = (LOOK_BACK - 1 - _AGES.T - np.array(STRIDES)[:, None]).ravel()
_SPREAD = np.isin(STRIDES, (1, 8))[:, None] / 2
# Block means of one stream: a zero, the load, the size of each recent change, and which recent samples were read.
_MEANS = np.concatenate(
    [_blocks(LOOK_BACK, *blocks) for blocks in ((COARSE, POINTS), (4, 48), (16, 32), (128, 24))]
    + [_blocks(LOOK_BACK + RECENT, *blocks) for blocks in ((4, 16), (32, 16))]
    + [_blocks(LOOK_BACK + 32 + RECENT, 8, 4)],
    axis=1,
)
_PER_SAMPLE = 1 / (_MEANS[1] - _MEANS[0])
# Four samples of the load, of equal size: the latest values, and ever sparser ones from ever further back.
_SAMPLED_AGES = np.concatenate([every * np.arange(SORTED) for every in (1, 3, 7, 23)])
_RANKS = np.round(QUANTILES * (SORTED - 1)).astype(np.int64)


def features(raw_kw: Array, known: Array) -> Features:
    xp, batch = raw_kw.__array_namespace__(), raw_kw.shape[0]
    last_kw, fades = raw_kw[:, -1:], xp.asarray(_FADES)
    relative_kw = raw_kw - last_kw
    earlier_kw = xp.reshape(xp.take(raw_kw, xp.asarray(_EARLIER), axis=1), (batch, len(STRIDES), RECENT))
    changes_kw = raw_kw[:, None, -RECENT:] - earlier_kw
    sizes_kw = xp.abs(changes_kw)
    typical_kw = (sizes_kw @ fades) / (known[:, None, -RECENT:] @ fades)
    least_kw = 1e-4 * (xp.abs(last_kw) + xp.max(xp.abs(relative_kw), axis=1, keepdims=True)) + 1e-9
    spread_kw = typical_kw[..., 0] @ xp.asarray(_SPREAD) + least_kw
    per_kw = 1 / spread_kw
    load = relative_kw * per_kw
    samples = LOOK_BACK - xp.argmax(known, axis=1, keepdims=True)

    stream = xp.concat([load[:, -1:], load, sizes_kw[:, 0, :] * (2 * per_kw), known[:, -32:] - 1], axis=1)
    sums = xp.reshape(xp.take(xp.cumulative_sum(stream, axis=1), xp.asarray(_MEANS.ravel()), axis=1), (batch, 2, -1))
    means = (sums[:, 1, :] - sums[:, 0, :]) * xp.asarray(_PER_SAMPLE)
    forecasts, far_off = analogs(load, means[:, :POINTS], samples)

    # After a cold start, the sampling wraps around what there is.
    places = xp.arange(LOOK_BACK - 1, batch * LOOK_BACK, LOOK_BACK)[:, None] - xp.asarray(_SAMPLED_AGES) % samples
    levels = xp.reshape(xp.take(xp.reshape(load, (-1,)), xp.reshape(places, (-1,))), (batch, -1))
    moves_kw = [2 * changes_kw[:, 0, -SORTED:], changes_kw[:, 5, -3 * SORTED :: 3]]
    unsorted = xp.reshape(xp.concat([levels, xp.concat(moves_kw, axis=1) * per_kw], axis=1), (batch, -1, SORTED))
    in_kw = [2 * changes_kw[:, 0, -12:], 0.1 * last_kw, xp.reshape(2 * typical_kw, (batch, -1))]
    overall = [
        load[:, -48:-1],
        means[:, POINTS:],
        xp.reshape(xp.take(xp.sort(unsorted, axis=2), xp.asarray(_RANKS), axis=2), (batch, -1)),
        xp.sort(load[:, -24:], axis=1)[:, 1::3],
        far_off,
        xp.concat(in_kw, axis=1) * per_kw,
        100 / xp.astype(samples, xp.float64),
    ]
    return Features(
        xp.asinh(xp.astype(xp.concat(overall, axis=1), xp.float32)),
        xp.asinh(xp.astype(forecasts, xp.float32)).mT,
        spread_kw,
    )
