"""`emsd probe`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from emsd.signals import Signal
    from emsd.sources.modbus.poller import Reading
    from emsd.sources.modbus.survey import Finding

UNWRAPPED = 1000


@click.command()
@click.option("--config", "path", type=click.Path(path_type=Path), required=True, help="The configuration file.")
def probe(path: Path) -> None:
    """Read every mapped signal once, for commissioning.

    Shows each signal's raw words, value and round-trip time. For a value that looks wrong, it tries the neighbouring
    addresses and the other orders, types and signs. Exits 1 if a signal is missing or looks wrong.
    """
    import asyncio

    from emsd.config import load_config
    from emsd.errors import InputError
    from emsd.sources.modbus.survey import survey

    config = load_config(path)
    if not any(signal.device for signal in config.signals().values()):
        raise InputError(f"{path}: no signal has a `device` and an `address`, so there is nothing to read")
    findings = asyncio.run(survey(config))
    show_table(findings)
    troubled = [finding for finding in findings if finding.problem]
    show_problems(troubled)
    click.echo(f"\n{len(findings) - len(troubled)} of {len(findings)} signals look right.")
    sys.exit(1 if troubled else 0)


def show_table(findings: "list[Finding]") -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for title in ("Signal", "Device", "Register", "Words", "Value", "ms", ""):
        table.add_column(title, justify="right" if title in ("Value", "ms") else "left", overflow="fold")
    for finding in findings:
        reading = finding.reading
        table.add_row(
            finding.name,
            finding.signal.device,
            register(finding.signal),
            words(reading),
            "-" if reading.value is None else f"{reading.value:.7g}",
            "-" if reading.round_trip_s is None else f"{1000 * reading.round_trip_s:.1f}",
            "missing" if reading.problem else "doubtful" if finding.doubt else "ok",
            style="yellow" if finding.problem else None,
        )
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else UNWRAPPED).print(table)


def show_problems(troubled: "list[Finding]") -> None:
    """Signals that share a cause share a line, unless there is more to say about one."""
    groups: dict[object, list[Finding]] = {}
    for finding in troubled:
        groups.setdefault(finding.name if finding.suggestions else finding.problem, []).append(finding)
    for group in groups.values():
        click.echo(f"\n{', '.join(finding.name for finding in group)}: {group[0].problem}")
        for suggestion in group[0].suggestions:
            keys = ", ".join(f"{key}: {setting(value)}" for key, value in suggestion.change.items())
            click.echo(f"  with {keys} it reads {suggestion.reading.value:.7g} (words {words(suggestion.reading)})")


def setting(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def register(signal: "Signal") -> str:
    place = f"{signal.table} {signal.address}"
    if signal.table.has_bits:
        return place
    if signal.bit is not None:
        return f"{place} bit {signal.bit}"
    return f"{place} {signal.type}" + (f" {signal.order}" if signal.type.words > 1 else "")


def words(reading: "Reading") -> str:
    return " ".join(f"{word:04X}" for word in reading.words) or "-"
