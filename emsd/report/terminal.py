"""The progress bar and the closing table."""

from collections.abc import Iterable
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

from emsd.plant import Plant
from emsd.replay import Findings
from emsd.report import wording

Item = TypeVar("Item")


def plain_console(*, stderr: bool = False) -> Console:
    """Names from a user's files are never read as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def with_progress(items: Iterable[Item], count: int, doing: str) -> Iterable[Item]:
    console = plain_console(stderr=True)
    return track(items, doing, count, console=console, transient=True) if console.is_terminal else items


def printable(console: Console, text: str) -> str:
    text = "".join(character if character.isprintable() else " " for character in text)
    return text.encode(console.encoding, "replace").decode(console.encoding)


def say(console: Console, lines: Iterable[str]) -> None:
    for line in lines:
        console.print(printable(console, line), soft_wrap=True)


def show_findings(console: Console, findings: Findings, plant: Plant) -> None:
    say(console, wording.status_notes(findings))
    if findings.outcomes:
        table = Table("", box=box.SIMPLE_HEAD, pad_edge=False)
        for policy in findings.outcomes:
            table.add_column(policy, justify="right", overflow="fold")
        for measure in wording.MEASURES:
            table.add_row(measure.label, *map(measure.text, findings.outcomes.values()))
        console.print(table)
    say(console, [*wording.verdicts(findings), wording.forecast_verdict(findings), *wording.caveats(findings, plant)])
