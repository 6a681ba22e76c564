"""The mappings that an integrator may have meant, each as the keys to change."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import structs

from emsd.registers import ADDRESSES, Order, Table, ValueType
from emsd.signals import Signal

Change = dict[str, Any]

SIBLING_TABLE = {
    Table.HOLDING: Table.INPUT,
    Table.INPUT: Table.HOLDING,
    Table.COIL: Table.DISCRETE,
    Table.DISCRETE: Table.COIL,
}
# Many manuals number the first holding register 40001, and so on.
FIRST_REFERENCE = {Table.DISCRETE: 10001, Table.INPUT: 30001, Table.HOLDING: 40001}
SCALE_SLIPS = (0.001, 0.1, 1000)


def variants(signal: Signal, *, flag: bool) -> Iterator[tuple[Change, Signal]]:
    """Those with one slip undone, and then those with two. A wrong unit is only ever a slip by itself."""
    kinds = [list(slips) for slips in (places(signal), *(flag_slips(signal) if flag else number_slips(signal)))]
    singles = [change for kind in kinds for change in kind]
    scales = [] if flag else [{"scale": signal.scale * factor} for factor in SCALE_SLIPS]
    pairs = [a | b for first, second in itertools.combinations(kinds, 2) for a in first for b in second]
    for change in (*singles, *scales, *pairs):
        with suppress(ValueError):
            yield change, Signal(**structs.asdict(signal) | change)


def places(signal: Signal) -> Iterator[Change]:
    address = signal.span.start
    yield from ({"address": other} for other in (address - 1, address + 1) if 0 <= other < ADDRESSES)
    yield {"table": SIBLING_TABLE[signal.table]}
    for table, first in FIRST_REFERENCE.items():
        if first <= address < first + 9999:
            yield {"table": table, "address": address - first}


def number_slips(signal: Signal) -> Iterator[list[Change]]:
    yield [{"order": order} for order in Order if order is not signal.order]
    widths = (1, 2) if signal.type.words < 4 else (2, 4)
    yield [{"type": kind} for kind in ValueType if kind is not signal.type and kind.words in widths]
    yield [{"scale": -signal.scale}]


def flag_slips(signal: Signal) -> Iterator[list[Change]]:
    if signal.bit is not None:
        # Some manuals count bits from 1, and some from the highest.
        bits = (signal.bit - 1, signal.bit + 1, signal.type.bits - 1 - signal.bit)
        yield [{"bit": bit} for bit in bits if bit >= 0]
