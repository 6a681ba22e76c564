"""A listening socket whose clients, however many and however rude, cost the daemon a bounded amount."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from emsd.config.outputs import Address, host_and_port
from emsd.errors import InputError

MAX_CLIENTS = 100
TURN_S = 0.001
# Left to itself, the kernel buffers megabytes for each stalled client.
BUFFER_BYTES = {socket.SO_RCVBUF: 8 * 1024, socket.SO_SNDBUF: 128 * 1024}


class Listener:
    """`key` is the configuration's key for `address`, to name in an error."""

    def __init__(self, address: Address, key: str) -> None:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            self._socket = socket.create_server((address.host, address.port), family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise InputError(f"{key}: cannot listen on {host_and_port(address.host, address.port)}: {cause}") from error
        self._socket.setblocking(False)
        for option, size in BUFFER_BYTES.items():
            self._socket.setsockopt(socket.SOL_SOCKET, option, size)
        self.port: int = self._socket.getsockname()[1]
        self.address = host_and_port(address.host, self.port)
        self._clients: dict[asyncio.BaseTransport, socket.socket] = {}  # the longest silent comes first
        self._turnstile = asyncio.Lock()

    @asynccontextmanager
    async def serving(self, protocol: Callable[[], asyncio.BaseProtocol]) -> AsyncIterator[None]:
        accepting = asyncio.create_task(self._accept(protocol))
        try:
            yield
        finally:
            accepting.cancel()
            await asyncio.wait([accepting])
            self._socket.close()
            while self._clients:
                self._hang_up_on_quietest()

    async def turn(self, client: asyncio.BaseTransport | None) -> None:
        """Await this before each answer. Clients go one at a time, with a pause in which a tick can run."""
        if client in self._clients:
            self._clients[client] = self._clients.pop(client)
        async with self._turnstile:
            await asyncio.sleep(TURN_S)

    async def _accept(self, protocol: Callable[[], asyncio.BaseProtocol]) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                connection, _ = await loop.sock_accept(self._socket)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                client, _ = await loop.connect_accepted_socket(protocol, connection)
            except OSError:  # the client has already left, or there are no descriptors to spare
                await asyncio.sleep(0.1)
                continue
            self._clients = {other: end for other, end in self._clients.items() if end.fileno() >= 0}
            self._clients[client] = connection
            # Refusing the newcomer instead would lock out a PLC that has left dead connections behind.
            if len(self._clients) > MAX_CLIENTS:
                self._hang_up_on_quietest()
            await self.turn(client)

    def _hang_up_on_quietest(self) -> None:
        # A shutdown wakes whatever waits on the socket. Closing the transport would strand a running sendfile.
        with suppress(OSError):
            self._clients.pop(next(iter(self._clients))).shutdown(socket.SHUT_RDWR)
