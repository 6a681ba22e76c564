"""Where a signal's value is found, in a device's register or in a log's column, and what its raw number means."""

import math
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from emsd.profiles import PROFILES
from emsd.registers import ADDRESSES, Order, Table, ValueType

__all__ = ["Order", "Role", "Signal", "Table", "ValueType", "role_of"]

# The default of a key that a profile may supply. No finished Signal holds it.
UNSAID: Any = None
DEFAULTS = {"table": Table.HOLDING, "type": ValueType.UINT16, "scale": 1.0}

Codes = int | tuple[int, ...]


class Role(Enum):
    POWER = auto()
    FLAG = auto()
    HEARTBEAT = auto()
    OTHER = auto()


ROLES = {
    **dict.fromkeys(("load_kw", "kw", "available_kw"), Role.POWER),
    **dict.fromkeys(("online", "available", "auto", "running", "request", "closed", "when", "stop_block"), Role.FLAG),
    "heartbeat": Role.HEARTBEAT,
}


def role_of(name: str) -> Role:
    """What a signal of a snapshot stands for: `DG1.online` is a flag."""
    owner, _, key = name.rpartition(".")
    return Role.OTHER if owner == "drivers" else ROLES.get(key, Role.OTHER)


def listed(codes: Codes | None) -> tuple[int, ...]:
    return (codes,) if isinstance(codes, int) else codes or ()


@lru_cache(maxsize=1024)
def meanings(codes: Codes | None, kind: ValueType) -> frozenset[float]:
    """Manuals write a code as a number or as its bits: for an int16, 0x8000 is -32768."""
    # Small whole numbers are meant as such by a float; as bit patterns they would be vanishingly small values.
    lowest = 1 << (kind.bits - 8) if kind.is_float else 0
    patterns = (code for code in listed(codes) if lowest <= code < 1 << kind.bits)
    return frozenset((*listed(codes), *map(kind.from_pattern, patterns)))


class Signal(Struct, frozen=True):
    device: str | None = None
    table: Table = UNSAID
    address: Annotated[int, Meta(ge=0, le=0xFFFF)] | None = None
    type: ValueType = UNSAID
    order: Order = Order.ABCD
    bit: Annotated[int, Meta(ge=0, le=63)] | None = None
    scale: float = UNSAID
    offset: float = 0.0
    column: str | None = None
    no_value: Codes | None = None
    min: float | None = None
    max: float | None = None
    equals: Codes | None = None
    invert: bool = False
    profile: str | None = None

    def __post_init__(self) -> None:
        if self.profile is not None and self.profile not in PROFILES:
            raise ValueError(f"`profile` is {self.profile!r}; the choices are {', '.join(PROFILES)}")
        defaults = structs.asdict(PROFILES[self.profile]) if self.profile else DEFAULTS
        for key in ("table", "address", "type", "scale", "no_value"):
            if getattr(self, key) is None:
                structs.force_setattr(self, key, defaults.get(key))
        for fault in (*self._place_faults(), *self._register_faults(), *self._meaning_faults()):
            raise ValueError(fault)

    @property
    def span(self) -> range:
        """The addresses that hold the value; none if it is only in a log."""
        return range(0) if self.address is None else range(self.address, self.address + self.type.words)

    @property
    def is_flag(self) -> bool:
        return self.table.has_bits or self.bit is not None or self.equals is not None or self.invert

    def value(self, raw: float) -> float | None:
        """What a register's or a column's number means. None if it is no value; it is never clamped."""
        if self.refusal(raw):
            return None
        if self.bit is not None:
            flag = bool(int(raw) >> self.bit & 1)
        elif self.equals is not None:
            flag = raw in meanings(self.equals, self.type)
        elif self.invert:
            flag = raw != 0
        else:
            return raw * self.scale + self.offset
        return float(flag != self.invert)

    def refusal(self, raw: float) -> str | None:
        """Why a raw number is no value, if it is none."""
        scaled = raw * self.scale + self.offset
        if not math.isfinite(scaled):
            return f"{scaled} is not a number"
        if raw in meanings(self.no_value, self.type):
            return f"{raw:.10g} is a code for no value"
        if self.bit is not None and raw != int(raw):
            return f"{raw:g} has no bits"
        if self.min is not None and scaled < self.min:
            return f"{scaled:g} is below the lowest plausible value, {self.min:g}"
        if self.max is not None and scaled > self.max:
            return f"{scaled:g} is above the highest plausible value, {self.max:g}"
        return None

    def guarded(self, role: Role) -> "Signal":
        """This register with the checks that its role implies, where the configuration sets none of its own."""
        if self.table.has_bits or self.bit is not None or role is Role.HEARTBEAT:
            return self
        if role is Role.FLAG and self.equals is None:
            return WholeFlag(**structs.asdict(self))
        if self.no_value is not None:
            return self
        wanted = meanings(self.equals, self.type)
        codes = tuple(code for code in self.type.end_codes if self.type.from_pattern(code) not in wanted)
        return structs.replace(self, no_value=codes)

    def _place_faults(self) -> Iterator[str]:
        if self.device is None and self.address is None and self.column is None:
            yield "a signal needs `device` and `address`, or a log's `column`"
        if (self.device is None) != (self.address is None):
            yield f"the key `{'device' if self.device is None else 'address'}` is missing"

    def _register_faults(self) -> Iterator[str]:
        if self.address is None:
            return
        if self.span.stop > ADDRESSES:
            yield f"`address` is {self.address}, so a {self.type} would end past the last register, {ADDRESSES - 1}"
        if self.table.has_bits and (self.type.words > 1 or self.bit or self.order is not Order.ABCD):
            yield f"`table: {self.table}` holds single bits, so `type`, `order` and `bit` do not apply"
        if self.bit is not None and self.type.is_float:
            yield f"`bit` needs a whole-number `type`, and found {self.type}"
        if self.bit is not None and self.bit >= self.type.bits:
            yield f"`bit` is {self.bit}, but a {self.type} has bits 0 to {self.type.bits - 1}"
        for key in ("no_value", "equals"):
            for code in listed(getattr(self, key)):
                if not self.type.is_float and code not in self._codes():
                    yield f"`{key}` has {code}, which a {self.type} cannot hold"

    def _codes(self) -> range:
        return range(0 if self.type.startswith("u") else -(1 << (self.type.bits - 1)), 1 << self.type.bits)

    def _meaning_faults(self) -> Iterator[str]:
        if self.scale == 0:
            yield "`scale` is 0, which would make every reading the same"
        if self.min is not None and self.max is not None and self.min >= self.max:
            yield f"`min` is {self.min:g}, which is not below `max`, {self.max:g}"
        if self.bit is not None and self.equals is not None:
            yield "`bit` and `equals` each make a flag; keep one of them"
        if self.equals == ():
            yield "`equals` is empty, so the flag could never be set"
        if self.is_flag and (self.scale != 1 or self.offset != 0):
            yield "a flag is 0 or 1, so `scale` and `offset` do not apply"


class WholeFlag(Signal, frozen=True):
    """A flag that has a register to itself. Any number but 0 and 1 may be a state such as "tripped"."""

    def refusal(self, raw: float) -> str | None:
        if raw * self.scale + self.offset not in (0, 1):
            return f"{raw:g} is neither 0 nor 1; say which `bit` holds the flag, or what it `equals`"
        return super().refusal(raw)
