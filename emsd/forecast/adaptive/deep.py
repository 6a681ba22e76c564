"""The trained part: a residual BP network reads the window, and a small one turns each step's candidates to deciles."""

import numpy as np

from emsd.forecast.adaptive.features import features
from emsd.forecast.knots import BETWEEN_KNOTS
from emsd.forecast.network import Array, Weights

# sinh of this is 11,000 spreads, which is more than the whole load.
MOST_SCALED = 10.0
_TO_STEPS = BETWEEN_KNOTS.T.astype(np.float32)
_OUTLINE = np.kron(np.eye(2), np.full(15, 1 / 15)).astype(np.float32)  # the mean of each half of the horizon


def scaled_deciles(weights: Weights, overall: Array, by_step: Array) -> tuple[Array, Array]:
    """Deciles `[batch, step, decile]` on the features' scale, and the last hidden layer."""
    xp, (batch, steps, _) = overall.__array_namespace__(), by_step.shape
    zero = xp.zeros((), dtype=xp.float32)

    def layer(name: str, inputs: Array) -> Array:
        return inputs @ weights[name] + weights[f"{name}_bias"]

    outline = xp.reshape(xp.asarray(_OUTLINE) @ by_step, (batch, -1))
    trunk = layer("in", xp.concat([overall, outline], axis=1))
    for block in range(sum(name.startswith("widen") for name in weights) // 2):
        trunk = trunk + layer(f"narrow{block}", xp.maximum(layer(f"widen{block}", trunk), zero))
    trunk = trunk / xp.sqrt(xp.vecdot(trunk, trunk)[:, None] / trunk.shape[1] + 1)

    context = xp.asarray(_TO_STEPS) @ xp.reshape(layer("context", trunk), (batch, len(BETWEEN_KNOTS), -1))
    trust = xp.reshape(layer("trust", trunk), (batch, 2, -1))
    centre = layer("path", trunk)[..., None] + by_step @ trust[:, 0, :, None]
    candidates = xp.reshape((by_step - centre) * (1 + trust[:, 1:, :]), (batch * steps, -1))
    hidden = xp.maximum(layer("step", candidates) + xp.reshape(context, (batch * steps, -1)), zero)
    hidden = hidden + xp.maximum(layer("mix", hidden), zero)
    return centre + xp.reshape(layer("out", hidden), (batch, steps, -1)), xp.reshape(hidden, (batch, steps, -1))


def forward(weights: Weights, raw_kw: Array, known: Array) -> dict[str, Array]:
    xp = raw_kw.__array_namespace__()
    overall, by_step, spread_kw = features(raw_kw, known)
    scaled, hidden = scaled_deciles(weights, overall, by_step)
    growth = xp.exp(xp.clip(xp.astype(xp.sort(scaled, axis=2).mT, xp.float64), -MOST_SCALED, MOST_SCALED))
    return {"forecast_kw": raw_kw[:, -1:, None] + spread_kw[..., None] / 2 * (growth - 1 / growth), "features": hidden}
