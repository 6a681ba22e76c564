"""Moving each decile until the right share of loads falls below it."""

import numpy as np

from emsd.forecast.knots import BETWEEN_KNOTS
from emsd.forecast.memory import Memory
from emsd.forecast.pinball import pinball_slope
from emsd.window import DECILES, HORIZON, Samples

# Offsets and rates are in widths of the band from p10 to p90. Its width is learned faster than its place, which one
# load step would drag along.
WIDTH_RATE, PLACE_RATE = 0.008, 0.001
MOST_OFFSET = 0.5

_SAME = np.eye(len(DECILES))
_RATES = (WIDTH_RATE * (_SAME - _SAME[::-1]) + PLACE_RATE * (_SAME + _SAME[::-1])) / 2
_TO_KNOTS = (BETWEEN_KNOTS / BETWEEN_KNOTS.sum(axis=1, keepdims=True)).T


class Calibration(Memory):
    def __init__(self) -> None:
        self.offsets = np.zeros((len(DECILES), HORIZON))

    def calibrated_kw(self, deciles_kw: Samples) -> Samples:
        calibrated_kw: Samples = deciles_kw + (deciles_kw[-1] - deciles_kw[0]) * self.offsets
        calibrated_kw.sort(axis=0)
        return calibrated_kw

    def learn(self, errors_kw: Samples) -> None:
        self.offsets += _RATES @ pinball_slope(errors_kw) @ _TO_KNOTS @ BETWEEN_KNOTS
        self.offsets.clip(-MOST_OFFSET, MOST_OFFSET, out=self.offsets)
