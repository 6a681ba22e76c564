"""Which requests fetch a device's signals."""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from emsd.registers import Table, Words
from emsd.signals import Signal

BITS_PER_REGISTER = 16
LONGEST_SPLIT = 65536


class Read(Struct, frozen=True, cache_hash=True):
    """One request. Each span is a whole value, so that no value is ever put together from two replies."""

    table: Table
    spans: tuple[range, ...]

    @property
    def address(self) -> int:
        return self.spans[0].start

    @property
    def count(self) -> int:
        return max(span.stop for span in self.spans) - self.address

    @property
    def reply_bytes(self) -> int:
        return (self.count + 7) // 8 if self.table.has_bits else 2 * self.count

    def runs(self) -> list["Read"]:
        """The stretches that have no unmapped address in them."""
        return merge(self.table, self.spans, max_gap=0, max_count=self.count)

    def parts(self) -> list["Read"]:
        """The next smaller requests: the runs, or else the single values."""
        runs = self.runs()
        return runs if len(runs) > 1 else [Read(self.table, (span,)) for span in self.spans]

    def unpack(self, data: bytes) -> Iterator[tuple[range, Words]]:
        """Each span with its words, from a reply's data. A bit counts as a word that is 0 or 1."""
        for span in self.spans:
            start = span.start - self.address
            if self.table.has_bits:
                yield span, (data[start // 8] >> start % 8 & 1,)
            else:
                yield span, struct.unpack_from(f">{len(span)}H", data, 2 * start)


def merge(table: Table, spans: Iterable[range], max_gap: int, max_count: int) -> list[Read]:
    groups: list[list[range]] = []
    stop = 0
    for span in sorted(set(spans), key=lambda span: (span.start, span.stop)):
        if not groups or span.start - stop > max_gap or span.stop - groups[-1][0].start > max_count:
            groups.append([])
            stop = 0
        groups[-1].append(span)
        stop = max(stop, span.stop)
    return [Read(table, tuple(group)) for group in groups]


class ReadPlan:
    """A device's requests: merged where the device allows it, and split where it does not.

    No split is for ever, since a passing fault looks like a missing address. But each time that a merged read fails
    again, it stays split sixteen times as long.
    """

    def __init__(self, signals: Sequence[Signal], max_gap: int, max_registers: int) -> None:
        self._merged: list[Read] = []
        for table in Table:
            size = BITS_PER_REGISTER if table.has_bits else 1
            spans = (signal.span for signal in signals if signal.table is table)
            self._merged += merge(table, spans, max_gap * size, max_registers * size)
        # The load is mapped first, so if time runs out it is not the load that goes unread.
        rank = {(signal.table, signal.span): index for index, signal in reversed(list(enumerate(signals)))}
        self._rank = lambda read: min(rank[read.table, span] for span in read.spans)
        self._merged.sort(key=self._rank)
        self._proven: set[Read] = set()
        self._strikes: Counter[Read] = Counter()
        self._split_for: Counter[Read] = Counter()

    def reads(self) -> list[Read]:
        return [part for read in self._merged for part in self._current(read)]

    def worked(self, read: Read) -> None:
        self._proven.add(read)
        self._strikes.pop(read, None)

    def refused(self, read: Read, for_address: bool) -> list[Read]:
        """The smaller requests to try instead, if there are any."""
        return self._split(read, strikes=3 if for_address else 1) if len(read.spans) > 1 else []

    def unanswered(self, read: Read) -> list[Read]:
        """Some devices ignore a request that spans an address which they lack, instead of refusing it."""
        return self._split(read, strikes=1) if read not in self._proven and len(read.runs()) > 1 else []

    def age(self) -> None:
        """Counts one poll in which the device gave data."""
        self._split_for -= Counter(self._split_for.keys())

    def _split(self, read: Read, strikes: int) -> list[Read]:
        self._strikes[read] += strikes
        self._split_for[read] = min(16 ** (self._strikes[read] - 1), LONGEST_SPLIT)
        return self._current(read)

    def _current(self, read: Read) -> list[Read]:
        if read not in self._split_for:
            return [read]
        return [smaller for part in sorted(read.parts(), key=self._rank) for smaller in self._current(part)]
