"""How each kind is trained on logs."""

import math
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec import Struct

from emsd.errors import InputError
from emsd.forecast.model_file import Model
from emsd.forecast.models import PERIOD_TOLERANCE
from emsd_tools.training import adaptive, hy_attn, icoa_svr, lagged
from emsd_tools.training.card import held_out
from emsd_tools.training.job import HOLD_OUT, Job


class Recipe(Struct, frozen=True):
    """`train` must not read the part of a log that is held out. `options` are the command's options that it obeys."""

    train: Callable[[Job], Model]
    options: tuple[str, ...] = ()


LAGGED_OPTIONS = ("trainer", "published", "lags", "hidden")
RECIPES = {
    "adaptive": Recipe(adaptive.fine_tune),
    "bp": Recipe(lagged.train, LAGGED_OPTIONS),
    "rbf": Recipe(lagged.train, (*LAGGED_OPTIONS, "spread", "tune")),
    "elman": Recipe(lagged.train, LAGGED_OPTIONS),
    "icoa-svr": Recipe(icoa_svr.train, ("outlook", "driver")),
    "hy-attn": Recipe(hy_attn.train, ("outlook", "driver")),
}


def recipe_for(kind: str, options: Iterable[str]) -> Recipe:
    if kind not in RECIPES:
        raise InputError(f"--model is {kind!r}, and should be one of {', '.join(RECIPES)}")
    for option in options:
        if option not in RECIPES[kind].options:
            raise InputError(f"--{option.replace('_', '-')} does not apply to {kind}")
    return RECIPES[kind]


def trained(recipe: Recipe, job: Job) -> Model:
    """The model, with its origin and its held-out error in its header."""
    for name, log in job.logs.items():
        if not math.isclose(log.period_s, job.period_s, rel_tol=PERIOD_TOLERANCE):
            raise InputError(
                f"{name} has a period of {log.period_s:g} s, and {next(iter(job.logs))} one of {job.period_s:g} s: "
                "a model serves one period, so train on them apart"
            )
    model = recipe.train(job)
    sources = ", ".join(f"{Path(name).name} ({log.ticks:,} samples)" for name, log in job.logs.items())
    origin = f"emsd {version('emsd')}, seed {job.seed}, from {sources}"
    card = model.header.card | {"held_out": held_out(model.network(), job.logs.values(), HOLD_OUT)}
    if not all(math.isfinite(score) for score in card["held_out"].values()):
        raise InputError(f"nothing was written: the {job.kind} that was trained gives forecasts that are not numbers")
    return Model(msgspec.structs.replace(model.header, origin=origin, card=card), model.weights)
