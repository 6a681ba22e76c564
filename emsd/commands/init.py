"""`emsd init`."""

from importlib.resources import files
from pathlib import Path

import click

from emsd.errors import InputError


@click.command()
@click.argument("path", metavar="[FILE]", type=click.Path(path_type=Path), default="emsd.yaml")
def init(path: Path) -> None:
    """Write a commented starting configuration.

    FILE is emsd.yaml unless named, and - is standard output. An existing file is never overwritten.
    """
    text = files("emsd.config").joinpath("starter.yaml").read_text(encoding="utf-8")
    if path == Path("-"):
        click.echo(text, nl=False)
        return
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError as error:
        raise InputError(f"{path}: exists already, and is left as it is; name another file") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    click.echo(f"Wrote {path}. Enter your devices and gensets, then run: emsd probe --config {path}")
