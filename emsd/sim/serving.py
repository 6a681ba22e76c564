"""Runs a simulation by the clock, for a daemon in another process."""

import logging
import threading
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, suppress
from pathlib import Path

import aiohttp
import click
import msgspec
from msgspec import Struct, structs

from emsd.advice import Advice
from emsd.config import Config, load_live_config
from emsd.config.devices import Transport
from emsd.config.outputs import Address, Outputs, host_and_port
from emsd.plant import Pms
from emsd.schedule.situation import kilowatts
from emsd.service.log import StandingFault
from emsd.service.pace import Pace
from emsd.sim import orders
from emsd.sim.configuration import hurried, save_configuration
from emsd.sim.mishaps import Mishap
from emsd.sim.server import DeviceServer, require_known
from emsd.sim.ship import Ship, ship_config
from emsd.sim.simulation import Simulation
from emsd.sim.switchboard import Switchboard

log = logging.getLogger(__name__)

STDIN = 0
FETCH_S = 2.0
DASHBOARD = Address("127.0.0.1:8080")
REPORT_EVERY_TICKS = 30


class Serving(Struct, frozen=True):
    """The options of `emsd simulate`."""

    period_s: float
    ticks: int | None
    write_config: Path | None
    listen: Address
    transport: str
    speed: float
    faults: Sequence[str]
    follow: Address | None
    config_file: Path | None
    devices: Sequence[str]
    interactive: bool

    def config(self) -> Config:
        """The ship's PMS always starts sets. It leaves the stops to a daemon that it follows."""
        if self.config_file:
            return load_live_config(self.config_file.absolute())
        outputs = Outputs(http=self.follow or DASHBOARD)
        return ship_config(period_s=self.period_s, stops=self.follow is not None, pms=Pms(), outputs=outputs)


def typed_lines() -> deque[str | None]:
    """Fills with the lines of standard input, and None at its end."""
    lines: deque[str | None] = deque()

    def read() -> None:
        # Unbuffered, because Python aborts at exit if a thread still holds a buffer's lock.
        with suppress(OSError), open(STDIN, "rb", buffering=0, closefd=False) as stream:
            for line in stream:
                lines.append(line.decode(errors="replace"))
        lines.append(None)

    threading.Thread(target=read, daemon=True).start()
    return lines


async def advices(daemon: Address | None) -> AsyncGenerator[Advice | None]:
    """Each time it is asked, a daemon's valid advice, or None."""
    while daemon is None:
        yield None
    url = f"http://{host_and_port(daemon.host, daemon.port)}/api/advice"
    silence = StandingFault(log, f"Following the hints at {url}")
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(FETCH_S), raise_for_status=True) as session:
        while True:
            advice = None
            try:
                async with session.get(url, allow_redirects=False) as response:
                    advice = msgspec.json.decode(await response.read(), type=Advice)
                silence.clear()
            except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError):
                silence.report(f"No advice at {url}; the PMS is on its own until there is")
            yield advice


def line_up(simulation: Simulation) -> str:
    switchboard = simulation.switchboard
    starting = f", starting {' '.join(switchboard.starting)}" if switchboard.starting else ""
    return f"{' '.join(sorted(switchboard.online)) or 'no set'}{starting}"


async def serve(ship: Ship, options: Serving) -> None:
    config = options.config()
    played = played_devices(config, options.devices)
    server = DeviceServer(
        {name: signal for name, signal in config.signals().items() if signal.device in played},
        transport=Transport(options.transport),
        host=options.listen.host,
        port=options.listen.port,
        units=played,
    )
    switchboard = (
        Switchboard(config, options.period_s) if options.follow else Switchboard.pms_alone(config, options.period_s)
    )
    async with server:
        simulation = Simulation(ship, switchboard, server)
        simulation.plan(*map(Mishap.parse, options.faults))
        simulation.step()
        if options.write_config:
            devices = {**config.devices, **server.devices}
            save_configuration(hurried(structs.replace(config, devices=devices), options.speed), options.write_config)
        click.echo(
            f"A simulated ship at {server.url}, " + ", ".join(f"{name} as unit {n}" for name, n in played.items())
        )
        async with aclosing(advices(options.follow)) as hints:
            await keep_time(simulation, options, hints)


def played_devices(config: Config, names: Sequence[str]) -> dict[str, int]:
    """With their unit numbers. They share one port, so if two have the same number, all are numbered afresh."""
    for name in names:
        require_known("device", name, config.devices)
    units = {name: config.devices[name].unit for name in names or config.devices}
    return units if len(set(units.values())) == len(units) else {name: unit for unit, name in enumerate(units, 1)}


async def keep_time(simulation: Simulation, options: Serving, hints: AsyncIterator[Advice | None]) -> None:
    """Until the ticks have passed or the orders end. An order is answered once it is in force."""
    lines = typed_lines() if options.interactive else deque()
    pace = Pace(options.period_s, options.speed)
    await pace.next_tick()
    shown = None
    while True:
        if line_up(simulation) != shown or simulation.tick % REPORT_EVERY_TICKS == 0:
            shown = line_up(simulation)
            load_kw = sum(bus.load_kw or 0 for bus in simulation.switchboard.buses)
            click.echo(f"tick {simulation.tick}: {kilowatts(load_kw)} on {shown}")
        await pace.next_tick()
        if simulation.tick + 1 == options.ticks or (lines and lines[0] is None):
            return
        if advice := await anext(hints):
            simulation.switchboard.obey(advice)
        answers = []
        while lines and lines[0] is not None:
            answers.append(orders.answer(simulation, str(lines.popleft())))
        simulation.step()
        for answer in answers:
            click.echo(answer)
