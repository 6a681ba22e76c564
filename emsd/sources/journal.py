"""Reading a journal, also while the daemon writes it. Nothing in it is changed."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec

from emsd.journal.format import (
    EPOCH,
    FILE_NAME,
    MICROSECOND,
    BusHint,
    Checkpoint,
    DamagedJournalError,
    Entry,
    JournalError,
    Run,
    Said,
    Setup,
    check_format,
    is_damage,
    plant_of,
)
from emsd.plant import Plant
from emsd.snapshot import Snapshot
from emsd.state import StateError

SQLITE_MAGIC = b"SQLite format 3\0"
ROWS_PER_READ = 256  # an open query would keep the daemon from emptying its write-ahead log

_VALUES = msgspec.json.Decoder(list[float | None])
_HINTS = msgspec.json.Decoder(tuple[BusHint, ...])


def is_journal(path: Path) -> bool:
    """Whether the path is a state directory or an SQLite file."""
    try:
        if not path.is_file():
            return (path / FILE_NAME).is_file()
        with path.open("rb") as file:
            return path.suffix == ".sqlite" or file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
    except OSError:
        return False


class Journal:
    """A journal as far as it was written when it was opened. `path` is the file or its directory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading():
            if path.is_dir():
                self.path = path / FILE_NAME
            self._database = _connect(self.path)
            try:
                check_format(self._database, self.path)
                self._load_contents()
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._ids)

    def close(self) -> None:
        self._database.close()

    @property
    def setup(self) -> Setup:
        """That of the newest run."""
        return self.last_entry().run.setup

    @property
    def period_s(self) -> float:
        return self.setup.period_s

    @property
    def plant(self) -> Plant:
        return self.setup.plant

    @property
    def model(self) -> str:
        return self.setup.model

    @property
    def signal_names(self) -> list[str]:
        """Those of every run, the newest run's first."""
        return list(dict.fromkeys(name for run in reversed(self.runs.values()) for name in run.signals))

    def recorded_with(self, config: Plant | None, model: str | None) -> bool:
        """Whether the newest run had this plant and model. None fits any, and a model's file may have moved."""
        same_model = model is None or Path(model).name == Path(self.model).name
        return same_model and (config is None or plant_of(config) == self.plant)

    def last_entry(self) -> Entry:
        for entry in self.entries(self._ids.stop - 1):
            return entry
        raise JournalError(f"{self.path} has recorded no tick yet")

    def entries(self, first_id: int = 0) -> Iterator[Entry]:
        """In the order in which they happened, whatever the wall clock did."""
        query = "SELECT * FROM ticks WHERE id >= ? AND id < ? ORDER BY id LIMIT ?"
        with self._reading():
            while rows := self._database.execute(query, (first_id, self._ids.stop, ROWS_PER_READ)).fetchall():
                if rows[-1][0] < first_id:
                    raise ValueError("its rows are out of order")
                yield from (self._entry(*row) for row in rows)
                first_id = rows[-1][0] + 1

    def snapshots(self) -> Iterator[Snapshot]:
        """Those of the runs at `period_s`, with rising ticks."""
        period_s, shift, next_tick = self.period_s, 0, 0
        for entry in self.entries():
            if entry.run.setup.period_s == period_s:
                snapshot = entry.snapshot
                # A daemon that could not read its journal at the start has counted from 0 again.
                shift = max(shift, next_tick - snapshot.tick)
                next_tick = snapshot.tick + shift + 1
                yield Snapshot(snapshot.tick + shift, snapshot.time, snapshot.signals) if shift else snapshot

    def state(self, checkpoint: Checkpoint) -> bytes:
        """What `Advisor.restore` takes."""
        with self._reading():
            row = self._database.execute("SELECT state FROM checkpoints WHERE id = ?", (checkpoint.id,)).fetchone()
        if row is None:
            raise StateError("the saved state has been removed since the journal was opened")
        try:
            return zlib.decompress(row[0])
        except (zlib.error, TypeError) as error:
            raise StateError(f"the saved state is damaged: {error}") from error

    def _load_contents(self) -> None:
        select = self._database.execute
        select("BEGIN")
        first, last = select("SELECT (SELECT min(id) FROM ticks), (SELECT max(id) FROM ticks)").fetchone()
        self._ids = range(0) if first is None else range(first, last + 1)
        self.runs = {row[0]: _run(*row) for row in select("SELECT * FROM runs ORDER BY id")}
        self.checkpoints = [
            Checkpoint(number, self.runs[run], next_id, bool(kept))
            for number, run, next_id, kept in select("SELECT id, run, next_id, kept FROM checkpoints ORDER BY id")
        ]
        select("COMMIT")

    def _entry(
        self, number: int, run_id: int, tick: int, time_us: int, clock_s: float, values: str, hints: str, crc: int
    ) -> Entry:
        run = self.runs[run_id]
        signals = dict(zip(run.signals, _VALUES.decode(values), strict=True))
        snapshot = Snapshot(int(tick), EPOCH + time_us * MICROSECOND, signals)
        return Entry(number, run, float(clock_s), snapshot, Said(_HINTS.decode(hints), crc))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise JournalError(f"cannot read the journal {self.path}: {error.strerror}") from error
        except (sqlite3.Error, msgspec.DecodeError, ValueError, TypeError, LookupError, OverflowError) as error:
            if isinstance(error, sqlite3.Error) and not is_damage(error):
                raise JournalError(f"cannot read the journal {self.path}: {error}") from error
            raise DamagedJournalError(f"{self.path} is damaged, or is no journal: {error}") from error


def _run(number: int, version: str, period_s: float, model: str, plant: str, signals: str, *boot: Any) -> Run:
    setup = Setup(msgspec.json.decode(plant, type=Plant), float(period_s), str(model))
    boot_id, boot_clock_s = boot
    return Run(number, version, setup, msgspec.json.decode(signals, type=tuple[str, ...]), boot_id, float(boot_clock_s))


def _connect(path: Path) -> sqlite3.Connection:
    if not path.stat().st_size:  # SQLite would take it for a new database, and delete the log beside it
        raise DamagedJournalError(f"{path} is an empty file, not a journal")
    address = path.resolve().as_uri()
    database = sqlite3.connect(f"{address}?mode=ro", uri=True, isolation_level=None)
    try:
        database.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        database.close()
        write_ahead_log = Path(f"{path.resolve()}-wal")
        if is_damage(error) or (write_ahead_log.exists() and write_ahead_log.stat().st_size):
            raise
        # SQLite cannot create its index on a full or read-only disk, and needs none where the log is empty.
        return sqlite3.connect(f"{address}?immutable=1", uri=True, isolation_level=None)
    return database
