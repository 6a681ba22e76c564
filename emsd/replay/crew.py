"""What the crew did, from the log's own breakers or the sets' powers."""

from collections.abc import Collection

from emsd.bus import Layout, Source, derated_kw
from emsd.plant import Genset, Plant, signal_name
from emsd.replay.ledger import Ledger
from emsd.sim.switchboard import LoadedBus
from emsd.snapshot import Readings

ONLINE_SHARE = 0.02
OFFLINE_SHARE = 0.005


def shows_crew(plant: Plant, signals: Collection[str]) -> bool:
    return all(any(signal_name(g.name, key) in signals for key in ("online", "kw")) for g in plant.gensets)


class Crew:
    """A set that was not read stays as it was. Each start is given its `start_s` of running, as the others' are."""

    def __init__(self, plant: Plant, period_s: float) -> None:
        self.plant, self.period_s, self.layout = plant, period_s, Layout(plant)
        self.ledger = Ledger(plant, period_s)
        self.online: dict[str, bool] = {}

    def shown_online(self, genset: Genset, readings: Readings) -> bool | None:
        if (breaker := readings.get(signal_name(genset.name, "online"))) is not None:
            return breaker != 0
        if (kw := readings.get(signal_name(genset.name, "kw"))) is None:
            return None
        return kw > genset.rated_kw * (OFFLINE_SHARE if self.online.get(genset.name) else ONLINE_SHARE)

    def enter(self, readings: Readings) -> None:
        for genset in self.plant.gensets:
            if (online := self.shown_online(genset, readings)) is not None:
                if online and self.online.get(genset.name) is False:
                    self.ledger.starts += 1
                    self.ledger.idle(genset.name, genset.start_ticks(self.period_s) - 1)
                self.online[genset.name] = online
        sources = [
            Source(genset.name, self.layout.section_of[genset.name], derated_kw(genset, readings))
            for genset in self.plant.gensets
            if self.online.get(genset.name)
        ]
        lineups = [(bus, [s for s in sources if s.section in bus.members]) for bus in self.layout.buses(readings)]
        buses = []
        for bus, lineup in lineups:
            limit_kw = bus.beside([other for other in lineups if other[0] is not bus]).limit_kw(lineup)
            online_kw = {source.name: source.capacity_kw for source in lineup}
            buses.append(
                LoadedBus(
                    bus.members, bus.load_kw if self.online else None, bus.capacity_kw(lineup), limit_kw, online_kw
                )
            )
        self.ledger.enter(buses)
