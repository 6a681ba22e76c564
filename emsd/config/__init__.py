"""The configuration file: the plant, and how emsd is connected to it."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, field, structs

from emsd.config.consistency import live_faults, plant_faults
from emsd.config.devices import Device, device_faults
from emsd.config.document import read_document
from emsd.config.journal import JournalLimits
from emsd.config.outlook import OutlookSettings, outlook_faults
from emsd.config.outputs import Outputs
from emsd.errors import InputError
from emsd.plant import Name, Plant

DEFAULT_PERIOD_S = 10.0


class Config(Plant, frozen=True):
    period_s: Annotated[float, Meta(gt=0, le=31 * 86400)] | None = None
    model: str | None = None
    devices: dict[Name, Device] = field(default_factory=dict)
    outputs: Outputs = Outputs()
    state_dir: Path | None = None
    journal: JournalLimits = JournalLimits()
    outlook: OutlookSettings | None = None

    def __post_init__(self) -> None:
        for fault in (*plant_faults(self), *device_faults(self.devices), *outlook_faults(self.outlook, self)):
            raise ValueError(fault)
        for name, signal in self.signals().items():
            if signal.device is not None and signal.device not in self.devices:
                known = ", ".join(self.devices) or "none"
                raise ValueError(f"{name}.device: found {signal.device!r}; the `devices` are {known}")

    @property
    def live_period_s(self) -> float:
        return self.period_s or DEFAULT_PERIOD_S


def load_config(path: Path) -> Config:
    """A configuration that serves a replay at least."""
    config = read_document(path, Config)

    def located(model: str) -> str:
        return str(path.parent / Path(model).expanduser()) if Path(model).suffix else model

    outlook = config.outlook and structs.replace(config.outlook, model=located(config.outlook.model))
    return structs.replace(config, model=config.model and located(config.model), outlook=outlook)


def load_live_config(path: Path) -> Config:
    """A configuration that serves the daemon."""
    config = load_config(path)
    for fault in live_faults(config):
        raise InputError(f"{path}: {fault}")
    return config
