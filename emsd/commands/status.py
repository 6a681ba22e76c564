"""`emsd status`."""

from pathlib import Path

import click

from emsd.errors import InputError


@click.command()
@click.argument("address", required=False)
@click.option("--config", "path", type=click.Path(path_type=Path), help="Take the address from `outputs.http`.")
def status(address: str | None, path: Path | None) -> None:
    """Show the state of the daemon whose dashboard is at ADDRESS: a port, or host:port.

    Exits 1 if the daemon does not answer, has no valid advice, or lacks a section's load.
    """
    from emsd.advice import Status
    from emsd.config import load_config
    from emsd.config.outputs import Address
    from emsd.outputs.terminal import UnreachableError, fetch_overview, print_view

    if address and not path:
        try:
            daemon = Address(address)
        except ValueError as error:
            raise InputError(f"ADDRESS: {error}") from error
    elif path and not address:
        web = load_config(path).outputs.web
        if web is None or web.listen.port == 0:
            raise InputError(f"{path}: outputs.http: `emsd status` needs the daemon to serve HTTP on a fixed port")
        daemon = web.listen
    else:
        raise InputError("name the daemon with either its ADDRESS, such as 8080, or --config FILE")

    try:
        overview = fetch_overview(daemon)
    except UnreachableError as error:
        raise click.ClickException(f"No advice: {error}") from error
    if overview.age_s is None:
        raise click.ClickException("No advice: emsd is starting")
    if overview.view is None:
        raise click.ClickException(f"No advice: the last one is {overview.age_s:.0f} s old and has expired")
    print_view(overview.view, overview.age_s, overview.period_s)
    if any(bus.status is Status.NO_DATA for bus in overview.view.advice.sections):
        raise click.exceptions.Exit(1)
