"""The far tail: when a bus's load will next pass a limit, and how badly, up to four hours ahead.

The deciles stop at 90 % and at 30 samples. A short minute costs sixty running minutes, and a start more than the
whole horizon's running, so the rare and the distant decide. A small BP network estimates them from the bus's own
past, seen against the limit. It knows nothing of costs.
"""

import functools
import itertools
import math
from importlib.resources import files

import numpy as np
from msgspec import Struct

from emsd.forecast.network import Array, Weights
from emsd.schedule.cost import Capacity
from emsd.window import Samples

WEIGHTS_FILE = "risk.npz"
MEMORY_TICKS = 6144
AGES_MIN = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096)
WAITS_MIN = (1, 2, 4, 8, 16, 32, 64, 128, 256)
SPELLS_MIN = (0, 4, 16, 64)
TRAINED_PERIODS_S = (5.0, 120.0)
TRAINED_LEAD_MIN = 5.0
NOISE_SPANS = 6
FEATURES = 10 * len(AGES_MIN) + 13
BOUNDS = tuple(itertools.accumulate(3 * [len(WAITS_MIN)] + 2 * [len(SPELLS_MIN)], initial=0))
OUTPUTS = BOUNDS[-1]


def ticks_per_min(period_s: float) -> float:
    """Outside the trained periods, time is stretched to the nearest of them."""
    return 60 / min(max(period_s, TRAINED_PERIODS_S[0]), TRAINED_PERIODS_S[1])


@functools.cache
def edges(minutes: tuple[int, ...], period_s: float) -> Array:
    """From 0, the ticks that end each span; every span has a tick at least."""
    ends = (math.ceil(minute * ticks_per_min(period_s) - 1e-9) for minute in minutes)
    return np.array(list(itertools.accumulate(ends, lambda last, end: max(last + 1, end), initial=0)))


class Past:
    """A bus's load in spans that double in length with their age. It must have no gaps."""

    def __init__(self, raw_kw: Samples, period_s: float, installed_kw: float) -> None:
        self.period_s, self.installed_kw = period_s, installed_kw
        ends = edges(AGES_MIN, period_s)
        kw = raw_kw[-min(ends[-1], MEMORY_TICKS) :]
        self.kw = kw = kw[::-1].copy()
        minute = ends[1]
        self.rise_kw = np.zeros(len(kw))
        np.subtract(kw[:-minute], kw[minute:], out=self.rise_kw[:-minute])
        self.ends = np.minimum(ends, len(kw))
        self.known = known = int(self.ends.searchsorted(len(kw)))
        self.ends = self.ends[: known + 1]
        starts = self.ends[:known]
        self.sizes = self.ends[1:] - starts
        self.filled = 3 * self.sizes / (ends[1 : known + 1] - ends[:known])
        self.levels_kw = np.array(
            [np.maximum.reduceat(kw, starts), np.add.reduceat(kw, starts) / self.sizes, np.minimum.reduceat(kw, starts)]
        )
        movement_kw = np.add.reduceat(np.abs(self.rise_kw), starts) / self.sizes
        self.moves_kw = np.array([np.maximum.reduceat(self.rise_kw, starts), movement_kw])
        self.highest_kw, self.steepest_kw = max(self.levels_kw[0].tolist()), max(self.moves_kw[0].tolist())
        self.noise_kw = float(movement_kw[:NOISE_SPANS].sum()) / min(known, NOISE_SPANS)

    def features(self, capacity: Capacity, lead_ticks: int) -> Array:
        """Free of units: each level and rise is seen against the limit, or against the room that is left below it."""
        limit_kw = max(capacity.limit_kw, 0.01 * self.installed_kw)
        grain_kw = self.noise_kw + 0.005 * limit_kw
        room_kw = max(limit_kw - self.kw.item(0), 0) + grain_kw / 2
        features = np.zeros(FEATURES, np.float32)
        spans = features[: 10 * len(AGES_MIN)].reshape(10, -1)
        known = spans[:, : self.known]
        known[:3] = (self.levels_kw - limit_kw) / (0.05 * limit_kw)
        known[3] = (self.levels_kw[0] - limit_kw) / grain_kw
        known[4:6] = self.moves_kw * (5 / room_kw)
        if limit_kw < self.highest_kw:
            short = self.kw > limit_kw
            known[6] = self.count_by_span(short) * (30 / self.sizes)
            known[8] = self.count_by_span(short[:-1] > short[1:])
        if room_kw < self.steepest_kw:
            known[7] = self.count_by_span(self.rise_kw > room_kw) * (100 / self.sizes)
        known[9] = self.filled
        newest_kw = [self.kw.item(min(age, len(self.kw) - 1)) - limit_kw for age in range(3)]
        per_min = ticks_per_min(self.period_s)
        rest = [
            *(kw / grain_kw for kw in newest_kw),
            *(kw / (0.05 * limit_kw) for kw in newest_kw),
            50 * grain_kw / limit_kw,
            10 * min(max(capacity.rated_kw / limit_kw - 1, 0), 1),
            (max(capacity.rated_kw, limit_kw) - self.kw.item(0)) / grain_kw,
            5 * limit_kw / self.installed_kw,
            10 * self.kw.item(0) / self.installed_kw,
            per_min,
            min(lead_ticks / per_min, TRAINED_LEAD_MIN),
        ]
        features[spans.size :] = rest
        return np.arcsinh(np.minimum(np.maximum(features, -200), 200)) / 2

    def count_by_span(self, flags: Array) -> Array:
        before = flags.nonzero()[0].searchsorted(self.ends)
        return before[1:] - before[:-1]


class Risk(Struct, frozen=True):
    """Shares from 0 to 1. An overload share is of the worst overload.

    For each of `WAITS_MIN`: the chance per tick of passing the limit for the first time; and if it happens then, the
    share of a start's lead that is short, and its overload share.
    For each of `SPELLS_MIN` after a start's lead: the share of the time that is short, and its overload share.
    """

    hazard: Array
    lead_short: Array
    lead_overload: Array
    spell_short: Array
    spell_overload: Array


@functools.cache
def shipped_weights() -> Weights:
    with (files("emsd_models") / WEIGHTS_FILE).open("rb") as file:
        return dict(np.load(file))


def logits(weights: Weights, features: Array) -> Array:
    for layer in "01":
        features = features @ weights[f"w{layer}"] + weights[f"b{layer}"]
        features = features * (features > 0)
    return features @ weights["w2"] + weights["b2"]


def split(outputs: Array) -> Risk:
    return Risk(*(outputs[start:end] for start, end in itertools.pairwise(BOUNDS)))


def assess(weights: Weights, past: Past, capacity: Capacity, lead_ticks: int) -> Risk:
    """As plain lists, which are quicker than arrays at this size."""
    scores = logits(weights, past.features(capacity, lead_ticks)).astype(np.float64)
    return split((0.5 + 0.4999999 * np.tanh(scores / 2)).tolist())
