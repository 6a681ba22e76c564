"""`emsd-tools paper`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from emsd.commands._log_options import log_options
from emsd.errors import InputError
from emsd_tools.extras import require
from emsd_tools.output import make_folder, write_whole

if TYPE_CHECKING:
    from emsd.sources.log.choices import Choices

SIMULATED_PERIOD_S = 10


@click.command()
@click.argument("logs", nargs=-1, type=Path, metavar="[LOG]...")
@click.option("--out", type=Path, required=True, metavar="FOLDER", help="Where the tables and plots go.")
@click.option("--windows", "most", type=click.IntRange(1, 1000), default=40, help="At most this many; 40 by default.")
@click.option("--samples", type=(click.IntRange(0), click.IntRange(0)), metavar="FIRST END", help="Only this part.")
@log_options
def paper(logs: tuple[Path, ...], out: Path, most: int, samples: tuple[int, int] | None, choices: "Choices") -> None:
    """Repeat the ship paper's experiment on a log or, without one, on a simulated ship in DP in heavy weather."""
    require("train")
    from emsd.sim.ship import Ship
    from emsd.sim.voyage import ITINERARIES
    from emsd.sources.log import read_log
    from emsd_tools.paper import experiment, report
    from emsd_tools.training.job import progress_bars

    if logs:
        log = read_log(logs, choices)
        load_kw, source = log.load_kw, f"{', '.join(path.name for path in logs)}, at {log.period_s:g} s"
        for note in log.notes:
            click.echo(note, err=True)
    else:
        load_kw = Ship(0, ITINERARIES["dp-heavy"]).record(SIMULATED_PERIOD_S, most * experiment.SAMPLES)["load_kw"]
        source = f"a simulated ship in DP in heavy weather, at {SIMULATED_PERIOD_S} s"
    windows = experiment.windows(load_kw[slice(*samples or (None,))], most)
    if not windows:
        raise InputError(f"{source}: found no window of {experiment.SAMPLES} samples without a gap")
    make_folder(out)
    with progress_bars() as track:
        by_window = [list(experiment.trials(window)) for window in track(windows, len(windows), "Windows")]
    tables = report.tables([trial for trials in by_window for trial in trials])
    text = f"# Means over {len(windows)} windows of {source}\n\n{tables}"
    write_whole(out / "results.md", text.encode())
    write_whole(out / "filter.png", report.filter_plot(windows[0]))
    write_whole(out / "forecasts.png", report.forecast_plot(by_window[0]))
    click.echo(f"{text}\nWrote results.md, filter.png and forecasts.png (the first window) to {out}.")
