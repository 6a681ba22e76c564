"""A plain encoder-decoder Transformer as a rival of Hy-AttnTN: a token per hour, of the load and the drivers."""

import jax.numpy as jnp
import numpy as np

from emsd.forecast.header import Header
from emsd.forecast.hy_attn import attend, clock, dense, feed_forward, to_deciles
from emsd.forecast.network import Array, Weights
from emsd.outlook.hours import HOUR_S
from emsd_tools.training.hy_attn import TURNS_PER_WEEK, Design, Layers


def first_weights(header: Header, design: Design, seed: int) -> Weights:
    layers = Layers(design.width, seed)
    layers.dense("values", 1 + len(header.drivers), design.width)
    layers.dense("time", 2 * len(TURNS_PER_WEEK), design.width)
    for name in ("encoder", "decoder", "cross"):
        layers.attend(name)
    for name in ("encoder.feed", "decoder.feed"):
        layers.feed_forward(name)
    layers.dense("head", design.width, 3, 0.01)
    return layers.weights


def forward(
    horizon: int, weights: Weights, raw_kw: Array, drivers: Array, drivers_known: Array, week_s: Array
) -> dict[str, Array]:
    """The decoder is given the future's places and times, and answers all its hours at once."""
    look_back, width = raw_kw.shape[1], weights["values"].shape[1]
    hours = np.arange(1 - look_back, horizon + 1)
    angles = hours[:, None] * 1000 ** -np.linspace(0, 1, width // 2)
    places = np.hstack([np.sin(angles), np.cos(angles)])
    tokens = places + dense(weights, "time", clock(weights, week_s[:, None] + HOUR_S * hours))
    load = (raw_kw - weights["mean_kw"]) / weights["spread_kw"]
    others = (drivers - weights["driver_means"]) / weights["driver_spreads"] * drivers_known
    past = tokens[:, :look_back] + dense(weights, "values", jnp.concat([load[:, None], others], axis=1).mT)
    past = feed_forward(weights, "encoder.feed", attend(weights, "encoder", past, past))
    future = attend(weights, "decoder", tokens[:, look_back:], tokens[:, look_back:])
    outputs = dense(weights, "head", feed_forward(weights, "decoder.feed", attend(weights, "cross", future, past))).mT
    return {"forecast_kw": weights["mean_kw"] + weights["spread_kw"] * to_deciles(outputs[:, :1], outputs[:, 1:])}
