"""The poller against devices that are scripted byte by byte, and so owe nothing to the simulator."""

import asyncio
import random
import struct
from contextlib import asynccontextmanager, suppress

import pytest

from emsd.config.devices import Device
from emsd.signals import Signal
from emsd.sources.modbus.poller import Poller
from tests.sources.modbus.bench import AMPLE_S

SIGNALS = {"drivers.a": Signal("msb", address=5), "drivers.b": Signal("msb", address=300)}
VALUES = {"drivers.a": 1005, "drivers.b": 1300}


def with_crc(message):
    crc = 0xFFFF
    for byte in message:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xA001 if crc & 1 else crc >> 1
    return message + struct.pack("<H", crc)


def addresses(request):
    address, count = struct.unpack(">HH", request[2:6])
    return range(address, address + count)


def reply_to(request):
    """Each register holds 1000 more than its address."""
    assert request == with_crc(request[:6])
    words = [1000 + address for address in addresses(request)]
    return with_crc(request[:2] + struct.pack(f">B{len(words)}H", 2 * len(words), *words))


@asynccontextmanager
async def scripted(answer, signals=SIGNALS, **settings):
    async def serve(reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                await answer(await reader.readexactly(8), writer)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        device = Device(f"rtu+tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}", **settings)
        async with Poller({"msb": device}, signals) as poller:
            yield poller


async def dribble(request, writer):
    for byte in reply_to(request):
        writer.write(bytes([byte]))
        await asyncio.sleep(0.001)


async def echo_first(request, writer):
    writer.write(request + reply_to(request))


async def noise_around(request, writer):
    writer.write(b"\x00" + reply_to(request) + b"\xff")


async def hang_up_after(request, writer):
    writer.write(reply_to(request))
    writer.close()


async def single_registers_only(request, writer):
    writer.write(reply_to(request) if len(addresses(request)) == 1 else with_crc(b"\x01\x83\x02"))


@pytest.mark.parametrize("answer", [dribble, echo_first, noise_around, single_registers_only])
async def test_a_device_with_a_quirk_is_read(answer):
    async with scripted(answer) as poller:
        assert [await poller.poll(AMPLE_S) for _ in range(3)] == [VALUES] * 3


async def test_a_gateway_that_hangs_up_after_each_reply_is_read():
    async with scripted(hang_up_after, request_pause_s=0.02) as poller:
        assert VALUES in [await poller.poll(AMPLE_S) for _ in range(3)]


async def test_a_device_that_ignores_requests_for_addresses_it_lacks_is_read_around_them():
    async def mapped_only(request, writer):
        if set(addresses(request)) <= {5, 9}:
            writer.write(reply_to(request))

    signals = {"drivers.a": Signal("msb", address=5), "drivers.b": Signal("msb", address=9)}
    async with scripted(mapped_only, signals, timeout_s=0.1) as poller:
        polls = [await poller.poll(AMPLE_S) for _ in range(6)]
    assert polls[-1] == {"drivers.a": 1005, "drivers.b": 1009}


async def test_a_host_that_hangs_up_at_once_is_called_once_a_poll():
    calls = []

    async def hang_up(request, writer):
        calls.append(request)
        writer.close()

    async with scripted(hang_up) as poller:
        assert [await poller.poll(AMPLE_S) for _ in range(3)] == [dict.fromkeys(VALUES)] * 3
    assert len(calls) == 3


@pytest.mark.parametrize("seed", range(3))
async def test_no_mix_of_lost_late_refused_and_garbled_replies_gives_a_wrong_value(seed):
    chance = random.Random(seed)
    held = []
    troubled = True

    async def unreliable(request, writer):
        reply = reply_to(request)
        mishaps = [b"", with_crc(b"\x01\x83\x04"), reply[:-1], chance.randbytes(chance.randrange(600))]
        held.append(chance.choice(mishaps) if troubled and chance.random() < 0.2 else reply)
        while held and (not troubled or chance.random() < 0.8):
            writer.write(held.pop(0))

    async with scripted(unreliable) as poller:
        polls = [await poller.poll(0.01) for _ in range(60)]
        troubled = False
        polls += [await poller.poll(AMPLE_S) for _ in range(2)]
    assert all(poll[name] in (None, value) for poll in polls for name, value in VALUES.items())
    assert any(None in poll.values() for poll in polls)
    assert polls[-1] == VALUES
