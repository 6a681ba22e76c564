"""`emsd-tools backtest`."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from emsd.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console

    from emsd_tools.fleet import Result

SHOWN = {"short_min": "Short, min", "starts": "Starts", "running_h": "Running, h"}


@click.command()
@click.argument("fleet_file", type=Path, metavar="FLEET.yaml")
@click.option("--model", "models", multiple=True, metavar="NAME_OR_FILE", help="In place of the fleet's. Repeat it.")
@click.option("--out", type=Path, metavar="OUT.csv", help="Write every figure here; - is standard output.")
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Replays at a time. One per core by default.")
@click.option("--dask", metavar="ADDRESS", help="Run on the Dask cluster whose scheduler is here.")
def backtest(fleet_file: Path, models: tuple[str, ...], out: Path | None, jobs: int | None, dask: str | None) -> None:
    """Replay many ships' logs by many models, into one table."""
    from emsd.config.document import STANDARD_OUTPUT, read_document
    from emsd.replay.destinations import check_destinations, opened
    from emsd.report.terminal import plain_console, with_progress
    from emsd_tools.fleet import Fleet, jobs_of, run_job, workers, write_csv

    fleet_file = fleet_file.absolute()
    todo = jobs_of(read_document(fleet_file, Fleet), fleet_file.parent, models)
    inputs = {Path(path) for job in todo for path in (fleet_file, *job.files, job.ship.config, job.model) if path}
    check_destinations({"--out": out}, list(inputs), own_suffix=".csv")
    with workers(jobs, dask) as pool:
        results = list(with_progress(pool.map(run_job, todo), len(todo), "Replaying"))
    show(plain_console(stderr=out == STANDARD_OUTPUT), results)
    if out:
        text = io.StringIO()
        write_csv(results, text)
        with opened("--out", out) as file:
            file.write(text.getvalue().encode(errors="replace"))
    if errors := list(dict.fromkeys(f"{result.ship}: {result.error}" for result in results if result.error)):
        raise InputError("\n".join(errors))


def show(console: "Console", results: Sequence["Result"]) -> None:
    from rich import box
    from rich.table import Column, Table

    from emsd.report.terminal import printable, say

    names = (Column(name, overflow="fold") for name in ("Ship", "Model"))
    figures = (Column(name, justify="right", overflow="fold") for name in ("Forecast", *SHOWN.values(), "Cost"))
    table = Table(*names, *figures, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for result in results:
        table.add_row(*(printable(console, cell) for cell in (result.ship, result.model, *cells(result))))
    console.print(table)
    notes = [
        'Forecast: its error over that of "the load stays as it is". Pairs: emsd / the PMS alone.',
        "Cost: emsd's over the PMS's; above 1, emsd did worse.",
    ]
    if any(result.findings and result.findings.indicative for result in results):
        notes.append("~: the log is coarse, so the figure is indicative.")
    say(console, notes)


def cells(result: "Result") -> list[str]:
    from emsd.replay import Policy
    from emsd.report.wording import MEASURES

    if (findings := result.findings) is None:
        return ["failed"]
    ratio = findings.accuracy and findings.accuracy.error_ratio
    error = "-" if ratio is None else f"{ratio:.3f}"
    if not findings.outcomes:
        return [error]
    ours, theirs = findings.outcomes[Policy.EMSD], findings.outcomes[Policy.PMS]
    short, *others = (
        f"{measure.text(ours)} / {measure.text(theirs)}" for measure in MEASURES if measure.field in SHOWN
    )
    return [error, "~" * findings.indicative + short, *others, f"{ours.cost / theirs.cost:.3f}" if theirs.cost else "-"]
