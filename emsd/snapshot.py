"""Everything that was read in one tick."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

Readings = Mapping[str, float | None]


class Snapshot(Struct, frozen=True):
    """`tick` counts periods and drives every timer; it may skip. `time` is UTC, and only a label and a calendar.

    `signals` is keyed by the names of `Plant.signals`, such as `load_kw` and `DG1.online`. A signal that is mapped
    but was not read is None; one that is not mapped is absent. Flags are 0 or 1.
    """

    tick: int
    time: datetime
    signals: Readings
