"""The recent past, kept per physical section so that a tie that moves is no load step."""

import math

import numpy as np

from emsd.smoothing import Smoothing, corrected_kw
from emsd.state import State
from emsd.window import Samples


class Series:
    """The last `length` values of one signal, one per tick and NaN where it was not read."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.buffer = np.empty(2 * length)
        self.end = 0

    @property
    def values(self) -> Samples:
        return self.buffer[max(0, self.end - self.length) : self.end]

    def append(self, value: float | None) -> None:
        if self.end == len(self.buffer):
            self.restore(self.values)
        self.buffer[self.end] = math.nan if value is None else value
        self.end += 1

    def skip(self, ticks: int) -> None:
        for _ in range(min(ticks, self.length)):
            self.append(None)

    def restore(self, values: Samples) -> None:
        kept = values[-self.length :]
        self.end = len(kept)
        self.buffer[: self.end] = kept


class SectionHistory:
    """A section's raw and smoothed load, and for each recent tick whether its data could be trusted (1) or not."""

    def __init__(self, smoothing: Smoothing, raw_ticks: int, smoothed_ticks: int, trust_ticks: int) -> None:
        self.smoothing = smoothing
        self.raw_kw = Series(raw_ticks)
        self.smoothed_kw = Series(max(smoothed_ticks, 3))
        self.trust = Series(trust_ticks)

    def append(self, load_kw: float | None, *, trusted: bool) -> None:
        self.raw_kw.append(load_kw)
        self.smoothed_kw.append(load_kw)
        self.trust.append(float(trusted))
        smoothed_kw = self.smoothed_kw.values
        if len(smoothed_kw) >= 3:
            smoothed_kw[-2] = corrected_kw(self.raw_kw.values, float(smoothed_kw[-3]), self.smoothing)

    def series(self) -> dict[str, Series]:
        return {"raw_kw": self.raw_kw, "smoothed_kw": self.smoothed_kw, "trust": self.trust}

    def skip(self, ticks: int) -> None:
        for series in self.series().values():
            series.skip(ticks)

    def state(self) -> State:
        return {name: series.values for name, series in self.series().items()}

    def restore(self, state: State) -> None:
        for name, series in self.series().items():
            series.restore(state[name])


def summed(series: list[Series]) -> Samples:
    return sum((other.values for other in series[1:]), series[0].values)
