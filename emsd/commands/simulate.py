"""`emsd simulate`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from emsd.commands._number import Number
from emsd.commands._ship_options import SPEED, VOYAGE, address, fault_option, seed_option, ticks_option
from emsd.errors import InputError

MOST_ROWS = 100_000_000


@click.command(context_settings={"show_default": True})
@click.option("--voyage", type=VOYAGE, default="voyage", help="What the ship sails, over and over.")
@seed_option
@click.option("--period", "period_s", type=Number(0.01, 3600), default=10.0, help="Seconds from tick to tick.")
@ticks_option
@click.option("--hours", type=Number(0, 87_660, min_open=True), help="End after this time aboard; a log has 24.")
@click.option("--log", type=Path, metavar="OUT.csv", help="Write a log instead of serving; - is standard output.")
@click.option("--write-config", type=Path, metavar="FILE", help="Write the configuration that reads this ship.")
@click.option("--listen", type=address, default="127.0.0.1:5020", metavar="[HOST:]PORT", help="0 finds a free port.")
@click.option("--transport", type=click.Choice(["tcp", "rtu", "rtu+tcp"]), default="tcp", help="rtu is a pty.")
@click.option("--speed", type=SPEED, default=1.0, help="Times faster than real time.")
@fault_option
@click.option("--follow", type=address, metavar="[HOST:]PORT", help="Obey the daemon whose dashboard is here.")
@click.option("--config", "config_file", type=Path, metavar="FILE", help="Play this plant, with its register map.")
@click.option("--device", "devices", multiple=True, metavar="NAME", help="Play only these of its devices.")
@click.option("--interactive", is_flag=True, help="Take orders from standard input, such as: set load_kw=2400")
@click.pass_context
def simulate(
    context: click.Context,
    /,
    voyage: str,
    seed: int,
    period_s: float,
    ticks: int | None,
    hours: float | None,
    log: Path | None,
    write_config: Path | None,
    **serving: Any,
) -> None:
    """Serve a simulated ship over Modbus, or write it as a log.

    Its own PMS starts and stops the gensets, unless it follows a daemon. To commission against it:

    \b
      emsd simulate --write-config ship.yaml --follow 8080
      emsd run --config ship.yaml
    """
    import asyncio

    from emsd import plant
    from emsd.service.log import service_log
    from emsd.service.stopping import until_signalled
    from emsd.sim.configuration import save_configuration
    from emsd.sim.log import save_log
    from emsd.sim.serving import Serving, serve
    from emsd.sim.ship import Ship, ship_config
    from emsd.sim.voyage import ITINERARIES

    if ticks and hours:
        raise InputError("give --ticks or --hours, not both")
    if not ticks and (hours or log):
        ticks = max(1, plant.ticks(3600 * (hours or 24), period_s))
    ship = Ship(seed, ITINERARIES[voyage])
    if log and ticks:
        for option in context.command.params:
            if option.name in serving and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
                raise InputError(f"{option.opts[0]} is for serving the ship, and has no effect on --log")
        if ticks > MOST_ROWS:
            raise InputError(f"that log would have {ticks:,} rows, and the limit is {MOST_ROWS:,}")
        if write_config:
            save_configuration(ship_config(period_s=period_s), write_config)
        save_log(ship, period_s, ticks, log)
    else:
        with service_log():
            asyncio.run(until_signalled(serve(ship, Serving(period_s, ticks, write_config, **serving))))
