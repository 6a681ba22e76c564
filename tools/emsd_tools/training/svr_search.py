"""The search for an SVR's C and gamma, by the mean squared error over folds."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.model_selection import KFold
from sklearn.svm import SVR

from emsd.window import Samples
from emsd_tools.coyote import Search, minimise

# Of log10 C and log10 gamma: each decade gets the same share of the search.
BOUNDS = ((-1.0, 2.0), (-2.0, 1.0))
EPSILON = 0.01
FOLDS = 5

Rows = NDArray[np.intp]


def regression(point: Samples) -> SVR:
    return SVR(C=10 ** point[0], gamma=10 ** point[1], epsilon=EPSILON)


class CrossValidation:
    """The cost of a point. Rows are in time order, and a fold is a stretch of them."""

    def __init__(self, rows: Samples, targets: Samples, folds: int = FOLDS) -> None:
        self.distances, self.targets = cdist(rows, rows, "sqeuclidean"), targets
        # The hardest stretch comes first, since it shows soonest that a point cannot win.
        self.folds = sorted(KFold(folds).split(rows), key=lambda fold: -targets[fold[1]].var())
        self.known: dict[bytes, list[float]] = {}

    def __call__(self, point: Samples, to_beat: float = math.inf) -> float:
        """The mean over the folds, or a lower bound on it that is at least `to_beat`."""
        errors, kernel = list(self.known.get(point.tobytes(), ())), None
        for seen, unseen in self.folds[len(errors) :]:
            if sum(errors) / len(self.folds) >= to_beat:
                break
            if kernel is None:
                kernel = np.exp(-(10 ** point[1]) * self.distances)
            errors.append(self._error(10 ** point[0], kernel, seen, unseen))
        self.known[point.tobytes()] = errors
        return sum(errors) / len(self.folds)

    def _error(self, penalty: float, kernel: Samples, seen: Rows, unseen: Rows) -> float:
        before, after = np.s_[: unseen[0]], np.s_[unseen[-1] + 1 :]
        among_seen = np.block([[kernel[rows, columns] for columns in (before, after)] for rows in (before, after)])
        with config_context(assume_finite=True, skip_parameter_validation=True):
            fitted = SVR(kernel="precomputed", C=penalty, epsilon=EPSILON).fit(among_seen, self.targets[seen])
        forecasts = fitted.dual_coef_[0] @ kernel[seen[fitted.support_], before.stop : after.start] + fitted.intercept_
        return float(np.mean((forecasts - self.targets[unseen]) ** 2))


def search(cost: CrossValidation, iterations: int, patience: int | None, seed: int, *, improved: bool = True) -> Search:
    """On every core: libsvm releases the interpreter's lock."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return minimise(
            cost, BOUNDS, improved=improved, iterations=iterations, patience=patience, seed=seed, map_=pool.map
        )
