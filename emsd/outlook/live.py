"""The daemon's outlook. A thread of its own does all the work, so that no tick waits for it."""

import logging
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from emsd.config import Config
from emsd.config.outlook import OutlookSettings
from emsd.errors import InputError
from emsd.journal.format import JournalError, Setup, plant_of
from emsd.outlook.forecaster import DayAhead, Forecaster
from emsd.outlook.history import History
from emsd.outlook.hours import hour_of
from emsd.outlook.needs import unavailable
from emsd.outlook.planning import plan
from emsd.snapshot import Snapshot
from emsd.sources.journal import Journal, is_journal

log = logging.getLogger(__name__)

MOST_WAITING = 10_000
STOP_WITHIN_S = 2.0


def refusal(cause: str) -> tuple[bytes, int]:
    return msgspec.json.encode({"error": cause}), 503


class LiveOutlook:
    """Forecasts once an hour, and plans again whenever a set becomes available or ceases to be.

    `reply` is the outlook as JSON, or the reason why there is none, and an HTTP status.
    """

    def __init__(self, settings: OutlookSettings, config: Config) -> None:
        self._settings, self._config = settings, config
        self._forecaster = Forecaster(settings.model, settings.hours)
        self._forecaster.check_drivers(config)
        setup = Setup(plant_of(config), config.live_period_s, settings.model)
        self._history = History(setup, self._forecaster.network.drivers, self._forecaster.used_h)
        self._waiting: queue.Queue[Snapshot | None] = queue.Queue()
        self._stopping = threading.Event()
        self._hour: int | None = None
        self._day: DayAhead | None = None
        self._unavailable: tuple[str, ...] | None = None
        self.reply = refusal("the outlook is being prepared")

    def add(self, snapshot: Snapshot) -> None:
        if self._waiting.qsize() < MOST_WAITING:
            self._waiting.put(snapshot)

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._work, name="outlook", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            self._waiting.put(None)
            thread.join(STOP_WITHIN_S)

    def _work(self) -> None:
        if (state_dir := self._config.state_dir) and is_journal(state_dir):
            self._recall(state_dir)
        while (snapshot := self._waiting.get()) and not self._stopping.is_set():
            try:
                self._history.add([snapshot])
                if self._waiting.empty():
                    self._refresh(snapshot)
            except InputError as error:
                self.reply = refusal(str(error))
            except Exception:
                log.exception("The outlook failed. The advice goes on")
                self.reply = refusal("the outlook failed; the log says why")

    def _recall(self, state_dir: Path) -> None:
        try:
            with Journal(state_dir) as journal:
                for batch in self._history.recorded(journal) if len(journal) else ():
                    if self._stopping.is_set():
                        return
                    self._history.add(batch)
        except JournalError as error:
            log.warning("The outlook does without part of its history: %s", error)

    def _refresh(self, snapshot: Snapshot) -> None:
        if (hour := hour_of(snapshot.time.timestamp())) != self._hour:
            self._hour, self._day, self._unavailable = hour, None, None
            self._day = self._forecaster.forecast(self._history.before(snapshot.time))
        if self._day and (names := unavailable(self._config, snapshot.signals)) != self._unavailable:
            self._unavailable = names
            self.reply = msgspec.json.encode(plan(self._day, self._config, self._settings, snapshot.signals)), 200
