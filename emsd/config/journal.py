"""The configuration's `journal`."""

from typing import Annotated

from msgspec import Meta, Struct


class JournalLimits(Struct, frozen=True):
    max_days: Annotated[float, Meta(gt=0)] = 365.0
    max_mb: Annotated[float, Meta(ge=1)] = 1000.0
