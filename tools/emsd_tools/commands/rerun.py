"""`emsd-tools rerun`."""

from pathlib import Path

import click

from emsd.errors import InputError
from emsd_tools.extras import require
from emsd_tools.output import make_folder, write_whole


@click.command()
@click.argument("paper", type=click.Choice(["icoa-svr", "hy-attn"]))
@click.argument("folder", type=Path)
@click.option("--out", type=Path, required=True, metavar="FOLDER", help="Where the tables and plots go.")
@click.option(
    "--only",
    multiple=True,
    metavar="PART",
    help="icoa-svr: day, month, convergence or speed. hy-attn: markets or kansai. Repeat it for more.",
)
@click.option("--quick", is_flag=True, help="Only try the set-up, with too little work for the figures to count.")
def rerun(paper: str, folder: Path, out: Path, only: tuple[str, ...], quick: bool) -> None:
    """Repeat a day-ahead paper's experiments on the hourly data sets in FOLDER."""
    require("train")
    from emsd_tools.day_ahead import attention, svr_accuracy, svr_searches
    from emsd_tools.day_ahead.finding import Setting
    from emsd_tools.training.job import progress_bars

    parts = {
        "icoa-svr": {
            "day": svr_accuracy.papers_day,
            "month": svr_accuracy.month,
            "convergence": svr_searches.convergence,
            "speed": svr_searches.speed,
        },
        "hy-attn": {"markets": attention.markets, "kansai": attention.kansai},
    }[paper]
    if unknown := [name for name in only if name not in parts]:
        raise InputError(f"--only is {unknown[0]!r}, and for {paper} should be one of {', '.join(parts)}")
    make_folder(out)
    for name in only or parts:
        with progress_bars() as track:
            finding = parts[name](Setting(folder, quick, track))
        text = finding.text + ("\nThis was a quick run: its figures do not count.\n" if quick else "")
        write_whole(out / f"{name}.md", text.encode())
        write_whole(out / f"{name}.png", finding.png())
        click.echo(f"{text}\nWrote {name}.md and {name}.png to {out}.\n")
