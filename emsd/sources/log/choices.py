"""What the user says about a log, where the file does not say it itself."""

from typing import Annotated

from msgspec import Meta, Struct


class Choices(Struct, frozen=True):
    """Each field is the option of that name. A column is given by its name, its tag or its number from 1."""

    load: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    day_first: bool | None = None
    decimal_comma: bool | None = None
    unit: str | None = None
    time_zone: str | None = None
    hold_s: Annotated[float, Meta(ge=0.001, le=1e7)] | None = None
    tags: str | None = None
    values: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.unit and self.unit.lower() not in ("w", "kw", "mw"):
            raise ValueError(f"`unit` is {self.unit!r}; expected W, kW or MW")
