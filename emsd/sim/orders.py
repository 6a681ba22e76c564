"""Orders typed to a running simulation, one on a line."""

import math
import shlex
from collections.abc import Callable
from typing import NamedTuple

from emsd.errors import InputError
from emsd.sim.mishaps import Mishap
from emsd.sim.server import require_known
from emsd.sim.simulation import Simulation


def hold(simulation: Simulation, words: list[str]) -> None:
    if not words:
        raise InputError("name a signal and its value, such as: set load_kw=2400")
    values = {}
    for word in words:
        name, _, text = word.partition("=")
        require_known("signal", name, simulation.signals)
        try:
            values[name] = float(text)
        except ValueError:
            values[name] = math.nan
        if not abs(values[name]) <= 1e12:
            raise InputError(f"found {word!r}, expected a signal and a number with no spaces, such as {name}=1")
    simulation.held |= values


def release(simulation: Simulation, names: list[str]) -> None:
    for name in names:
        require_known("signal", name, simulation.signals)
    simulation.held = {name: value for name, value in simulation.held.items() if names and name not in names}


def fault(simulation: Simulation, words: list[str]) -> None:
    simulation.plan(*map(Mishap.parse, words or [""]))


def clear(simulation: Simulation, words: list[str]) -> None:
    if words:
        raise InputError("`clear` ends every fault, and takes no name")
    simulation.clear()


class Order(NamedTuple):
    form: str
    effect: str
    carry_out: Callable[[Simulation, list[str]], None]


ORDERS = {
    "set": Order("set SIGNAL=NUMBER ...", "Holds signals at these values; a power keeps a meter's noise", hold),
    "release": Order("release [SIGNAL ...]", "Gives these signals, or all, back to the ship", release),
    "fault": Order("fault FAULT ...", "Adds faults, written as for `--fault`", fault),
    "clear": Order("clear", "Ends every fault", clear),
}


def answer(simulation: Simulation, line: str) -> str:
    """Carries out an order for the next tick, whole or not at all."""
    try:
        verb, *words = shlex.split(line) or [""]
        if verb.lower() not in ORDERS:
            raise InputError(f"the orders are: {'; '.join(order.form for order in ORDERS.values())}")
        ORDERS[verb.lower()].carry_out(simulation, words)
    except (InputError, ValueError) as error:
        return f"error: {error}"
    return "ok"
