"""Each fault against the whole daemon, on a plant where one set is idle and a stop is otherwise hinted."""

import asyncio
from contextlib import suppress
from unittest.mock import patch

import pytest
from msgspec import structs

from emsd import daemon
from emsd.advice import Action, Status
from emsd.config import Config
from emsd.config.devices import Transport
from emsd.plant import Genset, Plant
from emsd.service.pace import Pace
from emsd.signals import Signal, Table
from emsd.sim.demo import UNANSWERED
from emsd.sim.faults import Fault
from emsd.sim.server import DeviceServer
from tests.sources.modbus.bench import AMPLE_S, BRIEF_S, kw

pytestmark = pytest.mark.parametrize("transport", [Transport.TCP, Transport.RTU])

PERIOD_S = 100
SPEED = 100_000
HEARTBEAT = Signal("msb", address=4)
GENSETS = (
    Genset("DG1", 450, min_run_s=0, online=Signal("msb", address=10, bit=0)),
    Genset("DG2", 450, min_run_s=0, online=Signal("dg2", Table.COIL, 0), kw=kw(0, "dg2", min=0)),
)
LOAD_LOST = (
    *(Fault.LATE, Fault.SHORT, Fault.TRUNCATED, Fault.GARBLED, Fault.WRONG_UNIT, Fault.EXCEPTION),
    *(Fault.SILENT, Fault.UNPLUGGED, Fault.NEEDS_PAUSE),
    *(Fault.SENTINEL, Fault.NAN, Fault.INFINITE, Fault.OUT_OF_RANGE, Fault.WRONG_SIGN),
)
WAITED_FOR = (*UNANSWERED, Fault.SHORT)


def load_kw_at(tick):
    return 130 + tick * 7 % 11 + tick / 1024


class StoryEnded(Exception):
    pass


class Ship:
    """A story yields to let one tick pass."""

    def __init__(self, server):
        self.server = server
        self.tick = 0
        self.poll_s = AMPLE_S
        self.bus = self.signals = None
        server.update(self.truth)

    @property
    def truth(self):
        load_kw = load_kw_at(self.tick)
        return {"load_kw": load_kw, "DG1.online": 1, "DG2.online": 1, "DG2.kw": load_kw / 2}

    def suffer(self, fault, ticks=2, *, exact=True, poll_s=AMPLE_S, **aim):
        """Gives the bus's advice while the fault lasts. It begins on a stop hint, and two ticks later all is read."""
        while self.bus.hint.action is not Action.STOP:
            assert self.tick < 1000, "no stop is hinted, so the fault would prove nothing"
            yield
        self.server.inject(fault, **aim)
        buses, self.poll_s = [], poll_s
        for _ in range(ticks):
            yield
            buses.append(self.bus)
            assert not exact or all(self.signals[name] in (None, value) for name, value in self.truth.items()), fault
        self.server.clear()
        self.poll_s = AMPLE_S
        for _ in range(2):
            yield
            assert all(self.signals[name] in (None, value) for name, value in self.truth.items()), fault
        assert None not in self.signals.values(), fault
        return buses


async def sail(transport, story, heartbeat=None):
    plant = Plant(load_kw=kw(0, min=0, max=1000), heartbeat=heartbeat, gensets=GENSETS, stops=True)

    def observe(snapshot, advice):
        assert advice.sequence == ship.tick
        ship.signals, ship.bus = snapshot.signals, advice.sections[0]
        if next(steps, StoryEnded):
            raise StoryEnded
        ship.tick += 1
        server.update(ship.truth)

    async with DeviceServer(plant.signals(), transport=transport) as server:
        ship = Ship(server)
        steps = story(ship)
        # A tick that waited for this time-out would end the test.
        settings = {"timeout_s": 60} | ({"baud": 115200} if transport is Transport.RTU else {})
        devices = {name: structs.replace(device, **settings) for name, device in server.devices.items()}
        config = Config(**structs.asdict(plant), devices=devices, period_s=PERIOD_S, model="rbf")
        async with asyncio.timeout(59):
            with suppress(StoryEnded), patch.object(Pace, "poll_s", lambda _: ship.poll_s):
                await daemon.run(config, speed=SPEED, observers=[observe])


def statuses(buses):
    return {bus.status for bus in buses}


def actions(buses):
    return {bus.hint.action for bus in buses}


async def test_a_fault_that_loses_the_load_gives_no_data_and_no_hint(transport):
    def story(ship):
        for fault in LOAD_LOST:
            buses = yield from ship.suffer(fault, seconds=60, poll_s=BRIEF_S if fault in WAITED_FOR else AMPLE_S)
            assert {(b.status, b.load_kw, b.hint.action) for b in buses} == {(Status.NO_DATA, None, Action.NONE)}, fault

    await sail(transport, story)


async def test_a_dead_device_beside_the_meter_degrades_the_bus(transport):
    def story(ship):
        buses = yield from ship.suffer(Fault.SILENT, device="dg2", poll_s=0.4)
        assert statuses(buses) == {Status.DEGRADED}
        assert Action.STOP not in actions(buses)

    await sail(transport, story)


async def test_a_fault_that_can_be_worked_around_changes_nothing(transport):
    def story(ship):
        for fault in (Fault.GAPS, Fault.SLOW):
            assert statuses((yield from ship.suffer(fault, seconds=0.005))) == {Status.OK}, fault
        buses = yield from ship.suffer(Fault.TORN, 6, exact=False, signal="load_kw")
        # The device hovers at the next whole kW, where the low word rolls over. A torn value would be 1 kW off.
        ticks = range(ship.tick - 7, ship.tick - 1)
        assert [bus.load_kw for bus in buses] == [int(load_kw_at(tick)) + 1 for tick in ticks]

    await sail(transport, story)


async def test_a_frozen_load_is_degraded_after_thirty_ticks(transport):
    def story(ship):
        buses = yield from ship.suffer(Fault.FROZEN, 32, exact=False)
        assert statuses(buses[28:]) == {Status.DEGRADED}
        assert Action.STOP not in actions(buses[7:])
        assert buses[-1].load_kw == buses[0].load_kw

    await sail(transport, story)


async def test_a_heartbeat_tells_a_frozen_device_from_a_steady_load(transport):
    def story(ship):
        frozen = yield from ship.suffer(Fault.FROZEN, 5, exact=False)
        assert statuses(frozen[2:]) == {Status.DEGRADED}
        assert Action.STOP not in actions(frozen[2:])
        steady = yield from ship.suffer(Fault.FROZEN, 32, exact=False, signal="load_kw")
        assert statuses(steady) == {Status.OK}

    await sail(transport, story, HEARTBEAT)


async def test_a_wrong_mapping_is_not_believed(transport):
    def story(ship):
        for fault in (Fault.OFF_BY_ONE, Fault.WRONG_ORDER, Fault.WRONG_TYPE):
            buses = yield from ship.suffer(fault, exact=False, signal="load_kw")
            assert statuses(buses) <= {Status.NO_DATA, Status.DEGRADED}, fault
            assert Action.STOP not in actions(buses), fault

    await sail(transport, story)
