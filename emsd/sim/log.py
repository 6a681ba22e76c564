"""The simulated ship as a recorded log."""

import csv
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from emsd.new_file import new_file
from emsd.sim.ship import PLANT, Ship

LOG_START = datetime(2000, 1, 1, tzinfo=UTC)


def save_log(ship: Ship, period_s: float, count: int, path: Path) -> None:
    """Each row says that it is simulated, so that no excerpt can pass for a real ship's."""
    signals = PLANT.signals()
    columns = {name: signals[name].column or name for name in next(ship.readings(period_s))}
    precision = "seconds" if period_s.is_integer() else "microseconds"
    times = (LOG_START + timedelta(seconds=tick * period_s) for tick in range(count))
    with (
        new_file(path) as file,
        click.progressbar(length=count, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time", *columns.values(), "source"])
        for block in ship.blocks(period_s, count):
            for values in zip(*(block[name].tolist() for name in columns), strict=True):
                time = next(times).isoformat(timespec=precision).replace("+00:00", "Z")
                writer.writerow([time, *(f"{value:g}" for value in values), "simulated"])
            bar.update(len(block["load_kw"]))
