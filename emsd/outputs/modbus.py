"""The read-only Modbus TCP server.

pymodbus's server queues a task per request and a reply per stalled reader without bound, so this one frames the two
read functions itself. It has no code that could write.
"""

import asyncio
import logging
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from enum import IntEnum

from emsd.advice import Advice
from emsd.config import Config
from emsd.config.outputs import Address
from emsd.outputs.latest import Latest
from emsd.outputs.listener import Listener
from emsd.outputs.registers import REGISTERS, register_image
from emsd.snapshot import Snapshot

log = logging.getLogger(__name__)

HEADER = struct.Struct(">HHHB")  # transaction, protocol, length of the rest, unit
READ = struct.Struct(">BHH")  # function, address, count
READ_FUNCTIONS = (3, 4)  # holding and input registers, which are the same here
UNITS = (1, 0, 255)  # on TCP, 0 and 255 mean "the server itself"
MAX_COUNT = 125
MAX_LENGTH = 254


class Refusal(IntEnum):
    ILLEGAL_FUNCTION = 1
    ILLEGAL_ADDRESS = 2
    ILLEGAL_VALUE = 3
    NO_SUCH_UNIT = 11

    def reply_to(self, function: int) -> bytes:
        return bytes([function | 0x80, self])


class RegisterServer:
    def __init__(self, listener: Listener, config: Config, latest: Latest) -> None:
        self.listener = listener
        self._config = config
        self._latest = latest
        self._image: bytes | None = None  # built by the tick's first read

    def publish(self, snapshot: Snapshot, advice: Advice) -> None:
        self._latest.set(advice)
        self._image = None

    def read(self, address: int, count: int) -> bytes:
        advice = self._latest.advice
        if advice is None:
            return bytes(2 * count)
        if self._image is None:
            self._image = register_image(advice, self._config, self._config.live_period_s, self._latest.valid_s)
        return self._image[2 * address : 2 * (address + count)]

    def answer(self, unit: int, request: bytes) -> bytes:
        function = request[0]
        if function not in READ_FUNCTIONS:
            return Refusal.ILLEGAL_FUNCTION.reply_to(function)
        if unit not in UNITS:
            return Refusal.NO_SUCH_UNIT.reply_to(function)
        if len(request) != READ.size:
            return Refusal.ILLEGAL_VALUE.reply_to(function)
        _, address, count = READ.unpack(request)
        if not 1 <= count <= MAX_COUNT:
            return Refusal.ILLEGAL_VALUE.reply_to(function)
        if address + count > REGISTERS:
            return Refusal.ILLEGAL_ADDRESS.reply_to(function)
        return bytes([function, 2 * count]) + self.read(address, count)

    def protocol(self) -> asyncio.StreamReaderProtocol:
        return asyncio.StreamReaderProtocol(asyncio.StreamReader(limit=1024), self._converse)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.transport.set_write_buffer_limits(0)
        # Python 3.11 logs a traceback for a client's task that ends by being cancelled, as at shutdown.
        with closing(writer), suppress(asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            while True:
                transaction, protocol, length, unit = HEADER.unpack(await reader.readexactly(HEADER.size))
                if protocol != 0 or not 2 <= length <= MAX_LENGTH:
                    return
                request = await reader.readexactly(length - 1)
                await self.listener.turn(writer.transport)
                reply = self.answer(unit, request)
                writer.write(HEADER.pack(transaction, 0, len(reply) + 1, unit) + reply)
                await writer.drain()


@asynccontextmanager
async def serve_registers(address: Address, config: Config, valid_s: float) -> AsyncIterator[RegisterServer]:
    server = RegisterServer(Listener(address, "outputs.modbus"), config, Latest(valid_s))
    async with server.listener.serving(server.protocol):
        log.info("Modbus registers at tcp://%s, unit 1", server.listener.address)
        yield server
