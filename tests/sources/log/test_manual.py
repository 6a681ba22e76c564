import click

from emsd.commands._log_options import log_options
from emsd.sources.log import grid, tables
from emsd.sources.log.clock import Fault
from tests.manual import assert_generated, table


def test_the_manual_has_every_option():
    command = click.command()(log_options(lambda: None))
    records = (option.get_help_record(click.Context(command)) for option in command.params)
    rows = [(f"`{usage}`".replace("|", "\\|"), meaning.partition("  [")[0]) for usage, meaning in records]
    assert_generated("logs.md", "options", table(("Option", "Says"), rows))


def test_the_manual_has_every_fault():
    assert_generated("logs.md", "faults", "\n".join(f"- {fault}" for fault in Fault))


def test_the_manual_has_the_limits():
    limits = [
        ("A text or Parquet file", f"{tables.MAX_MB:,} MB"),
        ("A workbook", f"{tables.MAX_WORKBOOK_MB} MB"),
        ("Rows in a file", f"{tables.MAX_ROWS:,}"),
        ("Periods in a voyage", f"{grid.MAX_TICKS:,}"),
    ]
    assert_generated("logs.md", "limits", table(("What", "At most"), limits))
