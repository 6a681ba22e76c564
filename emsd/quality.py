"""Whether a section's load can be believed."""

from msgspec import Struct

FROZEN_TICKS = 30
SUSPECT_TICKS = 8
STALLED_TICKS = 3
MOST_OF_INSTALLED = 3.0
LEAST_OF_INSTALLED = -0.1
MOST_KW = 1e9
LEAST_KW = 1e-6


def implausible(load_kw: float, installed_kw: float) -> bool:
    """More than the whole plant could give, strongly negative or vanishing: a wrong scale, sign or word order."""
    if 0 < abs(load_kw) < LEAST_KW:
        return True
    if not installed_kw:
        return abs(load_kw) > MOST_KW
    return not LEAST_OF_INSTALLED * installed_kw <= load_kw <= MOST_OF_INSTALLED * installed_kw


class Stillness(Struct):
    """For how many readings a signal has kept its value. A tick without a reading changes nothing."""

    value: float | None = None
    readings: int = 0

    def see(self, value: float | None) -> int:
        if value is not None:
            self.readings = self.readings + 1 if value == self.value else 1
            self.value = value
        return self.readings


class FreezeWatch(Struct):
    load: Stillness
    heartbeat: Stillness

    @property
    def suspect(self) -> bool:
        """Too early to call the load frozen, and too still to stop a set on."""
        return self.heartbeat.value is None and self.load.readings >= SUSPECT_TICKS and self.load.value != 0

    def fault(self, load_kw: float | None, heartbeat: float | None, *, dead_bus: bool) -> str | None:
        """A heartbeat settles it either way. Without one, a live bus's load never stands quite still."""
        still_loads, still_beats = self.load.see(load_kw), self.heartbeat.see(heartbeat)
        if heartbeat is not None:
            return "the heartbeat stands still" if still_beats > STALLED_TICKS else None
        if load_kw is None or (dead_bus and load_kw == 0):
            return None
        return f"the load is frozen at {load_kw:g} kW" if still_loads >= FROZEN_TICKS else None
