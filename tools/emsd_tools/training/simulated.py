"""Examples for `adaptive` from random loads."""

import itertools
from collections.abc import Iterator

import numpy as np

from emsd.window import HORIZON
from emsd_tools.training.descent import Batch
from emsd_tools.training.examples import ORIGINS_AT_ONCE, Examples, examples, joined
from emsd_tools.training.job import Track
from emsd_tools.training.mixtures import random_load

# A load's length, its share of the loads, and how many times ORIGINS_AT_ONCE it gives. Short loads teach a cold start.
SIZES = ((300, 0.1, 1), (700, 0.22, 1), (1500, 0.24, 1), (3000, 0.14, 2), (6000, 0.3, 2))
SETTLING = 300
EARLIEST = 4
LOT = 100 * ORIGINS_AT_ONCE


def lot(seed: int, number: int) -> Examples:
    rng = np.random.default_rng([seed, number])
    parts: list[Examples] = []
    while (lacking := LOT // ORIGINS_AT_ONCE - len(parts)) > 0:
        length, _, groups = SIZES[rng.choice(len(SIZES), p=[share for _, share, _ in SIZES])]
        load_kw = random_load(rng, SETTLING + length)[SETTLING:]
        moves_kw = np.abs(load_kw[HORIZON // 2 : -HORIZON // 2] - load_kw[:-HORIZON])
        ends = EARLIEST + np.flatnonzero(np.isfinite(moves_kw[EARLIEST:]))
        if len(ends) >= groups * ORIGINS_AT_ONCE and (typical_kw := float(np.nanmean(moves_kw))) > 0:
            chosen = rng.choice(ends, (min(groups, lacking), ORIGINS_AT_ONCE), replace=False)
            parts += [examples([(load_kw, end) for end in group], typical_kw) for group in chosen]
    return joined(parts)


def pools(seed: int, lots: int, uses_per_lot: int, track: Track) -> Iterator[Examples]:
    """One pool of so many lots, over and over. A new lot replaces the oldest in turn."""
    pool = joined([lot(seed, number) for number in track(range(lots), lots, "Simulating")])
    for number in itertools.count(lots):
        yield from itertools.repeat(pool, uses_per_lot)
        for array, rows in zip(pool, lot(seed, number), strict=True):
            array[number % lots * LOT :][:LOT] = rows


def fresh_batches(seed: int, lots: int, size: int) -> Iterator[Batch]:
    """Each example comes once. So many lots at a time are shuffled together."""
    rng = np.random.default_rng(seed)
    for first in itertools.count(0, lots):
        pool = joined([lot(seed, number) for number in range(first, first + lots)])
        for rows in rng.choice(lots * LOT, (lots * LOT // size, size), replace=False):
            yield tuple(array[rows] for array in pool)
