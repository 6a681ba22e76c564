"""What a journal holds, and how it is laid out in SQLite."""

import sqlite3
import zlib
from datetime import UTC, datetime, timedelta
from typing import Self

from msgspec import Struct, structs

from emsd.advice import Action, Advice, Reason, Status
from emsd.errors import InputError
from emsd.plant import Plant
from emsd.snapshot import Snapshot

FILE_NAME = "journal.sqlite"
APPLICATION_ID = int.from_bytes(b"emsd")
FORMAT = 1
CHECKPOINT_TICKS = 120
EPOCH = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    version TEXT NOT NULL,
    period_s REAL NOT NULL,
    model TEXT NOT NULL,
    plant TEXT NOT NULL,
    signals TEXT NOT NULL,
    boot_id TEXT NOT NULL,
    boot_clock_s REAL NOT NULL
);
CREATE TABLE ticks (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    tick INTEGER NOT NULL,
    time_us INTEGER NOT NULL,
    clock_s REAL NOT NULL,
    signals TEXT NOT NULL,
    hints TEXT NOT NULL,
    advice_crc INTEGER NOT NULL
);
CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    next_id INTEGER NOT NULL,
    kept INTEGER NOT NULL,
    state BLOB NOT NULL
);
"""


class JournalError(InputError):
    """A journal cannot be read."""


class DamagedJournalError(JournalError):
    """The fault is in the file itself, so trying again cannot help."""


class Setup(Struct, frozen=True):
    """What a run's advice depends on, besides the snapshots. It holds no device's address and no password."""

    plant: Plant
    period_s: float
    model: str


class Run(Struct, frozen=True):
    """One start of the daemon. The journal's clock, which nobody can set, is `boot_clock_s` plus the uptime."""

    id: int
    version: str
    setup: Setup
    signals: tuple[str, ...]
    boot_id: str
    boot_clock_s: float


class BusHint(Struct, frozen=True, array_like=True):
    members: tuple[str, ...]
    status: Status
    action: Action
    gensets: tuple[str, ...]
    reason: Reason
    text: str


class Said(Struct, frozen=True):
    """What is kept of an advice. Its forecasts are large and can be repeated, so a checksum stands for them."""

    hints: tuple[BusHint, ...]
    crc: int

    @classmethod
    def of(cls, advice: Advice) -> Self:
        hints = tuple(
            BusHint(bus.members, bus.status, bus.hint.action, bus.hint.gensets, bus.hint.reason, bus.hint.text)
            for bus in advice.sections
        )
        return cls(hints, zlib.crc32(advice.to_json()))


class Entry(Struct, frozen=True):
    """One recorded tick."""

    id: int
    run: Run
    clock_s: float
    snapshot: Snapshot
    said: Said


class Checkpoint(Struct, frozen=True):
    """The advisor's state as it was before entry `next_id`. Unless it is `kept`, its run's next one replaces it."""

    id: int
    run: Run
    next_id: int
    kept: bool


def plant_of(config: Plant) -> Plant:
    """The plant alone, without the rest of a configuration."""
    return Plant(**{key.name: getattr(config, key.name) for key in structs.fields(Plant)})


def check_format(database: sqlite3.Connection, name: object) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise DamagedJournalError(f"{name} is not an emsd journal")
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found != FORMAT:
        raise DamagedJournalError(f"{name} has journal format {found}; this version of emsd reads {FORMAT}")


def is_damage(error: BaseException) -> bool:
    """Tells a bad file from a full, busy or read-only disk."""
    if isinstance(error, sqlite3.Error):
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)
    return isinstance(error, DamagedJournalError)
