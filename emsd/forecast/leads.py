"""Other signals that move before the load does, such as a lever or thruster demand."""

import numpy as np

from emsd.forecast.knots import BETWEEN_KNOTS, KNOTS
from emsd.forecast.memory import Memory, push
from emsd.forecast.track_record import TICKS_KEPT, best_shares, changes_kw, when_due
from emsd.window import HORIZON, Samples, Window

LAGS = np.array([1, 3, 8, 24])
MEMORY_TICKS = 5000
REFIT_EVERY = 10
# The regression starts out as if it had seen this many ticks in which no signal told anything.
DOUBT_TICKS = 10
LEAST_RIDGE = 0.003
TOLL = 0.45  # without it, chance gains cost 2 % on the simulated ship
MOST_READING = 1e9


class Leads(Memory):
    """A ridge regression of the network's errors on the recent changes of each driver, of its square and of the load.

    It moves the forecast only as far as doing so has paid of late, and by no more than the load's recent range.
    """

    def __init__(self, drivers: int) -> None:
        size = (2 * drivers + 1) * len(LAGS)
        self.readings = np.full((drivers, LAGS[-1] + 1), np.nan)
        self.changes = np.full((size, HORIZON + 1), np.nan)
        self.medians_kw = np.full((len(KNOTS), TICKS_KEPT), np.nan)
        self.moves_kw = np.full((len(KNOTS), TICKS_KEPT), np.nan)
        self.products = np.zeros((size, size + len(KNOTS)))
        self.seen = np.array(0.0)
        self.weights = np.zeros((size, len(KNOTS)))
        self.shares = np.zeros(len(KNOTS))

    def shift_kw(self, window: Window, median_kw: Samples, loads_kw: Samples, ticks: int) -> Samples:
        newest = np.array([window.drivers[name][-1:] for name in sorted(window.drivers)])
        push(self.readings, ticks, newest.clip(-MOST_READING, MOST_READING))
        series = np.concatenate([self.readings, self.readings**2, loads_kw[None, -LAGS[-1] - 1 :]])
        changes = (series[:, -1:] - series[:, -1 - LAGS]).ravel()
        changes[np.isnan(changes)] = 0  # a signal that was not read tells nothing
        most_kw = np.fmax.reduce(loads_kw) - np.fmin.reduce(loads_kw)
        moves_kw = (changes @ self.weights).clip(-most_kw, most_kw)
        push(self.changes, ticks, changes[:, None])
        push(self.medians_kw, ticks, median_kw[KNOTS - 1, None] - loads_kw[-1])
        push(self.moves_kw, ticks, moves_kw[:, None])
        self.learn(loads_kw)
        if window.tick % REFIT_EVERY == 0:
            self.refit(loads_kw)
        return np.asarray(self.shares * moves_kw @ BETWEEN_KNOTS)

    def learn(self, loads_kw: Samples) -> None:
        """From the forecast whose horizon ends now."""
        origin = -1 - HORIZON
        errors_kw = loads_kw[origin + KNOTS] - loads_kw[origin] - self.medians_kw[:, origin]
        row = np.concatenate([self.changes[:, origin], errors_kw])
        if np.isfinite(row).all():
            self.products += np.outer(self.changes[:, origin], row) - self.products / MEMORY_TICKS
            self.seen += 1 - self.seen / MEMORY_TICKS

    def refit(self, loads_kw: Samples) -> None:
        squares, targets = np.split(self.products, [len(self.products)], axis=1)
        ridge = squares.diagonal() * (LEAST_RIDGE + DOUBT_TICKS / (self.seen + 1)) + 1e-12
        self.weights = np.linalg.solve(squares + np.diag(ridge), targets)
        self.shares = best_shares(changes_kw(loads_kw) - when_due(self.medians_kw), when_due(self.moves_kw), TOLL)
