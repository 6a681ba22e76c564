"""The configuration's `outlook`."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

from emsd.outlook import MOST_HOURS
from emsd.plant import Name, Plant

Hours = Annotated[int, Meta(ge=1, le=MOST_HOURS)]


class OutlookSettings(Struct, frozen=True):
    """Nobody knows tomorrow's mode, so the reserve is that of every mode unless `modes` lists those to plan for."""

    model: str
    hours: Hours | None = None
    service_h: Hours = 4
    modes: tuple[Name, ...] | None = None


def outlook_faults(settings: OutlookSettings | None, plant: Plant) -> Iterator[str]:
    for name in (settings and settings.modes) or ():
        if name not in plant.modes:
            yield f"outlook.modes: found {name!r}; the `modes` are {', '.join(plant.modes) or 'none'}"
