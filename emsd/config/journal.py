"""The configuration's `journal`."""

from typing import Annotated

from msgspec import Meta, Struct


class JournalLimits(Struct, frozen=True):
    """The oldest records go when either is passed. `max_mb` counts millions of bytes, with the write-ahead log."""

    max_days: Annotated[float, Meta(gt=0, le=36500)] = 365.0
    max_mb: Annotated[float, Meta(ge=1, le=1e6)] = 1000.0
