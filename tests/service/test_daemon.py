import math
import time
from datetime import timedelta
from itertools import pairwise
from types import SimpleNamespace

import pytest

from emsd import daemon
from emsd.advice import Action, Status
from emsd.advisor import Advisor
from emsd.config import load_live_config
from emsd.service.status import StatusLog
from tests.service.aboard import lines_of


async def test_a_silent_device_gives_no_data_tick_after_tick_until_it_answers(aboard):
    loads_kw = []

    def fail_for_three_ticks(advice):
        loads_kw.append(advice.sections[0].load_kw)
        if len(loads_kw) == 2:
            aboard.server.inject("silent")
        if len(loads_kw) == 5:
            aboard.server.clear()

    said = await aboard.advise(8, 100, fail_for_three_ticks, period_s=10)
    assert [advice.sequence for advice in said] == list(range(8))
    assert loads_kw[0] == 500
    assert loads_kw[-1] > 400
    for (bus,) in (advice.sections for advice in said[2:5]):
        assert (bus.status, bus.load_kw, bus.forecast, bus.hint.action) == (Status.NO_DATA, None, None, Action.NONE)


@pytest.mark.parametrize("step_s", [-3600, 3600])
async def test_a_wall_clock_that_steps_moves_the_labels_and_nothing_else(aboard, monkeypatch, step_s):
    true_time, began_s = time.time, time.monotonic()
    set_clock = lambda _: monkeypatch.setattr(time, "time", lambda: true_time() + step_s)  # noqa: E731
    first, *later = await aboard.advise(4, then=set_clock)
    assert later[-1].sequence * 0.05 <= time.monotonic() - began_s
    for advice in later:
        assert (advice.time - first.time).total_seconds() == pytest.approx(
            step_s + 0.05 * (advice.sequence - first.sequence), abs=0.04
        )
        assert advice.valid_until - advice.time == timedelta(seconds=0.15)


async def test_no_burst_follows_a_stall(aboard):
    heard_s = []

    def stall_once(_):
        heard_s.append(time.monotonic())
        if len(heard_s) == 1:
            time.sleep(0.5)

    said = await aboard.advise(6, then=stall_once)
    assert said[1].sequence - said[0].sequence >= 10
    assert all(before.sequence < after.sequence for before, after in pairwise(said))
    assert heard_s[-1] - heard_s[0] >= 0.5 + 3 * 0.05


async def test_a_watched_run_rests_once_on_a_start_hint_that_stands(aboard, monkeypatch):
    rests_s, said = [], []

    async def rest(seconds):
        rests_s.append(seconds)

    monkeypatch.setattr(daemon, "asyncio", SimpleNamespace(sleep=rest))
    aboard.server.update({"load_kw": 880})
    config = load_live_config(aboard.write_config(period_s=10))
    await daemon.run(config, ticks=4, speed=math.inf, poll_s=8, linger_s=3, observers=[lambda _, a: said.append(a)])
    assert [advice.sections[0].hint.action for advice in said] == [Action.START] * 4
    assert rests_s == [3]


async def test_a_failing_output_is_logged_once_and_takes_nothing_down(aboard, monkeypatch, caplog):
    monkeypatch.setattr(StatusLog, "publish", lambda *_: 1 / 0)
    await aboard.advise(5, math.inf, period_s=10, outputs={"jsonl": aboard.jsonl})
    assert len(lines_of(aboard.jsonl)) == 5
    assert caplog.text.count("failed. The advice goes on") == 1


async def test_a_state_that_breaks_the_advisor_is_given_up(aboard, monkeypatch, caplog):
    step = Advisor.step
    monkeypatch.setattr(
        Advisor, "step", lambda self, now: 1 / 0 if self.loads.last and now.tick == 35 else step(self, now)
    )
    said = await aboard.record(37)
    assert [advice.sections[0].status for advice in said[34:]] == [Status.OK, Status.WARMING_UP, Status.WARMING_UP]
    assert "The advisor failed" in caplog.text
