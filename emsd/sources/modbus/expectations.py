"""What a reading should be like on this plant, so that commissioning can tell when one looks wrong."""

from collections.abc import Iterator

from msgspec import Struct

from emsd.plant import Consumer, Genset, Plant, Section, Supply, signal_name
from emsd.snapshot import Readings

# Shares of a rating.
MOST = 1.25
LEAST_IN_SERVICE = 0.001
METER_NOISE = 0.02

UNRATED_KW = 200_000.0
FAINT = 1e-4
VANISHING = 1e-6  # A float with its words swapped is most often far below this, and no meter reads so finely.


class Expectation(Struct, frozen=True):
    low: float
    high: float
    text: str

    def admits(self, value: float) -> bool:
        return self.low <= value <= self.high and not 0 < abs(value) < VANISHING

    def is_evidence(self, value: float) -> bool:
        """An empty register reads as zero, and many a wrong mapping as next to nothing."""
        return self.admits(value) and not max(self.low, -METER_NOISE * self.high) <= value < FAINT * self.high


def power(rated_kw: float, lowest_share: float) -> Expectation:
    low_kw, high_kw = lowest_share * rated_kw, MOST * rated_kw
    return Expectation(low_kw, high_kw, f"expected {low_kw:g} to {high_kw:g} kW")


def expectations(plant: Plant, readings: Readings) -> dict[str, Expectation]:
    """By signal name. Breakers and powers are checked against each other."""
    found: dict[str, Expectation] = {}
    for section in plant.bus_sections:
        found[signal_name(section.name, "load_kw")] = load_expectation(plant, section, readings)
    parts: list[Genset | Supply | Consumer] = [*plant.gensets, *plant.supplies, *plant.consumers]
    for part in parts:
        found |= {signal_name(part.name, key): expectation for key, expectation in part_expectations(part, readings)}
    breakers = breaker_signals(plant, *plant.bus_sections)
    loads_kw = [readings.get(signal_name(section.name, "load_kw")) or 0 for section in plant.bus_sections]
    if all_open(breakers, readings) and METER_NOISE < sum(loads_kw) / plant.installed_kw <= MOST:
        found |= dict.fromkeys(breakers, Expectation(1, 1, "the bus has load, and no breaker reads closed"))
    return found


def load_expectation(plant: Plant, section: Section, readings: Readings) -> Expectation:
    if not plant.installed_kw:
        return Expectation(0.01, UNRATED_KW, "expected a ship's load in kW")
    idle = all_open(breaker_signals(plant, section), readings)
    return power(plant.installed_kw, -METER_NOISE if idle else LEAST_IN_SERVICE)


def part_expectations(part: Genset | Supply | Consumer, readings: Readings) -> Iterator[tuple[str, Expectation]]:
    online, kw = (readings.get(signal_name(part.name, key)) for key in ("online", "kw"))
    yield "available_kw", power(part.rated_kw, 0)
    if isinstance(part, Supply):
        yield "kw", power(part.rated_kw, -MOST)  # A battery charges.
    else:
        yield "kw", power(part.rated_kw, LEAST_IN_SERVICE if online else -METER_NOISE)
    if kw is not None and METER_NOISE < kw / part.rated_kw <= MOST:
        yield "online", Expectation(1, 1, f"{part.name} gives {kw:g} kW, so its breaker is closed")


def breaker_signals(plant: Plant, *sections: Section) -> list[str]:
    return [signal_name(source.name, "online") for section in sections for source in plant.sources_of(section)]


def all_open(breakers: list[str], readings: Readings) -> bool:
    return bool(breakers) and all(readings.get(name) == 0 for name in breakers)
