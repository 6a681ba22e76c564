"""The shipped models. They see simulated loads only, so that real logs stay an honest test."""

import itertools
import math
from collections.abc import Iterator

import msgspec
import numpy as np

from emsd.forecast.adaptive.analogs import LOOK_BACK
from emsd.forecast.header import Header
from emsd.forecast.model_file import Model, encode
from emsd.forecast.network import Weights
from emsd.sim.ship import Ship
from emsd.sources.log import Log
from emsd.window import Samples
from emsd_tools.onnx_export import to_onnx
from emsd_tools.training import adaptive, lagged
from emsd_tools.training.card import describe, held_out
from emsd_tools.training.descent import CHECKS, Schedule, random_batches
from emsd_tools.training.examples import joined
from emsd_tools.training.job import Job, Track
from emsd_tools.training.mixtures import random_load
from emsd_tools.training.simulated import fresh_batches, lot, pools

PERIOD_S = 10.0
DAY = 8640
FITTING_SEED, VALIDATING_SEED, FINE_SEED = 1, 2, 3

POOL_LOTS, SHUFFLED_LOTS, VALIDATING_LOTS = 160, 32, 8
STEPS_PER_LOT, ROUGH_STAGES = 14, 16
ROUGH = Schedule(steps=16_000, batch=1024, rate=1.5e-3, weight_decay=0.1)
FINE = Schedule(steps=3600, batch=1024, rate=5e-4, weight_decay=0.4)
LAGGED_LOADS, LAGGED_SAMPLES, LAGGED_ORIGINS = 1000, 1000, 60_000
LAGGED = Schedule(steps=5000, batch=256, rate=3e-3)


def build(kind: str, effort: float, track: Track) -> Model:
    """The card's error is on the demo's ship, which shares no code with the random loads."""
    model = _adaptive(effort, track) if kind == "adaptive" else _lagged(kind, effort, track)
    origin = "random simulated loads. The held-out error is on a day of the demo's simulated ship."
    voyage = _log(Ship().record(PERIOD_S, DAY)["load_kw"])
    card = model.header.card | {"held_out": held_out(model.network(), [voyage], (0, 1))}
    return Model(msgspec.structs.replace(model.header, origin=origin, card=card), model.weights)


def files(model: Model) -> Iterator[tuple[str, bytes]]:
    kind = model.header.kind
    rebuild = f"uv run emsd-tools firmware {kind} --out firmware_models/emsd_models"
    yield f"{kind}.npz", encode(model)
    yield f"{kind}.onnx", to_onnx(model)[0]
    yield f"{kind}.md", f"# {kind}\n\n{describe(model.header)}\n- To rebuild it: `{rebuild}`\n".encode()


def _log(load_kw: Samples) -> Log:
    return Log(np.arange(len(load_kw)) * round(PERIOD_S * 1e6), PERIOD_S, load_kw, {"load_kw": load_kw})


def _scaled(schedule: Schedule, effort: float) -> Schedule:
    return msgspec.structs.replace(schedule, steps=math.ceil(effort * schedule.steps))


def _adaptive(effort: float, track: Track) -> Model:
    """Examples cost more to make than to train on, so a rough round uses each several times.

    That teaches their noise too. A fine round, which sees each example once, unlearns it and does the cooling down.
    """
    job, rough, fine = Job("adaptive", {}, FITTING_SEED, track=track), _scaled(ROUGH, effort), _scaled(FINE, effort)
    validating = joined([lot(VALIDATING_SEED, number) for number in range(math.ceil(effort * VALIDATING_LOTS))])
    weights = _rough_round(adaptive.first_weights(validating, job.seed), rough, math.ceil(effort * POOL_LOTS), job)
    batches = fresh_batches(FINE_SEED, math.ceil(effort * SHUFFLED_LOTS), fine.batch)
    weights, stage = adaptive.best_of(adaptive.stages(weights, batches, fine, job), validating, patience=CHECKS)
    training = (
        f"{rough.steps * ROUGH_STAGES // CHECKS:,} steps of {rough.batch:,} windows, then {fine.steps:,} steps on new "
        f"ones; best at stage {stage} of {CHECKS}."
    )
    return Model(Header(kind="adaptive", look_back=LOOK_BACK, card={"training": training}), weights)


def _rough_round(weights: Weights, schedule: Schedule, lots: int, job: Job) -> Weights:
    batches = random_batches(pools(job.seed, lots, STEPS_PER_LOT, job.track), schedule.batch, job.seed)
    *_, weights = itertools.islice(adaptive.stages(weights, batches, schedule, job), ROUGH_STAGES + 1)
    return weights


def _lagged(kind: str, effort: float, track: Track) -> Model:
    rng, loads = np.random.default_rng(FITTING_SEED), math.ceil(effort * LAGGED_LOADS)
    logs = {f"load {number}": _log(random_load(rng, LAGGED_SAMPLES)) for number in range(loads)}
    job = Job(kind, logs, FITTING_SEED, track=track)
    model = lagged.train(job, _scaled(LAGGED, effort), max(math.ceil(effort * LAGGED_ORIGINS), 100))
    return Model(msgspec.structs.replace(model.header, period_s=None), model.weights)
