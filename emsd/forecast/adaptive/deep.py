"""The trained part: a residual BP network reads the window, and a small one turns each step's candidates to deciles."""

import numpy as np

from emsd.forecast.adaptive.features import MEDIANS, features
from emsd.forecast.adaptive.namespace import namespace
from emsd.forecast.knots import BETWEEN_KNOTS
from emsd.forecast.network import MEDIAN, Array, Weights

# sinh of this is 11,000 spreads, which is more than the whole load.
MOST_SCALED = 10.0
BLOCKS = (("widen0", "narrow0"), ("widen1", "narrow1"))
_TO_STEPS = BETWEEN_KNOTS.T.astype(np.float32)
_OUTLINE = np.kron(np.eye(2), np.full(15, 1 / 15)).astype(np.float32)  # the mean of each half of the horizon


def scaled_deciles(weights: Weights, overall: Array, by_step: Array, steps: Array = None) -> Array:
    """Deciles `[batch, step, decile]` on the features' scale. Training picks some `steps`."""
    xp, batch = namespace(overall), overall.shape[0]
    zero = xp.zeros((), dtype=xp.float32)

    def layer(name: str, inputs: Array) -> Array:
        return inputs @ weights[name] + weights[f"{name}_bias"]

    outline = xp.reshape(xp.asarray(_OUTLINE) @ by_step, (batch, -1))
    trunk = layer("in", xp.concat([overall, outline], axis=1))
    for widen, narrow in BLOCKS:
        trunk = trunk + layer(narrow, xp.maximum(layer(widen, trunk), zero))
    trunk = trunk / xp.sqrt(trunk[:, None, :] @ trunk[..., None] / trunk.shape[1] + 1)[:, 0, :]

    path, to_steps = layer("path", trunk), xp.asarray(_TO_STEPS)
    if steps is not None:
        path, to_steps, by_step = path[:, steps], to_steps[steps], by_step[:, steps]
    context = to_steps @ xp.reshape(layer("context", trunk), (batch, len(BETWEEN_KNOTS), -1))
    trust = xp.reshape(layer("trust", trunk), (batch, 2, -1))
    centre = path[..., None] + by_step @ trust[:, 0, :, None]
    rows = batch * by_step.shape[1]
    candidates = xp.reshape((by_step - centre) * (1 + trust[:, 1:, :]), (rows, -1))
    hidden = xp.maximum(layer("step", candidates) + xp.reshape(context, (rows, -1)), zero)
    hidden = hidden + xp.maximum(layer("mix", hidden), zero)
    return centre + xp.reshape(layer("out", hidden), (batch, by_step.shape[1], -1))


def forward(weights: Weights, raw_kw: Array, known: Array) -> dict[str, Array]:
    """The features for the learner are the ways in which other forecasts differ from this one."""
    xp = namespace(raw_kw)
    overall, by_step, spread_kw = features(raw_kw, known)
    scaled = xp.sort(scaled_deciles(weights, overall, by_step), axis=2)
    median = scaled[..., MEDIAN : MEDIAN + 1]
    others = xp.concat([by_step - median, overall[:, None, MEDIANS] - median, -median], axis=2)
    moves = xp.astype(xp.sinh(xp.clip(scaled.mT, -MOST_SCALED, MOST_SCALED)), xp.float64)
    return {"forecast_kw": raw_kw[:, -1:, None] + spread_kw[..., None] * moves, "features": others}
