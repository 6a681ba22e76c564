"""Training `bp`, `rbf` and `elman` ashore."""

from collections.abc import Callable, Iterator
from functools import partial

import msgspec
import numpy as np

from emsd.errors import InputError
from emsd.forecast import bp, elman, rbf
from emsd.forecast.gaps import held
from emsd.forecast.header import Header
from emsd.forecast.lagged import LOOK_BACK, PUBLISHED, Design, Examples, Fit, examples, min_max
from emsd.forecast.model_file import Model
from emsd.forecast.network import Array, Weights
from emsd.forecast.trainers import gradient_descent
from emsd.smoothing import Smoothing, smooth
from emsd.window import HORIZON, Samples
from emsd_tools.coyote import minimise
from emsd_tools.training.descent import Schedule, descend, stop_early
from emsd_tools.training.job import FIT, VALIDATE, Job, Origin

FORWARDS = {"bp": bp.forward, "rbf": rbf.forward, "elman": elman.forward}
# The published trainers, which fit one step ahead. The paper's choice for each network comes first.
FITS: dict[str, dict[str, Fit]] = {
    "bp": {"lm": bp.fit, "gdx": partial(bp.fit, trainer=gradient_descent)},
    "rbf": {"exact": rbf.fit_exact, "incremental": rbf.fit_incremental},
    "elman": {"gdx": partial(elman.fit, trainer=gradient_descent), "lm": elman.fit},
}
# `adam` starts from one of those, and then trains through all the steps of the horizon.
BEFORE_ADAM = {"bp": "lm", "rbf": "incremental", "elman": "lm"}
DESIGN = Design(lags=32, hidden=16, spread=3.0, ridge=0.1, epochs=300)
PATIENCE = {"lm": 6, "gdx": 100, "exact": 1, "incremental": 64}
SCHEDULE = Schedule(steps=1200, batch=128, rate=2e-3)
LOG_SPREADS, TUNING_ITERATIONS = (-1.0, 1.5), 1
MOST_EXAMPLES = 2000  # the exact RBF network has a unit for each
MOST_ORIGINS = 4000
# A step after a flat window is of any size in that window's scale.
MOST_SCALED = 10.0


def train(job: Job, schedule: Schedule = SCHEDULE, most_origins: int = MOST_ORIGINS) -> Model:
    fits, forward, published = FITS[job.kind], FORWARDS[job.kind], job.options.get("published", False)
    trainer = job.options.get("trainer", next(iter(fits)) if published else "adam")
    if trainer not in ("adam", *fits):
        raise InputError(f"--trainer is {trainer!r}, and for {job.kind} should be one of adam, {', '.join(fits)}")
    sizes = {name: job.options[name] for name in ("lags", "hidden", "spread") if name in job.options}
    design = msgspec.structs.replace(PUBLISHED if published else DESIGN, seed=job.seed, **sizes)
    fitting, validating = job.origins(FIT, most_origins), _horizons(job.origins(VALIDATE, most_origins // 8))

    def loss(weights: Weights, scaled: Array, truth: Array, importance: Array) -> Array:
        return (abs(forward(weights, scaled, HORIZON) - truth) * importance).mean()

    def error(weights: Weights) -> float:
        return float(loss(weights, *validating))

    first = BEFORE_ADAM[job.kind] if trainer == "adam" else trainer
    fit = _of_changes(fits[first]) if trainer == "adam" else fits[first]
    one_step = _one_step_examples(job, design.lags)
    if job.options.get("tune"):
        if "spread" in job.options:
            raise InputError("--tune searches for the spread, so leave out --spread")
        design = _tuned(design, lambda tried: error(list(fit(one_step, tried))[-1]), job.seed)
    stages = job.track(fit(one_step, design), design.epochs, "Fitting")
    weights, stage = stop_early(stages, error, PATIENCE[first])
    training = f"{first}, best at stage {stage}"
    if job.options.get("tune"):
        training += f" with the spread {design.spread:.3g} that ICOA found"
    if trainer == "adam":
        weights, stage = stop_early(descend(loss, weights, _horizons(fitting), schedule, job.seed, job.track), error, 8)
        training += f", then adam, best at stage {stage}"
    training += f"; {design.lags} lags and {len(weights['out'])} hidden units."
    header = Header(kind=job.kind, period_s=job.period_s, look_back=LOOK_BACK, card={"training": training})
    return Model(header, {name: array.astype(np.float64) for name, array in weights.items()})


def _of_changes(fit: Fit) -> Fit:
    """Starts from "the load stays as it is", so that what a short log does not teach does no harm."""

    def fit_changes(seen: Examples, design: Design) -> Iterator[Weights]:
        changes = msgspec.structs.replace(seen, targets=seen.targets - seen.inputs[:, -1])
        stages = fit(changes, design)
        # Descent adds no units, so a network that grows is taken fully grown.
        for stage, weights in enumerate(list(stages)[-1:] if fit is rbf.fit_incremental else stages):
            if stage == 0:
                yield weights | {name: 0 * weights[name] for name in ("out", "out_bias")} | {"carry": np.ones(1)}
            yield weights | {"carry": np.ones(1)}

    return fit_changes


def _tuned(design: Design, error: Callable[[Design], float], seed: int) -> Design:
    def at(point: Samples) -> Design:
        return msgspec.structs.replace(design, spread=10 ** point.item())

    return at(minimise(lambda point, _: error(at(point)), [LOG_SPREADS], iterations=TUNING_ITERATIONS, seed=seed).best)


def _horizons(origins: list[Origin]) -> tuple[Samples, Samples, Samples]:
    """Each origin's scaled window and future, and the weight that turns its scaled error back into one of the log's."""
    smoothed: dict[int, Samples] = {}
    windows_kw = []
    for load_kw, end in origins:
        if id(load_kw) not in smoothed:
            smoothed[id(load_kw)] = smooth(load_kw, Smoothing())
        # The filter has not yet judged the newest sample.
        windows_kw.append(held(np.append(smoothed[id(load_kw)][:end][-LOOK_BACK:], load_kw[end]), LOOK_BACK))
    sizes = {id(load_kw): load_kw for load_kw, _ in origins}
    typical_kw = {key: np.abs(kw[HORIZON:] - kw[:-HORIZON]).mean() + 1e-9 for key, kw in sizes.items()}
    sizes_kw = [typical_kw[id(load_kw)] for load_kw, _ in origins]
    futures_kw = np.array([load_kw[end + 1 : end + 1 + HORIZON] for load_kw, end in origins])
    low_kw, range_kw = min_max(np.array(windows_kw))
    truth = np.clip((futures_kw - low_kw) / range_kw, -MOST_SCALED, MOST_SCALED)
    return (windows_kw - low_kw) / range_kw, truth, np.minimum(range_kw / np.array(sizes_kw)[:, None], MOST_SCALED)


def _one_step_examples(job: Job, lags: int) -> Examples:
    """Evenly spread windows, each smoothed and scaled by itself, with a gap between one and the next."""
    windows_kw = [
        load_kw[start : start + LOOK_BACK]
        for load_kw, _ in job.stretches(FIT)
        for start in range(0, len(load_kw) - lags, LOOK_BACK)
    ]
    if not windows_kw:
        raise InputError(f"--lags is {lags}, and no stretch without a gap is longer than that")
    every = -(-sum(len(window_kw) - lags for window_kw in windows_kw) // MOST_EXAMPLES)
    pieces = []
    for window_kw in windows_kw[::every]:
        low_kw, range_kw = min_max(smoothed_kw := smooth(window_kw, Smoothing()))
        pieces += [(smoothed_kw - low_kw) / range_kw, [np.nan]]
    return examples(np.concatenate(pieces), lags)
