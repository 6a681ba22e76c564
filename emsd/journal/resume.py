"""Bringing a new advisor to where the last daemon left off."""

import logging
import time
from itertools import islice, takewhile

from emsd.advisor import Advisor
from emsd.journal.directory import DirectoryInUseError, StateDirectory
from emsd.journal.format import CHECKPOINT_TICKS, Checkpoint, DamagedJournalError, Entry, JournalError, Setup
from emsd.service.clock import boot_id, uptime_s
from emsd.snapshot import Snapshot
from emsd.sources.journal import Journal
from emsd.state import StateError

log = logging.getLogger(__name__)

MOST_CHECKPOINTS_TRIED = 4
LONGEST_BREAK_S = 8 * 86400  # longer than any timer, so a wall clock that is years out does no more harm than that


def resume(directory: StateDirectory, setup: Setup, advisor: Advisor) -> int:
    """Restore what can be restored, and return the next tick's number. Only a second daemon is an error."""
    try:
        directory.claim()
        if not directory.journal.exists():
            return 0
        try:
            with Journal(directory.journal) as journal:
                return _resume(journal, setup, advisor) if len(journal) else 0
        except DamagedJournalError as error:
            directory.set_aside(error)
    except DirectoryInUseError:
        raise
    except (OSError, JournalError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        log.warning("Nothing is resumed from %s: %s", directory.path, cause)
    return 0


def _resume(journal: Journal, setup: Setup, advisor: Advisor) -> int:
    last = journal.last_entry()
    same_period = [point for point in reversed(journal.checkpoints) if point.run.setup.period_s == setup.period_s]
    # Those of this very setup come second, so that going back to an earlier configuration finds its learning.
    candidates = same_period[:1] + [point for point in same_period[1:] if point.run.setup == setup]
    causes = []
    for checkpoint in candidates[:MOST_CHECKPOINTS_TRIED]:
        try:
            reached = _restore(journal, checkpoint, setup, advisor)
        except StateError as error:
            causes.append(str(error))
            continue
        if causes:
            log.warning("Resuming from an older checkpoint, at tick %d: %s", reached.snapshot.tick, causes[0])
        return max(_tick_now(reached, setup), last.snapshot.tick + 1)
    cause = causes[0] if causes else f"the period was {last.run.setup.period_s:g} s"
    log.warning("History and learning start afresh: %s. The journal keeps its records", cause)
    return _tick_now(last, setup)


def _restore(journal: Journal, checkpoint: Checkpoint, setup: Setup, advisor: Advisor) -> Entry:
    """Restore a checkpoint and go through the ticks after it. Returns the last entry that the advisor has seen."""
    nearby = islice(journal.entries(checkpoint.next_id - 1), CHECKPOINT_TICKS + 1)
    since_its_run = (entry for entry in nearby if entry.run.id >= checkpoint.run.id)
    entries = list(takewhile(lambda entry: entry.run.id == checkpoint.run.id, since_its_run))
    if not entries:
        raise StateError("no tick was recorded with the saved state")
    advisor.restore(journal.state(checkpoint))
    names = setup.plant.signals()
    for entry in entries:
        if entry.id >= checkpoint.next_id:
            recorded = entry.snapshot
            advisor.step(Snapshot(recorded.tick, recorded.time, {name: recorded.signals.get(name) for name in names}))
    return entries[-1]


def _tick_now(entry: Entry, setup: Setup) -> int:
    return entry.snapshot.tick + max(1, round(min(_seconds_since(entry), LONGEST_BREAK_S) / setup.period_s))


def _seconds_since(entry: Entry) -> float:
    """The wall clock is asked only across a reboot, and even then the break is no shorter than the uptime."""
    if entry.run.boot_id == boot_id():
        return entry.run.boot_clock_s + uptime_s() - entry.clock_s
    return max(uptime_s(), time.time() - entry.snapshot.time.timestamp())
