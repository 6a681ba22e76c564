"""The switchboard in one tick: which sections are joined, which rules hold, and what a line-up can carry."""

import functools
import math
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct, structs

from emsd.plant import Genset, Plant, Reserve, Section, Supply, signal_name
from emsd.snapshot import Readings


class Source(Struct, frozen=True):
    """A genset or a supply, and what it can give now."""

    name: str
    section: str
    capacity_kw: float


class Rules(Struct, frozen=True):
    """What the active modes ask for together."""

    modes: tuple[str, ...]
    reserves: frozenset[Reserve]
    min_sets: int
    stops: bool


class Bus(Struct, frozen=True):
    """Sections joined by closed ties. A line-up is the gensets that feed it, or that might."""

    members: tuple[str, ...]
    load_kw: float | None
    supplies: tuple[Source, ...]
    requests_kw: dict[str, float]
    rules: Rules
    max_load_share: float
    sources_elsewhere: tuple[Source, ...] = ()
    sets_elsewhere: int = 0
    load_elsewhere_kw: float = 0.0

    @property
    def name(self) -> str:
        return "+".join(self.members)

    @property
    def requested_kw(self) -> float:
        return sum(self.requests_kw.values())

    def capacity_kw(self, lineup: Iterable[Source]) -> float:
        return sum([source.capacity_kw for source in (*lineup, *self.supplies)], 0.0)

    def limits_kw(self, lineup: Collection[Source], share: float | None = None) -> list[float]:
        """The most load for the line-up as it is, and after each loss that it must survive."""
        share = self.max_load_share if share is None else share
        capacity_kw = self.capacity_kw(lineup)
        limits_kw = [share * capacity_kw]
        if not self.rules.reserves:
            return limits_kw
        sources = (*lineup, *self.supplies)
        if Reserve.LARGEST_SET in self.rules.reserves:
            limits_kw.append(share * (capacity_kw - max((source.capacity_kw for source in sources), default=0)))
        if Reserve.LARGEST_SECTION in self.rules.reserves:
            # The surviving thrusters take over the lost section's work, so the others must carry the whole load.
            by_section = dict.fromkeys(self.members, 0.0)
            for source in (*sources, *self.sources_elsewhere):
                by_section[source.section] = by_section.get(source.section, 0) + source.capacity_kw
            total_kw = sum(by_section.values())
            losses_kw = [kw for section, kw in by_section.items() if (section,) != self.members] or [0.0]
            limits_kw += [share * (total_kw - lost_kw) - self.load_elsewhere_kw for lost_kw in losses_kw]
        return limits_kw

    def limit_kw(self, lineup: Collection[Source], share: float | None = None) -> float:
        return min(self.limits_kw(lineup, share))

    def is_helped(self, lineup: Collection[Source], source: Source) -> bool:
        """Whether a source raises a limit that binds. One in the very section that may be lost does not."""
        before_kw, after_kw = self.limits_kw(lineup), self.limits_kw((*lineup, source))
        return any(before == min(before_kw) < after for before, after in zip(before_kw, after_kw, strict=True))

    def sets_missing(self, lineup: Collection[Source]) -> int:
        return max(0, self.rules.min_sets - self.sets_elsewhere - len(lineup))

    def beside(self, others: Sequence[tuple["Bus", Collection[Source]]]) -> "Bus":
        """This bus, knowing of the other buses and their line-ups."""
        if not others:
            return self
        return structs.replace(
            self,
            sources_elsewhere=tuple(source for bus, lineup in others for source in (*lineup, *bus.supplies)),
            sets_elsewhere=sum(len(lineup) for _, lineup in others),
            load_elsewhere_kw=sum((bus.load_kw or 0) + bus.requested_kw for bus, _ in others),
        )


def is_set(readings: Readings, name: str, *, unread: bool, unmapped: bool) -> bool:
    if name not in readings:
        return unmapped
    return unread if readings[name] is None else readings[name] != 0


def derated_kw(source: Genset | Supply, readings: Readings) -> float:
    available_kw = readings.get(signal_name(source.name, "available_kw"))
    return source.rated_kw if available_kw is None else min(max(available_kw, 0.0), source.rated_kw)


class Layout:
    """Finds a plant's buses in a tick's readings. What is unread is taken at its worst."""

    def __init__(self, plant: Plant) -> None:
        self.plant = plant
        self.sections = plant.bus_sections
        self.load_signals = {section.name: plant.load_signals(section) for section in self.sections}
        self.section_of = {name: section.name for section in self.sections for name in section.gensets}
        self.rules_of = functools.lru_cache(self.combined)

    def load_kw(self, section: Section, readings: Readings) -> float | None:
        """A section's own load signal serves wherever a log gives it, also in a plant that sums its sets."""
        own = signal_name(section.name, "load_kw")
        total_kw = 0.0
        for name in (own,) if own in readings else self.load_signals[section.name]:
            if (kw := readings.get(name)) is None:
                return None
            total_kw += kw
        return total_kw if math.isfinite(total_kw) else None

    def buses(self, readings: Readings) -> list[Bus]:
        loads_kw = {section.name: self.load_kw(section, readings) for section in self.sections}
        rules, supplies = self.rules(readings), self.supplies(readings)
        buses = []
        for members in self.joined(readings):
            known_kw = [kw for name in members if (kw := loads_kw[name]) is not None]
            load_kw = sum(known_kw) if len(known_kw) == len(members) else None
            here = tuple(supply for supply in supplies if supply.section in members)
            requests_kw = self.requests_kw(members, readings)
            buses.append(Bus(members, load_kw, here, requests_kw, rules, self.plant.max_load_pct / 100))
        return buses

    def joined(self, readings: Readings) -> list[tuple[str, ...]]:
        group_of = {section.name: index for index, section in enumerate(self.sections)}
        for tie in self.plant.ties:
            if is_set(readings, signal_name(tie.name, "closed"), unread=False, unmapped=tie.closed is True):
                kept, absorbed = sorted(group_of[name] for name in tie.between)
                group_of = {name: kept if group == absorbed else group for name, group in group_of.items()}
        groups = sorted(set(group_of.values()))
        return [tuple(name for name in group_of if group_of[name] == group) for group in groups]

    def rules(self, readings: Readings) -> Rules:
        return self.rules_of(
            *(
                name
                for name, mode in self.plant.modes.items()
                if is_set(readings, signal_name(name, "when"), unread=True, unmapped=mode.when is True)
            )
        )

    def combined(self, *names: str) -> Rules:
        active = {name: self.plant.modes[name] for name in names}
        return Rules(
            modes=names,
            reserves=frozenset(mode.reserve for mode in active.values()) - {Reserve.NONE},
            min_sets=max((mode.min_sets for mode in active.values()), default=0),
            stops=all(mode.allows_stops(name) for name, mode in active.items()),
        )

    def supplies(self, readings: Readings) -> list[Source]:
        return [
            Source(supply.name, supply.section, derated_kw(supply, readings))
            for supply in self.plant.supplies
            if is_set(readings, signal_name(supply.name, "online"), unread=False, unmapped=supply.online is True)
        ]

    def requests_kw(self, members: tuple[str, ...], readings: Readings) -> dict[str, float]:
        """What each asking consumer may draw on top of what it draws already."""
        return {
            user.name: max(0.0, user.rated_kw - max(0.0, readings.get(signal_name(user.name, "kw")) or 0))
            for user in self.plant.consumers
            if user.section in members
            and is_set(readings, signal_name(user.name, "request"), unread=True, unmapped=False)
        }
