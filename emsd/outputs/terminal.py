"""The running daemon's overview, fetched and printed for `emsd status`."""

from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection, HTTPException

import msgspec
from rich.console import Console
from rich.table import Table
from rich.text import Text

from emsd.advice import Action, SectionAdvice
from emsd.config.outputs import LOOPBACK, Address, host_and_port
from emsd.outputs.links import Link
from emsd.outputs.overview import Overview, View
from emsd.outputs.recent import Accuracy, PastHint
from emsd.schedule.situation import duration, kilowatts
from emsd.service.log import abridged

REPLY_WITHIN_S = 5
MAX_REPLY_BYTES = 10_000_000
HINTS_SHOWN = 5
OWN_ADDRESS = {"0.0.0.0": LOOPBACK, "::": "::1"}
HINT_STYLES = {Action.START: "bold yellow", Action.STOP: "bold blue", Action.HOLD: "bold", Action.NONE: "bold red"}


class UnreachableError(Exception):
    pass


def fetch_overview(address: Address) -> Overview[View]:
    """Unlike urllib, http.client never goes through the environment's proxy."""
    host = OWN_ADDRESS.get(address.host, address.host)
    where = host_and_port(host, address.port)
    try:
        with closing(HTTPConnection(host, address.port, timeout=REPLY_WITHIN_S)) as connection:
            connection.request("GET", "/api/overview", headers={"Host": "localhost"})
            return msgspec.json.decode(connection.getresponse().read(MAX_REPLY_BYTES), type=Overview[View])
    except OSError as error:
        raise UnreachableError(f"emsd does not answer at {where}: {error.strerror or error}") from error
    except (HTTPException, msgspec.DecodeError) as error:
        raise UnreachableError(f"what answers at {where} is not the dashboard of this version of emsd") from error


def print_view(view: View, age_s: float, period_s: float) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(f"Tick {view.advice.sequence} at {view.advice.time:%Y-%m-%d %H:%M:%S} UTC, {age_s:.0f} s ago")
    for bus, accuracy in zip(view.advice.sections, view.accuracy, strict=True):
        console.print()
        console.print(Text.assemble(f"{bus.name}  ", (bus.hint.text, HINT_STYLES[bus.hint.action])))
        console.print(columns([*bus_rows(bus), *forecast_rows(bus, accuracy, period_s), *genset_rows(bus)]))
    console.print("\nLinks")
    console.print(columns([link_row(link) for link in view.links]))
    if view.hints:
        console.print("\nRecent hints")
        console.print(columns([hint_row(past) for past in view.hints[:HINTS_SHOWN]]))


def columns(rows: list[tuple[str, str]]) -> Table:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    table.add_column(style="dim", min_width=8, overflow="fold")
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def bus_rows(bus: SectionAdvice) -> Iterator[tuple[str, str]]:
    yield "status", abridged([bus.status.replace("_", " "), *bus.faults], "; ")
    if bus.load_kw is not None:
        if bus.modes:
            yield "modes", ", ".join(bus.modes)
        yield "load", f"{kilowatts(bus.load_kw)}; limit {kilowatts(bus.limit_kw)}; online {kilowatts(bus.capacity_kw)}"


def forecast_rows(bus: SectionAdvice, accuracy: Accuracy | None, period_s: float) -> Iterator[tuple[str, str]]:
    if forecast := bus.forecast:
        band = f"{kilowatts(forecast.p10[-1])} to {kilowatts(forecast.p90[-1])}"
        yield "forecast", f"{kilowatts(forecast.p50[-1])} in {duration(len(forecast.p50) * period_s)} (80 %: {band})"
        yield "model", forecast.model + ("" if forecast.skill is None else f", skill {100 * forecast.skill:+.0f} %")
    if accuracy:
        error = f"{duration(accuracy.ahead_s)} ahead off by {kilowatts(accuracy.error_kw)}"
        yield "accuracy", f"{error}; {100 * accuracy.in_band:.0f} % within the 80 % band"


def genset_rows(bus: SectionAdvice) -> Iterator[tuple[str, str]]:
    for genset in bus.gensets:
        load = f", {kilowatts(genset.kw)} of {kilowatts(genset.capacity_kw)}" if genset.kw else ""
        yield genset.name, genset.state.replace("_", " ") + load + (", keep running" if genset.keep_running else "")


def link_row(link: Link) -> tuple[str, str]:
    return link.device, f"{link.state}, {link.signals - len(link.missing)} of {link.signals} signals read"


def hint_row(past: PastHint) -> tuple[str, str]:
    return f"{past.since:%H:%M:%S}", past.hint.text + ("" if past.until else " (standing)")
