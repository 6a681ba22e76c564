"""Training `adaptive`: from nothing on simulated loads, or onward from the shipped weights on a ship's logs."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

from emsd.forecast.adaptive.analogs import LOOK_BACK
from emsd.forecast.adaptive.deep import scaled_deciles
from emsd.forecast.header import Header
from emsd.forecast.knots import KNOTS
from emsd.forecast.model_file import Model
from emsd.forecast.models import SHIPPED_FOLDER, read_model
from emsd.forecast.network import Array, Weights
from emsd.forecast.pinball import pinball
from emsd.window import DECILES, HORIZON
from emsd_tools.training.descent import Schedule, descend, stop_early
from emsd_tools.training.examples import ORIGINS_AT_ONCE, Examples, examples, joined
from emsd_tools.training.job import FIT, VALIDATE, Job, Origin

WIDTH, BLOCKS, STEP_WIDTH = 256, 2, 48
FINE_TUNING = Schedule(steps=500, batch=128, rate=1e-4)
MOST_ORIGINS = 30_000


def loss(weights: Weights, overall: Array, by_step: Array, future: Array, spread: Array) -> Array:
    """Pinball loss on the asinh scale, where the deciles are the same and the gradients calmer.

    Each error is weighted part of the way back to kW, so that large swings get more of the network's attention.
    """
    deciles, _ = scaled_deciles(weights, overall, by_step)
    kw_per_unit = jax.lax.stop_gradient(spread[..., None] * jnp.sqrt(1 + deciles**2 * (1 + deciles**2 / 3)))
    importance = jnp.minimum(kw_per_unit**0.7, 6) * ~jnp.isnan(future)[..., None]
    return jnp.mean(importance * pinball(jnp.asinh(jnp.nan_to_num(future))[..., None] - deciles, jnp.float32(DECILES)))


def first_weights(like: Examples, seed: int, width: int = WIDTH) -> Weights:
    rng, candidates = np.random.default_rng(seed), like.by_step.shape[2]
    layers = {"in": (like.overall.shape[1] + 2 * candidates, width, 0.7)}
    for block in range(BLOCKS):
        layers |= {f"widen{block}": (width, width, 1.2), f"narrow{block}": (width, width, 0.4)}
    layers |= {
        "context": (width, len(KNOTS) * STEP_WIDTH, 0.5),
        "trust": (width, 2 * candidates, 0.01),
        "path": (width, HORIZON, 0.01),
        "step": (candidates, STEP_WIDTH, 1),
        "mix": (STEP_WIDTH, STEP_WIDTH, 1),
        "out": (STEP_WIDTH, len(DECILES), 0.05),
    }
    weights: Weights = {}
    for name, (inputs, outputs, gain) in layers.items():
        weights |= {name: rng.normal(0, gain / inputs**0.5, (inputs, outputs)), f"{name}_bias": np.zeros(outputs)}
    return weights | {"out_bias": np.linspace(-1, 1, len(DECILES))}


def fit(weights: Weights, fitting: Examples, validating: Examples, schedule: Schedule, job: Job) -> tuple[Weights, int]:
    validation = [array.astype(np.float32) for array in validating]
    compiled = jax.jit(loss)
    stages = descend(loss, weights, fitting, schedule, job.seed, job.track)
    return stop_early(stages, lambda weights: float(compiled(weights, *validation)), patience=8)


def fine_tune(job: Job) -> Model:
    fitting, validating = job.origins(FIT, MOST_ORIGINS), job.origins(VALIDATE, MOST_ORIGINS // 10)
    typical_kw = np.mean([abs(load_kw[end + HORIZON] - load_kw[end]) for load_kw, end in fitting]) + 1e-9

    def read(origins: list[Origin]) -> Examples:
        edges = [*range(0, len(origins), ORIGINS_AT_ONCE), len(origins)]
        spans = job.track(itertools.pairwise(edges), len(edges) - 1, "Reading")
        return joined([examples(origins[first:end], float(typical_kw)) for first, end in spans])

    shipped = read_model(SHIPPED_FOLDER / "adaptive.npz").weights
    weights, stage = fit(shipped, read(fitting), read(validating), FINE_TUNING, job)
    training = f"the shipped weights, tuned on {len(fitting):,} windows; best at stage {stage}."
    if stage == 0:
        training = "the shipped weights unchanged, since tuning them on these logs made them no better."
    return Model(
        Header(kind="adaptive", period_s=job.period_s, look_back=LOOK_BACK, card={"training": training}), weights
    )
