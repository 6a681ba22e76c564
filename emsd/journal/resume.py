"""Bringing a new advisor to where the last daemon left off."""

import logging
import time
from itertools import islice
from pathlib import Path

from emsd.advisor import Advisor
from emsd.journal.directory import DirectoryInUseError, StateDirectory
from emsd.journal.format import CHECKPOINT_TICKS, Checkpoint, DamagedJournalError, Entry, JournalError, Setup
from emsd.plant import Plant
from emsd.service.clock import boot_id, uptime_s
from emsd.signals import Signal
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
            advisor.forget()
            directory.set_aside(error)
    except (OSError, JournalError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        log.warning("Nothing is resumed from %s: %s", directory.path, cause)
    except DirectoryInUseError:
        raise
    except Exception:  # a state that breaks the advisor would otherwise do so at every start
        log.exception("Nothing is resumed from %s", directory.path)
        advisor.forget()
    return 0


def _resume(journal: Journal, setup: Setup, advisor: Advisor) -> int:
    last = journal.last_entry()
    if not journal.checkpoints:
        raise DamagedJournalError(f"{journal.path} is damaged: it has ticks but no checkpoint")
    newest, *older = journal.checkpoints[::-1]
    # Going back to an earlier configuration finds its learning again.
    candidates = [newest, *(point for point in older if point.run.setup == setup)]
    reached, causes = None, []
    for checkpoint in candidates[:MOST_CHECKPOINTS_TRIED]:
        try:
            reached = _restore(journal, checkpoint, setup, advisor)
            break
        except StateError as error:
            causes.append(str(error))
    same_samples = not misfit(last.run.setup, setup)
    if causes:
        afresh = "Learning starts afresh" if same_samples else "History, timers and learning start afresh"
        log.warning("%s: %s", "Resuming from an older checkpoint" if reached else afresh, causes[0])
    if same_samples:
        # Whatever became of the learning, the last ticks give the history and the timers.
        seen = reached.snapshot.tick if reached else -1
        recent = journal.entries(last.id + 1 - CHECKPOINT_TICKS)
        _catch_up([entry for entry in recent if entry.run is last.run and entry.snapshot.tick > seen], setup, advisor)
    after = max(last.snapshot.tick, reached.snapshot.tick if reached else 0) + 1
    return max(after, _tick_now(last if same_samples or not reached else reached, setup))


def _restore(journal: Journal, checkpoint: Checkpoint, setup: Setup, advisor: Advisor) -> Entry:
    """Restore a checkpoint and go through the ticks after it. Returns the last entry that the advisor has seen."""
    if cause := misfit(checkpoint.run.setup, setup):
        raise StateError(cause)
    if Path(checkpoint.run.setup.model).name != Path(setup.model).name:
        raise StateError(f"the model was {checkpoint.run.setup.model}")
    nearby = islice(journal.entries(checkpoint.next_id - 1), CHECKPOINT_TICKS + 1)
    entries = [entry for entry in nearby if entry.run is checkpoint.run]
    if not entries:
        raise StateError("no tick was recorded with the saved state")
    advisor.restore(journal.state(checkpoint))
    _catch_up([entry for entry in entries if entry.id >= checkpoint.next_id], setup, advisor)
    return entries[-1]


def _catch_up(entries: list[Entry], setup: Setup, advisor: Advisor) -> None:
    names = setup.plant.signals()
    for recorded in (entry.snapshot for entry in entries):
        advisor.step(Snapshot(recorded.tick, recorded.time, {name: recorded.signals.get(name) for name in names}))


def misfit(earlier: Setup, setup: Setup) -> str | None:
    """Why samples that were recorded earlier do not belong in today's history, such as a scale that was wrong."""
    if earlier.period_s != setup.period_s:
        return f"the period was {earlier.period_s:g} s"
    if _loads(earlier.plant) != _loads(setup.plant):
        return "the load was mapped differently"
    if any(signal != setup.plant.drivers.get(name, signal) for name, signal in earlier.plant.drivers.items()):
        return "a driver was mapped differently"
    return None


def _loads(plant: Plant) -> dict[str, Signal | None]:
    signals = plant.signals()
    return {name: signals.get(name) for section in plant.bus_sections for name in plant.load_signals(section)}


def _tick_now(entry: Entry, setup: Setup) -> int:
    return entry.snapshot.tick + max(1, round(min(_seconds_since(entry), LONGEST_BREAK_S) / setup.period_s))


def _seconds_since(entry: Entry) -> float:
    """The wall clock is asked only across a reboot, and even then the break is no shorter than the uptime."""
    if entry.run.boot_id == boot_id():
        return entry.run.boot_clock_s + uptime_s() - entry.clock_s
    return max(uptime_s(), time.time() - entry.snapshot.time.timestamp())
