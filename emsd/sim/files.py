"""What the simulator writes: the ship as a log, and the configuration that reads its devices."""

import csv
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO

import click
import msgspec
import yaml
from msgspec import Struct, structs

from emsd.config import Config
from emsd.errors import InputError
from emsd.sim.ship import PLANT, Ship

LOG_START = datetime(2000, 1, 1, tzinfo=UTC)


@contextmanager
def new_file(path: Path) -> Iterator[IO[str]]:
    """A file that does not exist yet, or standard output for `-`. It is made by the first write."""
    if path.is_file():
        raise InputError(f"{path} exists, and is left as it is; name a new file")
    try:
        with click.open_file(path, "w", encoding="utf-8", lazy=True) as file:
            yield file
            file.flush()
    except click.FileError as error:
        raise InputError(f"cannot write {path}: {error.message}") from error
    except BrokenPipeError:  # as under `head`; click ends quietly
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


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


def hurried(config: Config, speed: float) -> Config:
    """`emsd run` keeps real time, so beside a faster ship its period and timers must be that much shorter."""

    def shorter(record: Struct) -> dict[str, float]:
        return {key: value / speed for key, value in structs.asdict(record).items() if key.endswith("_s")}

    return structs.replace(
        config,
        period_s=config.live_period_s / speed,
        costs=structs.replace(config.costs, start=config.costs.start / speed),
        pms=config.pms and structs.replace(config.pms, **shorter(config.pms)),
        gensets=tuple(structs.replace(genset, **shorter(genset)) for genset in config.gensets),
    )


def settings(value: object) -> object:
    """Plain data for YAML, without the keys that are at their defaults."""
    if isinstance(value, Struct):
        written = (field for field in structs.fields(value) if getattr(value, field.name) not in (field.default, {}))
        return {field.encode_name: settings(getattr(value, field.name)) for field in written}
    if isinstance(value, dict):
        return {key: settings(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [settings(item) for item in value]
    return msgspec.to_builtins(value, enc_hook=str)


def save_configuration(config: Config, path: Path) -> None:
    """The same command may be given again, but a file that says anything else is left as it is."""
    body = yaml.safe_dump(settings(config), sort_keys=False, default_flow_style=None, width=120, allow_unicode=True)
    text = f"# This configuration reads a simulated plant.\n{body}"
    with suppress(OSError):
        if path.is_file() and path.stat().st_size == len(text.encode()) and path.read_bytes() == text.encode():
            return
    with new_file(path) as file:
        file.write(text)
