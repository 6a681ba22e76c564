"""The advice as JSON Lines, appended to a file or sent to standard output."""

import errno
import logging
import os
import stat
import sys
from pathlib import Path
from typing import Self

from emsd.advice import Advice
from emsd.errors import InputError
from emsd.service.lines import MOST_WAITING_LINES, LineQueue, write_whole
from emsd.service.log import StandingFault
from emsd.snapshot import Snapshot

log = logging.getLogger(__name__)

STDOUT = 1
DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)


class JsonLines:
    """A context manager. `path` is a file, a named pipe, a device, or `-` for standard output."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._to_stdout = str(path) == "-"
        self._name = "standard output" if self._to_stdout else str(path)
        self._stream: int | None = STDOUT if self._to_stdout else None
        self._failing = StandingFault(log, f"JSON Lines are written to {self._name} again")
        self._stuck = StandingFault(log, f"The reader of {self._name} has caught up")

    def __enter__(self) -> Self:
        self._check()
        self._lines = LineQueue("jsonl", self._write)
        return self

    def __exit__(self, *_: object) -> None:
        if self._lines.close() and self._stream is not None and not self._to_stdout:
            os.close(self._stream)

    def publish(self, snapshot: Snapshot, advice: Advice) -> None:
        if self._lines.waiting == MOST_WAITING_LINES:
            self._stuck.report(f"Nothing reads {self._name}: the oldest JSON Lines are dropped")
        elif self._lines.waiting == 0:
            self._stuck.clear()
        self._lines.put(advice.to_json() + b"\n")

    def _check(self) -> None:
        """A wrong path is the user's to mend. A failing disk must not keep the advice from the other outputs."""
        if self._to_stdout and sys.__stdout__ is None:
            raise InputError("outputs.jsonl: standard output is closed; name a file, or leave the key out")
        try:
            if not self._to_stdout and not self._path.is_fifo():
                os.close(self._open())
        except OSError as error:
            if error.errno not in DISK_FAULTS:
                raise InputError(f"outputs.jsonl: cannot append to {self._path}: {error.strerror}") from error

    def _open(self) -> int:
        return os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOCTTY | os.O_NONBLOCK, 0o666)

    def _write(self, line: bytes) -> None:
        try:
            if self._stream is None:
                self._open_and_write(line)
            elif stat.S_ISREG(os.fstat(self._stream).st_mode):
                _append(self._stream, line)
            else:
                write_whole(self._stream, line)
        except OSError as error:
            cause = "it has no reader" if error.errno in (errno.EPIPE, errno.ENXIO) else error.strerror
            self._failing.report(f"Cannot write JSON Lines to {self._name}: {cause}. The advice goes on")
        else:
            self._failing.clear()

    def _open_and_write(self, line: bytes) -> None:
        """A file is opened for each line, so that it may be rotated or removed at any time. A pipe stays open."""
        descriptor = self._open()
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            self._stream = descriptor
            write_whole(descriptor, line)
            return
        try:
            _append(descriptor, b"\n" + line if _ends_in_mid_line(self._path) else line)
        finally:
            os.close(descriptor)


def _ends_in_mid_line(path: Path) -> bool:
    """As a file may after a power failure."""
    try:
        with path.open("rb", buffering=0) as file:
            file.seek(-1, os.SEEK_END)
            return file.read(1) != b"\n"
    except OSError:
        return False


def _append(descriptor: int, line: bytes) -> None:
    """If the disk fills up in mid-line, the part that fitted is taken back."""
    written = 0
    try:
        while written < len(line):
            written += os.write(descriptor, line[written:])
    except OSError:
        if written:
            os.ftruncate(descriptor, os.lseek(descriptor, -written, os.SEEK_CUR))
        raise
