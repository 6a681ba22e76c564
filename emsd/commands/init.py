"""`emsd init`."""

from importlib.resources import files
from pathlib import Path

import click

from emsd.new_file import new_file


@click.command()
@click.argument("path", metavar="[FILE]", type=click.Path(path_type=Path), default="emsd.yaml")
def init(path: Path) -> None:
    """Write a commented starting configuration.

    FILE is emsd.yaml unless named, and - is standard output. An existing file is never overwritten.
    """
    with new_file(path) as file:
        file.write(files("emsd.config").joinpath("starter.yaml").read_text(encoding="utf-8"))
    if path != Path("-"):
        click.echo(f"Wrote {path}. Enter your devices and gensets, then run: emsd probe --config {path}")
