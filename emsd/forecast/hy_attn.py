"""Hy-AttnTN: self-attention over patches of the load, and cross-attention from one global token to the drivers."""

import numpy as np

from emsd.forecast.inputs import WEEK_S
from emsd.forecast.network import Array, Weights

HEADS = 4
LEAST_VARIANCE = 1e-5
# As a share of the spread of the load that it was trained on.
LEAST_SPREAD = 1e-3
# A level that lies further from those in training tells no more.
MOST_LEVEL = 4.0
MOST_SQUASHED = 8.0
_NORMAL = np.array([-1.2816, -0.8416, -0.5244, -0.2533, 0, 0.2533, 0.5244, 0.8416, 1.2816])  # its deciles
# From the median and the widths below and above it to the nine deciles.
_TO_DECILES = np.column_stack([np.ones_like(_NORMAL), np.minimum(_NORMAL, 0), np.maximum(_NORMAL, 0)])


def dense(weights: Weights, name: str, inputs: Array) -> Array:
    return inputs @ weights[name] + weights[f"{name}_bias"]


def layer_norm(weights: Weights, name: str, tokens: Array) -> Array:
    xp = tokens.__array_namespace__()
    centred = tokens - xp.mean(tokens, axis=-1, keepdims=True)
    deviation = xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + LEAST_VARIANCE)
    return centred / deviation * weights[f"{name}_gain"] + weights[f"{name}_bias"]


def attention(weights: Weights, name: str, asking: Array, asked: Array) -> Array:
    """What each of the tokens `asking[batch, token, :]` learns from the tokens `asked`."""
    xp = asking.__array_namespace__()
    batch, _, width = asking.shape

    def by_head(part: str, tokens: Array) -> Array:
        projected = xp.reshape(tokens @ weights[f"{name}.{part}"], (batch, -1, HEADS, width // HEADS))
        return xp.permute_dims(projected, (0, 2, 1, 3))

    scores = by_head("query", asking) @ by_head("key", asked).mT * (width // HEADS) ** -0.5
    shares = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    mixed = shares / xp.sum(shares, axis=-1, keepdims=True) @ by_head("value", asked)
    return dense(weights, f"{name}.out", xp.reshape(xp.permute_dims(mixed, (0, 2, 1, 3)), asking.shape))


def feed_forward(weights: Weights, name: str, tokens: Array) -> Array:
    xp = tokens.__array_namespace__()
    hidden = xp.maximum(dense(weights, f"{name}.widen", tokens), xp.zeros((), dtype=tokens.dtype))
    return layer_norm(weights, f"{name}.norm", tokens + dense(weights, f"{name}.narrow", hidden))


def attend(weights: Weights, name: str, asking: Array, asked: Array) -> Array:
    return layer_norm(weights, f"{name}.norm", asking + attention(weights, name, asking, asked))


def clock(weights: Weights, week_s: Array) -> Array:
    """Where in the week and the day that time lies, as waves along a new last axis."""
    xp = week_s.__array_namespace__()
    angles = week_s[..., None] * (2 * np.pi / WEEK_S) * weights["turns_per_week"]
    return xp.concat([xp.sin(angles), xp.sin(angles + np.pi / 2)], axis=-1)


def to_deciles(median: Array, widths: Array) -> Array:
    """They never cross, whatever the sign of `widths[batch, below or above, step]`."""
    xp = median.__array_namespace__()
    positive = (widths + xp.sqrt(widths * widths + 2)) / 4
    return xp.asarray(_TO_DECILES, dtype=median.dtype) @ xp.concat([median, positive], axis=1)


def _driver_tokens(weights: Weights, drivers: Array, known: Array) -> list[Array]:
    """A token for each driver's whole window, normalised by the part that was read. A gap counts as its mean.

    It sees the mean of each patch, and only the last patch in full: more would let it tell training windows apart.
    """
    xp = drivers.__array_namespace__()
    read = xp.sum(known, axis=2, keepdims=True) + LEAST_VARIANCE
    scaled = (drivers - weights["driver_means"]) / weights["driver_spreads"]
    centred = (scaled - xp.sum(scaled * known, axis=2, keepdims=True) / read) * known
    normalised = centred / xp.sqrt(xp.sum(centred * centred, axis=2, keepdims=True) / read + LEAST_VARIANCE)
    patches = xp.reshape(normalised, (*drivers.shape[:2], -1, weights["patch"].shape[0]))
    seen = xp.concat([xp.mean(patches, axis=3), patches[:, :, -1, :]], axis=2)
    return [dense(weights, f"driver{at}", seen[:, at : at + 1, :]) for at in range(drivers.shape[1])]


def _encode(weights: Weights, tokens: Array, outside: Array) -> Array:
    """The last of `tokens` is the global one, through which alone the patches hear of what is `outside`."""
    xp = tokens.__array_namespace__()
    for block in range(sum(name.endswith(".self.query") for name in weights)):
        tokens = attend(weights, f"{block}.self", tokens, tokens)
        informed = attend(weights, f"{block}.cross", tokens[:, -1:, :], outside)
        tokens = feed_forward(weights, f"{block}.feed", xp.concat([tokens[:, :-1, :], informed], axis=1))
    return tokens


def forward(weights: Weights, raw_kw: Array, drivers: Array, drivers_known: Array, week_s: Array) -> dict[str, Array]:
    """Each window is normalised by its own level and spread, which are put back into the deciles (RevIN).

    In between, it is squashed by asinh, so that a spike neither swamps the window nor is forecast to return in full.
    """
    xp, batch = raw_kw.__array_namespace__(), raw_kw.shape[0]
    level_kw = xp.mean(raw_kw, axis=1, keepdims=True)
    spread_kw = xp.mean(xp.abs(raw_kw - level_kw), axis=1, keepdims=True) * 1.25 + LEAST_SPREAD * weights["spread_kw"]
    load = (raw_kw - level_kw) / spread_kw
    load = xp.sign(load) * xp.log(xp.abs(load) + xp.sqrt(load * load + 1))

    sizes = [(level_kw - weights["mean_kw"]) / weights["spread_kw"], xp.log(spread_kw / weights["spread_kw"])]
    situation = [clock(weights, week_s), *(xp.clip(size, -MOST_LEVEL, MOST_LEVEL) for size in sizes)]
    context = dense(weights, "context", xp.concat(situation, axis=1))[:, None, :]
    outside = [context, *(_driver_tokens(weights, drivers, drivers_known) if "driver_means" in weights else ())]
    patches = dense(weights, "patch", xp.reshape(load, (batch, -1, weights["patch"].shape[0])))
    tokens = xp.concat([patches, xp.zeros_like(context)], axis=1) + weights["places"] + context
    tokens = _encode(weights, tokens, xp.concat(outside, axis=1))

    outputs = xp.reshape(dense(weights, "head", xp.reshape(tokens, (batch, -1))), (batch, 3, -1))
    deciles = to_deciles(outputs[:, :1, :] + (load @ weights["skip"])[:, None, :], outputs[:, 1:, :])
    growth = xp.exp(xp.clip(deciles, -MOST_SQUASHED, MOST_SQUASHED))
    return {"forecast_kw": level_kw[..., None] + spread_kw[..., None] * (growth - 1 / growth) / 2}
