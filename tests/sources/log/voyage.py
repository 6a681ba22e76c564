"""One short voyage, to be written down in many ways."""

from datetime import UTC, datetime, timedelta

import numpy as np

from emsd.plant import Plant
from emsd.sources.log import read_log
from emsd.sources.log.choices import Choices

START = datetime(2024, 1, 30, 23, 55, tzinfo=UTC)
TIMES = [START + timedelta(seconds=10 * row) for row in range(60)]
LOADS = [900.5 + 7 * row for row in range(60)]


def iso(time):
    return time.isoformat().replace("+00:00", "Z")


def table(header="time,load_kw", row=lambda time, kw: f"{iso(time)},{kw}", times=TIMES, loads=LOADS):
    return "\n".join([header, *map(row, times, loads)]) + "\n"


def write(folder, content, name="log.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(folder, *contents, plant=None, period_s=None, **choices):
    paths = [write(folder, content, f"log{number}.csv") for number, content in enumerate(contents)]
    return read_log(paths, Choices(**choices), plant or Plant(), period_s)


def assert_voyage(log, start=START, loads=LOADS):
    assert (log.start, log.period_s) == (start, 10)
    np.testing.assert_array_equal(log.load_kw, loads)


def without(*rows):
    return [np.nan if row in rows else kw for row, kw in enumerate(LOADS)]
