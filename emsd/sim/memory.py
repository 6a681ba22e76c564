"""What the simulated devices hold in their registers, with the faults of a value."""

import itertools
import math
from collections.abc import Collection, Mapping

from emsd.registers import Order, Table, ValueType, Words, decode, encode
from emsd.signals import Role, Signal, listed, meanings, role_of
from emsd.sim.faults import Fault, Injection

OTHER_WORD_ORDER = {Order.ABCD: Order.CDAB, Order.CDAB: Order.ABCD, Order.BADC: Order.DCBA, Order.DCBA: Order.BADC}
OTHER_BYTE_ORDER = {Order.ABCD: Order.BADC, Order.BADC: Order.ABCD, Order.CDAB: Order.DCBA, Order.DCBA: Order.CDAB}
OTHER_TYPE = {
    ValueType.INT16: ValueType.FLOAT32,
    ValueType.UINT16: ValueType.FLOAT32,
    ValueType.INT32: ValueType.FLOAT32,
    ValueType.UINT32: ValueType.FLOAT32,
    ValueType.INT64: ValueType.FLOAT64,
    ValueType.UINT64: ValueType.FLOAT64,
    ValueType.FLOAT32: ValueType.INT32,
    ValueType.FLOAT64: ValueType.INT64,
}


def raw_number(signal: Signal, value: float) -> float:
    """The inverse of `Signal.value`."""
    if not signal.is_flag:
        return (value - signal.offset) / signal.scale
    is_set = bool(value) != signal.invert
    if signal.equals is None:
        return signal.type.from_pattern(is_set << signal.bit) if signal.bit else is_set
    if is_set:
        return code_number(signal, listed(signal.equals)[0])
    return next(number for number in itertools.count() if number not in meanings(signal.equals, signal.type))


def code_number(signal: Signal, code: int) -> float:
    return next(iter(meanings(code, signal.type) - {code}), code)


def no_value_words(signal: Signal) -> Words:
    code = (*listed(signal.no_value), *signal.type.end_codes)[0]
    return encode(code_number(signal, code), signal.type, signal.order)


def out_of_range(signal: Signal, value: float) -> float:
    if signal.max is not None:
        return signal.max + max(abs(signal.max) / 10, abs(signal.scale))
    if signal.min is not None:
        return signal.min - max(abs(signal.min) / 10, abs(signal.scale))
    return 1000 * value


def stored_words(signal: Signal, value: float | None, faults: Collection[Fault]) -> Words:
    if Fault.NAN in faults or Fault.INFINITE in faults:
        value = math.nan if Fault.NAN in faults else math.inf
    if value is None or Fault.SENTINEL in faults:
        return no_value_words(signal)
    if Fault.OUT_OF_RANGE in faults:
        value = out_of_range(signal, value)
    if Fault.WRONG_SIGN in faults:
        value = -value
    kind = OTHER_TYPE[signal.type] if Fault.WRONG_TYPE in faults else signal.type
    other_order = (OTHER_WORD_ORDER if kind.words > 1 else OTHER_BYTE_ORDER)[signal.order]
    try:
        return encode(raw_number(signal, value), kind, other_order if Fault.WRONG_ORDER in faults else signal.order)
    except OverflowError:
        return no_value_words(signal)


class Memory:
    """A measurement holds its code for no value until it is given one, and a flag is clear."""

    def __init__(self, signals: Mapping[str, Signal], injections: Collection[Injection]) -> None:
        self._signals = signals
        self._injections = injections
        self._values: dict[str, float | None] = {name: None if self._is_measured(name) else 0 for name in signals}
        self._tears = {name: itertools.cycle((0, 1)) for name in signals}

    def update(self, readings: Mapping[str, float | None]) -> None:
        for name, signal in self._signals.items():
            if Fault.FROZEN in self._faults_of(name):
                continue
            if name in readings:
                self._values[name] = readings[name]
            elif role_of(name) is Role.HEARTBEAT:
                self._values[name] = ((self._values[name] or 0) + 1) % (2 if signal.is_flag else 0x7FFF)

    def cells(self, devices: Collection[str], table: Table) -> dict[int, int | None]:
        """The mapped addresses with their words. None is a flag whose state the device does not know."""
        cells: dict[int, int | None] = {}
        # Flags that share a register by `equals` overwrite each other, so those that are set come last.
        for name in sorted(self._signals, key=lambda name: bool(self._values[name]) != self._signals[name].invert):
            signal, value, faults = self._signals[name], self._values[name], self._faults_of(name)
            if signal.device not in devices or signal.table is not table:
                continue
            words = stored_words(signal, value, faults)
            if Fault.TORN in faults and value is not None:
                words = beside_a_carry(signal, words, next(self._tears[name]))
            for address, word in enumerate(words, signal.span.start + (Fault.OFF_BY_ONE in faults)):
                shared = cells.get(address, 0) if signal.bit is not None else 0
                unknown = shared is None or (value is None and signal.is_flag)
                cells[address] = None if unknown else word | (shared or 0)
        return cells

    def _is_measured(self, name: str) -> bool:
        return role_of(name) in (Role.POWER, Role.OTHER) and not self._signals[name].is_flag

    def _faults_of(self, name: str) -> set[Fault]:
        return {each.fault for each in self._injections if self._hits(each, name)}

    def _hits(self, injection: Injection, name: str) -> bool:
        if injection.signal is not None:
            return injection.signal == name
        on_device = injection.device in (None, self._signals[name].device)
        return on_device and (injection.fault is Fault.FROZEN or role_of(name) is Role.POWER)


def beside_a_carry(signal: Signal, words: Words, side: int) -> Words:
    """One of the two neighbouring numbers, near the given one, between which the lowest word rolls over."""
    if len(words) == 1:
        return words
    unsigned = ValueType(f"uint{signal.type.bits}")
    pattern = int(decode(words, unsigned, signal.order)) | 0xFFFF
    return encode((pattern + side) % (1 << unsigned.bits), unsigned, signal.order)
