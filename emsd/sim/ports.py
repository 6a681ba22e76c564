"""Where the simulated devices are reached: a TCP port or a pseudo-terminal, either of which can be unplugged."""

import asyncio
import os
import socket
import tempfile
import tty
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from emsd.config.outputs import host_and_port
from emsd.errors import InputError


class Peer:
    """The device's end of a connection or a line. It owns the descriptor."""

    def __init__(self, descriptor: int, on_data: Callable[["Peer"], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._descriptor = descriptor
        self._on_data = on_data
        self.is_open = True
        self.received = b""
        self.active_at = self._loop.time()
        os.set_blocking(descriptor, False)
        self._loop.add_reader(descriptor, self._receive)

    def send(self, data: bytes) -> None:
        """Like a real device, it does not care whether anyone listens."""
        self.active_at = self._loop.time()
        if self.is_open:
            with suppress(OSError):
                os.write(self._descriptor, data)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._loop.remove_reader(self._descriptor)
            os.close(self._descriptor)

    def _receive(self) -> None:
        try:
            data = os.read(self._descriptor, 1024)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.close()
            return
        self.received = self.received[-1024:] + data
        self._on_data(self)


class TcpPort:
    def __init__(self, host: str, port: int, on_data: Callable[[Peer], None]) -> None:
        self._on_data = on_data
        self._peers: list[Peer] = []
        self._socket = reserve(host, port)
        self._address = self._socket.getsockname()[:2]
        self.place = host_and_port(host, self._address[1])
        self.connections = 0

    def plug(self) -> None:
        self._socket.listen()
        asyncio.get_running_loop().add_reader(self._socket, self._accept)

    def unplug(self) -> None:
        """Connections are refused, but the port stays ours."""
        self.close()
        self._socket = reserve(*self._address)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._socket)
        self._socket.close()
        for peer in self._peers:
            peer.close()

    def _accept(self) -> None:
        with suppress(OSError):
            connection, _ = self._socket.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self.connections += 1
            self._peers = [*(peer for peer in self._peers if peer.is_open), Peer(connection.detach(), self._on_data)]


def reserve(host: str, port: int) -> socket.socket:
    reserved = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    reserved.setblocking(False)
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    try:
        reserved.bind((host, port))
    except OSError as error:
        reserved.close()
        raise InputError(f"cannot listen on {host_and_port(host, port)}: {error.strerror}") from error
    return reserved


class SerialPort:
    """A pseudo-terminal behind a link whose name lasts, as a USB adapter's does under /dev/serial/by-id."""

    def __init__(self, on_data: Callable[[Peer], None]) -> None:
        self._on_data = on_data
        self._folder = tempfile.TemporaryDirectory(prefix="emsd-")
        self._link = Path(self._folder.name, "tty")
        self._ends: tuple[Peer, int] | None = None
        self.place = str(self._link)
        self.connections = 0

    def plug(self) -> None:
        # The client's end is held open too, or ours would fail whenever no client has it.
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        self._link.symlink_to(os.ttyname(theirs))
        self._ends = Peer(ours, self._on_data), theirs

    def unplug(self) -> None:
        if self._ends:
            self._link.unlink()
            self._ends[0].close()
            os.close(self._ends[1])
            self._ends = None

    def close(self) -> None:
        self.unplug()
        self._folder.cleanup()
