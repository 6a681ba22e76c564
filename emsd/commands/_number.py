"""The type of every option that takes a fraction."""

import math
from typing import Any

import click


class Number(click.FloatRange):
    """click's range lets NaN through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail(f"{value!r} is not a number.", param, ctx) if math.isnan(number) else number
