"""The test record, in Markdown."""

import hashlib
import platform
import re
from collections import Counter
from datetime import UTC, datetime
from enum import StrEnum
from importlib.metadata import version

from msgspec import Struct

FORMAT = 1


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "FAILED"
    NOT_RUN = "not run"
    NOT_APPLICABLE = "not applicable"


class Entry(Struct, frozen=True):
    expected: str
    result: Result = Result.NOT_RUN
    notes: tuple[str, ...] = ("The run ended before this step was done",)


def plain(text):
    """Names and reasons stay text in a table."""
    return re.sub(r"([\\|<>\[\]*&])", r"\\\1", " ".join(str(text).split()))


def row(*cells):
    return f"| {' | '.join(cells)} |"


class Record:
    """Every step is "not run" until it has been done."""

    def __init__(self, rig, config, operator, steps):
        self.rig, self.config = rig, config
        self.entries = {title: Entry(step.func.__doc__) for title, step in steps.items()}
        self.facts = {
            "Record format": FORMAT,
            "Begun": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
            "Operator": operator or "none",
            "emsd": version("emsd"),
            "Computer": f"{platform.platform()}, Python {platform.python_version()}",
            "Configuration": f"{rig.config.name}, SHA-256 {hashlib.sha256(rig.config.read_bytes()).hexdigest()}",
            "Period": f"{config.live_period_s:g} s",
            "Limits": f"load within {rig.tolerance_pct:g} %, a reaction within {rig.within_s:g} s, a stop hint within "
            f"{rig.stop_within_s:g} s, at most {rig.most_skipped_pct:g} % of ticks skipped",
            **{f"Device {name}": f"{text}, at {config.devices[name].url}" for name, text in rig.equipment.items()},
            **{f"Device {name}": "simulated" for name in rig.simulated},
        }

    @property
    def result(self):
        results = {entry.result for entry in self.entries.values()}
        return next((result for result in (Result.FAILED, Result.NOT_RUN) if result in results), Result.PASSED)

    def verdict(self):
        counts = Counter(entry.result for entry in self.entries.values())
        word = {Result.PASSED: "PASSED", Result.FAILED: "FAILED", Result.NOT_RUN: "INCOMPLETE"}[self.result]
        scope = "" if self.rig.equipment else " Every device was simulated: no real controller took part."
        return (
            f"{word}: {', '.join(f'{counts[result]} {result.lower()}' for result in Result if counts[result])}.{scope}"
        )

    def markdown(self):
        lines = [f"# Acceptance test record: {plain(self.rig.name)}", "", f"**{self.verdict()}**", ""]
        lines += [row("Item", "Value"), row("---", "---")]
        lines += [row(plain(item), plain(value)) for item, value in self.facts.items()]
        lines += ["", row("No.", "Step", "Result", "Expected", "Done and seen"), row(*["---"] * 5)]
        for number, (title, entry) in enumerate(self.entries.items(), 1):
            lines.append(
                row(str(number), plain(title), entry.result, entry.expected, "<br>".join(map(plain, entry.notes)))
            )
        return "\n".join([*lines, "", "Witness, date and signature:", ""])
