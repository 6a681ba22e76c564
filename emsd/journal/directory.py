"""The state directory: one daemon at a time, and no file in it is ever overwritten."""

import fcntl
import logging
import os
import sqlite3
import time
from contextlib import closing
from itertools import count
from pathlib import Path

from emsd.errors import InputError
from emsd.journal.format import FILE_NAME, SCHEMA

log = logging.getLogger(__name__)

COMPANIONS = ("-wal", "-shm", "")  # the database last: it must never be missing while its log is still there
LOCK_WITHIN_S = 1.0  # a daemon that was just killed may take a moment to let go


class DirectoryInUseError(InputError):
    pass


class StateDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = path / FILE_NAME
        self._lock: int | None = None

    def claim(self) -> None:
        """Create it if need be, and lock it. The lock needs no writing, and ends with the process."""
        self.path.mkdir(parents=True, exist_ok=True)
        if self._lock is not None and os.path.samestat(os.fstat(self._lock), self.path.stat()):
            return
        self.close()
        descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            self._wait_for_lock(descriptor)
        except BaseException:
            os.close(descriptor)
            raise
        self._lock = descriptor

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def create_journal(self) -> None:
        """It appears whole or not at all."""
        if Path(f"{self.journal}-wal").exists():
            self.set_aside(f"{self.journal} is gone, but its write-ahead log is still there")
        draft = Path(f"{self.journal}.new")
        for companion in (*COMPANIONS, "-journal"):
            Path(f"{draft}{companion}").unlink(missing_ok=True)
        with closing(sqlite3.connect(draft, isolation_level=None)) as database:
            database.executescript(f"PRAGMA auto_vacuum = INCREMENTAL; BEGIN; {SCHEMA} COMMIT;")
            database.execute("PRAGMA journal_mode = WAL")
        draft.rename(self.journal)
        if self._lock is not None:
            os.fsync(self._lock)

    def set_aside(self, cause: object) -> None:
        names = (self.path / f"journal-aside-{number}.sqlite" for number in count(1))
        aside = next(name for name in names if not any(os.path.lexists(f"{name}{end}") for end in COMPANIONS))
        for companion in COMPANIONS:
            if (file := Path(f"{self.journal}{companion}")).exists():
                file.rename(f"{aside}{companion}")
        log.warning("%s. It is set aside as %s, and a new journal begins", cause, aside.name)

    def _wait_for_lock(self, descriptor: int) -> None:
        deadline_s = time.monotonic() + LOCK_WITHIN_S
        while time.monotonic() < deadline_s:
            try:
                return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05)
        raise DirectoryInUseError(f"state_dir: another emsd is using {self.path}; stop it, or name another directory")
