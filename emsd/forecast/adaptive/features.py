"""A window of any size of load, as the numbers that the deep network reads. Nothing here is trained.

NumPy's cost lies in the number of calls, so like work is gathered into one call by the index tables at the top.
"""

from typing import NamedTuple

import numpy as np

from emsd.forecast.adaptive.analogs import COARSE, LOOK_BACK, analogs
from emsd.forecast.adaptive.namespace import namespace
from emsd.forecast.network import MEDIAN, Array
from emsd.window import DECILES

SORTED = 128
# The change over each of these many samples is measured at each of _AGES: all the latest, and then ever fewer.
STRIDES = (1, 2, 3, 4, 6, 8, 16, 30)
_AGES = np.round(np.arange(SORTED) + np.maximum(np.arange(SORTED) - 40, 0) ** 2 / 14).astype(np.int64)
_FADES = np.gradient(_AGES)[:, None] * (
    np.exp(-_AGES[:, None] / [40, 400, 10]) + np.exp(-_AGES[:, None] / 400) * [0.03, 0, 0]
)
_PLACES = (LOOK_BACK - 1 - _AGES - np.array([0, *STRIDES])[:, None]).ravel()
_SPREAD = np.isin(STRIDES, (1, 8))[:, None] / 2

# The load's distribution is taken over each of these many samples. Two more are those of its changes.
SPANS = (10, 32, 128, 384, 1152, 2944)
_SAMPLED_AGES = np.concatenate([np.arange(SORTED) * span // SORTED for span in SPANS])
_RANKS = np.round(np.array([*DECILES, 0, 0.03, 0.97, 1]) * (SORTED - 1)).astype(np.int64)
MEDIANS = slice(MEDIAN, len(SPANS) * len(_RANKS), len(_RANKS))  # where in `overall` their medians are

_THIRDS = np.full(COARSE, 1 / COARSE)
# From 32 coarse points to their means in eight blocks, and in one.
_BLOCK_MEANS = np.concatenate([np.kron(np.eye(8), np.full((4, 1), 1 / 4)), np.full((32, 1), 1 / 32)], axis=1)
_IN_FOURS = np.kron(np.eye(SORTED // 4), np.full((4, 1), 1 / 2))


class Features(NamedTuple):
    """Loads are `asinh((load - last) / spread_kw)`. `by_step[batch, step, :]` are the analog forecasts."""

    overall: Array
    by_step: Array
    spread_kw: Array


def features(raw_kw: Array, known: Array) -> Features:
    xp, batch = namespace(raw_kw), raw_kw.shape[0]
    last_kw, fades = raw_kw[:, -1:], xp.asarray(_FADES)
    pairs_kw = xp.reshape(xp.take(raw_kw, xp.asarray(_PLACES), axis=1), (batch, -1, SORTED))
    changes_kw = pairs_kw[:, :1, :] - pairs_kw[:, 1:, :]
    sizes_kw, read = xp.abs(changes_kw), xp.take(known, xp.asarray(_PLACES[:SORTED]), axis=1)
    typical_kw = (sizes_kw @ fades) / (read[:, None, :] @ fades)
    spread_kw = typical_kw[..., 0] @ xp.asarray(_SPREAD) + (1e-4 * xp.abs(last_kw) + 1e-6)
    per_kw = 1 / spread_kw
    load = (raw_kw - last_kw) * per_kw
    samples = LOOK_BACK - xp.argmax(known, axis=1, keepdims=True)
    coarse = xp.reshape(load, (batch, -1, COARSE)) @ xp.asarray(_THIRDS)
    means = xp.reshape(coarse, (batch, -1, 32)) @ xp.asarray(_BLOCK_MEANS)
    found = analogs(load, coarse, samples)

    # After a cold start, the sampling wraps around what there is.
    places = xp.arange(LOOK_BACK - 1, batch * LOOK_BACK, LOOK_BACK)[:, None] - xp.asarray(_SAMPLED_AGES) % samples
    levels = xp.reshape(xp.take(xp.reshape(load, (-1,)), xp.reshape(places, (-1,))), (batch, -1, SORTED))
    ranked = xp.sort(xp.concat([levels, changes_kw[:, ::6, :] * per_kw[..., None]], axis=1), axis=2)
    in_kw = [
        changes_kw[:, 0, :16],
        sizes_kw[:, 0, :] @ xp.asarray(_IN_FOURS),
        xp.reshape(typical_kw, (batch, -1)),
        0.05 * last_kw,
    ]
    overall = [
        xp.reshape(xp.take(ranked, xp.asarray(_RANKS), axis=2), (batch, -1)),
        load[:, -48:-1],
        coarse[:, -56:-16],
        xp.reshape(means[:, -5:, :-1], (batch, -1)),
        means[:, -24:, -1],
        found.misfits,
        found.far_off,
        xp.concat(in_kw, axis=1) * (2 * per_kw),
        read[:, 1:8:2] - 1,
        100 / xp.astype(samples, xp.float64),
    ]
    return Features(_squashed(xp.concat(overall, axis=1)), _squashed(found.forecasts).mT, spread_kw)


def _squashed(values: Array) -> Array:
    xp = namespace(values)
    return xp.asinh(xp.astype(values, xp.float32))
