"""What an outlook by each of the files MODELS costs the daemon, which starts on a month's journal with every output on.

Linux only. It exits 1 if the daemon takes more than 130 MiB.
"""

import asyncio
import itertools
import math
import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import aiohttp
import click
from footprint import cpu_s, peak_mib, start, stop
from installation import LOOPBACK, PERIOD_S, Installation, installed

from emsd import daemon
from emsd.config import load_live_config
from emsd.journal.format import FILE_NAME
from emsd.journal.store import Store, Tick
from emsd.snapshot import Snapshot
from emsd.sources.journal import Journal

DAYS = 31
SAILED_TICKS = 700
MOST_MIB = 130


async def record_a_month(ship: Installation) -> None:
    """Two simulated hours, over and over, up to now."""
    ship.configure()
    config = load_live_config(ship.config)
    await daemon.run(config, ticks=SAILED_TICKS, speed=math.inf, observers=[ship.obey], poll_s=8)
    with Journal(ship.state) as journal:
        setup, entries, state = journal.setup, list(journal.entries()), journal.state(journal.checkpoints[-1])
    count, now = round(DAYS * 86400 / PERIOD_S), datetime.now(UTC)
    ticks = [
        Tick(Snapshot(tick, now - timedelta(seconds=(count - tick) * PERIOD_S), entry.snapshot.signals), entry.said, 0)
        for tick, entry in zip(range(SAILED_TICKS, count), itertools.cycle(entries))
    ]
    with closing(Store(ship.state / FILE_NAME, setup, config.journal)) as store:
        store.prepare()
        store.append(state, ticks[:-1], after_gap=True)
        store.append(state, ticks[-1:], after_gap=False)


async def watch(ship: Installation, model: str) -> bool:
    """The tick and the API share one loop, so a reply waits for as long as a tick would."""
    ship.configure(outlook={"model": model})
    process, _ = await start(ship)
    try:
        began_s, waits_ms, text = cpu_s(process.pid), [], "being prepared"
        async with aiohttp.ClientSession(f"http://{LOOPBACK}:{ship.http_port}") as client:
            while "being prepared" in text:
                await asyncio.sleep(0.1)
                asked_s = time.monotonic()
                async with client.get("/api/outlook") as reply:
                    text = await reply.text()
                waits_ms.append(1000 * (time.monotonic() - asked_s))
        if not reply.ok:
            sys.exit(text)
        spent_s = cpu_s(process.pid) - began_s
        for path in ("/", "/plotly.min.js", "/api/overview", "/metrics"):
            await ship.get(path)
        resident_mib = peak_mib(process.pid)
    finally:
        await stop(process)
    print(
        f"{model}: {resident_mib:.0f} MiB at most; the first outlook took {spent_s:.1f} s of CPU, and meanwhile "
        f"a reply took {statistics.median(waits_ms):.0f} ms (median) and {max(waits_ms):.0f} ms at worst"
    )
    return resident_mib <= MOST_MIB


async def measure(folder: Path, models: tuple[str, ...]) -> bool:
    async with installed(folder) as ship:
        await record_a_month(ship)
        return all([await watch(ship, model) for model in models])


@click.command(help=__doc__)
@click.argument("models", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True))
def main(models: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(measure(Path(folder), models)))


if __name__ == "__main__":
    main()
