"""A series with gaps, made fit for a network's input."""

import numpy as np

from emsd.window import Samples


def held(series: Samples, length: int) -> Samples:
    """The last `length` samples, a gap holding the value before it. The first value fills what precedes it."""
    series = series[-length:]
    missing = np.isnan(series)
    if missing.any():
        first = missing.argmin()
        series = series[np.maximum.accumulate(np.where(missing, first, np.arange(len(series))))]
    return np.concatenate([np.full(length - len(series), series[0]), series])


def known(series: Samples, length: int) -> Samples:
    """1 for each sample of `held` that was really read, and 0 for the others."""
    series = series[-length:]
    return np.concatenate([np.zeros(length - len(series)), ~np.isnan(series)])
