"""The daemon's log: on standard error, never blocking, and never repeating itself."""

import logging
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from emsd.service.lines import LineQueue, write_whole

STDERR = 2
REPEATS = 3
QUIET_S = 3600.0
MOST_REMEMBERED = 256
MOST_LISTED = 5
MEASUREMENT = re.compile(r"(?<![\w.])[-+]?\d[\d.e+-]* (?:s|ms|kW)\b")
SYSLOG_PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}


def abridged(parts: Sequence[str], joint: str) -> str:
    """A lost link fails every signal on it at once, and a line that lists them all hides the cause."""
    rest = [f"and {len(parts) - MOST_LISTED} more"] if len(parts) > MOST_LISTED else []
    return joint.join([*parts[:MOST_LISTED], *rest])


class StandingFault:
    """A fault that is logged when it begins and when it ends, and not while it lasts."""

    def __init__(self, log: logging.Logger, all_clear: str) -> None:
        self._log = log
        self._all_clear = all_clear
        self.standing = False

    def report(self, message: str, error: BaseException | None = None) -> None:
        """Pass `error` only if it is a surprise, whose traceback a developer will need."""
        if not self.standing:
            self.standing = True
            self._log.warning("%s", message, exc_info=error)

    def clear(self) -> None:
        if self.standing:
            self.standing = False
            self._log.info("%s", self._all_clear)


@dataclass
class _Heard:
    since_s: float
    times: int = 0


class Repeats:
    """Tames a fault that comes and goes: the same words pass three times an hour, whatever they measure."""

    def __init__(self) -> None:
        self._heard: dict[str, _Heard] = {}

    def admit(self, message: str, now_s: float) -> str | None:
        """The remark to add to the message, or None if it is to be left out."""
        message = MEASUREMENT.sub("", message)
        heard = self._heard.pop(message, _Heard(now_s))
        left_out = 0
        if now_s - heard.since_s >= QUIET_S:
            left_out, heard = heard.times - REPEATS, _Heard(now_s)
        heard.times += 1
        self._heard[message] = heard
        if len(self._heard) > MOST_REMEMBERED:
            del self._heard[next(iter(self._heard))]
        if heard.times >= REPEATS:
            return " (more of these are left out for up to an hour)" if heard.times == REPEATS else None
        return f" ({left_out} of these were left out)" if left_out > 0 else ""


class _Handler(logging.Handler):
    def __init__(self, lines: LineQueue) -> None:
        super().__init__()
        self._lines = lines
        self._repeats = Repeats()
        self._journald = _stderr_is_journald()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            remark = self._repeats.admit(record.getMessage(), time.monotonic())
            if remark is not None:
                prefix = self._prefix(record)
                text = "".join(f"{prefix}{line}\n" for line in (self.format(record) + remark).splitlines())
                self._lines.put(text.encode(errors="backslashreplace"))
        except Exception:
            self.handleError(record)

    def _prefix(self, record: logging.LogRecord) -> str:
        if self._journald:
            return f"<{SYSLOG_PRIORITIES.get(record.levelno, 7)}>"
        return f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(record.created))} {record.levelname.lower()}: "


def _stderr_is_journald() -> bool:
    with suppress(OSError):
        stream = os.fstat(STDERR)
        return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
    return False


def _write(line: bytes) -> None:
    with suppress(OSError):
        write_whole(STDERR, line)


@contextmanager
def service_log() -> Iterator[None]:
    """Send emsd's log, and the libraries' warnings, to standard error."""
    lines = LineQueue("log", _write)
    handler = _Handler(lines)
    logging.getLogger().addHandler(handler)
    logging.getLogger("emsd").setLevel(logging.INFO)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
        logging.getLogger("emsd").setLevel(logging.NOTSET)
        logging.captureWarnings(False)
        lines.close()
