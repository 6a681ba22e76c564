"""A Modbus server that plays the switchboard's devices, and misbehaves on request."""

import asyncio
import struct
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping
from typing import Self

from msgspec import Struct
from pymodbus.constants import ExcCodes
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.pdu import pack_bitstring

from emsd.config.devices import Device, Transport
from emsd.errors import InputError
from emsd.registers import ADDRESSES, READ_FUNCTIONS, Table
from emsd.signals import Signal
from emsd.sim.faults import DEFAULT_SECONDS, Fault, Injection
from emsd.sim.memory import Memory
from emsd.sim.ports import Peer, SerialPort, TcpPort

TABLES = {function: table for table, function in READ_FUNCTIONS.items()}
MAX_BITS = 2000
MAX_REGISTERS = 125

Outbox = deque[tuple[float, Peer, bytes]]


class Request(Struct, frozen=True):
    unit: int
    function: int
    addresses: range

    @property
    def table(self) -> Table | None:
        return TABLES.get(self.function)


def require_known(kind: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        raise InputError(f"there is no {kind} {name!r}; the choices are {', '.join(known)}")


class DeviceServer:
    """Serves each signal where its mapping says, and refuses every write.

    The signals' devices share one port or line. `units` numbers them; by default they count from 1. `requests` holds
    the latest requests, and `request_counts` counts all of them by unit.
    """

    def __init__(
        self,
        signals: Mapping[str, Signal],
        *,
        transport: Transport = Transport.TCP,
        host: str = "127.0.0.1",
        port: int = 0,
        units: Mapping[str, int] | None = None,
    ) -> None:
        self._signals = {name: signal for name, signal in signals.items() if signal.device is not None}
        names = dict.fromkeys(str(signal.device) for signal in self._signals.values())
        self._units = units or {name: unit for unit, name in enumerate(names, 1)}
        self._transport = Transport(transport)
        self._address = host, port
        self._framer = (FramerSocket if self._transport is Transport.TCP else FramerRTU)(True, None)
        self._injections: list[Injection] = []
        self._memory = Memory(self._signals, self._injections)
        self._held: dict[int, tuple[Peer, bytes]] = {}
        self._outboxes: dict[int, Outbox] = defaultdict(deque)
        self._plugged = False
        self.requests: deque[Request] = deque(maxlen=1000)
        self.request_counts: Counter[int] = Counter()

    async def __aenter__(self) -> Self:
        serial = self._transport is Transport.RTU
        self._port = SerialPort(self._on_data) if serial else TcpPort(*self._address, self._on_data)
        self._follow_plug()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._port.close()

    @property
    def url(self) -> str:
        return f"{self._transport}://{self._port.place}"

    @property
    def devices(self) -> dict[str, Device]:
        """The configuration's `devices` that reach this server."""
        return {name: Device(self.url, unit) for name, unit in self._units.items()}

    @property
    def connections(self) -> int:
        """The TCP connections accepted so far."""
        return self._port.connections

    def update(self, readings: Mapping[str, float | None]) -> None:
        """A signal that is left out keeps its value, but a heartbeat counts on by itself. None is "no value"."""
        self._memory.update(readings)

    def inject(
        self, fault: Fault | str, *, device: str | None = None, signal: str | None = None, seconds: float | None = None
    ) -> None:
        """Starts a fault, which lasts until it is cleared. `seconds` is for `slow` and `needs-pause`."""
        require_known("fault", fault, list(Fault))
        require_known("device", device, self._units)
        require_known("signal", signal, self._signals)
        seconds = DEFAULT_SECONDS.get(Fault(fault), 0.0) if seconds is None else seconds
        self._injections.append(Injection(Fault(fault), device, signal, seconds))
        self._follow_plug()

    def clear(self, fault: Fault | str | None = None) -> None:
        """Ends one kind of fault, or all."""
        self._injections[:] = [each for each in self._injections if fault not in (None, each.fault)]
        self._follow_plug()

    def _follow_plug(self) -> None:
        plugged = all(each.fault is not Fault.UNPLUGGED for each in self._injections)
        if plugged != self._plugged:
            self._plugged = plugged
            (self._port.plug if plugged else self._port.unplug)()

    def _on_data(self, peer: Peer) -> None:
        while peer.received:
            used, unit, transaction, message = self._framer.intern_decode(peer.received)
            peer.received = peer.received[used:]
            if not message:
                return
            address, count = struct.unpack(">HH", message[2:]) if len(message) == 6 else (0, 0)
            self._serve(peer, Request(unit, message[1], range(address, address + count)), transaction)

    def _serve(self, peer: Peer, request: Request, transaction: int) -> None:
        self.requests.append(request)
        self.request_counts[request.unit] += 1
        if held := self._held.pop(request.unit, None):
            # A serial gateway passes a reply to whoever is connected by then.
            (held[0] if self._transport is Transport.TCP else peer).send(held[1])
        loop = asyncio.get_running_loop()
        faults = {each.fault: each.seconds for each in self._injections if self._hits(each, request)}
        too_soon = loop.time() < peer.active_at + faults.get(Fault.NEEDS_PAUSE, 0)
        if request.unit not in self._units.values() or Fault.SILENT in faults or too_soon:
            return
        frame = self._frame(request, self._answer(request, faults), transaction, faults)
        if Fault.LATE in faults:
            self._held[request.unit] = peer, frame
        else:
            self._outboxes[request.unit].append((loop.time() + faults.get(Fault.SLOW, 0), peer, frame))
            if len(self._outboxes[request.unit]) == 1:
                self._send_due(self._outboxes[request.unit])

    def _send_due(self, outbox: Outbox) -> None:
        """A device answers in order, so a quick reply waits for a slow one before it."""
        loop = asyncio.get_running_loop()
        while outbox and outbox[0][0] <= loop.time():
            _, peer, frame = outbox.popleft()
            peer.send(frame)
        if outbox:
            loop.call_at(outbox[0][0], self._send_due, outbox)

    def _hits(self, injection: Injection, request: Request) -> bool:
        if injection.signal is None:
            return injection.device is None or self._units[injection.device] == request.unit
        signal = self._signals[injection.signal]
        same_table = self._units[str(signal.device)] == request.unit and signal.table is request.table
        return same_table and signal.span.start in request.addresses

    def _answer(self, request: Request, faults: Mapping[Fault, float]) -> bytes | ExcCodes:
        if request.table is None:
            return ExcCodes.ILLEGAL_FUNCTION
        if not 0 < len(request.addresses) <= (MAX_BITS if request.table.has_bits else MAX_REGISTERS):
            return ExcCodes.ILLEGAL_VALUE
        cells = self._memory.cells([name for name, unit in self._units.items() if unit == request.unit], request.table)
        if request.addresses.stop > ADDRESSES or (Fault.GAPS in faults and not cells.keys() >= {*request.addresses}):
            return ExcCodes.ILLEGAL_ADDRESS
        words = [cells.get(address, 0) for address in request.addresses]
        if Fault.EXCEPTION in faults or None in words:
            return ExcCodes.DEVICE_FAILURE
        if request.table.has_bits:
            return pack_bitstring([bool(word) for word in words])
        return struct.pack(f">{len(words)}H", *words)

    def _frame(
        self, request: Request, answer: bytes | ExcCodes, transaction: int, faults: Mapping[Fault, float]
    ) -> bytes:
        unit = request.unit ^ 0x40 if Fault.WRONG_UNIT in faults else request.unit
        if isinstance(answer, ExcCodes):
            message = bytes([unit, request.function | 0x80, answer])
        else:
            data = answer[:-2] if Fault.SHORT in faults else answer
            data = bytes(byte ^ 1 for byte in data) if Fault.WRONG_UNIT in faults else data
            message = bytes([unit, request.function, len(data)]) + data
        frame = bytearray(self._framer.intern_encode(message, transaction))
        if Fault.GARBLED in faults:
            frame[3] ^= 0x55  # the protocol number on TCP, and the first byte of data on RTU
        return bytes(frame[:-2] if Fault.TRUNCATED in faults else frame)
