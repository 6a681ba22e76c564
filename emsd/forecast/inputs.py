"""What a trained network may read, by name. Each is float64 and free of NaN, with the batch as its first axis."""

from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
from msgspec import Struct

from emsd.forecast.gaps import held, known
from emsd.forecast.header import Header
from emsd.window import Samples, Window

A_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)
WEEK_S = 7 * 24 * 3600


class Input(Struct, frozen=True):
    meaning: str
    read: Callable[[Window, Header], Samples]


def _drivers(window: Window, header: Header, fill: Callable[[Samples, int], Samples]) -> Samples:
    unmapped = np.array([np.nan])
    rows = [fill(window.drivers.get(name, unmapped), header.look_back) for name in header.drivers]
    return np.nan_to_num(np.reshape(rows, (len(rows), header.look_back)))


INPUTS = {
    "raw_kw": Input(
        "`[1, look_back]`: the load, oldest first. A gap holds the value before it; a cold start, the first value",
        lambda window, header: held(window.raw_kw, header.look_back),
    ),
    "smoothed_kw": Input(
        "`[1, look_back]`: the same, after the threshold filter",
        lambda window, header: held(window.smoothed_kw, header.look_back),
    ),
    "known": Input(
        "`[1, look_back]`: 1 where the load was really read, else 0",
        lambda window, header: known(window.raw_kw, header.look_back),
    ),
    "drivers": Input(
        "`[1, drivers, look_back]`: the signals that the header names, held over gaps; 0 if never read",
        lambda window, header: _drivers(window, header, held),
    ),
    "drivers_known": Input(
        "`[1, drivers, look_back]`: 1 where that signal was really read, else 0",
        lambda window, header: _drivers(window, header, known),
    ),
    "week_s": Input(
        "`[1]`: the time of the last sample, in seconds since Monday 00:00 UTC",
        lambda window, _: np.array((window.time - A_MONDAY).total_seconds() % WEEK_S),
    ),
}


def read_inputs(names: tuple[str, ...], window: Window, header: Header) -> dict[str, Samples]:
    """A batch of one."""
    return {name: INPUTS[name].read(window, header)[None] for name in names}
