"""Tells a late RTU reply from the one that is awaited.

An RTU reply names its unit, function and length, but not its request. So after a time-out, a reply of the same shape
may belong to the old request, however long we wait. But a device answers in order: once it has answered a later
request of another shape, a marker, nothing older can follow.
"""

import itertools

from msgspec import Struct

from emsd.sources.modbus.reads import Read
from emsd.sources.modbus.wire import Frame

# A device that ignores markers would otherwise never be asked again.
FORGET_AFTER_S = 60.0

Shape = tuple[int, int]


def shape(read: Read) -> Shape:
    return read.table.function, read.reply_bytes


class Owed(Struct, frozen=True):
    """`read` is None for whatever the program that had the line before us may have asked."""

    read: Read | None
    until: float


class Backlog:
    """The requests that one unit may yet answer, oldest first."""

    def __init__(self, unknown_until: float) -> None:
        self._owed = [Owed(None, unknown_until)]
        self._data_shapes: set[Shape] = set()

    def marker_before(self, read: Read, now: float) -> Read | None:
        """The request to send first, if a reply to `read` could be mistaken now."""
        self._data_shapes.add(shape(read))
        self._owed = [owed for owed in self._owed if owed.until > now]
        shapes = [owed.read and shape(owed.read) for owed in self._owed]
        rivals = [index for index, owed in enumerate(shapes) if owed in (None, shape(read))]
        if not rivals:
            return None
        taken = self._data_shapes.union(shapes[: rivals[-1]])
        first = read.spans[0]
        markers = (Read(read.table, (range(first.start, stop),)) for stop in itertools.count(first.stop))
        return next(marker for marker in markers if shape(marker) not in taken)

    def asked(self, read: Read, now: float) -> None:
        self._owed.append(Owed(read, now + FORGET_AFTER_S))

    def answered(self, frame: Frame) -> bool:
        """Strikes off the oldest request that the frame could answer, and all before it. False if there is none."""
        for index, owed in enumerate(self._owed):
            if owed.read is None or frame.fits(owed.read):
                del self._owed[: index + 1]
                if owed.read is None and self._owed:
                    # Almost surely this answered our first marker, which need not be feared for long.
                    self._owed[0] = Owed(self._owed[0].read, owed.until)
                return True
        return False
