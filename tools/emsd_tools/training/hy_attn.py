"""Training Hy-AttnTN."""

from collections.abc import Callable

import jax
import numpy as np
from msgspec import Struct

from emsd.forecast import hy_attn
from emsd.forecast.header import Header
from emsd.forecast.inputs import WEEK_S
from emsd.forecast.model_file import Model
from emsd.forecast.network import Array, Weights
from emsd.forecast.pinball import pinball
from emsd.window import DECILES, Samples
from emsd_tools.training.cases import Cases, cases, driver_means
from emsd_tools.training.descent import CHECKS, Schedule, descend, stop_early
from emsd_tools.training.job import FIT, VALIDATE, Job
from emsd_tools.training.outlook import header_for, with_card

Forward = Callable[..., dict[str, Array]]

LOOK_BACK = 192
PATCH = 24
MOST_CASES = 40_000
MOST_VALIDATED = 1000
# Three waves that repeat every week, and three that repeat every day.
TURNS_PER_WEEK = np.array([1.0, 2, 3, 7, 14, 21])
REPEAT_S = np.repeat([WEEK_S, WEEK_S / 7], 3)
FEWEST_REPEATS = 4
GAPPED_SHARE = 0.1
LEAST_SPREAD = 1e-6


class Design(Struct, frozen=True):
    width: int = 48
    blocks: int = 1
    epochs: float = 4
    fewest_steps: int = 400
    batch: int = 128
    rate: float = 3e-3
    weight_decay: float = 0.3


DESIGN = Design()


class Layers:
    """Draws the first weights of the layers in `emsd.forecast.hy_attn`."""

    def __init__(self, width: int, seed: int) -> None:
        self.width, self.rng = width, np.random.default_rng(seed)
        self.weights: Weights = {}

    def matrix(self, name: str, inputs: int, outputs: int, size: float = 1.0) -> None:
        self.weights[name] = self.rng.normal(0, size / np.sqrt(3 * inputs), (inputs, outputs))

    def dense(self, name: str, inputs: int, outputs: int, size: float = 1.0) -> None:
        self.matrix(name, inputs, outputs, size)
        self.weights[f"{name}_bias"] = np.zeros(outputs)

    def attend(self, name: str) -> None:
        for part in ("query", "key", "value"):
            self.matrix(f"{name}.{part}", self.width, self.width)
        self.dense(f"{name}.out", self.width, self.width)
        self.norm(name)

    def feed_forward(self, name: str) -> None:
        self.dense(f"{name}.widen", self.width, 2 * self.width)
        self.dense(f"{name}.narrow", 2 * self.width, self.width)
        self.norm(name)

    def norm(self, name: str) -> None:
        self.weights |= {f"{name}.norm_gain": np.ones(self.width), f"{name}.norm_bias": np.zeros(self.width)}


def first_weights(header: Header, design: Design, seed: int) -> Weights:
    """Untrained, it forecasts the last value."""
    layers, tokens = Layers(design.width, seed), header.look_back // PATCH + 1
    layers.dense("patch", PATCH, design.width)
    layers.matrix("places", tokens, design.width, 0.5)
    layers.dense("context", 2 * len(TURNS_PER_WEEK) + 2, design.width)
    for at in range(len(header.drivers)):
        layers.dense(f"driver{at}", header.look_back // PATCH + PATCH, design.width)
    for block in range(design.blocks):
        layers.attend(f"{block}.self")
        layers.attend(f"{block}.cross")
        layers.feed_forward(f"{block}.feed")
    layers.dense("head", tokens * design.width, 3 * header.horizon, 0.01)
    skip = np.zeros((header.look_back, header.horizon))
    skip[-1] = 1
    return layers.weights | {"skip": skip}


def scales(job: Job, fitting: Cases) -> Weights:
    """The weights that are measured, not trained. A cycle that the logs show too seldom is left out of the clock."""
    span_s = sum(log.ticks for log in job.logs.values()) * job.period_s
    fixed = {
        "turns_per_week": TURNS_PER_WEEK * (span_s >= FEWEST_REPEATS * REPEAT_S),
        "mean_kw": np.array([fitting.future_kw.mean()]),
        "spread_kw": np.array([fitting.future_kw.std() + LEAST_SPREAD]),
    }
    drivers = fitting.inputs["drivers"]
    if drivers.size:
        means = driver_means(fitting.inputs, drivers)[:, None]
        spreads = np.sqrt(driver_means(fitting.inputs, (drivers - means) ** 2))[:, None]
        fixed |= {"driver_means": means, "driver_spreads": np.where(spreads > LEAST_SPREAD, spreads, 1)}
    return fixed


def with_gaps(known: Samples, seed: int) -> Samples:
    """Some drivers' windows lose a stretch, or all, so that the network learns to do without."""
    rng, (*shape, length) = np.random.default_rng(seed), known.shape
    first, stop = np.sort(rng.integers(-length, 2 * length, (2, *shape, 1)), axis=0)
    lost = (rng.random((*shape, 1)) < GAPPED_SHARE) & (first <= np.arange(length)) & (np.arange(length) < stop)
    return np.asarray(known * ~lost)


def fit(forward: Forward, weights: Weights, job: Job, fitting: Cases, validating: Cases, design: Design) -> Weights:
    """Lower the pinball loss of the deciles, and keep the stage that does best on `validating`."""
    fixed = scales(job, fitting)
    names = tuple(fitting.inputs)

    def loss(weights: Weights, future_kw: Array, *inputs: Array) -> Array:
        deciles_kw = forward(weights | jax.device_put(fixed), **dict(zip(names, inputs, strict=True)))["forecast_kw"]
        return pinball(future_kw[:, None] - deciles_kw, DECILES[:, None]).mean() / fixed["spread_kw"][0]

    gapped = fitting.inputs | {"drivers_known": with_gaps(fitting.inputs["drivers_known"], job.seed)}
    steps = max(design.fewest_steps, round(design.epochs * len(fitting) / design.batch))
    schedule = Schedule(steps, design.batch, design.rate, design.weight_decay)
    stages = descend(loss, weights, (fitting.future_kw, *gapped.values()), schedule, job.seed, job.track)
    held_back = [array.astype(np.float32) for array in (validating.future_kw, *validating.inputs.values())]
    compiled = jax.jit(loss)
    weights, _ = stop_early(stages, lambda stage: float(compiled(stage, *held_back)), CHECKS)
    return {name: array.astype(np.float64) for name, array in (weights | fixed).items()}


def train(job: Job, design: Design = DESIGN, look_back: int = LOOK_BACK) -> Model:
    header = header_for(job, look_back)
    fitting, validating = cases(job, header, FIT, MOST_CASES), cases(job, header, VALIDATE, MOST_VALIDATED)
    weights = fit(hy_attn.forward, first_weights(header, design, job.seed), job, fitting, validating, design)
    training = f"{sum(array.size for array in weights.values()):,} weights, fitted to {len(fitting):,} windows."
    return Model(with_card(header, job, training), weights)
