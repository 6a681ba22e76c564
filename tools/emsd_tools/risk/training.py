"""Fits the risk network by maximum likelihood."""

import itertools

import numpy as np
import optax
from msgspec import Struct

from emsd.forecast.network import Array, Weights
from emsd.schedule.risk import OUTPUTS, logits
from emsd_tools.risk.cases import Cases, plant_cases
from emsd_tools.training.descent import Schedule, descend
from emsd_tools.training.job import Track

PLANTS = 40_000
TICKS_PER_PLANT = 12
HELD_OUT_SHARE = 0.05
HIDDEN = (192, 96)
EPOCHS = 10
BATCH = 1024


class Fitted(Struct, frozen=True):
    """The losses are on held-out plants: the network's, and that of always giving the base rates."""

    weights: Weights
    cases: int
    loss: float
    base_loss: float


def simulate(plants: int, track: Track) -> Cases:
    seeds = track(range(plants), plants, "Simulating")
    made = [plant_cases(np.random.default_rng([0, seed]), TICKS_PER_PLANT) for seed in seeds]
    features, shares, trials = (np.concatenate(column) for column in zip(*made, strict=True))
    return features, shares, trials


def loss(weights: Weights, features: Array, shares: Array, trials: Array) -> Array:
    return (trials * optax.sigmoid_binary_cross_entropy(logits(weights, features), shares)).sum(axis=1).mean()


def first_weights(cases: Cases) -> Weights:
    """Random hidden layers under an output that starts at the base rates."""
    features, shares, trials = cases
    rng = np.random.default_rng(0)
    rates = ((shares * trials).sum(axis=0) + 0.5) / (trials.sum(axis=0) + 1)
    weights = {"w2": np.zeros((HIDDEN[-1], OUTPUTS)), "b2": np.log(rates / (1 - rates))}
    for layer, (inputs, units) in enumerate(itertools.pairwise((features.shape[1], *HIDDEN))):
        weights |= {f"w{layer}": rng.normal(0, (2 / inputs) ** 0.5, (inputs, units)), f"b{layer}": np.zeros(units)}
    return weights


def fit(cases: Cases, track: Track) -> Fitted:
    held = int(len(cases[0]) * HELD_OUT_SHARE)
    held_out, taught = tuple(part[:held] for part in cases), tuple(part[held:] for part in cases)
    schedule = Schedule(EPOCHS * len(taught[0]) // BATCH + 1, BATCH, rate=2e-3, weight_decay=0.2)
    first, *_, last = descend(loss, first_weights(cases), taught, schedule, 0, track)
    return Fitted(last, len(cases[0]), float(loss(last, *held_out)), float(loss(first, *held_out)))
