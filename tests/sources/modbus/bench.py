"""A small switchboard's register map, on a simulated device."""

from contextlib import asynccontextmanager

import pytest
from msgspec import structs

from emsd.config.devices import Transport
from emsd.signals import Signal, Table, ValueType
from emsd.sim.server import DeviceServer
from emsd.sources.modbus.poller import Poller

AMPLE_S = 5.0  # for a poll that should succeed
BRIEF_S = 0.05  # for one that should not

on_every_transport = pytest.mark.parametrize("transport", list(Transport))


def kw(address, device="msb", **keys):
    return Signal(device, Table.HOLDING, address, ValueType.FLOAT32, **keys)


# The two powers need two requests, whose replies look alike.
SIGNALS = {"load_kw": kw(0), "DG1.kw": kw(200), "DG1.online": Signal("msb", Table.COIL, 3)}
VALUES = {"load_kw": 742.5, "DG1.kw": 371.25, "DG1.online": 1.0}
NOTHING = dict.fromkeys(VALUES)


@asynccontextmanager
async def bench(transport=Transport.TCP, signals=SIGNALS, values=VALUES, **settings):
    async with DeviceServer(signals, transport=transport) as server:
        server.update(values)
        devices = {name: structs.replace(device, **settings) for name, device in server.devices.items()}
        async with Poller(devices, signals) as poller:
            yield server, poller
