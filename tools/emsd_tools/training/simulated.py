"""Examples for `adaptive` from random loads, made on two cores."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from emsd.window import HORIZON
from emsd_tools.training.examples import ORIGINS_AT_ONCE, Examples, examples, joined
from emsd_tools.training.job import Track
from emsd_tools.training.mixtures import random_load

# Short loads teach the cold start.
LENGTHS = {300: 0.12, 700: 0.18, 1500: 0.2, 3000: 0.2, 5000: 0.3}
SETTLING = 300
EARLIEST = 4
LOADS_PER_LOT = 100
WORKERS = 2


def lot(seed: tuple[int, int]) -> Examples:
    rng = np.random.default_rng(seed)
    parts: list[Examples] = []
    while len(parts) < LOADS_PER_LOT:
        load_kw = random_load(rng, SETTLING + rng.choice(list(LENGTHS), p=list(LENGTHS.values())))[SETTLING:]
        moves_kw = np.abs(load_kw[HORIZON // 2 : -HORIZON // 2] - load_kw[:-HORIZON])
        ends = EARLIEST + np.flatnonzero(np.isfinite(moves_kw[EARLIEST:]))
        if len(ends) >= ORIGINS_AT_ONCE and np.nanmean(moves_kw) > 0:
            origins = [(load_kw, end) for end in rng.choice(ends, ORIGINS_AT_ONCE, replace=False)]
            parts.append(examples(origins, float(np.nanmean(moves_kw))))
    return joined(parts)


def simulated_examples(lots: int, seed: int, track: Track) -> Examples:
    """Filled in place, since they run to gigabytes."""
    seeds = [(seed, number) for number in range(lots)]
    first = lot(seeds[0])
    size = len(first.overall)
    whole = Examples(*(np.repeat(array[None], lots, axis=0).reshape(-1, *array.shape[1:]) for array in first))
    with ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn")) as pool:
        for number, part in enumerate(track(pool.map(lot, seeds[1:]), lots - 1, "Simulating"), 1):
            for array, rows in zip(whole, part, strict=True):
                array[number * size : (number + 1) * size] = rows
    return whole
