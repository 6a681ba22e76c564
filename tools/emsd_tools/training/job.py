"""What a training run is given, and how its logs are split in time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec import Struct
from rich.console import Console
from rich.progress import Progress

from emsd.errors import InputError
from emsd.sources.log import Log
from emsd.window import HORIZON, Samples

# Shares of each log: the weights are fitted to the first, training stops by the second, and the card reports the third.
FIT, VALIDATE, HOLD_OUT = (0.0, 0.7), (0.7, 0.85), (0.85, 1.0)
LEAST_HISTORY = 30
FEWEST_ORIGINS = 20

Part = tuple[float, float]
# Passes the items through, showing a bar: track(items, total, description).
Track = Callable[[Iterable[Any], int, str], Iterable[Any]]
# An unbroken stretch of load, and the index in it of the last sample that a forecast may see.
Origin = tuple[Samples, int]


def silently(items: Iterable[Any], total: int, description: str) -> Iterable[Any]:
    return items


@contextmanager
def progress_bars() -> Iterator[Track]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        yield lambda items, total, description: progress.track(items, total, description=description)


class Job(Struct, frozen=True):
    """`logs` are keyed by their names. `options` are those of the command line that were given."""

    kind: str
    logs: dict[str, Log]
    seed: int = 0
    options: dict[str, Any] = {}
    track: Track = silently

    @property
    def period_s(self) -> float:
        return next(iter(self.logs.values())).period_s

    def stretches(self, part: Part) -> Iterator[tuple[Samples, int]]:
        """Each gapless stretch that reaches into that part, up to the part's end, and where in it the part starts."""
        for log in self.logs.values():
            first, end = (round(share * log.ticks) for share in part)
            edges = np.flatnonzero(np.diff(np.isfinite(log.load_kw[:end]), prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2):
                if stop > first:
                    yield log.load_kw[start:stop], max(first - start, 0)

    def origins(self, part: Part, most: int) -> list[Origin]:
        """Evenly spread origins whose whole horizon lies in that part. Their history may lie before it."""
        stretches = [
            (load_kw, range(max(first, LEAST_HISTORY) - 1, len(load_kw) - HORIZON))
            for load_kw, first in self.stretches(part)
        ]
        count = sum(len(ends) for _, ends in stretches)
        if count < FEWEST_ORIGINS:
            raise InputError(
                f"{', '.join(self.logs)}: too little to train on between {part[0]:.0%} and {part[1]:.0%} of the way "
                f"through. Give at least 500 rows, in stretches of {LEAST_HISTORY + HORIZON} or more without a gap"
            )
        every = [(load_kw, end) for load_kw, ends in stretches for end in ends]
        return [every[at] for at in np.linspace(0, count - 1, min(most, count)).astype(int)]
