"""How Modbus devices store numbers."""

import struct
from enum import StrEnum

ADDRESSES = 0x10000


class Table(StrEnum):
    HOLDING = "holding"
    INPUT = "input"
    COIL = "coil"
    DISCRETE = "discrete"

    @property
    def function(self) -> int:
        """The function code that reads this table."""
        return READ_FUNCTIONS[self]

    @property
    def has_bits(self) -> bool:
        return self in (Table.COIL, Table.DISCRETE)


READ_FUNCTIONS = {Table.COIL: 1, Table.DISCRETE: 2, Table.HOLDING: 3, Table.INPUT: 4}


class Order(StrEnum):
    """The bytes of a 32-bit value on the wire, A being the highest. Other widths swap words and bytes alike."""

    ABCD = "ABCD"
    CDAB = "CDAB"
    BADC = "BADC"
    DCBA = "DCBA"


class ValueType(StrEnum):
    INT16 = "int16"
    UINT16 = "uint16"
    INT32 = "int32"
    UINT32 = "uint32"
    INT64 = "int64"
    UINT64 = "uint64"
    FLOAT32 = "float32"
    FLOAT64 = "float64"

    @property
    def bits(self) -> int:
        return int(self[-2:])

    @property
    def words(self) -> int:
        return self.bits // 16

    @property
    def is_float(self) -> bool:
        return self.startswith("float")

    @property
    def end_codes(self) -> tuple[int, ...]:
        """The bit patterns at the ends of the range, which devices send when they have no measurement."""
        sign = 1 << (self.bits - 1)
        if self.is_float:
            largest = 0x7F7FFFFF if self.bits == 32 else 0x7FEFFFFFFFFFFFFF
            return (largest, sign | largest)
        return (2 * sign - 1,) if self.startswith("u") else (sign, sign - 1)

    def from_pattern(self, pattern: int) -> float:
        """The number that has these bits, as a manual writes them in hexadecimal."""
        number: float = struct.unpack(f">{FORMATS[self]}", pattern.to_bytes(self.bits // 8))[0]
        return number


FORMATS = dict(zip(ValueType, "hHiIqQfd", strict=True))

# For each order: the byte order within a word, and the byte order of the whole once the words are laid out that way.
BYTE_ORDERS = {Order.ABCD: (">", ">"), Order.CDAB: ("<", "<"), Order.BADC: ("<", ">"), Order.DCBA: (">", "<")}

Words = tuple[int, ...]


def decode(words: Words, kind: ValueType, order: Order) -> float:
    """Whole types come back as `int`, so that all 64 bits survive."""
    within, whole = BYTE_ORDERS[order]
    number: float = struct.unpack(whole + FORMATS[kind], struct.pack(f"{within}{len(words)}H", *words))[0]
    return number


def encode(number: float, kind: ValueType, order: Order) -> Words:
    """Raises OverflowError if the type cannot hold the number."""
    within, whole = BYTE_ORDERS[order]
    try:
        packed = struct.pack(whole + FORMATS[kind], number if kind.is_float else round(number))
    except (struct.error, ValueError) as error:
        raise OverflowError(f"{kind} cannot hold {number}") from error
    return struct.unpack(f"{within}{kind.words}H", packed)
