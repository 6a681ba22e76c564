"""Writing the journal's file, and keeping it within its limits.

A kept checkpoint and the ticks up to the next kept one make a stretch. Stretches go whole and oldest first, so
that what is left can always be replayed from its first tick.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec import Struct

from emsd.config.journal import JournalLimits
from emsd.journal.format import EPOCH, MICROSECOND, Said, Setup, check_format
from emsd.service.clock import boot_id
from emsd.snapshot import Snapshot

DAY_S = 86400
STRETCHES = 16  # a stretch takes about this part of either limit at most
PAGE_BYTES = 4096
MOST_WAL_BYTES = 1_000_000
ROW_BYTES = 40  # of a tick, besides its JSON
CACHE_KIB = 256


class Tick(Struct, frozen=True):
    snapshot: Snapshot
    said: Said
    uptime_s: float


class Store:
    """One run's connection to a journal that exists."""

    def __init__(self, path: Path, setup: Setup, limits: JournalLimits) -> None:
        self._path = path
        self._setup = setup
        self._signals = tuple(setup.plant.signals())
        self._max_age_s = limits.max_days * DAY_S
        self._max_bytes = limits.max_mb * 1e6
        self._wal_bytes = int(min(MOST_WAL_BYTES, self._max_bytes / STRETCHES))
        self._file = path.stat()
        self._database = sqlite3.connect(path, isolation_level=None)
        self._run: int | None = None
        self._boot_clock_s = self._clock_s = 0.0
        self._state_bytes = self._stretch_bytes = self._stretch_ticks = 0

    def prepare(self) -> None:
        check_format(self._database, self._path)
        self._database.executescript(f"""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA secure_delete = OFF;
            PRAGMA temp_store = MEMORY;
            PRAGMA cache_size = -{CACHE_KIB};
            PRAGMA wal_autocheckpoint = {self._wal_bytes // PAGE_BYTES};
            PRAGMA journal_size_limit = {self._wal_bytes};
        """)

    def close(self) -> None:
        self._database.close()

    def is_in_place(self) -> bool:
        """Someone may have removed or moved the file, to make room or to take it ashore."""
        return self._path.exists() and os.path.samestat(self._file, self._path.stat())

    def append(self, state: bytes | None, ticks: Sequence[Tick], *, after_gap: bool) -> None:
        """Add a checkpoint, if there is one, and the ticks that follow it, in one transaction."""
        before = self._run, self._stretch_bytes, self._stretch_ticks
        try:
            with self._transaction():
                if self._run is None:
                    self._run = self._add_run()
                if state is not None:
                    self._add_checkpoint(state, kept=after_gap or self._stretch_is_full())
                for tick in ticks:
                    self._add_tick(tick)
        except BaseException:
            self._run, self._stretch_bytes, self._stretch_ticks = before
            raise

    def trim(self) -> None:
        """Drop the stretches that are too old or too many. New ticks reuse their pages."""
        # Leave room for the write-ahead log, and for a checkpoint on its way through the log into the file.
        room_bytes = 0.9 * self._max_bytes - self._wal_bytes - 2 * self._state_bytes
        while second := self._second_stretch():
            number, next_id = second
            end_s = self._value("SELECT clock_s FROM ticks WHERE id < ? ORDER BY id DESC LIMIT 1", next_id)
            used_bytes = PAGE_BYTES * (self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count"))
            if used_bytes <= room_bytes and self._clock_s - end_s <= self._max_age_s:
                break
            with self._transaction():
                self._database.execute("DELETE FROM ticks WHERE id < ?", (next_id,))
                self._database.execute("DELETE FROM checkpoints WHERE id < ?", (number,))
                self._database.execute("DELETE FROM runs WHERE id < (SELECT run FROM checkpoints ORDER BY id LIMIT 1)")
        self._shrink(room_bytes + self._state_bytes + 0.05 * self._max_bytes)

    def _shrink(self, most_bytes: float) -> None:
        """Give free pages back, as is needed after `max_mb` was lowered."""
        while PAGE_BYTES * self._value("PRAGMA page_count") > most_bytes and self._value("PRAGMA freelist_count"):
            pages = self._value("PRAGMA page_count")
            self._database.executescript(f"PRAGMA incremental_vacuum({self._wal_bytes // PAGE_BYTES})")
            if self._value("PRAGMA page_count") == pages:
                break

    def _second_stretch(self) -> tuple[int, int] | None:
        """None unless it has a tick, so that the journal is never left empty."""
        query = """
            SELECT id, next_id FROM checkpoints
            WHERE kept AND next_id <= (SELECT max(id) FROM ticks) ORDER BY id LIMIT 1 OFFSET 1
        """
        row: tuple[int, int] | None = self._database.execute(query).fetchone()
        return row

    def _stretch_is_full(self) -> bool:
        longest_s = min(DAY_S, self._max_age_s / STRETCHES)
        too_long = self._stretch_ticks * self._setup.period_s >= longest_s
        return too_long or self._stretch_bytes >= min(self._max_bytes / STRETCHES, 8 * MOST_WAL_BYTES)

    def _add_run(self) -> int | None:
        """The journal's clock goes on from its last tick. The time for which the computer was off is not known."""
        boot = boot_id()
        last = self._database.execute("SELECT boot_id, boot_clock_s FROM runs ORDER BY id DESC LIMIT 1").fetchone()
        self._clock_s = self._value("SELECT clock_s FROM ticks ORDER BY id DESC LIMIT 1")
        self._boot_clock_s = last[1] if last and last[0] == boot else self._clock_s
        setup = self._setup
        run = (version("emsd"), setup.period_s, setup.model, _json(setup.plant), _json(self._signals))
        insert = "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
        return self._database.execute(insert, (*run, boot, self._boot_clock_s)).lastrowid

    def _add_checkpoint(self, state: bytes, *, kept: bool) -> None:
        packed = zlib.compress(state, level=1)  # whose checksum also shows damage that SQLite cannot see
        self._state_bytes = len(packed)
        number = self._value("SELECT max(id) FROM checkpoints") + 1
        next_id = self._value("SELECT max(id) FROM ticks") + 1
        self._database.execute("DELETE FROM checkpoints WHERE id = ? AND run = ? AND NOT kept", (number - 1, self._run))
        insert = "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?)"
        self._database.execute(insert, (number, self._run, next_id, kept, packed))
        if kept:
            self._stretch_bytes = self._stretch_ticks = 0

    def _add_tick(self, tick: Tick) -> None:
        snapshot = tick.snapshot
        values, hints = _json([snapshot.signals.get(name) for name in self._signals]), _json(tick.said.hints)
        self._clock_s = self._boot_clock_s + tick.uptime_s
        time_us = (snapshot.time - EPOCH) // MICROSECOND
        row = (self._run, snapshot.tick, time_us, self._clock_s, values, hints, tick.said.crc)
        self._database.execute("INSERT INTO ticks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
        self._stretch_bytes += ROW_BYTES + len(values) + len(hints)
        self._stretch_ticks += 1

    def _value(self, query: str, *parameters: object) -> float:
        """0 if there is none."""
        row = self._database.execute(query, parameters).fetchone()
        return row[0] or 0 if row else 0

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
