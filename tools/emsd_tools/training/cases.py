"""Logs cut into a network's inputs and the loads that followed, for the kinds that read drivers and the clock."""

import math

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from emsd.errors import InputError
from emsd.forecast.gaps import held
from emsd.forecast.header import Header
from emsd.forecast.inputs import A_MONDAY, WEEK_S
from emsd.forecast.svr import DAY_S
from emsd.plant import signal_name
from emsd.sources.log import Log
from emsd.sources.log.stamps import SECOND
from emsd.window import Samples
from emsd_tools.training.job import FEWEST_ORIGINS, FIT, VALIDATE, Job, Part

# Each is the index of the last sample that a forecast sees.
Ends = NDArray[np.intp]


class Cases(Struct, frozen=True):
    """`inputs` are those of `emsd.forecast.inputs`, except that a driver's gaps are 0: the networks mask them."""

    inputs: dict[str, Samples]
    future_kw: Samples

    def __len__(self) -> int:
        return len(self.future_kw)


def usable_ends(log: Log, header: Header, first: int, stop: int) -> Ends:
    """Those whose future lies in `range(first, stop)` and was all read, as was most of what they look back on."""
    read = np.concatenate([[0], np.cumsum(np.isfinite(log.load_kw))])
    seen = np.arange(max(first, header.look_back), min(stop, log.ticks) - header.horizon + 1)
    whole = read[seen + header.horizon] - read[seen - 1] == header.horizon + 1
    return np.asarray(seen[whole & (read[seen] - read[seen - header.look_back] > header.look_back / 2)] - 1)


def cut(log: Log, header: Header, ends: Ends) -> Cases:
    firsts = ends + 1 - header.look_back
    drivers = np.reshape([log.signals[signal_name("drivers", name)] for name in header.drivers], (-1, log.ticks))
    drivers = sliding_window_view(drivers, header.look_back, axis=1).swapaxes(0, 1)[firsts]
    known = np.isfinite(drivers)
    inputs = {
        "raw_kw": sliding_window_view(held(log.load_kw, log.ticks), header.look_back)[firsts],
        "drivers": np.where(known, drivers, 0),
        "drivers_known": known.astype(np.float16),
        "week_s": (log.times_us[ends] / SECOND - A_MONDAY.timestamp()) % WEEK_S,
    }
    return Cases(inputs, log.load_kw[ends[:, None] + np.arange(1, header.horizon + 1)])


def cases(job: Job, header: Header, part: Part, most: int, fewest: int = FEWEST_ORIGINS) -> Cases:
    """Up to `most` of those in that part of the job's logs, drawn at random and kept in their order."""
    found = [
        (log, usable_ends(log, header, *(round(share * log.ticks) for share in part))) for log in job.logs.values()
    ]
    count = sum(len(ends) for _, ends in found)
    if count < fewest:
        run = header.horizon + FEWEST_ORIGINS + 1
        rows = math.ceil(max((header.look_back + run) / FIT[1], run / (VALIDATE[1] - VALIDATE[0])))
        raise InputError(
            f"{', '.join(job.logs)}: too little between {part[0]:.0%} and {part[1]:.0%} of the way through. Give at "
            f"least {rows} samples at {job.period_s:g} s ({rows * job.period_s / DAY_S:.2g} days) without a gap"
        )
    rng, share = np.random.default_rng(job.seed), min(1, most / count)
    pieces = [
        cut(log, header, np.sort(rng.choice(ends, math.ceil(share * len(ends)), replace=False)))
        for log, ends in found
        if len(ends)
    ]
    inputs = {name: np.concatenate([piece.inputs[name] for piece in pieces]) for name in pieces[0].inputs}
    return Cases(inputs, np.concatenate([piece.future_kw for piece in pieces]))


def driver_means(inputs: dict[str, Samples], values: Samples) -> Samples:
    """For each driver, the mean of `values[case, driver, sample]` over the samples that were read."""
    known = inputs["drivers_known"] > 0
    return np.asarray(values.sum(axis=(0, 2), where=known) / np.maximum(known.sum(axis=(0, 2)), 1))
