"""Gradient descent with JAX, and early stopping."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from msgspec import Struct

from emsd.forecast.network import Array, Weights
from emsd_tools.training.job import Track

# loss(weights, *batch), where a batch is the same rows of each of the examples' arrays.
Loss = Callable[..., Array]
Batch = tuple[Array, ...]

WARM_UP_STEPS = 100
DECAYING_SHARE = 0.7
STEPS_PER_BASIS = 100
CHECKS = 20


class Schedule(Struct, frozen=True):
    steps: int
    batch: int
    rate: float
    weight_decay: float = 0.0


class Whitening(NamedTuple):
    """For each matrix: the running covariance of its gradient's rows, and that covariance's eigenvectors."""

    covariances: Weights
    bases: Weights


def _turned(bases: Weights, arrays: Weights) -> Weights:
    return {name: bases[name] @ array if name in bases else array for name, array in arrays.items()}


def descend(
    loss: Loss, weights: Weights, examples: tuple[Array, ...], schedule: Schedule, seed: int, track: Track
) -> Iterator[Weights]:
    """On random rows of the examples."""
    return descend_by(loss, weights, random_batches(repeat(examples), schedule.batch, seed), schedule, track)


def random_batches(pools: Iterable[Batch], size: int, seed: int) -> Iterator[Batch]:
    """One from each pool of examples."""
    rng = np.random.default_rng(seed)
    for pool in pools:
        rows = rng.integers(len(pool[0]), size=size)
        yield tuple(array[rows] for array in pool)


def descend_by(
    loss: Loss, weights: Weights, batches: Iterator[Batch], schedule: Schedule, track: Track
) -> Iterator[Weights]:
    """Yields the weights at first and `CHECKS` times on the way.

    This is Adam, run in the eigenvectors of each layer's inputs (one-sided SOAP; Vyas et al., 2024). Neighbouring lags
    are nearly collinear, which slows plain Adam.
    """
    weights = {name: jnp.asarray(array, jnp.float32) for name, array in weights.items()}
    sizes = {name: len(array) for name, array in weights.items() if array.ndim == 2}
    whitening = Whitening(*({name: make(size) for name, size in sizes.items()} for make in (_zeros, jnp.eye)))
    adam = optax.scale_by_adam(b1=0.95, b2=0.99, eps=1e-12)
    moments = adam.init(weights)

    @jax.jit
    def step(weights: Weights, moments: Any, whitening: Whitening, rate: float, *batch: Array) -> Any:
        gradients = jax.grad(loss)(weights, *(array.astype(jnp.float32) for array in batch))
        covariances, bases = whitening
        covariances = {name: 0.98 * old + gradients[name] @ gradients[name].T for name, old in covariances.items()}
        moves, moments = adam.update(_turned({name: basis.T for name, basis in bases.items()}, gradients), moments)
        moves = _turned(bases, moves)
        decays = {name: schedule.weight_decay * (name in bases) for name in weights}
        weights = {name: array - rate * (moves[name] + decays[name] * array) for name, array in weights.items()}
        return weights, moments, Whitening(covariances, bases)

    yield jax.device_get(weights)
    for done in track(range(1, schedule.steps + 1), schedule.steps, "Training"):
        rate = min(done / WARM_UP_STEPS, 1, (schedule.steps + 1 - done) / (DECAYING_SHARE * schedule.steps))
        weights, moments, whitening = step(weights, moments, whitening, rate * schedule.rate, *next(batches))
        if done % STEPS_PER_BASIS == 0 or done in (3, 10, 30):
            whitening, moments = _rebased(whitening, moments)
        if done * CHECKS % schedule.steps < CHECKS:
            yield jax.device_get(weights)


def _zeros(size: int) -> Array:
    return jnp.zeros((size, size))


@jax.jit
def _rebased(whitening: Whitening, moments: Any) -> Any:
    """New eigenvectors, with Adam's moments carried over to them."""
    bases = {name: jnp.linalg.eigh(covariance)[1] for name, covariance in whitening.covariances.items()}
    turns = {name: basis.T @ whitening.bases[name] for name, basis in bases.items()}
    mean, square = _turned(turns, moments.mu), _turned({name: turn**2 for name, turn in turns.items()}, moments.nu)
    return Whitening(whitening.covariances, bases), moments._replace(mu=mean, nu=square)


def stop_early(stages: Iterable[Weights], error: Callable[[Weights], float], patience: int) -> tuple[Weights, int]:
    """The stage with the least error, and its number. It stops after `patience` stages that were no better."""
    best: tuple[Weights, int] | None = None
    least = math.inf
    for number, weights in enumerate(stages):
        found = error(weights)
        if best is None or found < least:
            best, least = (weights, number), found
        elif number - best[1] >= patience:
            break
    assert best is not None
    return best
