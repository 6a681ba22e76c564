"""Checks that span several keys. Each yields its faults as "key: problem"."""

from collections import Counter
from collections.abc import Iterable, Iterator

from emsd.plant import MAIN, Plant, Reserve


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def name_faults(plant: Plant) -> Iterator[str]:
    for tie in repeated("-".join(sorted(tie.between)) for tie in plant.ties):
        yield f"ties: {tie} is listed twice"
    for name in repeated(name for name, _ in plant.parts()):
        yield f"name: {name!r} is used twice; gensets, sections, supplies, consumers and modes each need their own"


def layout_faults(plant: Plant) -> Iterator[str]:
    sections = [section.name for section in plant.bus_sections]
    placed = [name for section in plant.bus_sections for name in section.gensets]
    gensets = [genset.name for genset in plant.gensets]
    for name in placed:
        if name not in gensets:
            yield f"sections: {name!r} is not one of the `gensets` ({', '.join(gensets)})"
    for name in gensets:
        if placed.count(name) != 1:
            yield f"sections: {name!r} is in {placed.count(name)} sections, and must be in exactly one"
    mentions = [(f"ties[{index}].between", name) for index, tie in enumerate(plant.ties) for name in tie.between]
    mentions += [(f"supplies[{index}].section", supply.section) for index, supply in enumerate(plant.supplies)]
    mentions += [(f"consumers[{index}].section", user.section) for index, user in enumerate(plant.consumers)]
    for key, name in mentions:
        if name not in sections:
            problem = "is missing" if name == MAIN else f"found {name!r}"
            yield f"{key}: {problem}; the sections are {', '.join(sections)}"


def setting_faults(plant: Plant) -> Iterator[str]:
    for index, tie in enumerate(plant.ties):
        if tie.between[0] == tie.between[1]:
            yield f"ties[{index}].between: a tie joins two different sections"
    for key in ("load_kw", "heartbeat"):
        if plant.sections and getattr(plant, key):
            yield f"{key}: with `sections`, this key belongs in each section"
    if plant.pms and plant.pms.stop_pct > plant.pms.start_pct:
        yield f"pms.stop_pct: {plant.pms.stop_pct:g} is above start_pct, so the PMS would restart each set it stops"
    for name, mode in plant.modes.items():
        if mode.min_sets > max(1, len(plant.gensets)):
            yield f"modes.{name}.min_sets: found {mode.min_sets}, but there are {len(plant.gensets)} gensets"
        if mode.reserve is Reserve.LARGEST_SECTION and len(plant.bus_sections) < 2:
            yield f"modes.{name}.reserve: largest_section needs two `sections` or more; with one, use largest_set"


def plant_faults(plant: Plant) -> Iterator[str]:
    yield from name_faults(plant)
    yield from layout_faults(plant)
    yield from setting_faults(plant)


def live_faults(plant: Plant) -> Iterator[str]:
    """What the daemon needs beyond a replay."""
    mapped = plant.signals()
    for index, section in enumerate(plant.bus_sections):
        if not all(name in mapped for name in plant.load_signals(section)):
            key = f"sections[{index}].load_kw" if plant.sections else "load_kw"
            yield f"{key}: is missing; map it, or map `kw` for every genset and supply"
    for name, signal in mapped.items():
        if signal.device is None:
            yield f"{name}: has only a log's column; the daemon needs `device` and `address`"
    for index, genset in enumerate(plant.gensets):
        if genset.online is None and genset.kw is None:
            yield f"gensets[{index}].online: is missing; map the breaker of {genset.name}, or else its `kw`"
    if plant.stops is None and plant.pms is None:
        yield "stops: is missing; write `stops: true` if stops follow emsd, or else `stops: false` or a `pms` key"
