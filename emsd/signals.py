"""Where a signal's value is found: in a device's register, or in a log's column."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct


class Table(StrEnum):
    HOLDING = "holding"
    INPUT = "input"
    COIL = "coil"
    DISCRETE = "discrete"


class ValueType(StrEnum):
    INT16 = "int16"
    UINT16 = "uint16"
    INT32 = "int32"
    UINT32 = "uint32"
    FLOAT32 = "float32"


class Order(StrEnum):
    ABCD = "ABCD"
    CDAB = "CDAB"
    BADC = "BADC"
    DCBA = "DCBA"


class Signal(Struct, frozen=True):
    device: str | None = None
    table: Table = Table.HOLDING
    address: Annotated[int, Meta(ge=0, le=0xFFFF)] | None = None
    type: ValueType = ValueType.UINT16
    order: Order = Order.ABCD
    bit: Annotated[int, Meta(ge=0, le=63)] | None = None
    scale: float = 1.0
    offset: float = 0.0
    column: str | None = None

    def __post_init__(self) -> None:
        if self.column is None and (self.device is None or self.address is None):
            raise ValueError("a signal needs `device` and `address`, or a log's `column`")
