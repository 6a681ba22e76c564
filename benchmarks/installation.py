"""What the service benchmarks run against: the simulated ship on a Modbus server, a broker, and every output on."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from emsd.advice import Advice
from emsd.sim.server import DeviceServer
from emsd.sim.ship import DEVICE, PLANT, Ship
from emsd.sim.switchboard import Switchboard
from emsd.snapshot import Snapshot

PERIOD_S = 10.0
LOOPBACK = "127.0.0.1"
MIB = 2**20


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


class Broker:
    def __init__(self) -> None:
        self.port = free_port()
        self.start()

    def start(self) -> None:
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if program is None:
            sys.exit("This benchmark needs the MQTT broker mosquitto.")
        self.process = subprocess.Popen([program, "-p", str(self.port)], stderr=subprocess.DEVNULL)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Installation:
    def __init__(self, folder: Path, server: DeviceServer, broker: Broker) -> None:
        self.server, self.broker = server, broker
        self.jsonl, self.state, self.config = folder / "advice.jsonl", folder / "state", folder / "emsd.yaml"
        self.http_port, self.modbus_port = free_port(), free_port()
        self._ship = Ship().readings(PERIOD_S)
        self._switchboard = Switchboard(PLANT, PERIOD_S)
        self.move_on()

    def configure(self, **settings: object) -> None:
        outputs = {
            "jsonl": str(self.jsonl),
            "http": f"{LOOPBACK}:{self.http_port}",
            "modbus": f"{LOOPBACK}:{self.modbus_port}",
            "mqtt": f"mqtt://{LOOPBACK}:{self.broker.port}",
        }
        devices = {DEVICE: {"url": self.server.url}}
        connected = {"period_s": PERIOD_S, "devices": devices, "outputs": outputs, "state_dir": str(self.state)}
        self.config.write_bytes(msgspec.yaml.encode(stated(msgspec.to_builtins(PLANT) | connected | settings)))

    def move_on(self) -> None:
        self.readings = self._switchboard.read(next(self._ship))
        self.server.update(self.readings)

    def obey(self, snapshot: Snapshot, advice: Advice) -> None:
        self._switchboard.obey(advice)
        self.move_on()

    async def get(self, path: str) -> None:
        reader, writer = await asyncio.open_connection(LOOPBACK, self.http_port)
        writer.write(f"GET {path} HTTP/1.1\r\nHost: {LOOPBACK}\r\nConnection: close\r\n\r\n".encode())
        reply = await reader.read()
        writer.close()
        if not reply.startswith((b"HTTP/1.1 200", b"HTTP/1.1 503")):
            raise RuntimeError(f"GET {path}: {reply[:80]!r}")


def stated(value: object) -> object:
    """Without the keys that have no value."""
    if isinstance(value, dict):
        return {key: stated(each) for key, each in value.items() if each not in (None, (), [])}
    return [stated(each) for each in value] if isinstance(value, list | tuple) else value


@asynccontextmanager
async def installed(folder: Path) -> AsyncIterator[Installation]:
    broker = Broker()
    try:
        async with DeviceServer(PLANT.signals()) as server:
            yield Installation(folder, server, broker)
    finally:
        broker.stop()
