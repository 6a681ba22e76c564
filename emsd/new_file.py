"""Writing a text file that must not replace another."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from emsd.errors import InputError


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
