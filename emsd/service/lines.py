"""Writing lines to a reader that may be slow, stuck or gone, without ever waiting for it."""

import fcntl
import os
import select
import stat
import sys
import termios
import threading
import time
from collections import deque
from collections.abc import Callable

MOST_WAITING_LINES = 64
PATIENCE_S = 0.5
MOST_PATIENT_ROUNDS = 4


class LineQueue:
    """Hands lines to `write` on a thread of its own. When too many are waiting, the oldest is dropped."""

    def __init__(self, name: str, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._lines: deque[bytes] = deque(maxlen=MOST_WAITING_LINES)
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._lines)

    def put(self, line: bytes) -> None:
        self._lines.append(line)
        self._wake.set()

    def close(self) -> bool:
        """Write what is waiting, unless the reader holds it up. Returns whether the thread has ended."""
        self._closing = True
        self._wake.set()
        for _ in range(MOST_PATIENT_ROUNDS):
            waiting = self.waiting
            self._thread.join(PATIENCE_S)
            if self.waiting == waiting:
                break
        return not self._thread.is_alive()

    def _work(self) -> None:
        while self._lines or not self._closing:
            self._wake.wait()
            self._wake.clear()
            while self._lines:
                self._write(self._lines.popleft())


def write_whole(descriptor: int, line: bytes) -> None:
    """Blocks until the line is written. A pipe is never left with a part of it."""
    pause_s = 0.001
    while not _takes_at_once(descriptor, len(line)):
        time.sleep(pause_s)
        pause_s = min(2 * pause_s, 0.2)
    while line:
        try:
            line = line[os.write(descriptor, line) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


def _takes_at_once(descriptor: int, size: int) -> bool:
    """A pipe takes up to PIPE_BUF bytes whole or not at all, but of more it takes as much as fits."""
    if sys.platform != "linux" or size <= select.PIPE_BUF or not stat.S_ISFIFO(os.fstat(descriptor).st_mode):
        return True
    unread = int.from_bytes(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder)
    # The pipe's pages may be only half full, and those at either end almost empty.
    needed = 2 * unread + size + 4 * os.sysconf("SC_PAGE_SIZE")
    return unread == 0 or needed <= fcntl.fcntl(descriptor, fcntl.F_GETPIPE_SZ)
