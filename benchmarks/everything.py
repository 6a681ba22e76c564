"""Times every feature through the interface that users call, on a small and a large simulated input. Linux only.

PARTS are among commands, servers, tools, models and core; all by default. With --peer (`uv run --group peer`),
Chronos-2 runs beside the default model. `emsd-tools bundle` needs the package index, and `rerun` a folder as --hourly.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installation is compiled; here the first start does that.

import asyncio
import math
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import aiohttp
import click
from footprint import start, stop
from installation import LOOPBACK, Installation, installed

from emsd import daemon
from emsd.config import load_live_config

HERE = Path(__file__).parent
SEED = "2027"
SHIPPED = ("adaptive", "bp", "rbf", "elman")
HOURS = {"hour": 1, "day": 24, "ten days": 240}
JOURNAL_TICKS = {"an hour": 360, "a day": 8640}
PATHS = ("/api/advice", "/api/overview", "/api/history", "/metrics", "/")
REQUESTS = 200
# A child's peak memory starts at its parent's, so each command gets a parent that is small.
TIMER = """
import os, sys, time
began_s = time.monotonic()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, 1, 0)])
_, status, usage = os.wait4(child, 0)
print(time.monotonic() - began_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""
PLANT = "gensets: [" + ", ".join(f"{{name: DG{n}, rated_kw: 1400}}" for n in range(4)) + "]"


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|", flush=True)


def run(command: str, *arguments: object) -> list[float]:
    """Wall seconds, CPU seconds and peak MiB of a command, its children included."""
    program, *words = command.split()
    line = [str(word) for word in (Path(sys.executable).with_name(program), *words, *arguments)]
    done = subprocess.run([sys.executable, "-S", "-c", TIMER, *line], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(line)} failed: {done.stderr}")
    return [float(figure) for figure in done.stdout.split()]


def timed(command: str, what: str, *arguments: object) -> None:
    print("| `{}` | {} | {:.2f} | {:.2f} | {:.0f} |".format(command, what, *run(command, *arguments)), flush=True)


def log(name: str, hours: float, period_s: float = 10) -> str:
    path = f"{name}.csv"
    if not Path(path).exists():
        run("emsd simulate", "--seed", SEED, "--hours", hours, "--period", period_s, "--log", path)
    return path


def commands() -> None:
    heading("Command", "Input", "Wall s", "CPU s", "MiB")
    run("emsd demo --ticks 2")
    for command in ("emsd --help", "emsd-tools --help", "emsd init", "emsd registers", "emsd schema"):
        timed(command, "")
    run("emsd simulate --ticks 1 --log - --write-config ship.yaml")
    timed("emsd check", "25 signals", "--config", "ship.yaml")
    for ticks in (1, 1000):
        timed("emsd demo", f"{ticks} ticks at full speed", "--ticks", ticks, "--speed", 10_000)
    for hours in (24, 8760):
        timed("emsd simulate", f"a log of {hours} h", "--hours", hours, "--log", "-")
    for name, hours in HOURS.items():
        arguments = log(name, hours), "--load", "load_kw", "--config", "plant.yaml", "--report", f"{name}.html"
        timed("emsd replay", f"{name} at 10 s, with JSON Lines and the report", *arguments, "--jsonl", "-")
    for name, hours in ("ten days", 240), ("hundred days", 2400):
        timed("emsd outlook", f"{name} at 10 s", log(name, hours), "--load", "load_kw", "--config", "plant.yaml")


async def reply_ms(ask) -> str:
    waits_ms = []
    for _ in range(REQUESTS):
        await asyncio.sleep(0.003)
        began_s = time.monotonic()
        await ask()
        waits_ms.append(1000 * (time.monotonic() - began_s))
    return f"{statistics.median(waits_ms):.2f} | {max(waits_ms):.1f}"


async def replies(ship: Installation) -> None:
    heading("Request", "Median ms", "Worst ms")
    async with aiohttp.ClientSession(f"http://{LOOPBACK}:{ship.http_port}", raise_for_status=True) as client:
        for path in PATHS:

            async def get(path: str = path) -> None:
                async with client.get(path) as reply:
                    await reply.read()

            print(f"| `GET {path}` | {await reply_ms(get)} |")
    reader, writer = await asyncio.open_connection(LOOPBACK, ship.modbus_port)
    for count in (1, 114):

        async def read(count: int = count) -> None:
            writer.write(struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 0, count))
            await reader.readexactly(9 + 2 * count)

        print(f"| Modbus, {count} registers | {await reply_ms(read)} |")
    writer.close()


async def serve(folder: Path) -> None:
    heading("Command", "Input", "Wall s", "CPU s", "MiB")
    async with installed(folder) as ship:
        ship.configure()
        await asyncio.to_thread(timed, "emsd probe", "25 signals", "--config", ship.config)
        for name, ticks in JOURNAL_TICKS.items():
            await daemon.run(
                load_live_config(ship.config), ticks=ticks, speed=math.inf, observers=[ship.obey], poll_s=8
            )
            timed("emsd export", f"the journal after {name} more", ship.state)
        process, wall_s = await start(ship)
        try:
            print(f"| `emsd run` | to the first advice, on that journal | {wall_s:.2f} | | |")
            await asyncio.to_thread(timed, "emsd status", "", ship.http_port)
            await replies(ship)
        finally:
            await stop(process)


def tools(hourly: Path | None) -> None:
    heading("Command", "Input", "Wall s", "CPU s", "MiB")
    for kind in (*SHIPPED, "icoa-svr", "hy-attn"):
        for name, hours in ("six hours", 6), ("ten days", 240):
            timed(
                f"emsd-tools train --model {kind}", name, log(name, hours), "--load", "load_kw", "--out", f"{kind}.npz"
            )
        timed("emsd-tools export", kind, f"{kind}.npz", "--onnx", f"{kind}.onnx")
    for count in (2, 20):
        ship = {"logs": log("hour", 1), "config": "plant.yaml", "load": ["load_kw"]}
        Path("fleet.yaml").write_text(str({"ships": [ship | {"name": f"ship {n}"} for n in range(count)]}))
        timed("emsd-tools backtest", f"{count} ships, an hour each", "fleet.yaml")
    for windows in (2, 20):
        timed("emsd-tools paper", f"{windows} windows", "--windows", windows, "--out", "paper")
    timed("emsd-tools firmware bp", "1 % of the effort", "--effort", 0.01, "--out", "firmware")
    timed("emsd-tools risk", "1 % of the effort", "--effort", 0.01, "--out", "firmware")
    timed("emsd-tools bundle", "x86-64", "--source", HERE.parent, "--out", "dist")
    for paper in ("icoa-svr", "hy-attn") if hourly else ():
        timed(f"emsd-tools rerun {paper}", "`--quick`", hourly, "--quick", "--out", "rerun")


def script(name: str, *arguments: object) -> None:
    print(flush=True)
    subprocess.run([sys.executable, HERE / name, *map(str, arguments)], check=True)


def models(*, peer: bool) -> None:
    """The day-ahead kinds ship no weights, so they are timed only after `tools` has trained them."""
    shipped = [files("emsd_models") / f"{kind}{suffix}" for kind in SHIPPED for suffix in (".npz", ".onnx")]
    trained = sorted(path for kind in ("icoa-svr", "hy-attn") for path in Path().glob(f"{kind}.*"))
    names = [*SHIPPED, *shipped[1:], *trained]
    script("forecast.py", "--origins", 10, *(f"--model={name}" for name in names), *["--peer"] * peer)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["commands", "servers", "tools", "models", "core"]))
@click.option("--peer", is_flag=True)
@click.option("--hourly", type=click.Path(exists=True, resolve_path=True, path_type=Path), metavar="FOLDER")
def main(parts: tuple[str, ...], peer: bool, hourly: Path | None) -> None:
    work = {
        "commands": commands,
        "servers": lambda: asyncio.run(serve(Path(tempfile.mkdtemp(dir=Path.cwd())))),
        "tools": lambda: tools(hourly),
        "models": lambda: models(peer=peer),
        "core": lambda: (script("schedule.py", "speed"), script("polling.py")),
    }
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("plant.yaml").write_text(PLANT)
        for part in parts or work:
            work[part]()


if __name__ == "__main__":
    main()
