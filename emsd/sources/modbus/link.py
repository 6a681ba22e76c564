"""One request at a time on a connection or a serial line, each with its own reply or none."""

import asyncio
import math
from collections import defaultdict, deque

from msgspec import Struct

from emsd.config.devices import Device, Transport
from emsd.sources.modbus.backlog import Backlog
from emsd.sources.modbus.failures import BadReply, LinkDown, NoReply, OutOfTime, ReadFailure, exception_failure
from emsd.sources.modbus.reads import Read
from emsd.sources.modbus.wire import Frame, Wire

# The serial line specification parts frames by 3.5 characters of 11 bits, and by 1.75 ms at least.
FRAME_GAP_BITS = 3.5 * 11
SHORTEST_FRAME_GAP_S = 0.00175

MOST_CONNECTIONS_PER_READ = 3  # the old one, one for a marker, and one for the read
HUNG_UP = "the connection was closed without a reply"


class Reply(Struct, frozen=True):
    data: bytes
    round_trip_s: float


class Exchange:
    """A request that awaits its reply."""

    def __init__(self, unit: int, read: Read, until: float) -> None:
        self.unit = unit
        self.read = read
        self._loop = asyncio.get_running_loop()
        self._until = until
        self._outcome: asyncio.Future[Frame | ReadFailure] = self._loop.create_future()
        self._timer = self._loop.call_at(until, self.end, NoReply(f"no reply in {until - self._loop.time():.2g} s"))

    def end(self, outcome: Frame | ReadFailure) -> None:
        if not self._outcome.done():
            self._outcome.set_result(outcome)

    def doubt(self, problem: str) -> None:
        """The answer may still follow what came instead, but half of the time that is left goes to other reads."""
        self._timer.cancel()
        self._timer = self._loop.call_at((self._loop.time() + self._until) / 2, self.end, BadReply(problem))

    def mismatch(self, frame: Frame) -> str | None:
        if frame.unit != self.unit:
            return f"the reply came from unit {frame.unit}"
        return None if frame.fits(self.read) else "the reply has the wrong length or function"

    async def frame(self) -> Frame:
        try:
            outcome = await self._outcome
        finally:
            self._timer.cancel()
        if isinstance(outcome, ReadFailure):
            raise outcome
        return outcome


class Link:
    """Times are on the event loop's clock."""

    def __init__(self, device: Device) -> None:
        self._transport = device.endpoint.transport
        self._gap_s = max(FRAME_GAP_BITS / device.baud, SHORTEST_FRAME_GAP_S) if self._transport is Transport.RTU else 0
        self._now = asyncio.get_running_loop().time
        self._wire = Wire(device, self._on_event)
        self._backlogs: dict[int, Backlog] = {}
        self._exchange: Exchange | None = None
        self._transaction = 0
        self._opened_at = self._busy_at = -math.inf
        self._down: str | None = None
        self._asked = False
        self._heard: set[int] = set()  # the units that have answered in this poll
        self._round_trips_s: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=3))

    async def read(self, device: Device, read: Read, until: float) -> Reply:
        """Raises a ReadFailure, by `until` at the latest."""
        for _ in range(MOST_CONNECTIONS_PER_READ):
            await self._connect(device, until)
            try:
                return await self._read(device, read, until)
            except LinkDown:
                # A connection can die unnoticed between polls, and some devices hang up after each reply.
                if self._down:
                    break
        raise NoReply(HUNG_UP)

    def end_poll(self) -> None:
        # A peer that has lost power leaves a connection that looks open, and only a new one finds it again.
        if self._asked and not self._heard and self._transport is not Transport.RTU:
            self.close()
        self._down = None
        self._asked = False
        self._heard.clear()

    def close(self) -> None:
        self._wire.close()

    async def _connect(self, device: Device, until: float) -> None:
        """Connects once in a poll, and again only if the last connection was of use."""
        if self._wire.is_open:
            return
        if self._down:
            raise LinkDown(self._down)
        if self._now() >= until:
            raise OutOfTime
        self._wire = Wire(device, self._on_event)
        try:
            await self._wire.open(min(until, self._now() + device.timeout_s))
        except LinkDown as failure:
            self._down = str(failure)
            raise
        self._down = HUNG_UP
        self._opened_at = self._now()

    async def _read(self, device: Device, read: Read, until: float) -> Reply:
        if self._transport is not Transport.TCP:
            backlog = self._backlogs.setdefault(device.unit, Backlog(self._now() + device.timeout_s))
            while marker := backlog.marker_before(read, self._now()):
                await self._ask(device, marker, until)
        frame, round_trip_s = await self._ask(device, read, until)
        if frame.refuses(read):
            raise exception_failure(frame.body[0])
        return Reply(frame.body[1:], round_trip_s)

    async def _ask(self, device: Device, read: Read, until: float) -> tuple[Frame, float]:
        await self._pause(device, until)
        if not self._wire.is_open:
            raise LinkDown
        sent_at = self._now()
        self._transaction = self._transaction % 0xFFFF + 1
        self._asked = True
        if backlog := self._backlogs.get(device.unit):
            backlog.asked(read, sent_at)
        self._exchange = Exchange(device.unit, read, min(until, sent_at + device.timeout_s))
        self._wire.send(device.unit, read, self._transaction)
        try:
            frame = await self._exchange.frame()
        finally:
            self._exchange = None
            self._busy_at = self._now()
        self._heard.add(device.unit)
        self._round_trips_s[device.unit].append(self._busy_at - sent_at)
        return frame, self._busy_at - sent_at

    async def _pause(self, device: Device, until: float) -> None:
        quiet_s = max(device.request_pause_s, self._gap_s)
        ready_at = max(self._opened_at + device.connect_pause_s, self._busy_at + quiet_s)
        # A reply that cannot come in time would keep a slow device busy into the next poll, and so on for ever.
        needs_s = min(self._round_trips_s[device.unit]) if device.unit in self._heard else 0.0
        if max(ready_at, self._now()) + needs_s >= until:
            raise OutOfTime
        if ready_at > self._now():
            await asyncio.sleep(ready_at - self._now())

    def _on_event(self, frame: Frame | None) -> None:
        self._busy_at = self._now()
        if frame and self._transport is Transport.TCP:
            self._on_numbered(frame)
        elif frame:
            self._on_unnumbered(frame)
        elif self._exchange and self._wire.is_open:
            self._exchange.doubt("the reply is garbled or cut short")
        elif self._exchange:
            self._exchange.end(LinkDown())

    def _on_numbered(self, frame: Frame) -> None:
        if self._exchange and frame.transaction == self._transaction:
            problem = self._exchange.mismatch(frame)
            self._answer(self._exchange, BadReply(problem) if problem else frame)

    def _on_unnumbered(self, frame: Frame) -> None:
        owed = frame.unit in self._backlogs and self._backlogs[frame.unit].answered(frame)
        if self._exchange is None:
            return
        # Data is asked for only when no older request has its shape, so data that fits is the answer.
        if not (problem := self._exchange.mismatch(frame)):
            self._answer(self._exchange, frame)
        elif not owed:
            self._exchange.doubt(problem)

    def _answer(self, exchange: Exchange, outcome: Frame | ReadFailure) -> None:
        self._down = None
        exchange.end(outcome)
