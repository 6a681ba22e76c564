"""`emsd-tools export`."""

from pathlib import Path

import click

from emsd_tools.extras import require
from emsd_tools.output import check_writable, write_whole


@click.command()
@click.argument("file", type=Path)
@click.option("--onnx", "out", type=Path, required=True, metavar="OUT", help="The file to write; it ends in .onnx.")
def export(file: Path, out: Path) -> None:
    """Write a trained .npz model as ONNX, and check that both give the same forecasts."""
    require("train")
    check_writable(out, ".onnx")
    from emsd.forecast.models import read_model
    from emsd_tools.onnx_export import to_onnx

    content, difference = to_onnx(read_model(file))
    write_whole(out, content)
    click.echo(f"Wrote {out} ({len(content) / 1000:,.0f} kB). It is within {difference:.0e} of NumPy on trial loads.")
