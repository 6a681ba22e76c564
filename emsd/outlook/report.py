"""What an outlook says. Its JSON form is the same from `emsd outlook --json` and `GET /api/outlook`."""

from datetime import datetime

from msgspec import Struct

SCHEMA = 1


class Record(Struct, frozen=True):
    """The mean absolute errors of recent forecasts. Unless those hours were `unseen` in training, they flatter it."""

    forecasts: int
    unseen: bool
    error_kw: float
    yesterday_error_kw: float


class Hour(Struct, frozen=True):
    """`deciles_kw` are of the hour's mean. `gensets` carry its `peak_kw`; if they are `short`, not even all can."""

    time: datetime
    deciles_kw: list[float]
    peak_kw: float
    gensets: tuple[str, ...]
    short: bool


class ServiceWindow(Struct, frozen=True):
    """The others can do without this set from `start` to `end`."""

    genset: str
    start: datetime
    end: datetime


class Outlook(Struct, frozen=True, kw_only=True):
    """`text` says how far to trust it. `beats_yesterday` is null where that cannot be told."""

    schema: int = SCHEMA
    model: str
    text: str
    beats_yesterday: bool | None
    record: Record
    modes: tuple[str, ...]
    unavailable: tuple[str, ...]
    hours: list[Hour]
    service_windows: list[ServiceWindow]
