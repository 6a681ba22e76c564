import asyncio

import pytest

from emsd.errors import InputError
from emsd.signals import Signal, ValueType
from emsd.sim.server import DeviceServer
from tests.sources.modbus.bench import AMPLE_S, SIGNALS, VALUES, bench


async def test_a_write_is_refused_and_changes_nothing():
    async with bench() as (server, poller):
        endpoint = server.devices["msb"].endpoint
        reader, writer = await asyncio.open_connection(endpoint.place, endpoint.port)
        writer.write(bytes.fromhex("0007 0000 0006 01 06 0000 1234"))
        assert await reader.readexactly(9) == bytes.fromhex("0007 0000 0003 01 86 01")
        writer.close()
        assert await poller.poll(AMPLE_S) == VALUES


async def test_flags_share_registers():
    signals = {
        "DG1.online": Signal("msb", address=0, bit=0),
        "DG2.online": Signal("msb", address=0, type=ValueType.INT16, bit=15),
        "DG2.auto": Signal("msb", address=0, bit=3, invert=True),
        "dp.when": Signal("msb", address=1, equals=3),
        "harbour.when": Signal("msb", address=1, equals=(0, 1)),
    }
    async with bench(signals=signals, values={}) as (server, poller):
        for flags in ((1, 1, 1, 1, 0), (0, 1, 0, 0, 1), (1, 0, 0, 0, 0)):
            server.update(dict(zip(signals, flags, strict=True)))
            assert tuple((await poller.poll(AMPLE_S)).values()) == flags


async def test_what_the_plant_has_not_said_or_a_register_cannot_hold_is_no_value():
    signals = {"load_kw": Signal("msb", address=0), "DG1.online": Signal("msb", address=1, bit=0)}
    async with bench(signals=signals, values={}) as (server, poller):
        assert await poller.poll(AMPLE_S) == {"load_kw": None, "DG1.online": 0}
        server.update({"load_kw": 70_000, "DG1.online": None})
        assert await poller.poll(AMPLE_S) == {"load_kw": None, "DG1.online": None}


async def test_mistakes_are_named():
    async with DeviceServer(SIGNALS) as server:
        with pytest.raises(InputError, match="no fault 'gremlins'; the choices are late, short"):
            server.inject("gremlins")
        with pytest.raises(InputError, match="no device 'pms'; the choices are msb"):
            server.inject("silent", device="pms")
        with pytest.raises(InputError, match=r"cannot listen on 127\.0\.0\.1"):
            async with DeviceServer(SIGNALS, port=server.devices["msb"].endpoint.port):
                pass
