"""A ship's own habits, learned aboard as a shift of the whole forecast."""

from datetime import datetime

import numpy as np

from emsd.forecast.memory import KEPT, Memory
from emsd.forecast.network import MEDIAN, MOST_FEATURES
from emsd.forecast.pinball import pinball_slope
from emsd.window import DECILES, HORIZON, Samples

DAY_S = 24 * 3600
HARMONICS = np.arange(1, 4)
SIZE = MOST_FEATURES + 2 * len(HARMONICS)
STEPS = slice(0, HORIZON, 3)  # it learns from these

# Shifts are in widths of the band from p30 to p70, and counts in kept forecasts.
MOST_SHIFT = 1.0
MOST_ERROR = 4.0  # a larger one is a load step that nothing foretold
SHIFT_PER_SLOPE = 3.0  # the inverse curvature of the pinball loss, for a bell-shaped error
RIDGE = 6.0
MEMORY, GAIN_MEMORY = 20_000, 2000
REFIT_EVERY = 16
GAIN_DOUBT, FULLY_TRUSTED_AFTER = 3.0, 300


class ReadOut(Memory):
    """A ridge regression on the network's features and the time of day: one Newton step on the pinball loss.

    It is applied only as far as its earlier shifts turned out right, so on a short or lawless log it does nothing.
    """

    def __init__(self, period_s: float) -> None:
        turns = 2 * np.pi * HARMONICS * period_s / DAY_S
        # How each harmonic of the day changes over the horizon, scaled up if the horizon is a small part of it.
        self._day_ahead = np.expm1(1j * turns * np.arange(1, HORIZON + 1)[:, None]) / (
            3 * np.clip(turns * HORIZON, 0.13, 1)
        )
        steps = len(range(HORIZON)[STEPS])
        self.waiting_kw = np.zeros((KEPT, len(DECILES), steps))
        self.waiting_inputs = np.zeros((KEPT, steps, SIZE), np.float32)
        self.waiting_shifts = np.zeros((KEPT, steps))
        self.squares, self.pulls, self.weights = np.zeros((SIZE, SIZE)), np.zeros(SIZE), np.zeros(SIZE)
        self.payoff = np.zeros(2)
        self.learned, self.gain = np.array(0), np.array(0.0)

    def shift_kw(self, deciles_kw: Samples, features: Samples | None, time: datetime, slot: int | None) -> Samples:
        """The forecast is kept in `slot`, if there is one."""
        inputs = np.zeros((HORIZON, SIZE))
        if features is not None:
            inputs[:, : features.shape[1]] = np.tanh(features / 3)
        today = np.exp(2j * np.pi / DAY_S * (time.timestamp() % DAY_S) * HARMONICS)
        inputs[:, MOST_FEATURES:] = (today * self._day_ahead).view(np.float64)
        shifts = np.minimum(np.maximum(inputs @ self.weights, -MOST_SHIFT), MOST_SHIFT)
        if slot is not None:
            self.waiting_kw[slot], self.waiting_inputs[slot] = deciles_kw[:, STEPS], inputs[STEPS]
            self.waiting_shifts[slot] = shifts[STEPS]
        return np.asarray(self.gain * shifts * _width_kw(deciles_kw))

    def learn(self, slot: int, truth_kw: Samples) -> None:
        errors_kw, inputs, shifts = (
            truth_kw[STEPS] - self.waiting_kw[slot],
            self.waiting_inputs[slot],
            self.waiting_shifts[slot],
        )
        ordinary = np.abs(errors_kw[MEDIAN]) < MOST_ERROR * _width_kw(self.waiting_kw[slot])
        wanted = SHIFT_PER_SLOPE / len(DECILES) * pinball_slope(errors_kw).sum(axis=0) * ordinary
        self.squares += inputs.T @ inputs / len(inputs) - self.squares / MEMORY
        self.pulls += wanted @ inputs / len(inputs) - self.pulls / MEMORY
        self.payoff += np.array([wanted, shifts]) @ shifts / len(inputs) - self.payoff / GAIN_MEMORY
        self.learned += 1
        if self.learned % REFIT_EVERY == 0:
            self.weights[:] = np.linalg.solve(self.squares + RIDGE * np.eye(SIZE), self.pulls)
            agreed, tried = self.payoff.tolist()
            self.gain[()] = min(max(agreed / (tried + GAIN_DOUBT), 0), 1) * min(self.learned / FULLY_TRUSTED_AFTER, 1)


def _width_kw(deciles_kw: Samples) -> Samples:
    return np.asarray(deciles_kw[MEDIAN + 2] - deciles_kw[MEDIAN - 2])
