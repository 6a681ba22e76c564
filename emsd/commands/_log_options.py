"""The options of every command that reads a log."""

import functools
from collections.abc import Callable
from typing import Any

import click

from emsd.commands._number import Number

OPTIONS = (
    click.option("--load", multiple=True, metavar="COLUMN", help="The load's name, tag or number. Repeat it to sum."),
    click.option("--time", multiple=True, metavar="COLUMN", help="The time's column. Twice for a date and a time."),
    click.option("--day-first/--month-first", default=None, help="How to read a date such as 02/10/2023."),
    click.option("--decimal-comma/--decimal-point", default=None, help="How to read a number such as 1,234."),
    click.option(
        "--unit",
        type=click.Choice(["W", "kW", "MW"], case_sensitive=False),
        metavar="W|kW|MW",
        help="The unit of the powers.",
    ),
    click.option("--time-zone", metavar="ZONE", help="The zone of times that name none, such as Europe/Oslo."),
    click.option(
        "--hold",
        "hold_s",
        type=Number(0.001, 1e7),
        metavar="SECONDS",
        help="For a logger that writes only changes: how long a value lasts.",
    ),
    click.option("--tags", metavar="COLUMN", help="In a log with a row per tag: the column of tags."),
    click.option("--values", metavar="COLUMN", help="In a log with a row per tag: the column of values."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet."),
    click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp932, if names look garbled."),
)


def log_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them to the command as one argument, `choices`, which `read_log` takes."""

    @functools.wraps(command)
    def with_choices(**options: Any) -> None:
        from emsd.sources.log.choices import Choices

        choices = Choices(**{name: options.pop(name) for name in Choices.__struct_fields__})
        command(choices=choices, **options)

    for option in reversed(OPTIONS):
        option(with_choices)
    return with_choices
