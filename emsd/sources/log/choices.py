"""What the user says about a log, where the file does not say it itself."""

from msgspec import Struct


class Choices(Struct, frozen=True):
    """A column is given by its name, its tag or its number from 1. Several `load` columns are summed."""

    load: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    day_first: bool | None = None
