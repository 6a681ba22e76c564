import sqlite3
import time
from contextlib import closing

import pytest

from emsd.advice import Status
from emsd.journal import resume
from emsd.journal.repeat import repeat
from emsd.sources.journal import Journal
from tests.service.aboard import SETTINGS, genset


def repeated(state):
    with Journal(state) as journal:
        return list(repeat(journal))


def status(advice):
    return advice.sections[0].status


def alter(aboard, statement):
    with closing(sqlite3.connect(aboard.state / "journal.sqlite")) as database, database:
        database.execute(statement)


@pytest.fixture
def quick_restart(monkeypatch):
    monkeypatch.setattr(resume, "_seconds_since", lambda entry: 2)


@pytest.mark.parametrize("orderly", [True, False])
async def test_a_restart_goes_on_as_if_there_had_been_none(aboard, quick_restart, orderly):
    def forecasts_and_hints(said):
        return [(advice.sequence, advice.sections[0].forecast, advice.sections[0].hint) for advice in said]

    aboard.move_on()
    unbroken = await aboard.record(140, state_dir=None)
    aboard.samples = 0
    aboard.move_on()
    said = await aboard.record(130)
    if not orderly:
        alter(aboard, "DELETE FROM checkpoints WHERE NOT kept")
        alter(aboard, "DELETE FROM ticks WHERE tick >= 100")
        said, aboard.samples = said[:100], 100
        aboard.move_on()
    said += await aboard.record(140 - len(said))
    assert forecasts_and_hints(said) == forecasts_and_hints(unbroken)
    assert [each.advice for each in repeated(aboard.state)] == said


@pytest.mark.parametrize(
    ("rebooted", "uptime_s", "wall_s", "skipped"),
    [(False, 600, -86400, 60), (False, 600, 86400, 60), (True, 50, 600, 60), (True, 600, -86400, 60)],
)
async def test_ticks_count_on_by_the_time_that_passed(aboard, monkeypatch, rebooted, uptime_s, wall_s, skipped):
    (last,) = await aboard.record(1)
    with Journal(aboard.state) as journal:
        earlier_s = 0 if rebooted else journal.last_entry().clock_s
    monkeypatch.setattr(resume, "uptime_s", lambda: earlier_s + uptime_s)
    monkeypatch.setattr(time, "time", lambda: last.time.timestamp() + wall_s)
    if rebooted:
        monkeypatch.setattr(resume, "boot_id", lambda: "another")
    (first,) = await aboard.record(1)
    assert first.sequence == skipped


@pytest.mark.parametrize(
    ("change", "expected", "warning"),
    [
        ({"max_load_pct": 80}, Status.OK, None),
        ({"model": "elman"}, Status.OK, "the model was"),
        ({"gensets": [genset(1), genset(2)]}, Status.OK, "other gensets"),
        ({"period_s": 5}, Status.WARMING_UP, "the period was 10 s"),
        ({"load_kw": SETTINGS["load_kw"] | {"scale": 0.5}}, Status.WARMING_UP, "the load was mapped differently"),
    ],
)
async def test_a_changed_configuration_keeps_what_still_holds(aboard, quick_restart, caplog, change, expected, warning):
    said = await aboard.record(32)
    said += await aboard.record(2, **change)
    assert status(said[32]) is expected
    assert warning in caplog.text if warning else not caplog.text
    said += await aboard.record(2)
    assert status(said[-1]) is Status.OK
    assert [advice.sequence for advice in said] == list(range(36))
    assert [each.advice for each in repeated(aboard.state)] == said


async def test_a_damaged_checkpoint_gives_way_to_an_older_one(aboard, quick_restart, caplog):
    await aboard.record(35)
    alter(aboard, "UPDATE checkpoints SET state = substr(state, 1, 50) WHERE NOT kept")
    (first,) = await aboard.record(1)
    assert (first.sequence, status(first)) == (35, Status.OK)
    assert "Resuming from an older checkpoint" in caplog.text


async def test_a_replay_tells_when_it_differs(aboard):
    await aboard.record(3)
    alter(aboard, "UPDATE ticks SET signals = '[880, 1, 1, 0]' WHERE tick = 2")
    assert [(each.identical, each.same_hints) for each in repeated(aboard.state)] == [
        (True, True),
        (True, True),
        (False, False),
    ]
