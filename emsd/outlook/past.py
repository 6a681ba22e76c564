"""What an outlook needs of a recorded log or a journal."""

import math
from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import Path

from msgspec import Struct, structs

from emsd.errors import InputError
from emsd.outlook.forecaster import Forecaster
from emsd.outlook.history import History
from emsd.outlook.hours import Hours, hourly
from emsd.plant import Plant, signal_name
from emsd.signals import Signal
from emsd.snapshot import Readings
from emsd.sources.journal import Journal, is_journal
from emsd.sources.log import NO_CHOICES, Log, read_log
from emsd.sources.log.choices import Choices
from emsd.sources.log.stamps import SECOND


class Past(Struct, frozen=True):
    """`readings` are the last. `notes` say how the log was read."""

    hours: Hours
    plant: Plant
    readings: Readings
    notes: tuple[str, ...] = ()


def read_past(paths: Sequence[Path], choices: Choices, plant: Plant | None, forecaster: Forecaster) -> Past:
    drivers = forecaster.network.drivers
    if len(paths) == 1 and choices == NO_CHOICES and is_journal(paths[0]):
        with Journal(paths[0]) as journal:
            forecaster.check_drivers(journal.plant)
            history, last = History(journal.setup, drivers, forecaster.used_h), journal.last_entry().snapshot
            for batch in history.recorded(journal):
                history.add(batch)
            hours = history.before(last.time + timedelta(seconds=journal.period_s))
            return Past(hours, plant or journal.plant, last.signals)
    plant = plant or Plant()
    log = read_with_drivers(paths, choices, plant, drivers)
    readings = {name: None if math.isnan(values[-1]) else values.item(-1) for name, values in log.signals.items()}
    return Past(hours_of(log, drivers), plant, readings, log.notes)


def read_with_drivers(paths: Sequence[Path], choices: Choices, plant: Plant, drivers: Sequence[str]) -> Log:
    """A driver that the plant does not map is the column of its name."""
    by_name = {name: Signal(column=name) for name in drivers}
    log = read_log(paths, choices, structs.replace(plant, drivers=by_name | plant.drivers))
    if lacking := [name for name in drivers if signal_name("drivers", name) not in log.signals]:
        raise InputError(f"the model needs {', '.join(lacking)}; give each a `column` of the log under `drivers`")
    return log


def hours_of(log: Log, drivers: Iterable[str]) -> Hours:
    values = {name: log.signals[signal_name("drivers", name)] for name in drivers}
    return hourly(log.times_us / SECOND, log.period_s, log.load_kw, values)
