"""The configuration's `devices`."""

from typing import Annotated

from msgspec import Meta, Struct


class Device(Struct, frozen=True):
    url: str
    unit: Annotated[int, Meta(ge=0, le=255)] = 1
