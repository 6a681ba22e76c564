"""The threshold filter: it removes a one-sample glitch and keeps a real step."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

NOISE_SAMPLES = 120
FEWEST_STEPS = 10
NOISE_MULTIPLE = 4.0
LEAST_SHARE_OF_LOAD = 0.02

Threshold = Annotated[float, Meta(ge=0)]


class Smoothing(Struct, frozen=True):
    """How far a sample must stand from the one before (alpha) and after (beta). None follows the load's noise."""

    alpha_kw: Threshold | None = None
    beta_kw: Threshold | None = None


def noise_threshold_kw(earlier_kw: NDArray[np.float64]) -> float:
    """Well above nine in ten of the recent steps; infinite until there are enough of them to tell."""
    recent_kw = earlier_kw[-NOISE_SAMPLES:]
    steps_kw = np.abs(recent_kw[1:] - recent_kw[:-1])
    steps_kw.sort()  # NaN sorts last
    known = int(steps_kw.searchsorted(math.inf))
    return NOISE_MULTIPLE * float(steps_kw[known * 9 // 10]) if known >= FEWEST_STEPS else math.inf


def corrected_kw(raw_kw: NDArray[np.float64], before_kw: float, smoothing: Smoothing) -> float:
    """What becomes of `raw_kw[-2]`, now that its successor is known. `before_kw` is its corrected predecessor.

    A sample beside a gap (NaN) is left alone.
    """
    sample_kw, after_kw = float(raw_kw[-2]), float(raw_kw[-1])
    rise_kw, fall_kw = sample_kw - before_kw, sample_kw - after_kw
    if math.isnan(rise_kw + fall_kw):
        return sample_kw
    alpha_kw, beta_kw = smoothing.alpha_kw, smoothing.beta_kw
    if alpha_kw is None or beta_kw is None:
        if rise_kw * fall_kw <= 0:  # between its neighbours: part of a step that took two samples, and no glitch
            return sample_kw
        noise_kw = max(noise_threshold_kw(raw_kw[:-2]), LEAST_SHARE_OF_LOAD * abs(before_kw))
        alpha_kw, beta_kw = (noise_kw if kw is None else kw for kw in (alpha_kw, beta_kw))
    return (before_kw + after_kw) / 2 if abs(rise_kw) > alpha_kw and abs(fall_kw) > beta_kw else sample_kw


def smooth(raw_kw: NDArray[np.float64], smoothing: Smoothing) -> NDArray[np.float64]:
    """A whole series as the live filter leaves it: sample k has seen sample k + 1 and no more."""
    smoothed_kw = raw_kw.astype(np.float64)
    for k in range(1, len(raw_kw) - 1):
        smoothed_kw[k] = corrected_kw(raw_kw[: k + 2], float(smoothed_kw[k - 1]), smoothing)
    return smoothed_kw
