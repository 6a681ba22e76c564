"""The cheapest way to run the plant for someone who knows the whole log in advance.

It is a bound that no adviser can reach: the plant is one bus, every set is available, and none has a minimum run.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, pairwise, product

import numpy as np

from emsd.bus import Bus, Layout, Source
from emsd.gensets import running_costs
from emsd.plant import Plant, signal_name
from emsd.replay.ledger import Ledger
from emsd.schedule.cost import Capacity, penalty
from emsd.sim.switchboard import LoadedBus
from emsd.sources.log import Log
from emsd.window import Samples

MOST_LINEUPS = 36
BLOCK_TICKS = 4096

Lineup = tuple[Source, ...]


def lineups_of(plant: Plant) -> list[Lineup]:
    """Every mix of the kinds of set; where those are too many, the first sets in order of priority."""
    section_of, prices = Layout(plant).section_of, running_costs(plant.gensets)
    sources = [Source(genset.name, section_of[genset.name], genset.rated_kw) for genset in plant.gensets]
    kinds = defaultdict(list)
    for source, genset in zip(sources, plant.gensets, strict=True):
        kinds[source.section, source.capacity_kw, prices[source.name], genset.start_s].append(source)
    if math.prod(len(kind) + 1 for kind in kinds.values()) > MOST_LINEUPS:
        return [tuple(sources[:count]) for count in range(len(sources) + 1)]
    choices = ([kind[:count] for count in range(len(kind) + 1)] for kind in kinds.values())
    return [tuple(chain(*mix)) for mix in product(*choices)]


def started(before: Lineup, after: Lineup) -> list[str]:
    return [] if before is after else [source.name for source in after if source not in before]


def stretches(plant: Plant, log: Log, load_kw: Samples) -> Iterator[tuple[Bus, Samples]]:
    """The loads, in pieces within which the modes and supplies stay the same."""
    names = [signal_name(mode, "when") for mode in plant.modes]
    names += [signal_name(supply.name, key) for supply in plant.supplies for key in ("online", "available_kw")]
    signals = {name: log.signals[name] for name in names if name in log.signals}
    changes = [np.flatnonzero(np.diff(np.nan_to_num(values, nan=-1))) + 1 for values in signals.values()]
    edges = np.unique(np.concatenate([np.arange(0, log.ticks, BLOCK_TICKS), [log.ticks], *changes]))
    layout, members = Layout(plant), tuple(section.name for section in plant.bus_sections)
    for start, end in pairwise(edges):
        readings = {name: None if np.isnan(values[start]) else values.item(start) for name, values in signals.items()}
        supplies = tuple(layout.supplies(readings))
        yield Bus(members, None, supplies, {}, layout.rules(readings), plant.max_load_pct / 100), load_kw[start:end]


class Foresight:
    """`opening` names the sets that are online at first."""

    def __init__(self, plant: Plant, period_s: float, opening: Collection[str]) -> None:
        self.plant, self.period_s = plant, period_s
        self.lineups, self.prices = lineups_of(plant), running_costs(plant.gensets)
        self.idle_ticks = {genset.name: genset.start_ticks(period_s) - 1 for genset in plant.gensets}
        self.opening = tuple(source for source in self.lineups[-1] if source.name in opening)

    def change_cost(self, before: Lineup, after: Lineup) -> float:
        idling = (self.prices[name] * self.idle_ticks[name] * self.period_s / 60 for name in started(before, after))
        return sum(self.plant.costs.start + minutes for minutes in idling)

    def tick_costs(self, bus: Bus, lineup: Lineup, loads_kw: Samples) -> Samples:
        if bus.sets_missing(lineup) or not (lineup or bus.supplies):
            return np.full(len(loads_kw), np.inf)
        capacity = Capacity(bus.limit_kw(lineup), bus.capacity_kw(lineup))
        minute = sum(self.prices[source.name] for source in lineup) + penalty(loads_kw, capacity, self.plant.costs)
        return np.where(np.isnan(loads_kw), 0, minute * self.period_s / 60)

    def plan(self, log: Log, load_kw: Samples) -> list[int]:
        """Each tick's place in `lineups`, by dynamic programming."""
        switching = np.array([[self.change_cost(old, new) for old in self.lineups] for new in self.lineups])
        least, places = (
            np.array([self.change_cost(self.opening, new) for new in self.lineups]),
            np.arange(len(switching)),
        )
        came_from, tick = np.empty((log.ticks, len(self.lineups)), dtype=np.uint8), 0
        for bus, loads_kw in stretches(self.plant, log, load_kw):
            for costs in np.column_stack([self.tick_costs(bus, lineup, loads_kw) for lineup in self.lineups]):
                ways = switching + least
                came_from[tick] = best = ways.argmin(axis=1)
                least, tick = ways[places, best] + costs, tick + 1
        plan = [int(least.argmin())]
        for tick in range(log.ticks - 1, 0, -1):
            plan.append(came_from.item(tick, plan[-1]))
        return plan[::-1]

    def ledger(self, log: Log, load_kw: Samples) -> Ledger:
        ledger, plan = Ledger(self.plant, self.period_s), self.plan(log, load_kw)
        for old, new in pairwise(chain([self.opening], (self.lineups[place] for place in plan))):
            for name in started(old, new):
                ledger.starts += 1
                ledger.idle(name, self.idle_ticks[name])
        places = iter(plan)
        for bus, loads_kw in stretches(self.plant, log, load_kw):
            carried = [
                (bus.capacity_kw(lineup), bus.limit_kw(lineup), {source.name: source.capacity_kw for source in lineup})
                for lineup in self.lineups
            ]
            for kw, place in zip(loads_kw.tolist(), places, strict=False):
                ledger.enter([LoadedBus(bus.members, None if math.isnan(kw) else kw, *carried[place])])
        return ledger
