"""What `emsd run` costs with every output on: time to the first advice, resident memory, and share of a core.

Linux only. It exits 1 if a target is missed.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installation is compiled; here the first start does that.

import asyncio
import math
import re
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click
from installation import PERIOD_S, Installation, installed

from emsd import daemon
from emsd.config import load_live_config
from emsd.forecast.models import DEFAULT_MODEL
from emsd.journal.format import CHECKPOINT_TICKS, FILE_NAME

EMSD = Path(sys.executable).with_name("emsd")
HISTORY_TICKS = 12 * CHECKPOINT_TICKS
STARTS = 3


async def start(ship: Installation) -> tuple[asyncio.subprocess.Process, float]:
    """Returns at the first advice, with the time that it took."""
    ship.jsonl.write_bytes(b"")
    began_s = time.monotonic()
    process = await asyncio.create_subprocess_exec(EMSD, "run", "--config", ship.config, stderr=asyncio.subprocess.PIPE)
    while not ship.jsonl.stat().st_size:
        if process.returncode is not None:
            sys.exit((await process.communicate())[1].decode())
        await asyncio.sleep(0.005)
    return process, time.monotonic() - began_s


async def stop(process: asyncio.subprocess.Process) -> None:
    process.terminate()
    await process.communicate()


def cpu_s(pid: int) -> float:
    """Of all its threads, in user and kernel mode. The clock's number is what clock_getcpuclockid(3) gives."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


async def first_advice(ship: Installation, state: Path) -> tuple[float, float]:
    """The medians of wall time and CPU time, each start from a copy of `state`."""
    times = []
    for _ in range(STARTS):
        shutil.rmtree(ship.state, ignore_errors=True)
        shutil.copytree(state, ship.state)
        process, wall_s = await start(ship)
        times.append((wall_s, cpu_s(process.pid)))
        await stop(process)
    return statistics.median(wall_s for wall_s, _ in times), statistics.median(spent_s for _, spent_s in times)


async def sail_then_lose_power(ship: Installation, state: Path) -> None:
    """Leaves a journal with a full history, and as many ticks after its last checkpoint as there can be."""
    shutil.rmtree(ship.state)
    config = load_live_config(ship.config)
    await daemon.run(config, ticks=HISTORY_TICKS, speed=math.inf, observers=[ship.obey], poll_s=8)
    await daemon.run(config, ticks=CHECKPOINT_TICKS - 1, speed=math.inf, observers=[ship.obey], poll_s=8)
    with closing(sqlite3.connect(ship.state / FILE_NAME)) as journal, journal:
        journal.execute("DELETE FROM checkpoints WHERE id = (SELECT max(id) FROM checkpoints)")
    shutil.copytree(ship.state, state)


async def running(ship: Installation, minutes: float) -> tuple[float, float]:
    """Per cent of a core and peak MiB, while a client reads the advice and the metrics in every period."""
    process, _ = await start(ship)
    try:
        for path in ("/", "/plotly.min.js", "/api/overview", "/api/history", "/metrics"):
            await ship.get(path)
        await asyncio.sleep(PERIOD_S / 2)
        began_s, spent_s = time.monotonic(), cpu_s(process.pid)
        for _ in range(math.ceil(60 * minutes / PERIOD_S)):
            ship.move_on()
            await ship.get("/api/advice")
            await ship.get("/metrics")
            await asyncio.sleep(PERIOD_S)
        return 100 * (cpu_s(process.pid) - spent_s) / (time.monotonic() - began_s), peak_mib(process.pid)
    finally:
        await stop(process)


async def measure(folder: Path, model: str, minutes: float) -> bool:
    async with installed(folder) as ship:
        ship.configure(model=model)
        (folder / "new").mkdir()
        new_s, new_cpu_s = await first_advice(ship, folder / "new")
        await sail_then_lose_power(ship, folder / "sailed")
        resumed_s, resumed_cpu_s = await first_advice(ship, folder / "sailed")
        core_pct, resident_mib = await running(ship, minutes)
    default = model == DEFAULT_MODEL
    figures = [
        (f"First advice, s, new ({new_cpu_s:.2f} s of CPU)", new_s, 2 if default else None),
        (f"First advice, s, after a crash ({resumed_cpu_s:.2f} s of CPU)", resumed_s, 2 if default else None),
        ("Peak resident memory, MiB", resident_mib, 90 if default else 130),
        (f"Share of one core over {minutes:g} min, %", core_pct, 0.1 if default else None),
    ]
    print(f"Model {model}, simulated ship, every output on")
    for name, figure, target in figures:
        verdict = "" if target is None else f"{'within' if figure <= target else 'MISSES'} {target:g}"
        print(f"{name:<50}{figure:8.3f}  {verdict}")
    return all(target is None or figure <= target for _, figure, target in figures)


@click.command(help=__doc__)
@click.option("--model", default=DEFAULT_MODEL, show_default=True)
@click.option("--minutes", default=5.0, show_default=True, help="How long to watch it at the 10 s period.")
def main(model: str, minutes: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(measure(Path(folder), model, minutes)))


if __name__ == "__main__":
    main()
