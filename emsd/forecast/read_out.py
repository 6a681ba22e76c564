"""A bounded correction to a network's deciles, learned aboard."""

import numpy as np

from emsd.forecast.knots import BETWEEN_KNOTS, KNOTS
from emsd.forecast.memory import Memory
from emsd.window import DECILES, Samples

RATE = 0.004
MOST_OFFSET = 0.5  # of the band from p10 to p90
_TO_KNOTS = (BETWEEN_KNOTS / BETWEEN_KNOTS.sum(axis=1, keepdims=True)).T


class ReadOut(Memory):
    def __init__(self) -> None:
        self.offsets = np.zeros((len(DECILES), len(KNOTS)))

    def corrected_kw(self, deciles_kw: Samples) -> Samples:
        return np.asarray(deciles_kw + (deciles_kw[-1] - deciles_kw[0]) * (self.offsets @ BETWEEN_KNOTS))

    def learn(self, errors_kw: Samples) -> None:
        slopes = np.where(errors_kw == errors_kw, DECILES[:, None] - (errors_kw < 0), 0)
        self.offsets = np.clip(self.offsets + RATE * slopes @ _TO_KNOTS, -MOST_OFFSET, MOST_OFFSET)
