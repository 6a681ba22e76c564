"""The real daemon and the simulated ship in one process, with a real Modbus link between them."""

from collections.abc import Sequence

from msgspec import structs

from emsd import daemon
from emsd.config import Config
from emsd.outputs.network import Publish
from emsd.sim.faults import Fault
from emsd.sim.mishaps import Mishap
from emsd.sim.server import DeviceServer
from emsd.sim.ship import Ship
from emsd.sim.simulation import Simulation
from emsd.sim.switchboard import Switchboard

UNANSWERED = (Fault.LATE, Fault.TRUNCATED, Fault.GARBLED, Fault.WRONG_UNIT, Fault.SILENT, Fault.NEEDS_PAUSE)


async def run_demo(
    ship: Ship,
    config: Config,
    *,
    mishaps: Sequence[Mishap] = (),
    online: Sequence[str] = (),
    ticks: int | None,
    speed: float,
    linger_s: float = 0.0,
    observers: Sequence[Publish] = (),
) -> None:
    """The plant obeys every hint. The sets in `online` run at the start, and are free to stop."""
    switchboard = Switchboard(config, config.live_period_s)
    switchboard.online |= dict.fromkeys(online, 0)
    async with DeviceServer(config.signals()) as server:
        simulation = Simulation(ship, switchboard, server)
        simulation.plan(*mishaps)
        simulation.step()
        config = structs.replace(config, devices=server.devices)
        # However busy the computer is, the reply is worth waiting for, unless a fault means that none will come.
        poll_s = None if any(mishap.kind in UNANSWERED for mishap in mishaps) else config.live_period_s
        observers = [*observers, simulation.follow]
        await daemon.run(config, ticks=ticks, speed=speed, poll_s=poll_s, linger_s=linger_s, observers=observers)
