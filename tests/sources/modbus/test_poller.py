import asyncio
import itertools
import logging
import shutil

import psutil
import pytest

from emsd.config.devices import Device, Transport
from emsd.profiles import PROFILES
from emsd.signals import Order, Signal, Table, ValueType
from emsd.sim.faults import Fault
from emsd.sim.server import DeviceServer
from emsd.sources.modbus.poller import Poller
from tests.sources.modbus.bench import AMPLE_S, BRIEF_S, NOTHING, SIGNALS, VALUES, bench, kw, on_every_transport

NEIGHBOURS = {"load_kw": kw(0), "DG1.online": Signal("msb", address=10, bit=0), "DG1.kw": kw(11)}
THREE_DEVICES = {"DG1.kw": kw(0, "dg1"), "DG2.kw": kw(0, "dg2"), "DG3.kw": kw(0, "dg3")}
THREE_VALUES = {"DG1.kw": 100.0, "DG2.kw": 200.0, "DG3.kw": 300.0}


async def requests_in_a_poll(server, poller):
    server.requests.clear()
    await poller.poll(AMPLE_S)
    return [request.addresses for request in server.requests]


@on_every_transport
async def test_every_table_type_and_order_is_read(transport):
    layouts = itertools.product((Table.HOLDING, Table.INPUT), ValueType, Order)
    signals = {
        f"drivers.{index}": Signal("msb", table, 4 * index, kind, order, scale=0.5, offset=-10)
        for index, (table, kind, order) in enumerate(layouts)
    }
    values = {name: 300.5 + index for index, name in enumerate(signals)}
    for table, address in itertools.product((Table.COIL, Table.DISCRETE), range(5, 25)):
        signals[f"{table}{address}.online"] = Signal("msb", table, address)
        values[f"{table}{address}.online"] = float(address % 3 == table.function)
    async with bench(transport, signals, values) as (_, poller):
        assert await poller.poll(AMPLE_S) == values


@pytest.mark.parametrize("profile", PROFILES)
async def test_a_profile_gives_kilowatts_and_knows_no_value(profile):
    async with bench(signals={"load_kw": Signal("msb", profile=profile)}, values={"load_kw": 742}) as (server, poller):
        assert await poller.poll(AMPLE_S) == {"load_kw": pytest.approx(742)}
        server.inject(Fault.SENTINEL)
        assert await poller.poll(AMPLE_S) == {"load_kw": None}


async def test_neighbours_are_read_in_one_request():
    async with bench(signals=NEIGHBOURS) as (server, poller):
        assert await requests_in_a_poll(server, poller) == [range(13)]
    async with bench(signals=NEIGHBOURS, max_gap=0) as (server, poller):
        assert await requests_in_a_poll(server, poller) == [range(2), range(10, 13)]


@on_every_transport
async def test_a_device_that_lacks_the_addresses_between_is_read_around_them(transport):
    async with bench(transport, NEIGHBOURS) as (server, poller):
        server.inject(Fault.GAPS)
        assert await poller.poll(AMPLE_S) == VALUES
        assert await requests_in_a_poll(server, poller) == [range(2), range(10, 13)]


async def test_a_refused_register_costs_its_neighbours_nothing_and_they_merge_again():
    async with bench(signals=NEIGHBOURS) as (server, poller):
        server.inject(Fault.EXCEPTION, signal="DG1.kw")
        assert await poller.poll(AMPLE_S) == VALUES | {"DG1.kw": None}
        server.clear()
        assert await poller.poll(AMPLE_S) == VALUES
        assert await requests_in_a_poll(server, poller) == [range(13)]


async def test_a_device_that_was_away_at_the_start_is_merged_after_all():
    async with bench(signals=NEIGHBOURS) as (server, poller):
        server.inject(Fault.SILENT)
        for _ in range(3):
            assert await poller.poll(BRIEF_S) == NOTHING
        server.clear()
        assert await poller.poll(AMPLE_S) == VALUES
        assert await requests_in_a_poll(server, poller) == [range(13)]


@on_every_transport
async def test_only_read_functions_are_sent(transport):
    async with bench(transport) as (server, poller):
        for fault in (Fault.LATE, Fault.EXCEPTION, Fault.GAPS):
            server.inject(fault)
            await poller.poll(BRIEF_S)
            server.clear()
        await poller.poll(AMPLE_S)
        assert {request.function for request in server.requests} == {1, 3}


@on_every_transport
@pytest.mark.parametrize("fault", [Fault.LATE, Fault.SHORT, Fault.TRUNCATED, Fault.GARBLED, Fault.WRONG_UNIT])
async def test_a_bad_reply_costs_only_its_own_signal(transport, fault):
    async with bench(transport, timeout_s=0.2) as (server, poller):
        await poller.poll(AMPLE_S)
        server.inject(fault, signal="load_kw")
        assert await poller.poll(AMPLE_S) == VALUES | {"load_kw": None}
        server.clear()
        server.update({"load_kw": 800.0})
        assert await poller.poll(AMPLE_S) == VALUES | {"load_kw": 800.0}


@on_every_transport
async def test_a_stalled_device_that_catches_up_gives_nothing_old(transport):
    async with bench(transport) as (server, poller):
        await poller.poll(AMPLE_S)
        server.inject(Fault.SLOW, seconds=0.3)
        await poller.poll(0.01)
        server.clear()
        for tick in range(100):
            values = {"load_kw": 1000.0 + tick, "DG1.kw": 2000.0 + tick, "DG1.online": tick % 2}
            server.update(values)
            polled = await poller.poll(0.02 if tick < 30 else AMPLE_S)
            assert all(polled[name] in (None, values[name]) for name in values)
            if polled == values:
                return
        pytest.fail("the link never recovered")


async def test_a_reply_to_the_previous_program_is_not_taken_for_ours():
    async with DeviceServer(SIGNALS, transport=Transport.RTU) as server:
        server.update(VALUES)
        async with Poller(server.devices, {"DG1.kw": SIGNALS["DG1.kw"]}) as poller:
            await poller.poll(AMPLE_S)
            server.inject(Fault.LATE)
            await poller.poll(0.2)
        server.clear()
        async with Poller(server.devices, SIGNALS) as poller:
            assert await poller.poll(AMPLE_S) == VALUES


@on_every_transport
async def test_a_dead_device_backs_off_and_returns(transport):
    async with DeviceServer(THREE_DEVICES, transport=transport) as server:
        server.update(THREE_VALUES)
        server.inject(Fault.SILENT, device="dg1")
        async with Poller(server.devices | {"dg1": Device(server.url, timeout_s=BRIEF_S)}, THREE_DEVICES) as poller:
            for _ in range(12):
                assert await poller.poll(AMPLE_S) == THREE_VALUES | {"DG1.kw": None}
            assert server.request_counts[1] == 5
            server.clear()
            assert THREE_VALUES in [await poller.poll(AMPLE_S) for _ in range(10)]


async def test_a_device_that_has_just_died_does_not_use_up_the_poll():
    async with bench(Transport.RTU, THREE_DEVICES, THREE_VALUES, timeout_s=60) as (server, poller):
        server.inject(Fault.SILENT, device="dg1")
        assert await poller.poll(1.0) == THREE_VALUES | {"DG1.kw": None}


async def test_a_slow_device_is_not_asked_what_it_cannot_answer_in_time():
    async with bench(Transport.RTU) as (server, poller):
        server.inject(Fault.SLOW, seconds=0.2)
        polls = [await poller.read(0.35) for _ in range(3)]
        assert 742.5 in [poll["load_kw"].value for poll in polls]
        assert "no time was left in the period to ask" in [poll["DG1.kw"].problem for poll in polls]


async def test_a_slow_device_gets_the_time_that_the_others_leave():
    async with bench(Transport.TCP, THREE_DEVICES, THREE_VALUES) as (server, poller):
        server.inject(Fault.SLOW, device="dg1", seconds=0.3)
        assert THREE_VALUES in [await poller.poll(0.8) for _ in range(3)]


@on_every_transport
@pytest.mark.parametrize("fault", [Fault.UNPLUGGED, Fault.SILENT])
async def test_a_link_that_returns_is_read_at_once_with_no_storm_and_no_leak(transport, fault):
    async with bench(transport, THREE_DEVICES, THREE_VALUES) as (server, poller):
        await poller.poll(AMPLE_S)
        descriptors = psutil.Process().num_fds()
        for _ in range(3):
            server.inject(fault)
            for _ in range(6):
                assert await poller.poll(0.005) == dict.fromkeys(THREE_VALUES)
            server.clear()
            assert await poller.poll(AMPLE_S) == THREE_VALUES
        assert server.connections <= 1 + 3 * 6
        assert psutil.Process().num_fds() <= descriptors


@on_every_transport
async def test_a_reboot_between_two_polls_costs_nothing(transport):
    async with bench(transport) as (server, poller):
        await poller.poll(AMPLE_S)
        server.inject(Fault.UNPLUGGED)
        server.clear()
        assert await poller.poll(AMPLE_S) == VALUES


@on_every_transport
async def test_a_device_gets_the_pauses_that_it_needs(transport):
    async with bench(transport, connect_pause_s=0.06, request_pause_s=0.06) as (server, poller):
        server.inject(Fault.NEEDS_PAUSE, seconds=0.02)
        assert await poller.poll(AMPLE_S) == VALUES


async def test_a_pause_after_connecting_may_outlast_a_poll():
    async with bench(connect_pause_s=0.5) as (server, poller):
        assert [await poller.poll(BRIEF_S) for _ in range(2)] == [NOTHING] * 2
        assert await poller.poll(AMPLE_S) == VALUES
        assert server.connections == 1


async def test_separate_links_are_read_at_the_same_time():
    signals = {name: THREE_DEVICES[name] for name in ("DG1.kw", "DG2.kw")}
    async with DeviceServer({"DG1.kw": signals["DG1.kw"]}) as one, DeviceServer({"DG2.kw": signals["DG2.kw"]}) as two:
        one.inject(Fault.SILENT)
        two.inject(Fault.SILENT)
        async with Poller(one.devices | two.devices, signals) as poller:
            polling = asyncio.create_task(poller.poll(60))
            await asyncio.wait([polling], timeout=0.3)
            assert one.requests and two.requests and not polling.done()
            polling.cancel()


async def test_a_standing_fault_is_logged_when_it_begins_and_when_it_ends(caplog):
    caplog.set_level(logging.INFO)
    async with bench() as (server, poller):
        for _ in range(5):
            server.inject(Fault.UNPLUGGED)
            await poller.poll(AMPLE_S)
            await poller.poll(AMPLE_S)
            server.clear()
            await poller.poll(AMPLE_S)
        for _ in range(5):
            await poller.poll(AMPLE_S)
        assert caplog.messages == [
            f"msb ({server.url}, unit 1): cannot connect: Connection refused; missing: load_kw, DG1.kw, DG1.online",
            f"msb ({server.url}, unit 1): reading again: load_kw, DG1.kw, DG1.online",
        ]


async def test_a_serial_port_that_is_taken_says_so():
    async with bench(Transport.RTU) as (server, first), Poller(server.devices, SIGNALS) as second:
        await first.poll(AMPLE_S)
        assert (await second.read(AMPLE_S))["load_kw"].problem == "cannot connect: another program has the port"


async def test_a_file_that_is_no_serial_port_says_so(tmp_path):
    (tmp_path / "tty").touch()
    async with Poller({"msb": Device(f"rtu://{tmp_path}/tty")}, SIGNALS) as poller:
        assert "this is no serial port" in (await poller.read(AMPLE_S))["load_kw"].problem


@pytest.mark.skipif(not shutil.which("mbpoll"), reason="mbpoll is not installed")
@pytest.mark.parametrize("transport", [Transport.TCP, Transport.RTU])
@pytest.mark.parametrize(
    ("signal", "options", "value"),
    [
        (Signal("msb", Table.HOLDING, 7, ValueType.FLOAT32), "-t 4:float -B", 742.125),
        (Signal("msb", Table.INPUT, 7, ValueType.FLOAT32, Order.CDAB), "-t 3:float", -742.125),
        (Signal("msb", Table.HOLDING, 7, ValueType.INT32), "-t 4:int -B", -1234567),
        (Signal("msb", Table.INPUT, 7, ValueType.INT32, Order.CDAB), "-t 3:int", 1234567),
        (Signal("msb", Table.COIL, 7), "-t 0", 1),
        (Signal("msb", Table.DISCRETE, 7), "-t 1", 1),
    ],
)
async def test_an_independent_client_reads_the_same(transport, signal, options, value):
    async with bench(transport, {"drivers.x": signal}, {"drivers.x": value}) as (server, poller):
        endpoint = server.devices["msb"].endpoint
        link = f"-p {endpoint.port}" if transport is Transport.TCP else "-m rtu -P none"
        arguments = f"-1 -0 -o 10 -r 7 {options} {link} {endpoint.place}".split()
        mbpoll = await asyncio.create_subprocess_exec("mbpoll", *arguments, stdout=asyncio.subprocess.PIPE)
        output, _ = await mbpoll.communicate()
        assert float(output.split(b"[7]:")[1]) == value
        assert await poller.poll(AMPLE_S) == {"drivers.x": value}
