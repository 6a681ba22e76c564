"""What a load asks of the gensets, by the same reserve rules as the hints, with every bus tie closed."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from emsd.bus import Bus, Layout, Source, derated_kw, is_set
from emsd.plant import Plant, signal_name
from emsd.snapshot import Readings


def unavailable(plant: Plant, readings: Readings) -> tuple[str, ...]:
    return tuple(
        genset.name
        for genset in plant.gensets
        if not is_set(readings, signal_name(genset.name, "available"), unread=False, unmapped=True)
    )


class Needs:
    """The sets stay as available as they are in `readings`. `modes` hold throughout; None is all of them."""

    def __init__(self, plant: Plant, readings: Readings, modes: Collection[str] | None) -> None:
        layout = Layout(plant)
        rules = layout.rules({signal_name(name, "when"): 1 for name in (plant.modes if modes is None else modes)})
        members = tuple(section.name for section in layout.sections)
        # Only a supply that is always online counts: the ship may leave its berth.
        self.bus = Bus(members, None, tuple(layout.supplies({})), {}, rules, plant.max_load_pct / 100)
        left_out = unavailable(plant, readings)
        self.sets = [
            Source(genset.name, layout.section_of[genset.name], derated_kw(genset, readings))
            for genset in plant.gensets
            if genset.name not in left_out
        ]

    def carry(self, lineup: Sequence[Source], load_kw: float) -> bool:
        powered = bool(lineup or self.bus.supplies)
        return powered and not self.bus.sets_missing(lineup) and load_kw <= self.bus.limit_kw(lineup)

    def lineup(self, load_kw: float) -> tuple[str, ...]:
        """The sets that carry it, taken in order of priority, without those that a later one makes needless."""
        lineup = list(self.sets)
        for source in reversed(self.sets):
            if self.carry(others := [other for other in lineup if other is not source], load_kw):
                lineup = others
        return tuple(source.name for source in lineup)

    def spare(self, loads_kw: Sequence[float], least: int) -> Iterator[tuple[str, int, int]]:
        """Each set, with the first and the end of each run of `least` or more loads that the others can carry."""
        for source in self.sets:
            others, first = [other for other in self.sets if other is not source], 0
            for carried, run in groupby(self.carry(others, load_kw) for load_kw in loads_kw):
                end = first + len(list(run))
                if carried and end - first >= least:
                    yield source.name, first, end
                first = end
