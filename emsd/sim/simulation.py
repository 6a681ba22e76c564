"""The simulated ship with a switchboard, as its Modbus devices show it."""

import random
from collections.abc import Iterable, Iterator, Mapping

from emsd.advice import Advice
from emsd.plant import Genset, Plant, Supply, signal_name
from emsd.signals import Role, role_of
from emsd.sim.mishaps import Breakdown, Mishap
from emsd.sim.server import DeviceServer
from emsd.sim.ship import PLANT, Ship
from emsd.sim.switchboard import Switchboard
from emsd.snapshot import Snapshot

METER_NOISE = 0.002


def at_rest(plant: Plant) -> dict[str, float]:
    """The signals of a sound plant with its ties closed, no mode on, no supply connected and no consumer asking."""
    normally_set = ("available", "auto", "closed")
    readings = {
        name: float(role_of(name) is Role.FLAG and name.rpartition(".")[2] in normally_set)
        for name in plant.signals()
        if role_of(name) is not Role.HEARTBEAT
    }
    sources: tuple[Genset | Supply, ...] = (*plant.gensets, *plant.supplies)
    return readings | {signal_name(s.name, "available_kw"): s.rated_kw for s in sources if s.available_kw}


def fitted(readings: Iterable[Mapping[str, float]], plant: Plant) -> Iterator[dict[str, float]]:
    """The ship's readings on any plant: each section gets the load in proportion to the rating of its gensets."""
    rest = at_rest(plant)
    ships_kw = sum(genset.rated_kw for genset in PLANT.gensets)
    shares = {
        signal_name(section.name, "load_kw"): sum(g.rated_kw for g in plant.gensets if g.name in section.gensets)
        / ships_kw
        for section in plant.bus_sections
    }
    for ship in readings:
        loads = {name: ship["load_kw"] * (share if plant.gensets else 1) for name, share in shares.items()}
        yield {name: ship.get(name, value) for name, value in rest.items()} | loads


class Simulation:
    """Nothing moves between two calls of `step`. A signal in `held` keeps that value, whatever the ship does."""

    def __init__(self, ship: Ship, switchboard: Switchboard, server: DeviceServer) -> None:
        self.switchboard = switchboard
        self.server = server
        self.signals = switchboard.plant.signals()
        self.held: dict[str, float] = {}
        self.readings: dict[str, float | None] = {}
        self._voyage = fitted(ship.readings(switchboard.period_s), switchboard.plant)
        self._meters = random.Random(ship.seed)
        self._planned: list[Mishap] = []
        self._in_force: list[Mishap] = []

    @property
    def tick(self) -> int:
        return self.switchboard.tick

    def plan(self, *mishaps: Mishap) -> None:
        for mishap in mishaps:
            mishap.check_target(self.switchboard.gensets, [*self.server.devices, *self.signals])
        self._planned += mishaps

    def clear(self) -> None:
        """Ends every mishap, and drops those that are still to come."""
        self._planned = []

    def step(self) -> None:
        self._enforce([mishap for mishap in self._planned if mishap.start <= self.tick + 1 < mishap.end])
        held = {name: self._metered(name, value) for name, value in self.held.items()}
        self.readings = self.switchboard.read(next(self._voyage) | held) | held
        self.server.update(self.readings)

    def follow(self, snapshot: Snapshot, advice: Advice) -> None:
        """As the daemon's observer, this moves the ship in lockstep with the daemon's ticks."""
        self.switchboard.obey(advice)
        self.step()

    def _metered(self, name: str, value: float) -> float:
        """A power that stood quite still would rightly be taken for a frozen meter."""
        return value * self._meters.gauss(1, METER_NOISE) if role_of(name) is Role.POWER else value

    def _enforce(self, mishaps: list[Mishap]) -> None:
        if mishaps == self._in_force:
            return
        self.server.clear()
        for ended in self._in_force:
            if isinstance(ended.kind, Breakdown) and ended not in mishaps:
                self.switchboard.repair(str(ended.target))
        for mishap in mishaps:
            if isinstance(mishap.kind, Breakdown):
                breakdown = self.switchboard.trip if mishap.kind is Breakdown.TRIP else self.switchboard.jam
                breakdown(str(mishap.target))
            elif mishap.target in self.signals:
                self.server.inject(mishap.kind, signal=mishap.target)
            else:
                self.server.inject(mishap.kind, device=mishap.target)
        self._in_force = mishaps
