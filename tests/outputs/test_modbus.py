import asyncio
import re
import socket
import struct
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emsd.config.outputs import Address
from emsd.errors import InputError
from emsd.outputs.latest import Latest
from emsd.outputs.listener import MAX_CLIENTS
from emsd.outputs.modbus import RegisterServer, serve_registers
from tests.outputs.plants import Clock, Watch, one_section, program
from tests.service.aboard import DEADLINE_S

PLANT = one_section()


@pytest.fixture
async def server():
    async with serve_registers(Address("0"), PLANT, valid_s=3600) as server:
        server.publish(*Watch(PLANT).read(850))
        yield server


def frame(address, count):
    return struct.pack(">HHHBBHH", 7, 0, 6, 1, 3, address, count)


async def connect(server):
    return await asyncio.open_connection("127.0.0.1", server.listener.port)


async def reply(reader, count):
    answer = await asyncio.wait_for(reader.readexactly(9 + 2 * count), DEADLINE_S)
    return list(struct.unpack(f">{count}H", answer[9:]))


async def mbpoll(server, options, *written):
    process = await asyncio.create_subprocess_exec(
        *(program("mbpoll"), "-1", "-0", "-o", "10", "-p", str(server.listener.port), *options.split()),
        *("127.0.0.1", *written),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output = (await process.communicate())[0].decode()
    return output if process.returncode else [float(value) for value in re.findall(r"\[\d+\]:\s+(\S+)", output)]


async def test_mbpoll_reads_the_hint_and_the_load(server):
    hints = await mbpoll(server, "-r 0 -c 114")
    assert (hints[:3], hints[11], hints[50:56:2]) == ([1, 1, 1], 2, [1, 1, 2])
    assert await mbpoll(server, "-t 4:float -B -r 1002 -c 3") == [850, 900, 810]
    assert await mbpoll(server, "-t 3 -a 255 -r 0 -c 114") == hints


@pytest.mark.parametrize(
    ("options", "written", "refusal"),
    [
        ("-r 11", ["3"], "Illegal function"),
        ("-r 11", ["3", "3"], "Illegal function"),
        ("-t 0 -r 0", ["1"], "Illegal function"),
        ("-r 8999 -c 2", [], "Illegal data address"),
        ("-a 2 -r 0", [], "Target device failed to respond"),
    ],
)
async def test_mbpoll_is_refused_and_changes_nothing(server, options, written, refusal):
    assert refusal in await mbpoll(server, options, *written)
    assert await mbpoll(server, "-r 11") == [2]


def test_every_register_is_zero_before_the_first_advice_and_after_it_expires():
    clock = Clock()
    server, watch = RegisterServer(None, PLANT, Latest(30, clock)), Watch(PLANT)
    assert server.read(0, 9000) == bytes(18000)
    server.publish(*watch.read(850))
    clock.now_s += 29.9
    assert server.read(0, 1) == b"\0\1"
    clock.now_s += 0.2
    assert server.read(0, 9000) == bytes(18000)
    server.publish(*watch.read(850))
    assert server.read(0, 1) == b"\0\2"


@given(
    st.integers(0, 255),
    st.binary(min_size=1, max_size=9)
    | st.builds(lambda a, c: frame(a, c)[7:], st.integers(0, 65535), st.integers(0, 200)),
)
def test_any_request_gets_its_registers_or_a_refusal(unit, request):
    answer = RegisterServer(None, PLANT, Latest(30)).answer(unit, request)
    if answer[0] in (3, 4):
        assert answer[0] == request[0]
        assert answer[1] == len(answer) - 2 == 2 * int.from_bytes(request[3:]) <= 250
    else:
        assert (answer[0], len(answer)) == (request[0] | 0x80, 2)


async def test_a_read_never_mixes_two_ticks(server):
    watch = Watch(PLANT)
    ticks = [watch.read(500 + tick) for tick in range(7)]

    async def tick_without_pause():
        while True:
            for tick in ticks:
                server.publish(*tick)
                await asyncio.sleep(0)

    ticking = asyncio.create_task(tick_without_pause())
    reader, writer = await connect(server)
    seen = set()
    with closing(writer):
        while len(seen) < len(ticks):
            writer.write(frame(1000, 4))
            heartbeat, _, *load = await reply(reader, 4)
            assert struct.unpack(">f", struct.pack(">2H", *load)) == (499 + heartbeat,)
            seen.add(heartbeat)
    ticking.cancel()


async def test_requests_may_come_split_or_joined_but_noise_ends_the_connection(server):
    reader, writer = await connect(server)
    with closing(writer):
        writer.write(frame(1, 1) + frame(11, 1)[:5])
        assert await reply(reader, 1) == [1]
        writer.write(frame(11, 1)[5:])
        assert await reply(reader, 1) == [2]
        writer.write(b"GET / HTTP/1.1\r\n\r\n")
        assert await asyncio.wait_for(reader.read(), DEADLINE_S) == b""


async def test_dead_connections_give_way_and_the_polling_plc_stays(server):
    plc_reader, plc = await connect(server)
    silent = []
    for _ in range(MAX_CLIENTS + 10):
        silent.append(await connect(server))
        plc.write(frame(11, 1))
        assert await reply(plc_reader, 1) == [2]
    assert await asyncio.wait_for(silent[0][0].read(), DEADLINE_S) == b""
    assert not silent[-1][0].at_eof()
    for _, writer in [*silent, (None, plc)]:
        writer.close()


async def test_a_client_that_never_reads_is_not_answered_without_end(server, monkeypatch):
    monkeypatch.setattr("emsd.outputs.listener.TURN_S", 0)
    answered = []
    read = server.read
    monkeypatch.setattr(server, "read", lambda address, count: answered.append(count) or read(address, count))
    reader, writer = await connect(server)
    with closing(writer), socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(("127.0.0.1", server.listener.port))
        stalled.setblocking(False)
        sending = asyncio.create_task(asyncio.get_running_loop().sock_sendall(stalled, frame(0, 125) * 20_000))
        for _ in range(3000):
            writer.write(frame(11, 1))
            assert await reply(reader, 1) == [2]
        sending.cancel()
    assert 0 < answered.count(125) < 1500


async def test_a_port_in_use_names_the_key(server):
    with pytest.raises(
        InputError, match=r"outputs\.modbus: cannot listen on 127\.0\.0\.1:\d+: Address already in use$"
    ):
        async with serve_registers(Address(server.listener.address), PLANT, 30):
            pass
