"""`emsd-tools train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emsd.commands._log_options import log_options
from emsd.commands._number import Number
from emsd.outlook import MOST_HOURS
from emsd_tools.extras import require
from emsd_tools.output import check_writable, write_whole

if TYPE_CHECKING:
    from emsd.sources.log.choices import Choices


@click.command()
@click.argument("logs", nargs=-1, required=True, type=Path, metavar="LOG...")
@click.option("--model", "kind", required=True, metavar="KIND", help="adaptive, bp, rbf, elman, icoa-svr or hy-attn.")
@click.option("--out", type=Path, required=True, metavar="FILE", help="The model to write; it ends in .npz.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="The same seed gives the same model.")
@click.option("--trainer", metavar="NAME", help="bp, elman: adam, lm or gdx. rbf: adam, exact or incremental.")
@click.option("--published", is_flag=True, help="bp, rbf, elman: the paper's sizes, error goal and trainer.")
@click.option("--lags", type=click.IntRange(1, 60), help="bp, rbf, elman: how many samples the network reads.")
@click.option("--hidden", type=click.IntRange(1, 64), help="bp, rbf, elman: how many hidden units it has.")
@click.option("--spread", type=Number(0.01, 100), help="rbf: the distance at which a unit gives one half.")
@click.option("--tune", is_flag=True, help="rbf: let the coyote optimiser find the spread.")
@click.option(
    "--outlook",
    type=click.IntRange(1, MOST_HOURS),
    metavar="HOURS",
    help="icoa-svr, hy-attn: train for `emsd outlook`, on hourly means and so many hours ahead.",
)
@click.option("--driver", multiple=True, metavar="COLUMN", help="icoa-svr, hy-attn: another input. Repeat it for more.")
@log_options
def train(logs: tuple[Path, ...], kind: str, out: Path, seed: int, choices: "Choices", **options: Any) -> None:
    """Train a model on recorded logs, and print its error on the last part of each, which it never saw."""
    require("train")
    check_writable(out, ".npz")
    from emsd.forecast.model_file import encode
    from emsd.outlook.past import read_with_drivers
    from emsd.plant import Plant
    from emsd_tools.training.card import describe
    from emsd_tools.training.job import Job, progress_bars
    from emsd_tools.training.outlook import against_yesterday, by_the_hour
    from emsd_tools.training.recipes import recipe_for, trained

    drivers = tuple(dict.fromkeys(options["driver"]))
    options["driver"] = drivers or None
    options = {name: value for name, value in options.items() if value is not None and value is not False}
    recipe = recipe_for(kind, options)
    read = {str(path): read_with_drivers([path], choices, Plant(), drivers) for path in logs}
    for name, log in read.items():
        for note in log.notes:
            click.echo(f"{name}: {note}", err=True)
    if "outlook" in options:
        read = {name: by_the_hour(log, drivers) for name, log in read.items()}
    with progress_bars() as track:
        model = trained(recipe, job := Job(kind, read, seed, options, track))
    rivals = [against_yesterday(model, job)] if "outlook" in options else []
    write_whole(out, encode(model))
    click.echo("\n".join([f"Wrote {out}.\n", describe(model.header), *rivals]))
