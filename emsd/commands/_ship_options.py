"""The options that `emsd demo` and `emsd simulate` share."""

import click

from emsd.commands._number import Number
from emsd.sim.voyage import ITINERARIES


def address(text: str) -> str:
    from emsd.config.outputs import Address

    return Address(text)


SPEED = Number(1, 10_000)
VOYAGE = click.Choice(list(ITINERARIES), case_sensitive=False)

seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, help="Picks the weather and the events.")
ticks_option = click.option("--ticks", type=click.IntRange(min=1), metavar="N", help="End after this many ticks.")
fault_option = click.option(
    "--fault",
    "faults",
    multiple=True,
    metavar="NAME[:TARGET][@FROM[-TO]]",
    help="Inject a fault between two ticks, such as silent@100-130 or trip:DG1@200. May be repeated.",
)
