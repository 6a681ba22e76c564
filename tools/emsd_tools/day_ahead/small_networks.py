"""BP and an LSTM as rivals of ICOA-SVR. They get its rows and its targets, a day at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from emsd.forecast.hy_attn import dense
from emsd.forecast.network import Array, Weights
from emsd.outlook.hours import DAY_H
from emsd.window import Samples
from emsd_tools.training.hy_attn import Layers

Network = Callable[[Weights, Array], Array]

HIDDEN = 16
STEPS = 400
PENALTIES = (1e-6, 1e-5, 1e-4, 1e-3)


def bp(weights: Weights, days: Array) -> Array:
    return dense(weights, "out", jnp.tanh(dense(weights, "hidden", days)))[..., 0]


def lstm(weights: Weights, days: Array) -> Array:
    def step(state: tuple[Array, Array], row: Array) -> tuple[tuple[Array, Array], Array]:
        keep, admit, show, news = jnp.split(dense(weights, "gates", jnp.concat([row, state[0]], axis=1)), 4, axis=1)
        cell = jax.nn.sigmoid(keep) * state[1] + jax.nn.sigmoid(admit) * jnp.tanh(news)
        hidden = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return (hidden, cell), hidden

    empty = jnp.zeros((len(days), HIDDEN))
    return dense(weights, "out", jax.lax.scan(step, (empty, empty), days.swapaxes(0, 1))[1])[..., 0].T


@partial(jax.jit, static_argnums=0)
def _fitted(network: Network, weights: Weights, days: Array, targets: Array, penalty: float) -> Any:
    adam = optax.adam(optax.cosine_decay_schedule(0.03, STEPS))

    def loss(weights: Weights) -> Array:
        size = sum((array**2).sum() for array in weights.values() if array.ndim == 2)
        return ((network(weights, days) - targets) ** 2).mean() + penalty * size

    def step(_: int, state: Any) -> Any:
        moves, moments = adam.update(jax.grad(loss)(state[0]), state[1])
        return optax.apply_updates(state[0], moves), moments

    return jax.lax.fori_loop(0, STEPS, step, (weights, adam.init(weights)))[0]


def forecast(network: Network, penalty: float, rows: Samples, targets: Samples, asked: Samples) -> Samples:
    """Fit it to `rows`, and give its targets for the rows `asked`."""
    layers, columns = Layers(HIDDEN, seed=0), rows.shape[1]
    layers.dense("hidden", columns, HIDDEN)
    layers.dense("gates", columns + HIDDEN, 4 * HIDDEN)
    layers.dense("out", HIDDEN, 1)
    days, asked_days = (2 * part.reshape(-1, DAY_H, columns) - 1 for part in (rows, asked))
    weights = _fitted(network, layers.weights, days, targets.reshape(-1, DAY_H), penalty)
    return np.asarray(network(weights, asked_days), np.float64).ravel()


def best_penalty(network: Network, rows: Samples, targets: Samples) -> float:
    """The weight penalty that does best on the last fifth of the days."""
    seen = DAY_H * (len(rows) // DAY_H * 4 // 5)

    def error(penalty: float) -> float:
        return float(
            np.mean((forecast(network, penalty, rows[:seen], targets[:seen], rows[seen:]) - targets[seen:]) ** 2)
        )

    return min(PENALTIES, key=error)
