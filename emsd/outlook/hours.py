"""Samples of any period, gathered into clock hours."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from msgspec import Struct

from emsd.errors import InputError
from emsd.window import Samples

HOUR_S = 3600
DAY_H = 24
# An hour whose samples cover less of it than this is missing.
LEAST_COVERED_S = HOUR_S / 2


class Hours(Struct, frozen=True):
    """The mean and the highest load of each hour from `start` on, and each driver's mean. NaN is missing."""

    start: datetime
    mean_kw: Samples
    peak_kw: Samples
    drivers: dict[str, Samples]

    def __len__(self) -> int:
        return len(self.mean_kw)

    def time(self, index: int) -> datetime:
        """When that hour begins."""
        return self.start + timedelta(hours=index)


def hour_of(time_s: float) -> int:
    """Hours are numbered from 1970."""
    return int(time_s // HOUR_S)


class Tally:
    """Sums by the hour. Samples may come in any order, as they do when a clock is set."""

    def __init__(self, drivers: Sequence[str]) -> None:
        self.drivers = tuple(drivers)
        # For each hour: the seconds covered, the integral and the highest value, of the load and of each driver.
        self.sums: dict[int, Samples] = {}

    def add(self, times_s: Samples, values: Samples, period_s: float) -> None:
        """`values[sample]` has the load and then the drivers."""
        hours, read = (times_s // HOUR_S).astype(int), np.isfinite(values)
        firsts = np.flatnonzero(np.diff(hours, prepend=np.inf))
        covered_s = period_s * np.add.reduceat(read, firsts, dtype=np.float64)
        totals = period_s * np.add.reduceat(np.where(read, values, 0), firsts)
        peaks = np.maximum.reduceat(np.where(read, values, -np.inf), firsts)
        for hour, sums in zip(hours[firsts].tolist(), np.stack([covered_s, totals, peaks], axis=1), strict=True):
            if (earlier := self.sums.pop(hour, None)) is not None:
                sums[:2] += earlier[:2]
                sums[2] = np.maximum(sums[2], earlier[2])
            self.sums[hour] = sums.copy()

    def keep(self, count: int) -> None:
        """Forget all but the hours that were added to last, whatever the clock called them."""
        for hour in list(self.sums)[:-count]:
            del self.sums[hour]

    def hours(self, first: int, end: int) -> Hours:
        nothing = np.zeros((3, 1 + len(self.drivers)))
        sums = np.reshape([self.sums.get(hour, nothing) for hour in range(first, end)], (-1, *nothing.shape))
        covered_s, totals, peaks = sums.transpose(1, 2, 0)
        covered_s[covered_s < LEAST_COVERED_S] = np.nan
        mean_kw, *drivers = totals / covered_s
        peak_kw = np.where(np.isnan(mean_kw), np.nan, peaks[0])
        start = datetime.fromtimestamp(first * HOUR_S, UTC)
        return Hours(start, mean_kw, peak_kw, dict(zip(self.drivers, drivers, strict=True)))


def check_period(period_s: float) -> None:
    if period_s > HOUR_S:
        raise InputError(f"an outlook needs a sample every hour at least, and the period is {period_s:g} s")


def hourly(times_s: Samples, period_s: float, load_kw: Samples, drivers: Mapping[str, Samples]) -> Hours:
    """A log's hours, up to the last that it saw to its end."""
    check_period(period_s)
    # A sample stands for its period, so a logger that stamps the hour a moment early loses none.
    middles_s = times_s + period_s / 2
    tally = Tally(list(drivers))
    tally.add(middles_s, np.column_stack([load_kw, *drivers.values()]), period_s)
    return tally.hours(hour_of(middles_s[0]), hour_of(middles_s[-1] + period_s))
