"""Puts a logger's rows in order, whatever its clock did. Times are microseconds since 1970."""

from collections import Counter
from enum import StrEnum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from emsd.sources.log.stamps import DAY
from emsd.window import Samples

Times = NDArray[np.int64]
Places = NDArray[np.intp]

FEW_ROWS = 3
NEAR_STEPS = 5
FAR_STEPS = 1000
LONG_GAP_STEPS = 100_000
MOST_JUMPS = 1000


class Fault(StrEnum):
    """What the reader counts, in the words of the summary."""

    NO_TIME = "rows without a readable time, left out"
    DAMAGED = "rows with cells too many or too few, left out"
    WILD = "rows with a wild time, left out"
    REPEATED = "rows that repeat a time, left out"
    SURPLUS = "rows beyond one per period, left out"
    UNORDERED = "places where rows were out of order, and were sorted"
    SET_BACK = "times that the clock was set back; later rows go on from the earlier clock"
    NOT_A_NUMBER = "load cells without a usable number, taken as missing"
    REFUSED = "values that their signal's checks refuse, taken as missing"
    BAD_QUALITY = "values flagged as bad, taken as missing"
    GAP = "gaps in the load, or jumps of the clock ahead"
    LONG_GAP = "gaps too long to replay, and cut short"


def long_gap_us(step_us: float) -> float:
    return min(LONG_GAP_STEPS * step_us, max(31 * DAY, 200 * step_us))


def distances(times: Times, others: Times) -> Times:
    """From each time to the nearest of the others, which are sorted."""
    after = others.searchsorted(times)
    nearest: Times = np.minimum(abs(times - others[after - 1]), abs(others[np.minimum(after, len(others) - 1)] - times))
    return nearest


def are_among(times: Times, values: Samples, other_times: Times, other_values: Samples) -> NDArray[np.bool_]:
    """Which rows have the time and the value of one of the others. A complex number holds each pair."""
    return np.isin(times + 1j * np.nan_to_num(values), other_times + 1j * np.nan_to_num(other_values))


def in_wild_era(times: Times, step_us: float) -> NDArray[np.bool_]:
    """Rows cut off by long jumps, if they are few or if the clock afterwards goes on from where it was."""
    long_us, wild = long_gap_us(step_us), np.zeros(len(times), dtype=bool)
    edges = [0, *(np.flatnonzero(abs(np.diff(times)) > long_us) + 1).tolist(), len(times)]
    before = None
    for start, end in pairwise(edges):
        resumed = before is not None and end < len(times) and 0 <= times[end] - before <= long_us
        if end - start <= FEW_ROWS or (resumed and (end - start) * 2 < len(times)):
            wild[start:end] = True
        else:
            before = times[end - 1]
    return wild & ~wild.all()


def is_stray(times: Times, step_us: float) -> NDArray[np.bool_]:
    """Single rows far from both neighbours, and on the same side of both."""
    steps, stray = np.diff(times), np.zeros(len(times), dtype=bool)
    ahead, back = steps > NEAR_STEPS * step_us, steps < -NEAR_STEPS * step_us
    stray[1:-1] = (ahead[:-1] & back[1:]) | (back[:-1] & ahead[1:])
    return stray


def was_set_back(earlier: Times, earlier_values: Samples, run: Times, values: Samples, step_us: float) -> bool:
    """After a step back, rows that were exported twice have the same values, and misplaced rows fit a hole."""
    near = (earlier >= run.min() - NEAR_STEPS * step_us) & (earlier <= run.max() + NEAR_STEPS * step_us)
    if len(run) <= FEW_ROWS or not near.any():
        return len(run) > FEW_ROWS
    clashing = distances(run, np.sort(earlier[near])) <= step_us / 2
    same = are_among(run[clashing], values[clashing], earlier[near], earlier_values[near])
    return bool((~same).sum() > max(FEW_ROWS, 0.1 * clashing.sum()))


def undo_set_backs(times: Times, values: Samples, step_us: float, faults: Counter[Fault]) -> None:
    starts = (np.flatnonzero(np.diff(times) < -FEW_ROWS * step_us) + 1).tolist()
    if len(starts) > MOST_JUMPS:
        return
    for start, end in pairwise([*starts, len(times)]):
        if was_set_back(times[:start], values[:start], times[start:end], values[start:end], step_us):
            times[start:] += times[start - 1] + round(step_us) - times[start]
            faults[Fault.SET_BACK] += 1


def without_lone_ends(times: Times, step_us: float) -> slice:
    """A few rows at either end, further from the rest than the rest is long."""
    if len(times) <= 3 * FEW_ROWS:
        return slice(None)
    far_us = max(FAR_STEPS * step_us, float(times[-FEW_ROWS - 1] - times[FEW_ROWS]))
    leading, trailing = np.diff(times[: FEW_ROWS + 1]) > far_us, np.diff(times[-FEW_ROWS - 1 :]) > far_us
    start = int(np.flatnonzero(leading)[-1]) + 1 if leading.any() else 0
    return slice(start, len(times) - FEW_ROWS + int(trailing.argmax()) if trailing.any() else None)


def mend(times: Times, values: Samples, step_us: float, faults: Counter[Fault]) -> tuple[Places, Times]:
    """The rows to keep, in order, and their times. `values`, one per row, tell a repeated row from a repeated hour."""
    rows, steps = np.arange(len(times)), np.diff(times)
    back, ahead = int((steps < 0).sum()), int((steps > 0).sum())
    del steps
    if back > ahead:
        rows, back, ahead = rows[::-1], ahead, back
    if back > max(FEW_ROWS, ahead / 5):
        rows = times.argsort(kind="stable")
        faults[Fault.UNORDERED] += back
    rows = rows[~in_wild_era(times[rows], step_us)]
    stray = is_stray(times[rows], step_us)
    strays, rows = rows[stray], rows[~stray]
    mended = times[rows]
    if back:
        undo_set_backs(mended, values[rows], step_us, faults)
        ordered, astray = np.sort(mended), times[strays]
        fitting = (distances(astray, ordered) > step_us / 2) & (astray > ordered[0] - 1.5 * step_us)
        strays = strays[fitting & (astray < ordered[-1] + 1.5 * step_us)]
        faults[Fault.UNORDERED] += int((np.diff(mended) < 0).sum()) + len(strays)
        rows, mended = np.concatenate([rows, strays]), np.concatenate([mended, times[strays]])
        order = mended.argsort(kind="stable")
        rows, mended = rows[order], mended[order]
    kept = without_lone_ends(mended, step_us)
    faults[Fault.WILD] += len(times) - len(rows[kept])
    return rows[kept], mended[kept]
