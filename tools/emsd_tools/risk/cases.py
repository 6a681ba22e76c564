"""Training cases: what the risk network sees at a tick, and what the load then did."""

import math

import numpy as np

from emsd.forecast.network import Array
from emsd.schedule.cost import WORST_OVERLOAD, Capacity, overload
from emsd.schedule.risk import (
    OUTPUTS,
    SPELLS_MIN,
    TRAINED_LEAD_MIN,
    TRAINED_PERIODS_S,
    WAITS_MIN,
    Past,
    edges,
    split,
    ticks_per_min,
)
from emsd.window import Samples
from emsd_tools.risk.loads import random_load

USUAL_PERIODS_S = (10, 10, 30, 60, 60)
LIMITS_PER_TICK = 4

Cases = tuple[Array, Array, Array]


def outcome(future_kw: Samples, capacity: Capacity, lead_ticks: int, period_s: float) -> tuple[Samples, Samples]:
    """Each output's true share, and the number of trials that it stands for (0 where it was not tried)."""
    shares, trials = np.zeros(OUTPUTS), np.zeros(OUTPUTS)
    share, tried = split(shares), split(trials)
    waits, spells = edges(WAITS_MIN, period_s), edges(SPELLS_MIN, period_s) + lead_ticks - 1
    short = future_kw > capacity.limit_kw
    first = int(short.argmax()) if short[: waits[-1]].any() else int(waits[-1])
    tried.hazard[:] = np.diff(np.minimum(waits, first + 1))
    if first < waits[-1]:
        wait, lead = waits.searchsorted(first, side="right") - 1, slice(first, first + lead_ticks)
        share.hazard[wait] = 1 / tried.hazard[wait]
        share.lead_short[wait] = short[lead].mean()
        share.lead_overload[wait] = overload(future_kw[lead], capacity.rated_kw).mean() / WORST_OVERLOAD
        tried.lead_short[wait] = tried.lead_overload[wait] = 1
    overloads = overload(future_kw[: spells[-1]], capacity.rated_kw) / WORST_OVERLOAD
    share.spell_short[:] = np.add.reduceat(short[: spells[-1]], spells[:-1], dtype=float) / np.diff(spells)
    share.spell_overload[:] = np.add.reduceat(overloads, spells[:-1]) / np.diff(spells)
    tried.spell_short[:] = tried.spell_overload[:] = 1
    return shares, trials


def random_capacity(rng: np.random.Generator, past: Past) -> Capacity:
    """Anywhere that the plant could put it, or else where the hard decisions are: near the load or just passed."""
    load_kw, top_kw = float(past.kw[0]), 0.9 * past.installed_kw
    place = rng.random()
    if place < 0.35 and load_kw < top_kw:
        limit_kw = rng.uniform(max(load_kw, 0.1 * top_kw), top_kw)
    elif place < 0.55:
        recent_kw = past.levels_kw[:, : rng.integers(3, 9)]
        limit_kw = rng.uniform(recent_kw.min(), recent_kw.max())
    elif place < 0.58:
        limit_kw = load_kw * rng.uniform(0.05, 1)
    else:
        reach_kw = (past.noise_kw + 0.01 * load_kw) * rng.lognormal(1.3, 0.9)
        limit_kw = max(load_kw + (reach_kw if rng.random() < 0.9 else -reach_kw / 2), 0.3 * load_kw)
    share = 0.9 if rng.random() < 0.7 else rng.uniform(0.45, 1)
    return Capacity(limit_kw, limit_kw / share)


def plant_cases(rng: np.random.Generator, ticks_per_plant: int) -> Cases:
    """One random plant, installed for its load's peak and watched for minutes to a week."""
    period_s = float(
        rng.choice(USUAL_PERIODS_S) if rng.random() < 0.7 else np.exp(rng.uniform(*np.log(TRAINED_PERIODS_S)))
    )
    per_min = ticks_per_min(period_s)
    watched = min(int(math.exp(rng.uniform(math.log(20), math.log(12_000))) * per_min) + 30, 16_000)
    ahead = int((WAITS_MIN[-1] + SPELLS_MIN[-1] + 1) * per_min)
    load_kw = random_load(rng, watched + ahead + int(rng.uniform(0, 1000) * per_min), period_s)
    installed_kw = float(load_kw.max()) * math.exp(rng.uniform(math.log(1.1), math.log(4)))
    # Ticks just after a big move are few, and most decisions fall in them.
    moves_kw = np.abs(np.diff(load_kw[:watched], prepend=load_kw[0]))
    moved = rng.choice(watched, ticks_per_plant // 4, p=moves_kw**2 / (moves_kw**2).sum())
    moved = np.minimum(moved + rng.geometric(1 / (1 + 3 * per_min), len(moved)) - 1, watched - 1)
    rows = []
    for tick in (*moved, *rng.integers(watched, size=ticks_per_plant - len(moved))):
        past = Past(load_kw[: tick + 1], period_s, installed_kw)
        for _ in range(LIMITS_PER_TICK):
            capacity = random_capacity(rng, past)
            lead_ticks = math.ceil(per_min * (1 if rng.random() < 0.5 else rng.uniform(0.1, TRAINED_LEAD_MIN)))
            future_kw = load_kw[tick + 1 : tick + 1 + ahead]
            rows.append((past.features(capacity, lead_ticks), *outcome(future_kw, capacity, lead_ticks, period_s)))
    features, shares, trials = (np.array(column, np.float32) for column in zip(*rows, strict=True))
    return features, shares, trials
