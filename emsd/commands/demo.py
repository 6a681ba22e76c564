"""`emsd demo`."""

from pathlib import Path

import click

from emsd.commands._ship_options import SPEED, VOYAGE, address, fault_option, seed_option, ticks_option

# The ship has just berthed, so the first hint is to stop the second set.
ONLINE_AT_FIRST = ("DG1", "DG2")
# The ship obeys within the tick, so a hint would be on the dashboard for a tenth of a second.
LINGER_S = 3.0


@click.command(context_settings={"show_default": True})
@ticks_option
@click.option("--jsonl", type=Path, metavar="OUT", help="Write each advice to a new file; - is standard output.")
@click.option("--speed", type=SPEED, default=100.0, help="Times faster than real time.")
@click.option("--voyage", type=VOYAGE, default="short", help="What the ship sails.")
@seed_option
@fault_option
@click.option("--model", metavar="NAME_OR_FILE", help="The forecaster, in place of the default.")
@click.option("--http", type=address, default="0", metavar="[HOST:]PORT", help="The dashboard; 0 finds a free port.")
def demo(
    ticks: int | None,
    jsonl: Path | None,
    speed: float,
    voyage: str,
    seed: int,
    faults: tuple[str, ...],
    model: str | None,
    http: str,
) -> None:
    """Watch the daemon advise a simulated ship.

    The ship sails from harbour through transit into DP in heavy weather, and obeys every hint. The daemon reads it
    over Modbus on loopback, and serves the dashboard. Ctrl-C ends it.
    """
    import asyncio
    from contextlib import ExitStack

    from emsd.config.outputs import Address, Outputs
    from emsd.new_file import new_file
    from emsd.outputs.network import Publish
    from emsd.service.log import service_log
    from emsd.sim.demo import run_demo
    from emsd.sim.mishaps import Mishap
    from emsd.sim.ship import Ship, ship_config
    from emsd.sim.terminal import HintTable
    from emsd.sim.voyage import ITINERARIES

    mishaps = [Mishap.parse(text) for text in faults]
    config = ship_config(model=model, outputs=Outputs(http=Address(http)))
    observers: list[Publish] = [] if str(jsonl) == "-" else [HintTable().publish]
    with ExitStack() as stack:
        stack.enter_context(service_log())
        if jsonl:
            # The daemon's own JSON Lines drop what a slow reader leaves. Here the ship can wait for it.
            file = stack.enter_context(new_file(jsonl))
            observers.append(lambda _, advice: click.echo(advice.to_json().decode(), file))
        ship = Ship(seed, ITINERARIES[voyage])
        watched = ticks is None and jsonl is None and speed > 1
        asyncio.run(
            run_demo(
                ship,
                config,
                mishaps=mishaps,
                online=ONLINE_AT_FIRST,
                ticks=ticks,
                speed=speed,
                linger_s=LINGER_S if watched else 0.0,
                observers=observers,
            )
        )
