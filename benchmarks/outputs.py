"""Whether busy or stalled clients, a dead broker and a blocked standard output delay a tick or grow the daemon.

Linux only. It exits 1 if a tick was skipped, or if memory kept growing.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import asyncio
import multiprocessing
import signal
import statistics
import struct
import sys
import tempfile
import time
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from functools import partial
from itertools import cycle, islice
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import click
import psutil
from installation import LOOPBACK, MIB, Installation, installed

from emsd import daemon
from emsd.advice import Advice
from emsd.config import load_live_config
from emsd.snapshot import Snapshot

CLIENTS = 50
PERIOD_S = 0.2
GROWTH_MIB = 1.0
READ_HINTS = struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 0, 114)
PATHS = ("/api/advice", "/api/overview", "/api/history", "/metrics", "/plotly.min.js")

Client = Callable[[], Coroutine[Any, Any, None]]


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: {LOOPBACK}\r\n\r\n".encode()


async def hammer(port: int, request: bytes, *, reads: bool) -> None:
    """Sends requests without waiting for their replies, as fast as they are taken."""
    reader, writer = await asyncio.open_connection(LOOPBACK, port)

    async def send() -> None:
        while True:
            writer.write(request * 100)
            await writer.drain()
            await asyncio.sleep(0.01)

    sending = asyncio.create_task(send())
    try:
        while reads and await reader.read(MIB):
            pass
        await sending
    finally:
        sending.cancel()
        writer.transport.abort()


def crowd(ship: Installation, *, reads: bool) -> list[Client]:
    modbus = [partial(hammer, ship.modbus_port, READ_HINTS, reads=reads)] * CLIENTS
    http = [partial(hammer, ship.http_port, get(path), reads=reads) for path in islice(cycle(PATHS), CLIENTS)]
    return [*modbus, *http]


def run_daemon(config: Path, ticks: Connection) -> None:
    """Sends each tick's number, and how long after its due time it had reached every output."""
    _, never_read = os.pipe()
    os.dup2(never_read, sys.stdout.fileno())

    def report(snapshot: Snapshot, advice: Advice) -> None:
        ticks.send((advice.sequence, time.time() - advice.time.timestamp()))

    asyncio.run(daemon.run(load_live_config(config), observers=[report]))


async def watch(ship: Installation, ticks: Connection, seconds: float) -> list[tuple[int, float]]:
    heard = []
    for _ in range(round(seconds / PERIOD_S)):
        await asyncio.sleep(PERIOD_S)
        ship.move_on()
        while ticks.poll():
            heard.append(ticks.recv())
    return heard


async def trial(name: str, clients: list[Client], watching: Callable[[], Any], process: psutil.Process) -> bool:
    """Memory is compared between the ends of two equal halves, since buffers fill in the first."""
    tasks = [asyncio.create_task(client()) for client in clients]
    process.cpu_percent()
    heard = await watching()
    halfway_mib = process.memory_info().rss / MIB
    heard += await watching()
    resident_mib, core_pct = process.memory_info().rss / MIB, process.cpu_percent()
    for task in tasks:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task  # raises if the client had failed
    late_ms = [1000 * late_s for _, late_s in heard]
    skipped = heard[-1][0] - heard[0][0] + 1 - len(heard)
    figures = (statistics.median(late_ms), max(late_ms), skipped, resident_mib, resident_mib - halfway_mib, core_pct)
    print(f"{name:<24}" + "".join(f"{figure:>12.1f}" for figure in figures), flush=True)
    return skipped == 0 and resident_mib - halfway_mib < GROWTH_MIB


async def measure(folder: Path, seconds: float) -> bool:
    async with installed(folder) as ship:
        ship.jsonl = Path("-")
        ship.configure(period_s=PERIOD_S)
        ticks, theirs = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("spawn").Process(target=run_daemon, args=(ship.config, theirs), daemon=True)
        child.start()
        with closing(theirs):
            while not await watch(ship, ticks, PERIOD_S):
                if not child.is_alive():
                    sys.exit("The daemon did not start.")
        await watch(ship, ticks, seconds / 2)
        process, watching = psutil.Process(child.pid), partial(watch, ship, ticks, seconds / 2)
        print(f"Simulated ship, a tick every {PERIOD_S:g} s, standard output blocked throughout")
        headings = ("median ms", "worst ms", "skipped", "MiB", "growth MiB", "% of a core")
        print(" " * 24 + "".join(f"{heading:>12}" for heading in headings))
        passed = [await trial("No clients", [], watching, process)]
        ship.broker.process.send_signal(signal.SIGSTOP)
        passed.append(await trial("Stalled, frozen broker", crowd(ship, reads=False), watching, process))
        ship.broker.stop()
        passed.append(await trial("Busy, dead broker", crowd(ship, reads=True), watching, process))
        child.terminate()
        child.join()
    return all(passed)


@click.command(help=__doc__)
@click.option("--seconds", default=60.0, show_default=True, help="The length of each of the three trials.")
def main(seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(measure(Path(folder), seconds)))


if __name__ == "__main__":
    main()
