"""The acceptance steps. A step's docstring is what the record says is expected.

Each sets its own scene. Those that need a stop hint come first, because a heavy load holds stops back for long.
"""

import itertools
import subprocess
import time
from functools import partial

from msgspec import structs
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from emsd.advice import Action, Reason, Status
from emsd.plant import signal_name
from emsd.signals import Signal
from tests.hil.processes import Failed, NotApplicable
from tests.hil.rig import Scene

WATCHED_TICKS = 5


def shows(bench, scene, bus):
    close = bus.load_kw is not None and abs(bus.load_kw / scene.load_kw - 1) <= bench.rig.tolerance_pct / 100
    return close and set(bus.online) == set(scene.online) and bus.status is Status.OK


def play(bench, scene, condition=lambda bus: True, within_s=None):
    """Sets a scene, and waits for a sound advice that shows it and meets the condition."""
    bench.set_scene(scene)
    return bench.expect(lambda bus: shows(bench, scene, bus) and condition(bus), within_s)


def spare_set(bench):
    if not bench.stage.spare:
        raise NotApplicable("the bus has no set to spare")
    return bench.stage.spare[0]


def surplus(bench):
    return Scene(bench.stage.fewest + bench.stage.spare[:1], bench.stage.light_kw)


def lets_a_set_go(bus):
    return bus.hint.action is Action.STOP or bus.hint.reason is Reason.PMS_STOPS


def keeps_its_sets(bus):
    return not lets_a_set_go(bus)


def starts(bus):
    return bus.hint.action is Action.START


def await_stop_hint(bench):
    spare_set(bench)
    if not bench.stage.bus.rules.stops:
        raise NotApplicable("a mode that is always on allows no stops")
    play(bench, surplus(bench), lets_a_set_go, bench.rig.stop_within_s)


def tempt_a_stop(bench):
    """Where the plant can have one, a stop hint stands, so that its absence under a fault means something."""
    if bench.stage.spare and bench.stage.bus.rules.stops:
        await_stop_hint(bench)
    else:
        play(bench, surplus(bench))


def devices_of_load(bench):
    names = (name for section in bench.stage.bus.members for name in bench.stage.layout.load_signals[section])
    return sorted({bench.signals[name].device for name in names})


def start_up(bench):
    """The daemon starts, and its first advice stops nothing."""
    bench.prepare()
    try:
        bench.set_scene(surplus(bench))
    finally:
        started_s = time.monotonic()
        advice = bench.start_daemon()
    bench.notes.append(f"First advice after {time.monotonic() - started_s:.1f} s")
    if any(map(lets_a_set_go, advice.sections)):
        raise Failed("the first advice lets a set go")


def timing(bench):
    """Twenty advices come one period apart, with no more ticks skipped than the rig allows."""
    period_s, buses = bench.config.live_period_s, bench.buses(bench.patience_s)
    heard = [(bench.advice.sequence, time.monotonic()) for _ in itertools.islice(buses, 20)]
    if len(heard) < 20:
        raise Failed(f"only {len(heard)} advices came")
    ticks, took_s = heard[-1][0] - heard[0][0], heard[-1][1] - heard[0][1]
    bench.notes.append(f"{ticks} ticks in {took_s:.2f} s, {ticks - 19} skipped")
    if 100 * (ticks - 19) / ticks > bench.rig.most_skipped_pct or abs(took_s - ticks * period_s) > max(period_s, 2):
        raise Failed(f"the ticks do not keep to a period of {period_s:g} s")


def reading(bench):
    """No bus has a fault, the load is within the tolerance, and the forecast is 30 steps of deciles in order."""
    bus = play(bench, surplus(bench), lambda _: not any(each.faults for each in bench.advice.sections))
    steps = list(zip(*(getattr(bus.forecast, f"p{percent}") for percent in range(10, 100, 10)), strict=True))
    if len(steps) != 30 or any(list(deciles) != sorted(deciles) for deciles in steps):
        raise Failed("the forecast is not 30 steps of deciles in order")
    bench.notes.append(f"Forecast for the next tick: {steps[0][0]:g} to {steps[0][-1]:g} kW")


def registers(bench):
    """The heartbeat in register 0 of the Modbus output changes, and a write is refused."""
    bench.expect(lambda bus: True)
    if not (served := bench.daemon.log.find(r"Modbus registers at tcp://(\S+):(\d+)")):
        raise Failed("the daemon did not log where its registers are")
    try:
        with ModbusTcpClient(served[1], port=int(served[2]), timeout=bench.rig.within_s) as client:
            beats = {client.read_holding_registers(0).registers[0]}
            bench.expect(lambda bus: len(beats | set(client.read_holding_registers(0).registers) - {0}) > 1)
            refused = client.write_register(0, 1).isError()
    except ModbusException as error:
        raise Failed(str(error)) from error
    if not refused:
        raise Failed("a write was accepted")
    bench.notes.append("The heartbeat changed; a write got an exception")


def stop_hint(bench):
    """With a set too many for a light load, one is hinted to stop, or is released to a PMS that does the stopping."""
    await_stop_hint(bench)


def mode(bench, name):
    """While the mode is on, the advice names it, and no set is let go."""
    tempt_a_stop(bench)
    scene = structs.replace(surplus(bench), flags={signal_name(name, "when"): 1})
    play(bench, scene, lambda bus: name in bus.modes)
    bench.expect_throughout(WATCHED_TICKS, keeps_its_sets)


def lost_device(bench, name):
    """Without the device, advice goes on: `no_data` if it has the load, else `degraded`, and no stop. It recovers."""

    def blind(bus):
        return (bus.status, bus.load_kw, bus.forecast, bus.hint.action) == (Status.NO_DATA, None, None, Action.NONE)

    def wary(bus):
        return bus.status in (Status.DEGRADED, Status.NO_DATA) and keeps_its_sets(bus)

    tempt_a_stop(bench)
    condition = blind if name in devices_of_load(bench) else wary
    with bench.fault("silent", [name]):
        bench.expect(condition)
        bench.expect_throughout(WATCHED_TICKS, condition, among=lambda bus: True)
    play(bench, surplus(bench))


def frozen_load(bench):
    """A load that no longer changes makes the bus `degraded`, and no set is let go. It recovers."""
    tempt_a_stop(bench)
    with bench.fault("frozen", devices_of_load(bench)):
        bench.expect(lambda bus: any("frozen" in fault or "stands still" in fault for fault in bus.faults))
        bench.expect_throughout(WATCHED_TICKS, keeps_its_sets, among=lambda bus: True)
    play(bench, surplus(bench))


def last_sets(bench):
    """The fewest sets that the plant allows are not let go, however light the load."""
    play(bench, Scene(bench.stage.fewest, bench.stage.light_kw))
    bench.expect_throughout(WATCHED_TICKS, keeps_its_sets)


def heavy_consumer(bench, consumer):
    """When it asks for more than there is room for, a set is hinted to start."""
    spare_set(bench)
    load_kw = max(bench.stage.light_kw, bench.stage.limit_kw - consumer.rated_kw / 2)
    scene = Scene(bench.stage.fewest, load_kw, {signal_name(consumer.name, "request"): 1})
    play(bench, scene, lambda bus: starts(bus) and bus.hint.reason in (Reason.CONSUMER_REQUEST, Reason.START_FAILED))


def start_hint(bench):
    """Above the limit, a set is hinted to start. The hint repeats, and ends once the other sets are online."""
    spare_set(bench)
    stage = bench.stage
    play(bench, Scene(stage.fewest, stage.heavy_kw), starts)
    bench.expect_throughout(WATCHED_TICKS, starts)
    play(bench, Scene(stage.fewest + stage.spare, stage.heavy_kw), lambda bus: not starts(bus))


def trip(bench):
    """When a set trips and the rest are above their limit, another is hinted; if there is none, the hint says so."""
    stage, tripped = bench.stage, spare_set(bench)
    available = signal_name(tripped, "available")

    def calls_for_another(bus):
        if len(stage.spare) > 1:
            return starts(bus) and tripped not in bus.hint.gensets
        # Where nothing says that the set is unavailable, trying it again is all that is left.
        return bus.hint.reason is Reason.NO_SET_LEFT or (starts(bus) and available not in bench.signals)

    play(bench, Scene((*stage.fewest, tripped), stage.heavy_kw))
    play(
        bench,
        Scene(stage.fewest, stage.heavy_kw, {available: 0} if available in bench.signals else {}),
        calls_for_another,
    )


def breaker(bench, name):
    """With this set alone on the bus, the advice shows it and no other."""
    play(bench, Scene((name,), bench.stage.light_kw))


def open_tie(bench, tie):
    """With the tie open, the advice has the buses that are left."""
    scene = Scene(tuple(bench.stage.gensets), bench.stage.light_kw, {signal_name(tie.name, "closed"): 0})
    expected = bench.stage.layout.joined(bench.stage.signals(scene))
    bench.set_scene(scene)
    bench.expect(lambda bus: not bus.faults and [each.members for each in bench.advice.sections] == expected)
    bench.notes.append(f"Buses: {', '.join(bus.name for bus in bench.advice.sections)}")


def power_cut(bench):
    """After `kill -9`, the daemon opens its journal, counts its ticks on, and reads the plant again."""
    play(bench, surplus(bench))
    bench.daemon.kill()
    if bench.start_daemon().sequence == 0:
        raise Failed("the ticks are counted from 0 again")
    play(bench, surplus(bench))


def shut_down(bench):
    """On SIGTERM the daemon exits with status 0."""
    bench.expect(lambda bus: True)
    bench.daemon.popen.terminate()
    try:
        status = bench.daemon.popen.wait(bench.rig.within_s)
    except subprocess.TimeoutExpired as error:
        raise Failed("it is still running") from error
    if status:
        raise Failed(f"it exited with status {status}")
    bench.notes.append("Exit status 0")


def steps_for(stage):
    """The steps for a plant, by title."""
    plant, members = stage.plant, stage.bus.members
    strict = [n for n, m in plant.modes.items() if isinstance(m.when, Signal) and not m.allows_stops(n)]
    vital = {name for section in members for name in stage.layout.load_signals[section]}
    vital |= {signal_name(name, key) for name in stage.gensets for key in ("online", "kw")}
    devices = dict.fromkeys(signal.device for name, signal in plant.signals().items() if name in vital)
    return {
        "Start-up": partial(start_up),
        "Timing": partial(timing),
        "Readings and forecast": partial(reading),
        "Register output": partial(registers),
        "Stop hint": partial(stop_hint),
        **{f"Mode {name}": partial(mode, name=name) for name in strict},
        **{f"Loss of {name}": partial(lost_device, name=name) for name in devices},
        "Frozen load": partial(frozen_load),
        "Last sets": partial(last_sets),
        **{
            f"Request of {c.name}": partial(heavy_consumer, consumer=c) for c in plant.consumers if c.section in members
        },
        "Start hint": partial(start_hint),
        "Trip": partial(trip),
        **{f"Breaker of {name}": partial(breaker, name=name) for name in stage.gensets},
        **{f"Tie {t.name}": partial(open_tie, tie=t) for t in plant.ties if isinstance(t.closed, Signal)},
        "Power cut": partial(power_cut),
        "Shut-down": partial(shut_down),
    }
