"""Reads every mapped signal once per tick."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from typing import Self

from msgspec import Struct

from emsd.config.devices import Device, Endpoint
from emsd.registers import Words, decode
from emsd.signals import Signal, role_of
from emsd.sources.modbus.line import Fetched, Line, Station
from emsd.sources.modbus.outages import Outages


class Reading(Struct, frozen=True):
    """Either `value` or `problem` is None. A device that `answered` gave `words`, or else refused them."""

    value: float | None
    problem: str | None
    words: Words
    round_trip_s: float | None
    answered: bool


def interpret(signal: Signal, fetched: Fetched) -> Reading:
    if not fetched.words:
        return Reading(None, fetched.problem, (), None, answered=fetched.refused)
    raw = decode(fetched.words, signal.type, signal.order)
    value = signal.value(raw)
    problem = signal.refusal(raw) if value is None else None
    return Reading(value, problem, fetched.words, fetched.round_trip_s, answered=True)


class Poller:
    """Devices with the same URL share a link and are read in turn. Separate links are read at the same time."""

    def __init__(self, devices: Mapping[str, Device], signals: Mapping[str, Signal]) -> None:
        self._signals = {name: signal.guarded(role_of(name)) for name, signal in signals.items()}
        by_device: dict[str, list[Signal]] = defaultdict(list)
        for signal in self._signals.values():
            by_device[str(signal.device)].append(signal)
        self._stations = {name: Station(devices[name], mapped) for name, mapped in by_device.items()}
        labels = {name: f"{name} ({device.url}, unit {device.unit})" for name, device in devices.items()}
        self._outages = Outages({name: labels[str(signal.device)] for name, signal in signals.items()})
        self._lines: list[Line] = []

    async def __aenter__(self) -> Self:
        """Connects to nothing yet: a device that is away at the start is no different from one that leaves later."""
        by_endpoint: dict[Endpoint, list[Station]] = defaultdict(list)
        for station in self._stations.values():
            by_endpoint[station.device.endpoint].append(station)
        self._lines = [Line(stations) for stations in by_endpoint.values()]
        return self

    async def __aexit__(self, *exception: object) -> None:
        for line in self._lines:
            line.close()
        await asyncio.sleep(0)  # The loop closes a socket on its next turn.

    async def poll(self, within_s: float) -> dict[str, float | None]:
        """Every signal's value, or None where this poll did not get a good one. Faults are logged."""
        readings = await self.read(within_s)
        self._outages.note({name: reading.problem for name, reading in readings.items() if reading.problem})
        return {name: reading.value for name, reading in readings.items()}

    async def read(self, within_s: float) -> dict[str, Reading]:
        deadline = asyncio.get_running_loop().time() + within_s
        await asyncio.gather(*(line.poll(deadline) for line in self._lines))
        return {
            name: interpret(signal, self._stations[str(signal.device)].fetched(signal))
            for name, signal in self._signals.items()
        }
