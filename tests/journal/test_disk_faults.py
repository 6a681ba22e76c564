import asyncio
import os
import random
import resource
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from emsd.errors import InputError
from emsd.journal import recorder
from emsd.journal.store import Store
from emsd.sources.journal import Journal
from tests.journal.test_resume import alter, repeated
from tests.service.aboard import EMSD, lines_of, stop, until


def sequences(state):
    with Journal(state) as journal:
        return [snapshot.tick for snapshot in journal.snapshots()]


async def test_after_kill_9_everything_opens_and_repeats_what_was_said(aboard):
    for count in (1, 9, 14):
        process = aboard.start(state_dir=aboard.state)
        await aboard.more_lines(count)
        if count > 1:
            await until(lambda: (aboard.state / "journal.sqlite-wal").exists())
        await stop(process, signal.SIGKILL)
    said = {line["sequence"]: line for line in lines_of(aboard.jsonl)}
    again = repeated(aboard.state)
    assert again
    assert all(each.identical for each in again)
    assert list(said) == sorted(said)
    assert not list(aboard.state.glob("*aside*"))
    with closing(sqlite3.connect(aboard.state / "journal.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


async def test_a_disk_that_is_full_for_a_while_costs_neither_advice_nor_record(aboard):
    process = aboard.start(state_dir=aboard.state, stderr=subprocess.PIPE)
    await aboard.more_lines(7)
    unlimited = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, unlimited[1]))
    await aboard.more_polls(20)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (aboard.jsonl.stat().st_size + 100, unlimited[1]))
    await aboard.more_polls(3)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)
    lines = await aboard.more_lines(2)
    assert await stop(process) == 0
    log = process.stderr.read().decode()
    assert log.count("Cannot write the journal") == log.count("Cannot write JSON Lines") == 1
    assert log.count("written again") == 1
    assert len(sequences(aboard.state)) > len(lines) + 5
    assert all(each.identical for each in repeated(aboard.state))


async def test_a_read_only_disk_still_gives_its_state_and_advice_goes_on(aboard):
    read_only = ("unshare", "-rm", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', aboard.state)
    await aboard.record(3)
    if await (await asyncio.create_subprocess_exec("env", *read_only, "true")).wait():
        pytest.skip("a read-only mount needs user namespaces")
    process = aboard.start((*read_only, *EMSD), state_dir=aboard.state, period_s=10)
    (line,) = await aboard.more_lines(1)
    await aboard.logged("Cannot write the journal")
    assert await stop(process) == 0
    assert line["sequence"] >= 3
    assert sequences(aboard.state) == [0, 1, 2]


async def test_a_state_dir_that_cannot_be_made_costs_only_the_record(aboard, caplog):
    aboard.state.write_text("someone's file")
    assert len(await aboard.record(20)) == 20
    assert caplog.text.count("Cannot write the journal") == 1
    assert aboard.state.read_text() == "someone's file"


async def test_a_hanging_disk_stops_no_tick_and_what_follows_the_gap_repeats(aboard, monkeypatch):
    freed, append = threading.Event(), Store.append
    monkeypatch.setattr(recorder, "CHECKPOINT_TICKS", 5)
    monkeypatch.setattr(Store, "append", lambda *given, **named: (freed.wait(), append(*given, **named)))
    await aboard.record(60, then=lambda advice: advice.sequence == 58 and freed.set())
    recorded = sequences(aboard.state)
    assert recorded[-25:] == list(range(35, 60))
    assert all(each.identical for each in repeated(aboard.state))


def overwrite(path, offset, size):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(random.Random(0).randbytes(size))


DAMAGES = {
    "header": lambda aboard, path: overwrite(path, 0, 100),
    "pages": lambda aboard, path: overwrite(path, 4096, path.stat().st_size - 4096),
    "cut short": lambda aboard, path: os.truncate(path, 6000),
    "emptied": lambda aboard, path: os.truncate(path, 0),
    "a later format": lambda aboard, path: alter(aboard, "PRAGMA user_version = 2"),
    "another program's": lambda aboard, path: alter(aboard, "PRAGMA application_id = 0"),
    "a row": lambda aboard, path: alter(aboard, "UPDATE ticks SET signals = '[1'"),
    "a table": lambda aboard, path: alter(aboard, "DROP TABLE runs"),
}


@pytest.mark.parametrize("damage", DAMAGES)
async def test_a_damaged_journal_is_set_aside_as_it_is(aboard, caplog, damage):
    path, damaged = aboard.state / "journal.sqlite", []
    await aboard.record(2)
    for _ in range(2):
        DAMAGES[damage](aboard, path)
        damaged.append(path.read_bytes())
        await aboard.record(2)
    assert [(aboard.state / f"journal-aside-{number}.sqlite").read_bytes() for number in (1, 2)] == damaged
    assert "set aside as journal-aside-2.sqlite" in caplog.text
    assert sequences(aboard.state) == [0, 1]


@pytest.mark.parametrize("mishap", ["removed", "damaged"])
async def test_a_journal_that_is_lost_under_the_daemon_begins_again(aboard, monkeypatch, mishap):
    trim, rounds = Store.trim, []

    def trim_then_lose(store):
        trim(store)
        rounds.append(1)
        if len(rounds) == 1 and mishap == "removed":
            (aboard.state / "journal.sqlite").unlink()
        elif len(rounds) == 1:
            alter(aboard, "DROP TABLE ticks")

    monkeypatch.setattr(Store, "trim", trim_then_lose)
    await aboard.record(20)
    assert sequences(aboard.state) == list(range(20))


async def test_a_second_daemon_on_one_state_dir_is_refused(aboard):
    first = aboard.start(state_dir=aboard.state)
    await aboard.more_lines(1)
    with pytest.raises(InputError, match="state_dir: another emsd is using"):
        await aboard.record(1)
    await aboard.more_lines(1)
    assert await stop(first) == 0
    assert sequences(aboard.state) == [line["sequence"] for line in lines_of(aboard.jsonl)]


async def test_any_flipped_bytes_give_the_ticks_or_a_plain_message(aboard):
    await aboard.record(40)
    whole, chance, refused = (aboard.state / "journal.sqlite").read_bytes(), random.Random(1), 0
    for number in range(150):
        damaged = bytearray(whole)
        for _ in range(10):
            damaged[chance.randrange(min(len(whole), 8 * 4096))] = chance.randrange(256)
        (path := aboard.folder / f"{number}.sqlite").write_bytes(damaged)
        try:
            assert sequences(path)
        except InputError:
            refused += 1
    assert 0 < refused < 150
