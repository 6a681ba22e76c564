"""`emsd run`."""

import os
import signal
from pathlib import Path

import click


@click.command()
@click.option("--config", "path", required=True, type=click.Path(path_type=Path), help="The configuration file.")
def run(path: Path) -> None:
    """Poll the plant and publish advice, until SIGTERM or Ctrl-C."""
    # Nothing needs saving before the daemon takes these signals over, and an exception could be lost in an import.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))

    import asyncio

    from emsd import daemon
    from emsd.config import load_live_config
    from emsd.service.log import service_log

    config = load_live_config(path)
    with service_log():
        asyncio.new_event_loop().run_until_complete(daemon.run(config))
    # All is closed. An orderly exit would still wait for any thread that hangs in a name look-up or on a dead port.
    os._exit(0)
