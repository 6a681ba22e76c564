"""The hours behind an outlook, gathered from snapshots: the daemon's own, or those in its journal."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np

from emsd.bus import Layout
from emsd.journal.format import Setup
from emsd.journal.resume import misfit
from emsd.outlook.hours import HOUR_S, Hours, Tally, check_period, hour_of
from emsd.plant import signal_name
from emsd.snapshot import Snapshot
from emsd.sources.journal import Journal

SNAPSHOTS_AT_ONCE = 256


class History:
    """Keeps `count` whole hours of the plant's load and of those `drivers`."""

    def __init__(self, setup: Setup, drivers: Sequence[str], count: int) -> None:
        check_period(setup.period_s)
        self.setup, self.count = setup, count
        self.layout, self.tally = Layout(setup.plant), Tally(drivers)
        self.signals = [signal_name("drivers", name) for name in drivers]

    def add(self, snapshots: Sequence[Snapshot]) -> None:
        sections = self.layout.sections
        loads_kw = np.array(
            [[self.layout.load_kw(part, shot.signals) for part in sections] for shot in snapshots], float
        )
        drivers = np.array([[shot.signals.get(name) for name in self.signals] for shot in snapshots], float)
        times_s = np.array([shot.time.timestamp() for shot in snapshots])
        self.tally.add(times_s, np.column_stack([loads_kw.sum(axis=1), drivers]), self.setup.period_s)
        self.tally.keep(self.count + 1)

    def recorded(self, journal: Journal) -> Iterator[list[Snapshot]]:
        """The journal's last hours, in batches to `add`. A run that mapped the load differently is left out."""
        fitting = {number for number, run in journal.runs.items() if not misfit(run.setup, self.setup)}
        first_id = journal.last_entry().id - round((self.count + 1) * HOUR_S / self.setup.period_s)
        batch: list[Snapshot] = []
        for entry in journal.entries(first_id):
            if entry.run.id in fitting:
                batch.append(entry.snapshot)
            if len(batch) == SNAPSHOTS_AT_ONCE:
                yield batch
                batch = []
        if batch:
            yield batch

    def before(self, time: datetime) -> Hours:
        """The whole hours before the one that `time` lies in."""
        end = hour_of(time.timestamp())
        return self.tally.hours(end - self.count, end)
