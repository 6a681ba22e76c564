"""When each tick is due, and what it is called."""

import asyncio
import logging
import math
import time
from datetime import UTC, datetime, timedelta

from emsd.service.clock import uptime_s

log = logging.getLogger(__name__)

POLL_SHARE = 0.8  # of the period; the rest is for the advisor and the outputs
LATE_SHARE = 0.5  # a tick that cannot begin within this share of its period is skipped
FAST_POLL_S = 0.25  # however fast a simulation runs, a real socket gets this long to answer
WALL_STEP_S = 0.01
LONGEST_SLEEP_S = 10.0  # the event loop's timers stand still during a suspend, so look up now and then


class Pace:
    """Ticks on a fixed grid of the uptime, so that lateness never adds up.

    In real time, a tick that was missed is skipped. Faster than real time there is no plant to keep up with:
    a late tick moves the grid, and none is skipped.
    """

    def __init__(self, period_s: float, speed: float, first_tick: int = 0, poll_s: float | None = None) -> None:
        self.period_s = period_s
        self.wall_period_s = period_s / speed
        self.simulated = speed > 1
        self.longest_poll_s = POLL_SHARE * self.wall_period_s
        if self.simulated:
            self.longest_poll_s = max(self.longest_poll_s, min(FAST_POLL_S, POLL_SHARE * period_s))
        # How far apart ticks are on the uptime, if each poll takes all the time that it may.
        self.longest_period_s = self.longest_poll_s / POLL_SHARE
        if self.simulated and poll_s is not None:
            self.longest_poll_s = poll_s
        self.tick = first_tick - 1
        self._first_tick = first_tick
        self._due_s = math.nan
        self._wall_ahead_s = self._first_label_s = math.nan

    async def next_tick(self) -> None:
        """Wait until a tick is due. The first is due at once."""
        self.tick += 1
        self._due_s += self.wall_period_s
        if self.tick == self._first_tick:
            self._begin()
        await asyncio.sleep(0)
        while True:
            late_s = uptime_s() - self._due_s
            if late_s < 0:
                await asyncio.sleep(min(-late_s, LONGEST_SLEEP_S))
            elif late_s <= LATE_SHARE * self.wall_period_s:
                return
            elif self.simulated:
                self._due_s += late_s
                return
            else:
                self._skip(math.ceil(late_s / self.wall_period_s - LATE_SHARE))

    def poll_s(self) -> float:
        """What is left of this tick's time for reading the plant."""
        if self.simulated:
            return self.longest_poll_s
        return max(0.0, self._due_s + self.longest_poll_s - uptime_s())

    def overtaken(self) -> bool:
        """Whether a stall has outlasted the next tick too, so that what this one read is no longer news."""
        return not self.simulated and uptime_s() > self._due_s + 2 * self.wall_period_s

    def label(self) -> datetime:
        """The wall time at which this tick was due. Labels are one period apart until the wall clock is set."""
        if self.simulated:
            return _utc(self._first_label_s + (self.tick - self._first_tick) * self.period_s)
        before_s, wall_s, after_s = uptime_s(), time.time(), uptime_s()
        if not wall_s - after_s - WALL_STEP_S < self._wall_ahead_s < wall_s - before_s + WALL_STEP_S:
            step_s = wall_s - after_s - self._wall_ahead_s
            log.info("The wall clock was set by %+.3f s. Only time labels follow it", step_s)
            self._wall_ahead_s = round(self._due_s + wall_s - after_s, 3) - self._due_s
        return _utc(self._due_s + self._wall_ahead_s)

    def _begin(self) -> None:
        self._due_s = uptime_s()
        self._first_label_s = round(time.time(), 3)
        self._wall_ahead_s = self._first_label_s - self._due_s

    def _skip(self, ticks: int) -> None:
        self.tick += ticks
        self._due_s += ticks * self.wall_period_s


def _utc(epoch_s: float) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=round(1000 * epoch_s))
