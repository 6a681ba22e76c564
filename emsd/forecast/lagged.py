"""What the paper's three networks share: min-max scaling, lagged inputs, and feeding each forecast back in."""

from collections.abc import Callable, Iterator

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view

from emsd.forecast.network import Array, Weights
from emsd.window import HORIZON, Samples

LOOK_BACK = 120
LEAST_RANGE_KW = 1e-6
# How far past its input's range a forecast may go, as a share of that range.
OVERSHOOT = 0.25

# From weights and scaled loads `[batch, sample]` to that many scaled forecasts `[batch, step]`.
Forward = Callable[[Weights, Array, int], Array]


class Design(Struct, frozen=True, forbid_unknown_fields=True):
    """A network's size and how it is fitted. `goal` is the mean squared error, on scaled loads, that ends a fit."""

    lags: int = 12
    hidden: int = 4
    spread: float = 2.0
    ridge: float = 0.05
    goal: float = 0.0
    epochs: int = 6
    seed: int = 0


class Examples(Struct, frozen=True):
    """`inputs[row]` are the lags before `targets[row]`. A row `follows` if the row above is one sample earlier."""

    inputs: Samples
    targets: Samples
    follows: Samples


# Yields the weights at each stage of a fit, so that the caller can stop early.
Fit = Callable[[Examples, Design], Iterator[Weights]]
PUBLISHED = Design(lags=1, hidden=5, spread=1.4, ridge=1e-8, goal=1e-3, epochs=1000)


def min_max(load_kw: Array) -> tuple[Array, Array]:
    """The lowest value and the range, along the last axis."""
    xp = load_kw.__array_namespace__()
    low_kw = xp.min(load_kw, axis=-1, keepdims=True)
    return low_kw, xp.max(load_kw, axis=-1, keepdims=True) - low_kw + LEAST_RANGE_KW


def examples(scaled: Samples, lags: int) -> Examples:
    """Every stretch of `lags` + 1 samples that has no gap in it."""
    if len(scaled) <= lags:
        return Examples(np.empty((0, lags)), np.empty(0), np.empty(0))
    rows = sliding_window_view(scaled, lags + 1)
    whole = np.flatnonzero(~np.isnan(rows).any(axis=1))
    return Examples(rows[whole, :-1], rows[whole, -1], (np.diff(whole, prepend=-2) == 1).astype(np.float64))


def roll_out(predict_next: Callable[[Array], Array], weights: Weights, lagged: Array, steps: int) -> Array:
    """Forecast `steps` scaled samples from `lagged[batch, lag]`, each from the forecasts before it.

    A network with the weight `carry` adds that share of the sample before, and so predicts only the change.
    """
    xp = lagged.__array_namespace__()
    low, high = (xp.asarray(bound, dtype=lagged.dtype) for bound in (-OVERSHOOT, 1 + OVERSHOOT))
    forecasts = []
    for _ in range(steps):
        forecast = predict_next(lagged)
        if "carry" in weights:
            forecast = forecast + weights["carry"] * lagged[:, -1:]
        forecasts.append(xp.minimum(xp.maximum(forecast, low), high))
        lagged = xp.concat([lagged[:, 1:], forecasts[-1]], axis=1)
    return xp.concat(forecasts, axis=1)


def in_kw(forward: Forward, weights: Weights, smoothed_kw: Array) -> dict[str, Array]:
    """Each window is scaled by its own range, so one set of weights serves a load of any size."""
    low_kw, range_kw = min_max(smoothed_kw)
    scaled = forward(weights, (smoothed_kw - low_kw) / range_kw, HORIZON)
    return {"forecast_kw": (low_kw + range_kw * scaled)[:, None, :]}
