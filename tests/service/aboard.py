"""A small plant on a real Modbus server, and the daemon that polls it: in this process or as the command."""

import asyncio
import atexit
import json
import math
import os
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager

from emsd import daemon
from emsd.config import load_live_config
from emsd.sim.ports import reserve
from emsd.sim.server import DeviceServer

EMSD = (sys.executable, "-c", "from emsd.cli import main; main()")
DEADLINE_S = 60


def genset(number):
    online = {"device": "msb", "address": 10, "bit": number - 1}
    return {"name": f"DG{number}", "rated_kw": 450, "start_s": 0, "online": online}


SETTINGS = {
    "period_s": 0.05,
    "stops": True,
    "load_kw": {"device": "msb", "address": 0, "type": "float32"},
    "gensets": [genset(1), genset(2), genset(3)],
}


def free_port():
    """It stays bound, so that no other test's server is given it. Connections are refused until ours listens there."""
    held = reserve("127.0.0.1", 0)
    atexit.register(held.close)
    return held.getsockname()[1]


async def until(condition):
    deadline_s = time.monotonic() + DEADLINE_S
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        await asyncio.sleep(0.01)
    return found


def lines_of(path):
    """Those that are complete so far."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []


def emsd(*arguments, **options):
    command = [*EMSD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S, check=False, **options)


class Aboard:
    def __init__(self, folder):
        self.folder = folder
        self.jsonl, self.state, self.stderr = folder / "advice.jsonl", folder / "state", folder / "stderr"
        self.processes = []
        self.samples = 0
        self.base_kw = 500
        self.url = "tcp://127.0.0.1:1"  # until the server, which needs the signals, has its port

    def write_config(self, **changes):
        path = self.folder / "emsd.yaml"
        path.write_text(json.dumps(SETTINGS | {"devices": {"msb": {"url": self.url}}} | changes, default=str))
        return path

    def move_on(self, *_):
        self.samples += 1
        self.server.update({"load_kw": self.base_kw + 90 * math.sin(self.samples / 7) + 13 * (self.samples % 5)})

    async def advise(self, ticks, speed=1.0, then=lambda advice: None, poll_s=None, **changes):
        """Runs the daemon in this process, and returns what it said."""
        said = []
        observers = [self.move_on, lambda _, advice: said.append(advice), lambda _, advice: then(advice)]
        config = load_live_config(self.write_config(**changes))
        await asyncio.wait_for(
            daemon.run(config, ticks=ticks, speed=speed, observers=observers, poll_s=poll_s), DEADLINE_S
        )
        return said

    async def record(self, ticks, **changes):
        """At the usual period, as fast as it goes, with a journal."""
        return await self.advise(ticks, math.inf, **{"poll_s": 8, "period_s": 10, "state_dir": self.state} | changes)

    def start(self, command=EMSD, env=None, stdout=subprocess.DEVNULL, stderr=None, **changes):
        """Starts `emsd run`, by default with JSON Lines to a file."""
        config = self.write_config(**{"outputs": {"jsonl": self.jsonl}} | changes)
        with self.stderr.open("ab") as log:
            process = subprocess.Popen(
                [*command, "run", "--config", config], stdout=stdout, stderr=stderr or log, env=os.environ | (env or {})
            )
        self.processes.append(process)
        return process

    async def more_lines(self, count):
        wanted = len(lines_of(self.jsonl)) + count
        await until(lambda: self.move_on() or len(lines_of(self.jsonl)) >= wanted)
        return lines_of(self.jsonl)

    async def more_polls(self, count):
        wanted = self.server.request_counts.total() + count
        await until(lambda: self.move_on() or self.server.request_counts.total() >= wanted)

    async def logged(self, words):
        await until(lambda: self.move_on() or words in self.stderr.read_text())


async def ended(process):
    await until(lambda: process.poll() is not None)
    return process.returncode


async def stop(process, number=signal.SIGTERM):
    process.send_signal(number)
    return await ended(process)


@asynccontextmanager
async def plant_in(folder):
    aboard = Aboard(folder)
    async with DeviceServer(load_live_config(aboard.write_config()).signals()) as aboard.server:
        aboard.url = aboard.server.url
        aboard.server.update({"load_kw": 500, "DG1.online": 1, "DG2.online": 1, "DG3.online": 0})
        try:
            yield aboard
        finally:
            for process in aboard.processes:
                process.kill()
                with process:  # closes its pipes
                    pass
