from datetime import timedelta
from itertools import pairwise
from types import SimpleNamespace

import pytest

from emsd.service import pace as pace_module
from emsd.service.pace import Pace


class Clocks:
    """Every sleep is 3 ms too long."""

    now_s = 5000.0
    wall_ahead_s = 1.8e9
    suspend_s = 0.0

    async def sleep(self, seconds):
        if seconds:
            self.now_s += seconds + 0.003 + self.suspend_s
            self.suspend_s = 0.0


@pytest.fixture
def clocks(monkeypatch):
    clocks = Clocks()
    monkeypatch.setattr(pace_module, "uptime_s", lambda: clocks.now_s)
    monkeypatch.setattr(pace_module, "asyncio", clocks)
    monkeypatch.setattr(pace_module, "time", SimpleNamespace(time=lambda: clocks.now_s + clocks.wall_ahead_s))
    return clocks


async def next_ticks(pace, clocks, count):
    """Each one's number, when it began, and its label."""
    ticks = []
    for _ in range(count):
        await pace.next_tick()
        ticks.append((pace.tick, clocks.now_s - Clocks.now_s, pace.label()))
        clocks.now_s += 0.3 * pace.wall_period_s
    return ticks


@pytest.mark.parametrize("period_s", [0.05, 10, 3600])
async def test_lateness_never_adds_up(clocks, period_s):
    ticks = await next_ticks(Pace(period_s, 1), clocks, 300)
    assert [number for number, _, _ in ticks] == list(range(300))
    assert all(0 <= began_s - number * period_s < 0.004 for number, began_s, _ in ticks)
    assert {after[2] - before[2] for before, after in pairwise(ticks)} == {timedelta(seconds=period_s)}


@pytest.mark.parametrize(("stall_s", "resumes_at"), [(9, 1), (14, 2), (3600, 360), (3603, 361)])
async def test_a_stall_skips_ticks_and_keeps_the_grid(clocks, stall_s, resumes_at):
    pace = Pace(10, 1)
    await next_ticks(pace, clocks, 1)
    clocks.now_s += stall_s
    ticks = await next_ticks(pace, clocks, 3)
    assert [number for number, _, _ in ticks] == [resumes_at, resumes_at + 1, resumes_at + 2]
    assert all(0 <= began_s - 10 * number <= 5 for number, began_s, _ in ticks)
    assert ticks[1][1] - ticks[0][1] >= 5


async def test_a_suspend_counts_as_time_passed(clocks):
    pace = Pace(10, 1)
    [(_, _, first_label)] = await next_ticks(pace, clocks, 1)
    clocks.suspend_s = 600
    [(number, _, label)] = await next_ticks(pace, clocks, 1)
    assert (number, label - first_label) == (61, timedelta(seconds=610))


async def test_a_late_tick_has_less_time_to_poll_and_a_stalled_one_is_given_up(clocks):
    pace = Pace(10, 1)
    await pace.next_tick()
    clocks.now_s += 3
    assert (pace.poll_s(), pace.overtaken()) == (5, False)
    clocks.now_s += 18
    assert (pace.poll_s(), pace.overtaken()) == (0, True)


async def test_a_simulation_skips_nothing_and_labels_whole_periods(clocks):
    pace = Pace(10, 50, first_tick=7)
    ticks = await next_ticks(pace, clocks, 2)
    clocks.now_s += 30
    ticks += await next_ticks(pace, clocks, 2)
    assert [number for number, _, _ in ticks] == [7, 8, 9, 10]
    assert {after[2] - before[2] for before, after in pairwise(ticks)} == {timedelta(seconds=10)}
    assert ticks[3][1] - ticks[2][1] == pytest.approx(0.2, abs=0.004)
