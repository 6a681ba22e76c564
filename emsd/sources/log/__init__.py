"""The one reader of recorded logs. It needs a table library, so the daemon never imports it."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from msgspec import Struct

from emsd.errors import InputError
from emsd.plant import Plant
from emsd.snapshot import Snapshot
from emsd.sources.log.choices import Choices
from emsd.window import Samples

NO_CHOICES = Choices()
NO_PLANT = Plant()


class Log(Struct, frozen=True):
    """One value per tick and signal, NaN where it is missing. `load_kw` is the whole plant's load.

    `signals` is keyed by the names of `Plant.signals`. `notes` say what the reader chose and what it mended.
    """

    start: datetime
    period_s: float
    load_kw: Samples
    signals: dict[str, Samples]
    notes: tuple[str, ...] = ()

    @property
    def ticks(self) -> int:
        return len(self.load_kw)

    def snapshots(self) -> Iterator[Snapshot]:
        for tick in range(self.ticks):
            readings = {name: None if np.isnan(v[tick]) else float(v[tick]) for name, v in self.signals.items()}
            yield Snapshot(tick, self.start + timedelta(seconds=tick * self.period_s), readings)


def read_log(
    paths: Sequence[Path], choices: Choices = NO_CHOICES, plant: Plant = NO_PLANT, period_s: float | None = None
) -> Log:
    """The files of one voyage, with the signals that `plant` maps. Without `period_s`, at the log's own period."""
    columns = {name: signal.column for name, signal in plant.signals().items() if signal.column}
    try:
        table = pl.concat(pl.read_csv(path, try_parse_dates=True, infer_schema_length=None) for path in paths)
        times = table["time"].dt.replace_time_zone("UTC")
        seconds = (times - times[0]).dt.total_microseconds().to_numpy() / 1e6
        values = {name: table[column].to_numpy() for name, column in columns.items()}
        values["load_kw"] = table.select(pl.sum_horizontal(choices.load or "load_kw")).to_series().to_numpy()
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{paths[0]}: {error}") from error
    period_s = period_s or float(np.median(np.diff(seconds)))
    ticks = np.rint(seconds / period_s).astype(int)
    signals = {name: np.full(ticks[-1] + 1, np.nan) for name in values}
    for name, series in values.items():
        signals[name][ticks] = series
    return Log(times[0], period_s, signals["load_kw"], signals)
