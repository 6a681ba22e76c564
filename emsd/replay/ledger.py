"""What one way of running the plant came to, tick by tick."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from msgspec import Struct

from emsd.gensets import running_costs
from emsd.plant import FuelCurve, Plant
from emsd.schedule.cost import Capacity, penalty
from emsd.sim.switchboard import LoadedBus


class Outcome(Struct, frozen=True):
    """`cost` is in minutes of running an average set. There is no fuel figure unless every set has a curve."""

    short_min: float
    overload_min: float
    starts: int
    running_h: float
    low_load_h: float
    fuel_kg: float | None
    cost: float


def fuel_g_per_rated_kwh(curve: FuelCurve, load_pct: float) -> float:
    """Below the curve the flow, not the consumption per kWh, goes on in a straight line: an idle engine burns fuel."""
    points = sorted(curve.items())
    (low_pct, low_flow), (next_pct, next_flow) = ((pct, pct * grams / 100) for pct, grams in points[:2])
    if load_pct < low_pct:
        return max(0.0, low_flow - (low_pct - load_pct) * (next_flow - low_flow) / (next_pct - low_pct))
    return load_pct / 100 * float(np.interp(load_pct, [pct for pct, _ in points], [grams for _, grams in points]))


class Ledger:
    """A bus counts only in ticks with a load. Its sets share that load by their capacity."""

    def __init__(self, plant: Plant, period_s: float) -> None:
        self.plant, self.period_s = plant, period_s
        self.gensets = {genset.name: genset for genset in plant.gensets}
        self.section_of = {name: section.name for section in plant.bus_sections for name in section.gensets}
        self.starts = self.short_ticks = self.overload_ticks = self.low_load_ticks = 0
        self.penalties = 0.0
        self.ticks_at: dict[tuple[str, int], int] = defaultdict(int)  # by set and per mille of its rating
        self.capacity_kw = array("f")
        self.short = array("b")

    def enter(self, buses: Sequence[LoadedBus], starting: Collection[str] = ()) -> None:
        short = overloaded = False
        for bus in buses:
            if bus.load_kw is None:
                continue
            share = min(max(bus.load_kw, 0) / (bus.capacity_kw or 1), 2)
            for name, capacity_kw in bus.online.items():
                genset = self.gensets[name]
                load_pct = 100 * share * capacity_kw / genset.rated_kw
                self.ticks_at[name, round(10 * load_pct)] += 1
                self.low_load_ticks += load_pct < genset.min_load_pct
            for name in starting:
                self.idle(name, self.section_of[name] in bus.members)
            if bus.load_kw > bus.limit_kw:
                short, overloaded = True, overloaded or bus.load_kw > bus.capacity_kw
                capacity = Capacity(bus.limit_kw, bus.capacity_kw)
                self.penalties += penalty(np.array([bus.load_kw]), capacity, self.plant.costs).item()
        self.short_ticks += short
        self.overload_ticks += overloaded
        self.capacity_kw.append(sum(bus.capacity_kw for bus in buses))
        self.short.append(short)

    def idle(self, name: str, ticks: int) -> None:
        """A set that is starting runs with no load."""
        self.ticks_at[name, 0] += ticks

    def outcome(self) -> Outcome:
        minutes, hours = self.period_s / 60, self.period_s / 3600
        prices = running_costs(self.plant.gensets)
        running = sum(prices[name] * ticks for (name, _), ticks in self.ticks_at.items())
        return Outcome(
            short_min=self.short_ticks * minutes,
            overload_min=self.overload_ticks * minutes,
            starts=self.starts,
            running_h=sum(self.ticks_at.values()) * hours,
            low_load_h=self.low_load_ticks * hours,
            fuel_kg=self.fuel_kg(),
            cost=(running + self.penalties) * minutes + self.starts * self.plant.costs.start,
        )

    def fuel_kg(self) -> float | None:
        curves = {name: genset.fuel_curve for name, genset in self.gensets.items() if genset.fuel_curve}
        if len(curves) < len(self.gensets):
            return None
        grams_per_hour = sum(
            ticks * self.gensets[name].rated_kw * fuel_g_per_rated_kwh(curves[name], per_mille / 10)
            for (name, per_mille), ticks in self.ticks_at.items()
        )
        return grams_per_hour * self.period_s / 3600 / 1000
