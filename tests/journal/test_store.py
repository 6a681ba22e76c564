import random
from datetime import UTC, datetime, timedelta

import pytest

from emsd.advice import Action, Reason, Status
from emsd.config.journal import JournalLimits
from emsd.journal import store as store_module
from emsd.journal.directory import StateDirectory
from emsd.journal.format import BusHint, Said, Setup
from emsd.journal.store import Store, Tick
from emsd.plant import Plant
from emsd.signals import Signal
from emsd.snapshot import Snapshot
from emsd.sources.journal import Journal

SETUP = Setup(Plant(load_kw=Signal(column="kw")), 10, "rbf")
SAID = Said((BusHint(("main",), Status.OK, Action.HOLD, (), Reason.STEADY, "Hold: " + 200 * "x"),), 0)
NOON = datetime(2027, 1, 2, 12, tzinfo=UTC)


@pytest.fixture
def write(tmp_path):
    """Writes blocks of 120 ticks as one run, and returns the most bytes that the directory ever held."""
    directory = StateDirectory(tmp_path)
    directory.create_journal()
    chance = random.Random(0)

    def write(blocks, limits, label=lambda tick: NOON + timedelta(seconds=10 * tick)):
        store, most_bytes = Store(directory.journal, SETUP, limits), 0
        store.prepare()
        for first in range(0, 120 * blocks, 120):
            ticks = [Tick(Snapshot(n, label(n), {"load_kw": n / 7}), SAID, 10.0 * n) for n in range(first, first + 120)]
            store.append(chance.randbytes(30_000), ticks, after_gap=first == 0)
            most_bytes = max(most_bytes, folder_bytes(tmp_path))
            store.trim()
        store.close()
        return most_bytes

    return write


def folder_bytes(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_the_size_is_bounded_and_what_is_left_begins_with_a_checkpoint(write, tmp_path):
    assert write(150, JournalLimits(max_mb=2)) <= 2e6
    with Journal(tmp_path) as journal:
        entries = list(journal.entries())
        assert journal.checkpoints[0].next_id == entries[0].id
    assert len(entries) > 3000
    assert [entry.snapshot.signals["load_kw"] for entry in entries] == [
        tick / 7 for tick in range(18000 - len(entries), 18000)
    ]


def test_a_lower_limit_gives_space_back(write, tmp_path):
    write(80, JournalLimits())
    assert folder_bytes(tmp_path) > 2e6
    write(1, JournalLimits(max_mb=1))
    assert folder_bytes(tmp_path) < 1e6


@pytest.mark.parametrize("step_days", [0, -3650, 3650])
def test_age_is_counted_whatever_the_wall_clock_does(write, tmp_path, step_days):
    write(48, JournalLimits(max_days=1 / 3), lambda tick: NOON + timedelta(step_days * (tick > 5000), 10 * tick))
    with Journal(tmp_path) as journal:
        assert 2880 <= len(journal) <= 2880 + 240


def test_age_goes_on_across_a_reboot(write, tmp_path, monkeypatch):
    for boot in ("first", "second"):
        monkeypatch.setattr(store_module, "boot_id", lambda boot=boot: boot)
        write(16, JournalLimits(max_days=1 / 3))
    with Journal(tmp_path) as journal:
        assert 2880 <= len(journal) <= 2880 + 240
        ticks = [snapshot.tick for snapshot in journal.snapshots()]
    assert ticks == list(range(ticks[0], 2 * 1920))


def test_however_tight_the_limits_the_newest_ticks_stay(tmp_path):
    directory = StateDirectory(tmp_path)
    directory.create_journal()
    store = Store(directory.journal, SETUP, JournalLimits(max_mb=1))
    store.prepare()
    state = random.Random(0).randbytes(400_000)
    store.append(state, [Tick(Snapshot(7, NOON, {"load_kw": 1}), SAID, 0)], after_gap=True)
    store.append(state, [], after_gap=True)
    store.trim()
    store.close()
    with Journal(tmp_path) as journal:
        assert [snapshot.tick for snapshot in journal.snapshots()] == [7]
