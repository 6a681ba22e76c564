"""All that the planner and the guards know about one bus in one tick."""

from collections.abc import Collection
from typing import Any, Self

from msgspec import Struct, structs

from emsd.advice import Action, GensetState, Hint, Reason
from emsd.bus import Bus, Source
from emsd.gensets import Unit
from emsd.plant import Plant

Lineup = tuple[Unit, ...]


class Situation(Struct, frozen=True):
    """`peak_kw` is the raw load's over the last five minutes; `trusted` speaks of those minutes too.

    A stop is judged on `bus`, which knows what other buses surely have; a start on `promised`, which knows their hints.
    """

    plant: Plant
    bus: Bus
    promised: Bus
    units: Lineup
    counted: Lineup
    online: Lineup
    load_kw: float
    peak_kw: float
    warm: bool
    blinking: bool
    trusted: bool
    stop_blocked: bool

    @classmethod
    def of(cls, plant: Plant, bus: Bus, promised: Bus, units: Lineup, **facts: Any) -> Self:
        counted = tuple(unit for unit in units if unit.counted)
        online = tuple(unit for unit in counted if unit.state is GensetState.ONLINE)
        return cls(plant, bus, promised, units, counted, online, **facts)

    def joined_by(self, unit: Unit) -> Self:
        """As it will be once this set carries load."""
        return structs.replace(self, counted=(*self.counted, unit), online=(*self.online, unit))

    def without(self, unit: Unit) -> Lineup:
        return tuple(other for other in self.counted if other is not unit)

    def spare(self, starts: Collection[Unit]) -> Lineup:
        """The sets that could start besides these. One that has just failed is the last resort."""
        ready = tuple(unit for unit in self.units if unit.may_start and unit not in starts)
        return tuple(unit for unit in ready if not unit.failed) or ready


class Plan(Struct, frozen=True):
    """What would pay: sets to start, or else sets of which one should stop, the best first.

    `reserved` is a set that the present load does not need, and that is worth keeping.
    """

    reason: Reason
    why: str
    starts: Lineup = ()
    stops: Lineup = ()
    reserved: Unit | None = None


def names(units: Collection[Source]) -> str:
    *others, last = [unit.name for unit in units] or ["no set"]
    return f"{', '.join(others)} and {last}" if others else last


def kilowatts(kw: float) -> str:
    return f"{kw:,.0f} kW" if abs(kw) >= 100 else f"{kw:.3g} kW"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2g} s"
    return f"{seconds / 60:.0f} min" if seconds < 2 * 3600 else f"{seconds / 3600:.0f} h"


def hint(action: Action, units: Collection[Unit], reason: Reason, why: str) -> Hint:
    order = f"{action.capitalize()} {names(units)}" if units else action.capitalize()
    return Hint(action, tuple(unit.name for unit in units), reason, f"{order}: {why}")
