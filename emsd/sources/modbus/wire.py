"""Frames over a socket or a serial port. This is the client's only use of pymodbus."""

import asyncio
import logging
import os
import struct
import termios
from collections.abc import Callable
from errno import EAGAIN
from typing import cast

from msgspec import Struct
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.transport.serialtransport import SerialTransport

from emsd.config.devices import Device, Transport
from emsd.sources.modbus.failures import LinkDown
from emsd.sources.modbus.reads import Read

EXCEPTION_FLAG = 0x80
MAX_BUFFER = 1024

# It would log each stray byte, every tick. The poller logs a fault once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class Frame(Struct, frozen=True):
    """A reply. `body` follows the function code."""

    transaction: int
    unit: int
    function: int
    body: bytes

    def refuses(self, read: Read) -> bool:
        return self.function == read.table.function | EXCEPTION_FLAG and len(self.body) == 1

    def fits(self, read: Read) -> bool:
        """Whether this could be the device's answer to a read."""
        sized = len(self.body) == read.reply_bytes + 1 and self.body[0] == read.reply_bytes
        return (self.function == read.table.function and sized) or self.refuses(read)


class Wire(asyncio.Protocol):
    """One connection, from its opening to its end. It calls `on_event` with each frame, and with None for the rest."""

    def __init__(self, device: Device, on_event: Callable[[Frame | None], None]) -> None:
        self._device = device
        self._on_event = on_event
        self._framer = (FramerSocket if device.endpoint.transport is Transport.TCP else FramerRTU)(False, None)
        self._transport: asyncio.Transport | None = None
        self._sent = b""
        self._unframed = b""

    @property
    def is_open(self) -> bool:
        return self._transport is not None

    async def open(self, until: float) -> None:
        endpoint = self._device.endpoint
        try:
            if endpoint.transport is Transport.RTU:
                self._open_serial_port(endpoint.place)
            else:
                async with asyncio.timeout_at(until):
                    await asyncio.get_running_loop().create_connection(lambda: self, endpoint.place, endpoint.port)
        except (OSError, ValueError, termios.error) as error:
            self.close()
            raise LinkDown(f"cannot connect: {describe(error, endpoint.transport)}") from error

    def _open_serial_port(self, path: str) -> None:
        baud, parity, stop_bits = self._device.line_settings
        port = SerialTransport(asyncio.get_running_loop(), self, path, baud, 8, parity[0].upper(), stop_bits, 0)
        self._transport = port
        port.sync_serial.write_timeout = 0  # A port that takes no more bytes must not block the loop.
        asyncio.get_running_loop().add_reader(port.sync_serial.fileno(), port.intern_read_ready)

    def send(self, unit: int, read: Read, transaction: int) -> None:
        request = struct.pack(">BBHH", unit, read.table.function, read.address, read.count)
        self._sent = self._framer.intern_encode(request, transaction)
        self._unframed = b""
        if self._transport:
            self._transport.write(self._sent)

    def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._transport:
            self._transport = None
            self._on_event(None)

    def data_received(self, data: bytes) -> None:
        if len(self._unframed) >= MAX_BUFFER:
            return  # A babbling line is not worth searching again before the next request.
        # Some RS-485 adapters hand back what was sent.
        self._unframed = (self._unframed + data[:MAX_BUFFER]).removeprefix(self._sent)
        while self._unframed:
            used, unit, transaction, message = self._framer.intern_decode(self._unframed)
            if not message:
                self._on_event(None)
                return
            self._unframed = self._unframed[used:]
            self._on_event(Frame(transaction, unit, message[1], message[2:]))


def describe(error: Exception, transport: Transport) -> str:
    if isinstance(error, TimeoutError):
        return "the host does not answer"
    if transport is not Transport.RTU and getattr(error, "errno", None) is None:
        return str(error)
    if not isinstance(error, OSError) or error.errno is None:
        return "this is no serial port, or it does not take this `baud`, `parity` and `stop_bits`"
    if error.errno == EAGAIN:
        return "another program has the port"
    return os.strerror(error.errno) if error.errno > 0 else str(error.strerror)
