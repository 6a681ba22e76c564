"""A month of ticks through the real daemon, with every output on and faults throughout.

The simulated ship shares the process, so its memory and CPU are counted too. Linux only. It exits 1 if memory,
descriptors or tick time grow, the journal passes its bound, or a fault leads to wrong advice.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import asyncio
import logging
import math
import random
import resource
import socket
import statistics
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import click
import psutil
from installation import LOOPBACK, MIB, Installation, installed
from msgspec import Struct

from emsd import daemon
from emsd.advice import Action, Advice, Status
from emsd.config import load_live_config
from emsd.forecast.models import DEFAULT_MODEL
from emsd.journal.repeat import repeat
from emsd.sim.faults import Fault
from emsd.snapshot import Snapshot
from emsd.sources.journal import Journal

PARTS = 10
JOURNAL_MB = 10
FAULT_EVERY_TICKS = 250
LOOK_EVERY_TICKS = 50
POLL_S = 0.05
REPEATED_TICKS = 2000
PAGES = ("/api/advice", "/metrics", "/api/history", "/api/overview", "/health")
DEVICE_FAULTS = (
    *(Fault.LATE, Fault.SHORT, Fault.TRUNCATED, Fault.GARBLED, Fault.WRONG_UNIT, Fault.EXCEPTION, Fault.SILENT),
    *(Fault.UNPLUGGED, Fault.GAPS, Fault.SENTINEL, Fault.NAN, Fault.INFINITE, Fault.FROZEN),
)


class Part(Struct):
    """A tenth of the run. Descriptors are the median of many looks, since clients come and go."""

    tick: int
    resident_mib: float
    descriptors: float
    threads: int
    tick_ms: float
    p99_ms: float
    journal_mb: float


class Mishaps:
    """Each kind in turn, for a random number of ticks. A kind's method starts it and returns what ends it."""

    def __init__(self, ship: Installation) -> None:
        self.ship = ship
        self.counts: Counter[str] = Counter()
        self.standing: str | None = None
        self._kinds = cycle([*DEVICE_FAULTS, "full_disk", "broker_down", "mute_clients"])
        self._chance = random.Random(0)
        self._ends_at = -1
        self.end: Callable[[], object] = lambda: None

    def step(self, tick: int) -> None:
        if tick == self._ends_at:
            self.end()
            self.standing, self.end = None, lambda: None
        elif tick % FAULT_EVERY_TICKS == FAULT_EVERY_TICKS - 1:
            self.standing = kind = next(self._kinds)
            self.counts[kind] += 1
            self.end = self.device(kind) if isinstance(kind, Fault) else getattr(self, kind)()
            waits = kind in (Fault.LATE, Fault.TRUNCATED, Fault.GARBLED, Fault.WRONG_UNIT, Fault.SILENT)
            self._ends_at = tick + self._chance.randint(1, 6 if waits else 100)

    def device(self, fault: Fault) -> Callable[[], object]:
        self.ship.server.inject(fault)
        return self.ship.server.clear

    def full_disk(self) -> Callable[[], object]:
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    def broker_down(self) -> Callable[[], object]:
        self.ship.broker.stop()
        return self.ship.broker.start

    def mute_clients(self) -> Callable[[], object]:
        """They connect, send half a request, and later vanish."""
        clients = [socket.create_connection((LOOPBACK, port)) for port in (self.ship.http_port, self.ship.modbus_port)]
        for client, half in zip(clients, (b"GET /api/adv", bytes(3)), strict=True):
            client.send(half)
        return lambda: [client.close() for client in clients]


class Soak:
    def __init__(self, ship: Installation, ticks: int) -> None:
        self.ship, self.mishaps = ship, Mishaps(ship)
        self.parts: list[Part] = []
        self.counts: Counter[str] = Counter()
        self.requests: deque[asyncio.Task[None]] = deque(maxlen=10)
        self._part_ticks = ticks // PARTS
        self._pages = cycle(PAGES)
        self._process = psutil.Process()
        self._ticks_ms: list[float] = []
        self._descriptors: list[int] = []
        self._journal_mb = 0.0
        self._cpu_s = time.process_time()

    def observe(self, snapshot: Snapshot, advice: Advice) -> None:
        self._ticks_ms.append(1000 * (time.process_time() - self._cpu_s))
        self.judge(snapshot, advice)
        self.mishaps.step(snapshot.tick)
        self.ship.obey(snapshot, advice)
        if snapshot.tick % LOOK_EVERY_TICKS == 0:
            self.look()
        if len(self._ticks_ms) == self._part_ticks:
            self.end_part(snapshot.tick + 1)
        self._cpu_s = time.process_time()

    def judge(self, snapshot: Snapshot, advice: Advice) -> None:
        (bus,) = advice.sections
        self.counts[bus.status] += 1
        self.counts["unsafe stops"] += bus.hint.action is Action.STOP and bus.status is not Status.OK
        if bus.load_kw is not None and self.mishaps.standing is not Fault.FROZEN:
            self.counts["wrong loads"] += not math.isclose(bus.load_kw, self.ship.readings["load_kw"], rel_tol=1e-5)

    def look(self) -> None:
        self._descriptors.append(self._process.num_fds())
        with suppress(FileNotFoundError):
            self._journal_mb = max(self._journal_mb, sum(f.stat().st_size for f in self.ship.state.iterdir()) / 1e6)
        self.ship.jsonl.unlink(missing_ok=True)
        self.requests.append(asyncio.create_task(self.ship.get(next(self._pages))))

    def end_part(self, tick: int) -> None:
        part = Part(
            tick,
            self._process.memory_info().rss / MIB,
            statistics.median(self._descriptors),
            self._process.num_threads(),
            statistics.median(self._ticks_ms),
            statistics.quantiles(self._ticks_ms, n=100)[-1],
            self._journal_mb,
        )
        self.parts.append(part)
        print(
            f"{part.tick:8}{part.resident_mib:14.1f}{part.descriptors:13g}{part.threads:9}"
            f"{part.tick_ms:25.2f}{part.p99_ms:7.2f}{part.journal_mb:12.2f}",
            flush=True,
        )
        self._ticks_ms, self._descriptors, self._journal_mb = [], [], 0.0


def report(soak: Soak, identical: list[bool]) -> bool:
    print(f"{soak.mishaps.counts.total()} faults of {len(soak.mishaps.counts)} kinds")
    print(", ".join(f"{name} {count}" for name, count in soak.counts.items()))
    early, late = soak.parts[1:4], soak.parts[-3:]  # the first part fills the histories

    def growth(figure: str) -> tuple[float, float]:
        before, after = (statistics.median(getattr(part, figure) for part in parts) for parts in (early, late))
        return after - before, after / before

    checks = {
        "Memory grows by less than 2 MiB": growth("resident_mib")[0] < 2,
        "Descriptors and threads are flat": growth("descriptors")[0] <= 1 and growth("threads")[0] <= 0,
        "Tick time grows by less than a quarter": growth("tick_ms")[1] < 1.25,
        f"The journal stays within {JOURNAL_MB} MB": all(part.journal_mb <= JOURNAL_MB for part in soak.parts),
        f"Its oldest {len(identical)} ticks repeat exactly": bool(identical) and all(identical),
        "No wrong load, and no stop on bad data": not soak.counts["wrong loads"] + soak.counts["unsafe stops"],
    }
    for claim, holds in checks.items():
        print(f"{'yes' if holds else 'NO ':5}{claim}")
    return all(checks.values())


async def run(folder: Path, model: str, ticks: int) -> bool:
    print(f"Model {model}, simulated ship, every output on")
    print("   ticks  resident MiB  descriptors  threads  CPU ms per tick: median    p99  journal MB")
    async with installed(folder) as ship:
        ship.configure(model=model, journal={"max_mb": JOURNAL_MB})
        soak = Soak(ship, ticks)
        try:
            config = load_live_config(ship.config)
            await daemon.run(config, ticks=ticks, speed=math.inf, observers=[soak.observe], poll_s=POLL_S)
        finally:
            soak.mishaps.end()
        await asyncio.gather(*soak.requests, return_exceptions=True)
        if len(soak.parts) < PARTS:
            sys.exit("The soak was interrupted.")
        with Journal(ship.state) as journal:
            identical = [each.identical for each in islice(repeat(journal), REPEATED_TICKS)]
    return report(soak, identical)


@click.command(help=__doc__)
@click.option("--model", default=DEFAULT_MODEL, show_default=True)
@click.option("--ticks", default=250_000, show_default=True, type=click.IntRange(min=1000))
def main(model: str, ticks: int) -> None:
    logging.basicConfig(level=logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(run(Path(folder), model, ticks)))


if __name__ == "__main__":
    main()
