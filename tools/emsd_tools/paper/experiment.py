"""Three networks, three splits of 150 samples, and two protocols."""

from collections.abc import Iterator
from enum import StrEnum

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view

from emsd.forecast.lagged import PUBLISHED, Design, Fit, Forward, examples, min_max
from emsd.forecast.self_fitting import SELF_FITTING
from emsd.smoothing import Smoothing, noise_threshold_kw, smooth
from emsd.window import HORIZON, Samples
from emsd_tools.training.lagged import FITS

SAMPLES = 150
SPLITS = (120, 130, 110)
LAST_VALUE = "last value"
HISTORY = 60  # more than any of the networks reads


class Protocol(StrEnum):
    ONE_STEP = "one step ahead, from true inputs"
    UNSEEN = "all steps ahead, with nothing seen"


class Entrant(Struct, frozen=True):
    fit: Fit
    forward: Forward
    design: Design


ENTRANTS = {
    **{
        f"{kind}, as published": Entrant(next(iter(FITS[kind].values())), network.forward, PUBLISHED)
        for kind, network in SELF_FITTING.items()
    },
    **{f"{kind}, as in emsd": Entrant(net.fit, net.forward, net.design) for kind, net in SELF_FITTING.items()},
}


class Trial(Struct, frozen=True):
    """One window at one split. `load_kw` is the series that the forecasts of its end are scored against."""

    protocol: Protocol
    split: int
    load_kw: Samples
    forecasts_kw: dict[str, Samples]

    def scores(self, name: str) -> tuple[float, float, float]:
        """MAPE in per cent, RMSE in kW, and the squared correlation. NaN for one that is not defined."""
        truth_kw, forecast_kw = self.load_kw[self.split :], self.forecasts_kw[name]
        error_kw = forecast_kw - truth_kw
        mape = 100 * np.mean(np.abs(error_kw / truth_kw)) if truth_kw.all() else np.nan
        varies = np.ptp(truth_kw) > 0 and np.ptp(forecast_kw) > 0
        squared_correlation = np.corrcoef(truth_kw, forecast_kw)[0, 1] ** 2 if varies else np.nan
        return float(mape), float(np.sqrt(np.mean(error_kw**2))), float(squared_correlation)


def published_filter(raw_kw: Samples) -> Samples:
    """The threshold filter with the two ends wrapped around, which only a finished series allows."""
    threshold_kw, load_kw = noise_threshold_kw(raw_kw), raw_kw.copy()
    for k, sample_kw in enumerate(raw_kw):
        before_kw, after_kw = load_kw[k - 1], load_kw[(k + 1) % len(load_kw)]
        if abs(sample_kw - before_kw) > threshold_kw and abs(sample_kw - after_kw) > threshold_kw:
            load_kw[k] = (before_kw + after_kw) / 2
    return load_kw


def windows(load_kw: Samples, most: int) -> list[Samples]:
    """Evenly spread windows without a gap. On a short log they overlap, but their last 30 samples never do."""
    parts = (load_kw[end - SAMPLES : end] for end in range(SAMPLES, len(load_kw) + 1, HORIZON))
    whole = [part for part in parts if np.isfinite(part).all()]
    return [whole[at] for at in np.linspace(0, len(whole) - 1, min(most, len(whole))).astype(int)]


def trial(raw_kw: Samples, protocol: Protocol, split: int) -> Trial:
    one_step = protocol is Protocol.ONE_STEP
    seen_kw = published_filter(raw_kw) if one_step else smooth(raw_kw[:split], Smoothing())
    low_kw, range_kw = min_max(seen_kw)
    scaled = (seen_kw - low_kw) / range_kw
    if one_step:
        histories, steps = sliding_window_view(scaled[split - HISTORY : -1], HISTORY), 1
    else:
        histories, steps = scaled[None], SAMPLES - split
    forecasts = {LAST_VALUE: np.repeat(histories[:, -1], steps)}
    for name, entrant in ENTRANTS.items():
        *_, weights = entrant.fit(examples(scaled[:split], entrant.design.lags), entrant.design)
        forecasts[name] = entrant.forward(weights, histories, steps).ravel()
    forecasts_kw = {name: low_kw + range_kw * forecast for name, forecast in forecasts.items()}
    return Trial(protocol, split, seen_kw if one_step else raw_kw, forecasts_kw)


def trials(raw_kw: Samples) -> Iterator[Trial]:
    return (trial(raw_kw, protocol, split) for protocol in Protocol for split in SPLITS)
