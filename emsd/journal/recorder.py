"""Takes ticks from the daemon and writes them on a thread of its own, so that no disk can delay a tick."""

import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from emsd.advice import Advice
from emsd.config.journal import JournalLimits
from emsd.errors import InputError
from emsd.journal.directory import StateDirectory
from emsd.journal.format import CHECKPOINT_TICKS, Said, Setup, is_damage
from emsd.journal.store import Store, Tick
from emsd.service.clock import uptime_s
from emsd.service.log import StandingFault
from emsd.snapshot import Snapshot

log = logging.getLogger(__name__)

COMMIT_S = 60.0
COMMIT_TICKS = 6
MOST_WAITING_BLOCKS = 6
CLOSE_WITHIN_S = 3.0


@dataclass
class _Block:
    """A checkpoint and the ticks after it. One whose `number` does not follow the last written begins a stretch."""

    number: int
    state: bytes
    ticks: list[Tick] = field(default_factory=list)


class Recorder:
    """A context manager. `save` gives the advisor's state; it is called only between ticks.

    While the disk fails, the newest blocks wait in memory and are tried again with every commit.
    """

    def __init__(self, directory: StateDirectory, setup: Setup, limits: JournalLimits, save: Callable[[], bytes]):
        self._save = save
        self._writer = _Writer(directory, setup, limits)
        self._commit_ticks = min(COMMIT_TICKS, COMMIT_S / setup.period_s)
        self._uncommitted = 0
        self._actions: object = None
        self._blocks = deque([_Block(0, save())], maxlen=MOST_WAITING_BLOCKS)
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._blocks[-1].ticks:
                self.checkpoint()
        finally:
            self._closing = True
            self._wake.set()
            self._thread.join(CLOSE_WITHIN_S)
        if self._thread.is_alive():
            log.warning("The disk does not answer, so the journal lacks the last ticks")

    def publish(self, snapshot: Snapshot, advice: Advice) -> None:
        said = Said.of(advice)
        self._blocks[-1].ticks.append(Tick(snapshot, said, uptime_s()))
        if len(self._blocks[-1].ticks) >= CHECKPOINT_TICKS:
            self.checkpoint()
        # A new start or stop is written at once: it is what will be asked about after a blackout.
        actions = [(hint.action, hint.gensets) for hint in said.hints if hint.gensets]
        self._uncommitted += 1
        if self._uncommitted >= self._commit_ticks or actions != self._actions:
            self._uncommitted, self._actions = 0, actions
            self._wake.set()

    def checkpoint(self, *, afresh: bool = False) -> None:
        """`afresh` says that the advisor's state does not follow from the ticks before."""
        self._blocks.append(_Block(self._blocks[-1].number + (2 if afresh else 1), self._save()))

    def _work(self) -> None:
        last_round = False
        while not last_round:
            self._wake.wait()
            self._wake.clear()
            last_round = self._closing
            self._writer.write(self._blocks.copy())
        self._writer.close()


class _Writer:
    """The thread's side: all that touches the disk."""

    def __init__(self, directory: StateDirectory, setup: Setup, limits: JournalLimits) -> None:
        self._directory = directory
        self._setup = setup
        self._limits = limits
        self._store: Store | None = None
        self._number: int | None = None  # of the block that was written last
        self._written = 0  # of that block's ticks
        self._fault = StandingFault(log, f"The journal {directory.journal} is written again")

    def write(self, blocks: deque[_Block]) -> None:
        if not any(block.ticks for block in blocks):
            return
        try:
            try:
                self._write(blocks)
            except (sqlite3.Error, InputError) as error:
                if not is_damage(error):
                    raise
                self._directory.set_aside(f"Cannot write the journal {self._directory.journal}: {error}")
                self._write(blocks)
        except Exception as error:
            cause = error.strerror if isinstance(error, OSError) else error
            surprise = None if isinstance(error, OSError | sqlite3.Error | InputError) else error
            message = f"Cannot write the journal {self._directory.journal}: {cause}. The advice goes on"
            self._fault.report(message, surprise)
        else:
            self._fault.clear()

    def close(self) -> None:
        if self._store is not None:
            with suppress(sqlite3.Error):
                self._store.close()
            self._store = None

    def _write(self, blocks: deque[_Block]) -> None:
        store = self._open()
        for block in blocks:
            if block.number == self._number:
                if not (ticks := block.ticks[self._written :]):
                    continue
                store.append(None, ticks, after_gap=False)
                self._written += len(ticks)
            elif self._number is None or block.number > self._number:
                ticks = block.ticks[:]
                store.append(block.state, ticks, after_gap=block.number - 1 != self._number)
                self._number, self._written = block.number, len(ticks)
            else:
                continue
            store.trim()

    def _open(self) -> Store:
        if self._store is None or not self._store.is_in_place():
            self.close()
            self._directory.claim()
            if not self._directory.journal.exists():
                self._directory.create_journal()
            self._store, self._number = Store(self._directory.journal, self._setup, self._limits), None
        if self._number is None:
            self._store.prepare()
        return self._store
