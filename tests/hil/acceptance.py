"""Runs the steps on a rig, and keeps the record."""

import tempfile
from pathlib import Path

import click

from emsd.cli import BadInput
from emsd.errors import InputError
from emsd.new_file import new_file
from tests.hil.bench import Bench, ask_at_terminal, ask_nobody
from tests.hil.processes import Failed, NotApplicable, NotRun
from tests.hil.record import Entry, Record, Result
from tests.hil.rig import load_rig
from tests.hil.steps import steps_for

SIMULATED_RIG = Path(__file__).with_name("simulated.yaml")
RESULTS = {Failed: Result.FAILED, NotRun: Result.NOT_RUN, NotApplicable: Result.NOT_APPLICABLE}
EXIT_STATUS = {Result.PASSED: 0, Result.FAILED: 1, Result.NOT_RUN: 3}


def carry_out(step, bench):
    bench.notes = []
    try:
        step(bench)
    except tuple(RESULTS) as outcome:
        return Entry(step.func.__doc__, RESULTS[type(outcome)], (*bench.notes, str(outcome)))
    return Entry(step.func.__doc__, Result.PASSED, tuple(bench.notes))


def chosen(steps, prefixes):
    """Start-up is always among them, because it starts the daemon."""
    for prefix in prefixes:
        if not any(title.lower().startswith(prefix.lower()) for title in steps):
            raise InputError(f"--only: no step begins with {prefix!r}; the steps are {', '.join(steps)}")
    wanted = ("start-up", *(prefix.lower() for prefix in prefixes or [""]))
    return {title: step for title, step in steps.items() if title.lower().startswith(wanted)}


def accept(rig_file, record_file, operator=None, only=()):
    """The record is written anew after each step, so that a run which is cut off leaves a true one."""
    rig, config = load_rig(rig_file)
    ask = ask_at_terminal if operator else ask_nobody
    with tempfile.TemporaryDirectory() as folder, Bench(rig, config, Path(folder), ask) as bench:
        steps = steps_for(bench.stage)
        record, to_do = Record(rig, config, operator, steps), chosen(steps, only)
        with new_file(record_file) as file:
            file.write(record.markdown())
        for title, step in to_do.items():
            click.echo(f"{title}: {step.func.__doc__}")
            record.entries[title] = entry = carry_out(step, bench)
            click.echo(f"    {entry.result}: {entry.notes[-1]}")
            with click.open_file(record_file, "w", encoding="utf-8", atomic=True) as file:
                file.write(record.markdown())
    return record


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("rig", type=Path, default=SIMULATED_RIG)
@click.option("--record", type=Path, default="acceptance-record.md", show_default=True, help="A new file.")
@click.option("--operator", metavar="NAME", help="Who answers the prompts. Without one, such steps are not run.")
@click.option("--only", multiple=True, metavar="STEP", help="Run only the steps whose titles begin so.")
def main(rig, record, operator, only):
    """Run the acceptance tests on the rig that RIG describes, or on the simulator.

    Exits 0 if every step passed, 1 if one failed, and 3 if one was not run.
    """
    try:
        outcome = accept(rig, record, operator, only)
    except InputError as error:
        raise BadInput(str(error)) from error
    click.echo(f"{outcome.verdict()} The record is {record}.")
    raise SystemExit(EXIT_STATUS[outcome.result])
