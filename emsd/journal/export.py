"""A journal as CSV: one row per tick, with its signals and each section's hint."""

import csv
from datetime import datetime
from typing import IO

from emsd.journal.format import BusHint
from emsd.plant import signal_name
from emsd.sources.journal import Journal

HINT_COLUMNS = ("status", "action", "gensets", "reason", "text")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(journal: Journal, out: IO[str], since: datetime | None = None, until: datetime | None = None) -> None:
    """A signal that was not read is an empty cell. Sections that ties had joined show the same hint."""
    signals = journal.signal_names
    plants = [run.setup.plant for run in reversed(journal.runs.values())]
    sections = list(dict.fromkeys(section.name for plant in plants for section in plant.bus_sections))
    hint_columns = [signal_name(section, column) for section in sections for column in HINT_COLUMNS]
    table = csv.writer(out, lineterminator="\n")
    table.writerow(map(as_text, ["time", "sequence", *signals, *hint_columns]))
    for entry in journal.entries():
        snapshot = entry.snapshot
        if (since and snapshot.time < since) or (until and snapshot.time >= until):
            continue
        hints = {member: hint for hint in entry.said.hints for member in hint.members}
        time = snapshot.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        row: list[object] = [time, snapshot.tick, *map(snapshot.signals.get, signals)]
        for section in sections:
            row += _cells(hints.get(section))
        table.writerow(row)


def _cells(hint: BusHint | None) -> list[str]:
    if hint is None:
        return [""] * len(HINT_COLUMNS)
    return [hint.status, hint.action, as_text(", ".join(hint.gensets)), hint.reason, as_text(hint.text)]


def as_text(cell: str) -> str:
    """A spreadsheet would run a name such as `=DG1` as a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
