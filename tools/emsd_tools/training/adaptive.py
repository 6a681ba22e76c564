"""Training `adaptive`: from nothing on simulated loads, or onward from the shipped weights on a ship's logs."""

import itertools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np

from emsd.forecast.adaptive.analogs import LOOK_BACK
from emsd.forecast.adaptive.deep import BLOCKS, MOST_SCALED, scaled_deciles
from emsd.forecast.header import Header
from emsd.forecast.knots import KNOTS
from emsd.forecast.model_file import Model
from emsd.forecast.models import SHIPPED_FOLDER, read_model
from emsd.forecast.network import Array, Weights
from emsd.forecast.pinball import pinball
from emsd.window import DECILES, HORIZON
from emsd_tools.training.descent import Batch, Schedule, descend_by, random_batches, stop_early
from emsd_tools.training.examples import ORIGINS_AT_ONCE, Examples, examples, joined
from emsd_tools.training.job import FIT, VALIDATE, Job, Origin

WIDTH, STEP_WIDTH = 256, 48
STEP_STRIDE = 3  # neighbouring steps teach nearly the same, so a batch trains one in this many
FINE_TUNING = Schedule(steps=500, batch=128, rate=1e-4)
MOST_ORIGINS = 30_000


def loss(weights: Weights, steps: Array, overall: Array, by_step: Array, future: Array, spread: Array) -> Array:
    """Pinball loss on the asinh scale, where the deciles are the same and the gradients calmer.

    Each error is weighted part of the way back to kW, so that large swings get more of the network's attention.
    """
    steps = steps.astype(int)
    deciles, future = scaled_deciles(weights, overall, by_step, steps), future[:, steps]
    kw_per_unit = jax.lax.stop_gradient(spread[..., None] * jnp.sqrt(1 + deciles**2 * (1 + deciles**2 / 3)))
    importance = jnp.minimum(kw_per_unit**0.7, 6) * ~jnp.isnan(future)[..., None]
    return jnp.mean(importance * pinball(jnp.asinh(jnp.nan_to_num(future))[..., None] - deciles, jnp.float32(DECILES)))


@jax.jit
def error(weights: Weights, overall: Array, by_step: Array, future: Array, spread: Array) -> Array:
    """Pinball loss as it is judged aboard, in the load's typical moves. `loss` will not do: a narrow band lowers it."""
    deciles = jnp.sinh(scaled_deciles(weights, overall, by_step).clip(-MOST_SCALED, MOST_SCALED))
    return jnp.nanmean(spread[..., None] * pinball(future[..., None] - deciles, jnp.float32(DECILES)))


def first_weights(like: Examples, seed: int) -> Weights:
    rng, candidates = np.random.default_rng(seed), like.by_step.shape[2]
    layers = {"in": (like.overall.shape[1] + 2 * candidates, WIDTH, 0.7)}
    for widen, narrow in BLOCKS:
        layers |= {widen: (WIDTH, WIDTH, 1.2), narrow: (WIDTH, WIDTH, 0.4)}
    layers |= {
        "context": (WIDTH, len(KNOTS) * STEP_WIDTH, 0.5),
        "trust": (WIDTH, 2 * candidates, 0.01),
        "path": (WIDTH, HORIZON, 0.01),
        "step": (candidates, STEP_WIDTH, 1),
        "mix": (STEP_WIDTH, STEP_WIDTH, 1),
        "out": (STEP_WIDTH, len(DECILES), 0.05),
    }
    weights: Weights = {}
    for name, (inputs, outputs, gain) in layers.items():
        weights |= {name: rng.normal(0, gain / inputs**0.5, (inputs, outputs)), f"{name}_bias": np.zeros(outputs)}
    return weights | {"out_bias": np.linspace(-1, 1, len(DECILES))}


def stages(weights: Weights, batches: Iterator[Batch], schedule: Schedule, job: Job) -> Iterator[Weights]:
    rng, strides = np.random.default_rng(job.seed), np.arange(0, HORIZON, STEP_STRIDE)
    with_steps = ((strides + rng.integers(STEP_STRIDE, size=len(strides)), *batch) for batch in batches)
    return descend_by(loss, weights, with_steps, schedule, job.track)


def best_of(candidates: Iterator[Weights], validating: Examples, patience: int) -> tuple[Weights, int]:
    validation = [array.astype(np.float32) for array in validating]
    return stop_early(candidates, lambda weights: float(error(weights, *validation)), patience)


def fine_tune(job: Job) -> Model:
    fitting, validating = job.origins(FIT, MOST_ORIGINS), job.origins(VALIDATE, MOST_ORIGINS // 10)
    typical_kw = np.mean([abs(load_kw[end + HORIZON] - load_kw[end]) for load_kw, end in fitting]) + 1e-9

    def read(origins: list[Origin]) -> Examples:
        edges = [*range(0, len(origins), ORIGINS_AT_ONCE), len(origins)]
        spans = job.track(itertools.pairwise(edges), len(edges) - 1, "Reading")
        return joined([examples(origins[first:end], float(typical_kw)) for first, end in spans])

    shipped = read_model(SHIPPED_FOLDER / "adaptive.npz").weights
    batches = random_batches(itertools.repeat(read(fitting)), FINE_TUNING.batch, job.seed)
    weights, stage = best_of(stages(shipped, batches, FINE_TUNING, job), read(validating), patience=8)
    training = f"the shipped weights, tuned on {len(fitting):,} windows; best at stage {stage}."
    if stage == 0:
        training = "the shipped weights unchanged, since tuning them on these logs made them no better."
    return Model(
        Header(kind="adaptive", period_s=job.period_s, look_back=LOOK_BACK, card={"training": training}), weights
    )
