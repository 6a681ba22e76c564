"""The options of every command that reads a log."""

import functools
from collections.abc import Callable
from typing import Any

import click

OPTIONS = (
    click.option("--load", multiple=True, metavar="COLUMN", help="The load's name, tag or number. Repeat it to sum."),
    click.option("--time", multiple=True, metavar="COLUMN", help="The time's column. Twice for a date and a time."),
    click.option("--day-first/--month-first", default=None, help="How to read a date such as 02/10/2023."),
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
