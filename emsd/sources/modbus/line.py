"""Shares one poll's time among the devices on a link, so that a dead or slow one costs only its own signals."""

import asyncio
from collections import deque
from collections.abc import Sequence

from msgspec import Struct

from emsd.config.devices import Device
from emsd.registers import Table, Words
from emsd.signals import Signal
from emsd.sources.modbus.failures import BadReply, NoReply, OutOfTime, ReadFailure, Refused
from emsd.sources.modbus.link import Link
from emsd.sources.modbus.reads import Read, ReadPlan

# The polls that a device sits out after its first, second and later polls without a reply.
BACK_OFF = (0, 0, 1, 2, 4)


class Fetched(Struct, frozen=True):
    words: Words = ()
    round_trip_s: float | None = None
    problem: str | None = None
    refused: bool = False


class Station:
    """A device on a line, and how it has been answering."""

    def __init__(self, device: Device, signals: Sequence[Signal]) -> None:
        self.device = device
        self.silent_polls = 0
        self.rest_polls = 0
        self.took_s = 0.0
        self._plan = ReadPlan(signals, device.max_gap, device.max_registers)
        self._silences: dict[Read, None] = {}  # the reads that went unanswered, the latest last
        self._problem = ""
        self.begin_poll()

    def begin_poll(self) -> None:
        silences = {read: index for index, read in enumerate(self._silences)}
        self.pending = deque(sorted(self._plan.reads(), key=lambda read: silences.get(read, -1)))
        self._fetched: dict[tuple[Table, range], Fetched] = {}
        self.answered = self.ignored = self._gave_data = False

    def end_poll(self) -> None:
        if self._gave_data:
            self._plan.age()
        if self.answered:
            self.silent_polls = self.rest_polls = 0
        elif self.ignored:
            self.rest_polls = BACK_OFF[min(self.silent_polls, len(BACK_OFF) - 1)]
            self.silent_polls += 1
        elif self.rest_polls:
            self.rest_polls -= 1

    def fetched(self, signal: Signal) -> Fetched:
        return self._fetched.get((signal.table, signal.span)) or Fetched(problem=self._problem or str(OutOfTime()))

    async def read(self, link: Link, deadline: float, shared_by: int = 1) -> None:
        """Goes on until a request is not answered. None may take more than its share of the time that is left."""
        now = asyncio.get_running_loop().time
        began = now()
        while self.pending:
            read = self.pending.popleft()
            try:
                reply = await link.read(self.device, read, now() + (deadline - now()) / shared_by)
            except ReadFailure as failure:
                if not self._carry_on_after(read, failure):
                    break
            else:
                self.answered = self._gave_data = True
                self._problem = ""
                self._plan.worked(read)
                self._silences.pop(read, None)
                for span, words in read.unpack(reply.data):
                    self._fetched[read.table, span] = Fetched(words, reply.round_trip_s)
        self.took_s = now() - began

    def _carry_on_after(self, read: Read, failure: ReadFailure) -> bool:
        if isinstance(failure, OutOfTime):
            self.pending.appendleft(read)
            return False
        if isinstance(failure, Refused) and (parts := self._plan.refused(read, failure.for_address)):
            self.pending.extendleft(reversed(parts))
        else:
            missing = Fetched(problem=str(failure), refused=isinstance(failure, Refused))
            self._fetched |= {(read.table, span): missing for span in read.spans}
        if isinstance(failure, Refused | BadReply):
            self.answered = True
            return True
        self._problem = str(failure)
        if isinstance(failure, NoReply):
            self.ignored = True
            self._silences.pop(read, None)
            self._silences[read] = None
            self.pending.extend(self._plan.unanswered(read))
        return False


class Line:
    def __init__(self, stations: Sequence[Station]) -> None:
        self._stations = list(stations)
        self._link = Link(stations[0].device)

    async def poll(self, deadline: float) -> None:
        for station in self._stations:
            station.begin_poll()
        lively = sorted((each for each in self._stations if not each.silent_polls), key=lambda each: each.took_s)
        silent = [each for each in self._stations if each.silent_polls and not each.rest_polls]
        for index, station in enumerate(lively):
            await station.read(self._link, deadline, shared_by=len(lively) - index)
        for station in (*(each for each in lively if each.pending), *silent):
            await station.read(self._link, deadline)
        self._end_poll()

    def close(self) -> None:
        self._link.close()

    def _end_poll(self) -> None:
        self._link.end_poll()
        for station in self._stations:
            station.end_poll()
        # Silent devices take turns, since one of them can use up a short period.
        self._stations.sort(key=lambda station: station.ignored)
        # Backing off serves the others on the line. When all are silent, none should miss its return.
        if not any(station.answered for station in self._stations):
            for station in self._stations:
                station.rest_polls = 0
