"""From rows at a logger's own times to one sample per tick."""

from array import array
from collections import Counter

import numpy as np
from msgspec import Struct

from emsd.errors import InputError
from emsd.sources.log.clock import Fault, Times, long_gap_us
from emsd.sources.log.stamps import SECOND
from emsd.window import Samples

MAX_TICKS = 10_000_000
SHORTENED_GAP_TICKS = 120
SAME_PERIOD = 0.03
MOST_STEPS_APART = 25
LATEST, EARLIEST = 1.75, 0.3  # periods after the last tick between which a row is the next tick's


class Series(Struct, frozen=True):
    """A channel's values at rising times."""

    times: Times
    values: Samples


def rounded_step_us(steps: Times) -> int:
    """The longer of the two steps that stamps in whole seconds or minutes make of a period between one and two.

    Rounding puts it at even intervals, which lost rows do not keep. 0 if the steps show no such thing.
    """
    longer = 2 * int(steps.min(initial=3600 * SECOND))
    if longer not in (2 * SECOND, 120 * SECOND) or np.mean((steps != longer) & (steps != longer // 2)) > 0.05:
        return 0
    apart = np.diff(np.flatnonzero(steps == longer))
    if len(apart) < 4 or len(apart) * MOST_STEPS_APART < len(steps):
        return 0
    usual = float(np.median(apart))
    return longer if np.mean(abs(apart - usual) <= max(1, usual / 4)) > 0.9 else 0


def own_step_us(times: Times) -> float | None:
    """The usual time between rows, as the round figure that a logger would have been set to."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    if not len(steps):
        return None
    middle = float(np.quantile(steps, 0.5, method="lower"))
    usual = steps[(steps < max(LATEST * middle, rounded_step_us(steps) + 1)) & (steps > EARLIEST * middle)]
    mean = float(usual.mean())
    if np.count_nonzero(usual == middle) * 2 > len(usual) and abs(mean / middle - 1) < SAME_PERIOD:
        return middle
    round_figures = (round(mean / 60e6) * 60e6, *(float(f"{mean:.{digits}g}") for digits in (1, 2, 3)))
    return max(1.0, next(figure for figure in round_figures if abs(figure / mean - 1) < SAME_PERIOD))


def looks_change_only(series: Series, step_us: float) -> bool:
    """Rows at no steady pace, and hardly any with the value of the row before."""
    steps = np.diff(series.times)
    steady = rounded_step_us(steps) or np.mean(abs(steps / step_us - 1) < 0.5) >= 0.7
    return bool(not steady and np.mean(np.diff(series.values) == 0) < 0.02)


def gap_us(times: Times, step_us: float) -> float:
    """Rows that are less far apart have none missing between them."""
    return max(1.5 * step_us, rounded_step_us(np.diff(times)) + 1)


def check_length(ticks: float) -> None:
    if ticks > MAX_TICKS:
        raise InputError(f"the log spans over {MAX_TICKS:,} periods, which is the limit; split it, or raise period_s")


def row_by_row(times: Times, period_us: float, faults: Counter[Fault]) -> Times:
    """The ticks of a log at its own period: each row's own time, and the period's beat through the gaps.

    The beat follows the logger's slowly, so that neither jitter nor drift makes a gap or uses a row twice.
    """
    long_us, most_pull = long_gap_us(period_us), SAME_PERIOD * period_us
    beat, near_us = int(times[0]), gap_us(times, period_us)
    ticks = array("q", [beat])
    for time in times[1:].data:
        periods = (time - beat) / period_us
        if periods < EARLIEST:
            faults[Fault.SURPLUS] += 1
            continue
        if periods < LATEST or time - ticks[-1] < near_us:
            beat += round(period_us + max(-most_pull, min(most_pull, 0.2 * (periods - 1) * period_us)))
        else:
            faults[Fault.LONG_GAP] += time - beat > long_us
            missing = SHORTENED_GAP_TICKS if time - beat > long_us else round(periods) - 1
            check_length(len(ticks) + missing)
            last = max(beat, ticks[-1] - round(period_us / 2))
            ticks.extend(last + round(period_us * count) for count in range(1, missing + 1))
            beat = time
        ticks.append(time)
    check_length(len(ticks))
    return np.frombuffer(ticks, dtype=np.int64)


def polled(times: Times, period_us: float, faults: Counter[Fault]) -> Times:
    """The ticks of a poller that starts with the log, and again after each gap that is too long to replay."""
    breaks = np.flatnonzero(np.diff(times) > long_gap_us(period_us))
    firsts, lasts = times[[0, *(breaks + 1)]], times[[*breaks, -1]]
    counts = (lasts - firsts) // period_us + 1
    counts[:-1] += SHORTENED_GAP_TICKS
    check_length(counts.sum())
    faults[Fault.LONG_GAP] += len(breaks)
    stretches = zip(firsts, counts, strict=True)
    return np.concatenate(
        [first + np.rint(np.arange(count) * period_us).astype(np.int64) for first, count in stretches]
    )


def sample(series: Series, ticks: Times, keeps_us: float, early_us: float = 0) -> Samples:
    """At each tick the newest value, unless it is `keeps_us` old. One stamped `early_us` later is of the same scan."""
    if not len(series.times):
        return np.full(len(ticks), np.nan)
    newest = series.times.searchsorted(ticks + round(early_us), side="right") - 1
    values: Samples = series.values[newest]
    values[(newest < 0) | (ticks - series.times[newest] >= keeps_us)] = np.nan
    return values


class Grid:
    """The ticks for a log's load: at the period that is asked for if the log is fast enough, and else at its own."""

    def __init__(self, load: Series, period_s: float | None, hold_s: float | None, faults: Counter[Fault]) -> None:
        step_us = own_step_us(load.times) or (period_s or 0) * SECOND
        if not step_us:
            raise InputError("the log has only one time, so it shows no period")
        self.load_times, self.step_us, self.hold_us = load.times, step_us, (hold_s or 0) * SECOND
        asked_us = period_s * SECOND if period_s else step_us
        self.too_slow = step_us > asked_us * (1 + SAME_PERIOD) and not hold_s
        self.polls = step_us < asked_us * (1 - SAME_PERIOD) or bool(hold_s)
        self.period_us = step_us if self.too_slow else asked_us
        self.period_s = period_s if period_s and not self.too_slow else step_us / SECOND
        self.keeps_us = max(self.period_us, gap_us(load.times, step_us)) if self.polls else 1
        self.ticks = (polled if self.polls else row_by_row)(load.times, self.period_us, faults)

    def sample(self, series: Series, *, is_flag: bool) -> Samples:
        if self.hold_us:
            return sample(series, self.ticks, self.hold_us + 1)
        if series.times is self.load_times or np.array_equal(series.times, self.load_times):
            return sample(series, self.ticks, self.keeps_us)
        step_us = own_step_us(series.times) or self.step_us
        if is_flag and np.all(np.diff(series.values) != 0):  # a list of events: each state lasts until the next
            return sample(series, self.ticks, np.inf)
        keeps_us = 1.5 * step_us if step_us > 1.5 * self.step_us else 0.9 * self.period_us
        return sample(series, self.ticks, keeps_us, 0.25 * min(step_us, self.step_us))
