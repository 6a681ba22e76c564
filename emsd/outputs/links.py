"""Each device's link, judged by how many of its signals were read."""

from enum import StrEnum

from msgspec import Struct

from emsd.plant import Plant
from emsd.snapshot import Snapshot


class LinkState(StrEnum):
    OK = "ok"
    PARTIAL = "partial"
    LOST = "lost"


class Link(Struct):
    """`missing` names the signals that this tick lacks. `missed_reads` counts all such since the daemon started."""

    device: str
    signals: int
    state: LinkState = LinkState.LOST
    missing: tuple[str, ...] = ()
    missed_reads: int = 0


class Links:
    def __init__(self, plant: Plant) -> None:
        self._signals: dict[str, list[str]] = {}
        for name, signal in plant.signals().items():
            if signal.device:
                self._signals.setdefault(signal.device, []).append(name)
        self.all = [Link(device, len(names)) for device, names in self._signals.items()]

    def add(self, snapshot: Snapshot) -> None:
        for link in self.all:
            link.missing = tuple(name for name in self._signals[link.device] if snapshot.signals.get(name) is None)
            link.missed_reads += len(link.missing)
            if len(link.missing) == link.signals:
                link.state = LinkState.LOST
            else:
                link.state = LinkState.PARTIAL if link.missing else LinkState.OK
