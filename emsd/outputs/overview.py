"""What the dashboard and `emsd status` show: the body of `GET /api/overview`."""

from typing import Generic, TypeVar

from msgspec import Raw, Struct

from emsd.advice import Advice
from emsd.outputs.links import Link
from emsd.outputs.recent import Accuracy, PastHint, Trend

TREND_TICKS = 61


class View(Struct, frozen=True):
    """One tick. `trends` and `accuracy` have an entry for each of the advice's sections."""

    advice: Advice
    trends: list[Trend]
    accuracy: list[Accuracy | None]
    links: list[Link]
    hints: list[PastHint]
    outlook: Raw  # the body of `GET /api/outlook`, or null if none is configured


Encoding = TypeVar("Encoding", View, Raw)


class Overview(Struct, Generic[Encoding], frozen=True):
    """`age_s` is null before the first advice. `view` is null then, and once the age has reached `valid_s`.

    `page` is a checksum of the dashboard's files.
    """

    page: int
    period_s: float
    valid_s: float
    age_s: float | None
    view: Encoding | None
