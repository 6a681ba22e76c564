"""Loads, and a learner that sails through them."""

from datetime import timedelta

import numpy as np
from msgspec import Struct

from emsd.forecast.inputs import A_MONDAY
from emsd.forecast.learner import Learner
from emsd.forecast.network import Output
from emsd.forecast.pinball import pinball
from emsd.window import DECILES, HORIZON, Window

PERIOD_S = 300


def noisy(ticks, seed=0):
    return np.random.default_rng(seed).normal(500, 20, ticks)


def cycling(ticks, period=24):
    """A compressor of 100 kW over a quiet base."""
    return 400 + 100.0 * (np.arange(ticks) % period < period / 3) + np.random.default_rng(1).normal(0, 3, ticks)


def window(load_kw, look_back=None, **drivers):
    seen = slice(-(look_back or len(load_kw)), None)
    drivers = {name: series[: len(load_kw)][seen] for name, series in drivers.items()}
    return Window(
        tick := len(load_kw) - 1, A_MONDAY + timedelta(seconds=tick * PERIOD_S), load_kw[seen], load_kw[seen], drivers
    )


def sail(network, load_kw, learner=None, first=0, **drivers):
    """The prediction at each tick that has a load."""
    learner = learner or Learner(network, PERIOD_S)
    ticks = (tick for tick in range(first, len(load_kw)) if not np.isnan(load_kw[tick]))
    return {tick: learner.forecast(window(load_kw[: tick + 1], network.look_back, **drivers)) for tick in ticks}


def misses_kw(predictions, load_kw, first):
    """`[forecast, decile, step]`, and the same for "the load stays as it is"."""
    ticks = [tick for tick in predictions if first <= tick < len(load_kw) - HORIZON]
    truths_kw = np.array([load_kw[None, tick + 1 : tick + 1 + HORIZON] for tick in ticks])
    return truths_kw - [predictions[tick].deciles_kw for tick in ticks], truths_kw - load_kw[ticks, None, None]


def relative_loss(predictions, load_kw, first):
    ours_kw, last_kw = misses_kw(predictions, load_kw, first)
    return 2 * pinball(ours_kw, DECILES[:, None]).mean() / np.abs(last_kw).mean()


def cover80(predictions, load_kw, first):
    ours_kw, _ = misses_kw(predictions, load_kw, first)
    return np.mean((ours_kw[:, 0] >= 0) & (ours_kw[:, -1] <= 0))


class Scripted(Struct):
    """A network that answers `script(window)`, a value or nine, for every step."""

    script: object
    name: str = "scripted"
    fingerprint: str = "scripted"
    look_back: int = 40
    drivers: tuple = ()

    def forecast(self, window):
        return Output(np.reshape(self.script(window), (-1, 1)) * np.ones(HORIZON))
