"""The shipped models. They see simulated loads only, so that real logs stay an honest test."""

import math
from collections.abc import Iterator

import msgspec
import numpy as np

from emsd.forecast.adaptive.analogs import LOOK_BACK
from emsd.forecast.header import Header
from emsd.forecast.model_file import Model, encode
from emsd.sim.ship import Ship
from emsd.sources.log import Log
from emsd.window import Samples
from emsd_tools.onnx_export import to_onnx
from emsd_tools.training import adaptive, lagged
from emsd_tools.training.card import describe, held_out
from emsd_tools.training.descent import Schedule
from emsd_tools.training.job import Job, Track
from emsd_tools.training.mixtures import random_load
from emsd_tools.training.simulated import LOADS_PER_LOT, simulated_examples

PERIOD_S = 10.0
DAY = 8640
FITTING_SEED, VALIDATING_SEED = 1, 2

ADAPTIVE_LOTS = 1500
ADAPTIVE = Schedule(steps=24_000, batch=512, rate=1e-3, weight_decay=0.05)
LAGGED_LOADS, LAGGED_SAMPLES, LAGGED_ORIGINS = 1000, 1000, 60_000
LAGGED = Schedule(steps=5000, batch=256, rate=3e-3)


def build(kind: str, effort: float, track: Track) -> Model:
    model, loads = _adaptive(effort, track) if kind == "adaptive" else _lagged(kind, effort, track)
    return with_card(model, loads)


def with_card(model: Model, loads: int) -> Model:
    """The card's error is on the demo's ship, which shares no code with the random loads."""
    origin = f"{loads:,} random simulated loads. The held-out error is on a day of the demo's simulated ship."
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


def _adaptive(effort: float, track: Track) -> tuple[Model, int]:
    lots, schedule = math.ceil(effort * ADAPTIVE_LOTS), _scaled(ADAPTIVE, effort)
    fitting = simulated_examples(lots, FITTING_SEED, track)
    validating = simulated_examples(math.ceil(lots / 200), VALIDATING_SEED, track)
    job = Job("adaptive", {}, FITTING_SEED, track=track)
    weights, stage = adaptive.fit(adaptive.first_weights(fitting, job.seed), fitting, validating, schedule, job)
    training = f"{schedule.steps:,} steps on {len(fitting.overall):,} windows; best at stage {stage}."
    return Model(
        Header(kind="adaptive", look_back=LOOK_BACK, card={"training": training}), weights
    ), lots * LOADS_PER_LOT


def _lagged(kind: str, effort: float, track: Track) -> tuple[Model, int]:
    rng, loads = np.random.default_rng(FITTING_SEED), math.ceil(effort * LAGGED_LOADS)
    logs = {f"load {number}": _log(random_load(rng, LAGGED_SAMPLES)) for number in range(loads)}
    job = Job(kind, logs, FITTING_SEED, track=track)
    model = lagged.train(job, _scaled(LAGGED, effort), max(math.ceil(effort * LAGGED_ORIGINS), 100))
    return Model(msgspec.structs.replace(model.header, period_s=None), model.weights), loads
