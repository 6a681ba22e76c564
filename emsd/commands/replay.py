"""`emsd replay`."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING

import click

from emsd.commands._log_options import log_options

if TYPE_CHECKING:
    from rich.console import Console

    from emsd.plant import Plant
    from emsd.sources.journal import Journal
    from emsd.sources.log import Log
    from emsd.sources.log.choices import Choices


@click.command()
@click.argument("logs", nargs=-1, required=True, type=Path, metavar="LOG...")
@click.option("--config", "config_file", type=Path, metavar="FILE", help="The plant. Without it, emsd only forecasts.")
@click.option("--model", metavar="NAME_OR_FILE", help="Overrides the configuration's model.")
@click.option("--jsonl", type=Path, metavar="OUT", help="Write each advice here; - is standard output.")
@click.option("--report", type=Path, metavar="OUT.html", help="Write a page with the figures and charts.")
@click.option(
    "--what-if", is_flag=True, help="For a journal: let a simulated plant obey, in place of the recorded one."
)
@log_options
def replay(
    logs: tuple[Path, ...],
    config_file: Path | None,
    model: str | None,
    jsonl: Path | None,
    report: Path | None,
    what_if: bool,
    choices: "Choices",
) -> None:
    """Advise on a recorded log, and show what the advice would have saved.

    LOG is CSV or TSV text (gzipped or not), an Excel workbook, Parquet, or the daemon's journal.
    Several files make one voyage.
    """
    from emsd.config import load_config
    from emsd.config.document import STANDARD_OUTPUT
    from emsd.plant import Plant
    from emsd.replay.destinations import check_destinations
    from emsd.report.terminal import plain_console
    from emsd.sources.journal import Journal, is_journal
    from emsd.sources.log import NO_CHOICES, read_log

    config = load_config(config_file) if config_file else None
    model = model or (config.model if config else None)
    console = plain_console(stderr=STANDARD_OUTPUT in (jsonl, report))
    inputs = [*logs, *(Path(path) for path in (config_file, model) if path and Path(path).exists())]
    check_destinations({"--jsonl": jsonl, "--report": report}, inputs)
    plant, period_s = config or Plant(), config.period_s if config else None
    if is_journal(logs[0]):
        with Journal(logs[0]) as journal:
            as_recorded = journal.recorded_with(config, model) and period_s in (None, journal.period_s)
            if as_recorded and len(logs) == 1 and choices == NO_CHOICES and not what_if:
                repeat_journal(journal, model, jsonl, console)
                if not report:
                    return
                jsonl = None
            if config is None:
                plant, model = journal.plant, model or journal.model
    replay_log(read_log(logs, choices, plant, period_s), logs, plant, model, jsonl, report, console)


def repeat_journal(journal: "Journal", model: str | None, jsonl: Path | None, console: "Console") -> None:
    from emsd.journal.repeat import repeat
    from emsd.replay.destinations import NOWHERE, opened
    from emsd.report.terminal import say, with_progress

    ticks = identical = same_hints = 0
    with opened("--jsonl", jsonl or NOWHERE) as lines:
        for repeated in with_progress(repeat(journal, model), len(journal), "Repeating"):
            ticks, identical, same_hints = ticks + 1, identical + repeated.identical, same_hints + repeated.same_hints
            lines.write(repeated.advice.to_json() + b"\n")
    hints = "" if identical == ticks else f" {same_hints} have the same hints."
    say(console, [f"{identical} of {ticks} advices are identical to those recorded.{hints}"])


def replay_log(
    log: "Log",
    paths: tuple[Path, ...],
    plant: "Plant",
    model: str | None,
    jsonl: Path | None,
    report: Path | None,
    console: "Console",
) -> None:
    from emsd.forecast.models import DEFAULT_MODEL, load_model
    from emsd.replay import Replay
    from emsd.replay.destinations import NOWHERE, opened
    from emsd.report import terminal, wording

    run = Replay(log, plant, load_model(model or DEFAULT_MODEL, log.period_s))
    gc.freeze()  # the collector need not search the libraries again and again
    terminal.say(console, [wording.extent(log), *log.notes])
    with opened("--jsonl", jsonl or NOWHERE) as lines:
        for advice in terminal.with_progress(run.advices(), log.ticks, "Replaying"):
            lines.write(advice.to_json() + b"\n")
    findings = run.findings()
    terminal.show_findings(console, findings, plant)
    if report:
        from emsd.report.page import render

        page = render(run, findings, [path.resolve().name for path in paths]).encode(errors="replace")
        with opened("--report", report) as file:
            file.write(page)
