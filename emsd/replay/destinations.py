"""The files that a replay writes."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from emsd.config.document import STANDARD_OUTPUT
from emsd.errors import InputError

NOWHERE = Path(os.devnull)
# `--report *.csv` would otherwise make the first log the report.
INPUT_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".parquet", ".gz", ".sqlite", ".yaml", ".yml", ".npz", ".onnx")


def same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def with_companions(path: Path) -> list[Path]:
    """A journal is a folder, or a file with its write-ahead log beside it."""
    files = list(path.glob("*.sqlite")) if path.is_dir() else [path]
    return [Path(f"{file}{suffix}") for file in files for suffix in ("", "-wal", "-shm")]


def check_destinations(destinations: dict[str, Path | None], inputs: Sequence[Path], own_suffix: str = "") -> None:
    """Before any work is done: each can be written, and none is an input or another destination."""
    taken = {file: "an input" for path in inputs for file in with_companions(path)}
    for option, path in destinations.items():
        if path is None:
            continue
        with writing(option, path):
            for other, what in taken.items():
                if same_file(path, other):
                    raise InputError(f"{option}: {path} is {what}; name another file")
            if path.is_file() and path.suffix.lower() in set(INPUT_SUFFIXES) - {own_suffix}:
                raise InputError(f"{option}: {path} exists and looks like an input; name another file")
            place = path if path.exists() else path.parent
            if path != STANDARD_OUTPUT and (path.is_dir() or not os.access(place, os.W_OK) or not path.parent.is_dir()):
                raise InputError(f"{option}: cannot write {path}; name a file in a folder that exists and is writable")
        taken[path] = f"where {option} goes"


@contextmanager
def writing(option: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.EPIPE:  # as under `head`; click ends quietly
            raise
        raise InputError(f"{option}: cannot write {path}: {error.strerror}") from error


@contextmanager
def opened(option: str, path: Path) -> Iterator[IO[bytes]]:
    with writing(option, path), click.open_file(path, "wb") as file:
        yield file
        file.flush()
