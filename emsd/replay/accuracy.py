"""The forecasts against what the load then did, and against "the load stays as it is"."""

from collections import defaultdict
from operator import attrgetter

import numpy as np
from msgspec import Struct

from emsd.advice import Advice, Status
from emsd.window import DECILES, HORIZON, Samples

BLOCK = 256
MEDIAN = 4

deciles_of = attrgetter(*(f"p{round(100 * share)}" for share in DECILES))


class Accuracy(Struct, frozen=True):
    """Mean absolute errors for each step ahead that was scored, and the share of loads at or below each decile."""

    forecasts: int
    error_kw: list[float]
    last_value_error_kw: list[float]
    below_decile: list[float]
    within_band: float

    @property
    def error_ratio(self) -> float | None:
        return sum(self.error_kw) / sum(self.last_value_error_kw) if any(self.last_value_error_kw) else None


class ForecastTally:
    """Only forecasts with the status `ok` count: a frozen load would flatter any forecast."""

    def __init__(self, loads_kw: dict[str, Samples]) -> None:
        self.loads_kw = loads_kw
        self.waiting: dict[tuple[str, ...], dict[int, tuple[list[float], ...]]] = defaultdict(dict)
        self.forecasts = self.within_band = 0
        self.scored, self.errors_kw, self.last_value_errors_kw = np.zeros((3, HORIZON))
        self.below = np.zeros(len(DECILES))

    def enter(self, advice: Advice) -> None:
        for bus in advice.sections:
            if bus.forecast and bus.status is Status.OK:
                self.waiting[bus.members][advice.sequence] = deciles_of(bus.forecast)
                if len(self.waiting[bus.members]) == BLOCK:
                    self.score(bus.members)

    def score(self, members: tuple[str, ...]) -> None:
        waiting = self.waiting.pop(members)
        deciles_kw = np.array(list(waiting.values()))
        ticks = np.array(list(waiting))[:, None] + np.arange(HORIZON + 1)
        loads_kw = np.sum([self.loads_kw[name].take(ticks, mode="clip") for name in members], axis=0)
        loads_kw[ticks >= len(self.loads_kw[members[0]])] = np.nan
        last_kw, truth_kw = loads_kw[:, :1], loads_kw[:, 1:]
        self.forecasts += int(np.isfinite(truth_kw).any(axis=1).sum())
        self.scored += np.isfinite(truth_kw).sum(axis=0)
        self.errors_kw += np.nansum(abs(truth_kw - deciles_kw[:, MEDIAN]), axis=0)
        self.last_value_errors_kw += np.nansum(abs(truth_kw - last_kw), axis=0)
        self.below += (truth_kw[:, None] <= deciles_kw).sum(axis=(0, 2))
        self.within_band += int(((deciles_kw[:, 0] <= truth_kw) & (truth_kw <= deciles_kw[:, -1])).sum())

    def accuracy(self) -> Accuracy | None:
        for members in list(self.waiting):
            self.score(members)
        steps = int(np.append(self.scored, 0).argmin())
        if not steps:
            return None
        error_kw, last_kw = (kw[:steps] / self.scored[:steps] for kw in (self.errors_kw, self.last_value_errors_kw))
        pairs = float(self.scored.sum())
        below = (self.below / pairs).tolist()
        return Accuracy(self.forecasts, error_kw.tolist(), last_kw.tolist(), below, self.within_band / pairs)
