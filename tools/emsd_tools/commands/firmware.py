"""`emsd-tools firmware`."""

from pathlib import Path

import click

from emsd.commands._number import Number
from emsd_tools.extras import require
from emsd_tools.output import make_folder, write_whole

KINDS = ("bp", "rbf", "elman", "adaptive")


@click.command()
@click.argument("kinds", nargs=-1, type=click.Choice(KINDS), metavar="[KIND]...")
@click.option("--out", type=Path, required=True, metavar="FOLDER", help="firmware_models/emsd_models replaces them.")
@click.option("--effort", type=Number(0.0001, 4), default=1, help="Scales the data and the steps; 1 is shipped.")
def firmware(kinds: tuple[str, ...], out: Path, effort: float) -> None:
    """Rebuild the shipped models from simulated loads: for each kind, its .npz, its .onnx and its card."""
    require("train")
    make_folder(out)
    from emsd_tools.training.firmware import build, files
    from emsd_tools.training.job import progress_bars

    for kind in kinds or KINDS:
        with progress_bars() as track:
            model = build(kind, effort, track)
        for name, content in files(model):
            write_whole(out / name, content)
            click.echo(f"Wrote {out / name}")
