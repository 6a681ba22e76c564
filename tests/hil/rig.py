"""The rig description, and the scenes that a step can set on the rig's plant."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field

from emsd.bus import Layout, Source
from emsd.config import load_live_config
from emsd.config.document import read_document
from emsd.errors import InputError
from emsd.plant import signal_name
from emsd.sim.simulation import at_rest

LIGHT_SHARE = 0.25
HEAVY_SHARE = 1.05

Wait = Annotated[float, Meta(gt=0, le=86400)]
Share = Annotated[float, Meta(ge=0, le=100)]


class Rig(Struct, frozen=True):
    name: str
    config: Path
    simulated: tuple[str, ...] = ()
    equipment: dict[str, str] = field(default_factory=dict)
    tolerance_pct: Share = 5.0
    within_s: Wait = 120.0
    stop_within_s: Wait = 4500.0
    most_skipped_pct: Share = 0.0


def load_rig(path):
    """The rig and its configuration. Each device must be declared, so that none is taken for real by omission."""
    rig = read_document(path, Rig)
    config = load_live_config(rig.config.absolute())
    declared = [*rig.simulated, *rig.equipment]
    for name in declared:
        if name not in config.devices:
            raise InputError(f"{path}: {name!r} is not a device of {rig.config}, which has {', '.join(config.devices)}")
    for name in config.devices:
        if declared.count(name) != 1:
            raise InputError(f"{path}: list the device {name!r} once, under either `simulated` or `equipment`")
    if not config.gensets:
        raise InputError(f"{rig.config}: has no `gensets`, so there are no hints to accept")
    return rig, config


class Scene(Struct, frozen=True):
    """`online` and `load_kw` are those of the first genset's bus. `flags` are the signals that are not at rest."""

    online: tuple[str, ...]
    load_kw: float
    flags: dict[str, float] = field(default_factory=dict)


class Stage:
    """The bus of the first genset, with every tie closed that can be, and the line-ups and loads that suit it."""

    def __init__(self, plant):
        self.plant, self.layout = plant, Layout(plant)
        self.lead = plant.gensets[0].name
        self.bus = next(bus for bus in self.layout.buses(at_rest(plant)) if self.lead in self.gensets_of(bus))
        self.gensets = self.gensets_of(self.bus)
        self.light_kw = self.light_load_kw(self.bus)
        names = tuple(self.gensets)
        lineups = [names[:count] for count in range(1, len(names) + 1)]
        self.fewest = next((lineup for lineup in lineups if self.suffices(lineup)), names)
        self.spare = names[len(self.fewest) :]
        self.limit_kw = self.bus.limit_kw(self.sources(self.fewest))
        self.heavy_kw = HEAVY_SHARE * self.limit_kw

    def gensets_of(self, bus):
        return {g.name: g.rated_kw for g in self.plant.gensets if self.layout.section_of[g.name] in bus.members}

    def light_load_kw(self, bus):
        return LIGHT_SHARE * min(self.gensets_of(bus).values(), default=0)

    def sources(self, names):
        return [Source(name, self.layout.section_of[name], self.gensets[name]) for name in names]

    def suffices(self, names):
        lineup = self.sources(names)
        return self.bus.limit_kw(lineup) > self.light_kw and not self.bus.sets_missing(lineup)

    def signals(self, scene):
        """What each mapped signal reads in a scene. Any other bus has a light load on at least its first set."""
        readings = at_rest(self.plant) | scene.flags
        for bus in self.layout.buses(readings):
            gensets = self.gensets_of(bus)
            load_kw = scene.load_kw if self.lead in gensets else self.light_load_kw(bus)
            online = [name for name in gensets if name in scene.online] or list(gensets)[:1]
            online_kw = sum(gensets[name] for name in online)
            for name, rated_kw in gensets.items():
                readings[signal_name(name, "online")] = readings[signal_name(name, "running")] = float(name in online)
                readings[signal_name(name, "kw")] = load_kw * rated_kw / online_kw if name in online else 0.0
            readings |= {signal_name(section, "load_kw"): load_kw / len(bus.members) for section in bus.members}
        # No step depends on the drivers or the running hours, so nobody is asked to set them.
        unused = tuple(name for name in readings if name.startswith("drivers.") or name.endswith(".running_h"))
        return {name: readings[name] for name in self.plant.signals() if name in readings and name not in unused}
