"""The register map. These tables fill the registers, and also give the manual and the CSV export."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

from emsd.advice import Action, Advice, GensetAdvice, GensetState, Reason, SectionAdvice, Status
from emsd.plant import Plant

VERSION = 1
REGISTERS = 9000
SECTION_SLOTS = 8
GENSET_SLOTS = 32
FORECAST_STEPS = 30
FORMATS = {"uint16": "H", "uint32": "I", "float32": "f"}
FLOAT32_MAX = 3.4e38

CODES: dict[str, dict[StrEnum, int]] = {
    "action": {action: code for code, action in enumerate(Action)},
    "status": {status: code for code, status in enumerate(Status, 1)},
    "reason": {reason: code for code, reason in enumerate(Reason, 1)},
    "state": {state: code for code, state in enumerate(GensetState)},
}


class Tick(NamedTuple):
    advice: Advice
    period_s: float
    valid_s: float
    sections: int
    gensets: int

    @property
    def heartbeat(self) -> int:
        return self.advice.sequence % 0xFFFF + 1


class SectionSlot(NamedTuple):
    heartbeat: int
    bus: SectionAdvice
    bus_number: int


class GensetSlot(NamedTuple):
    heartbeat: int
    bus: SectionAdvice
    genset: GensetAdvice

    @property
    def action(self) -> Action:
        hint = self.bus.hint
        return hint.action if self.genset.name in hint.gensets or hint.action is Action.NONE else Action.HOLD


Slot = TypeVar("Slot")


class Field(NamedTuple, Generic[Slot]):
    """`address` is that of the first slot; each further slot lies `stride` registers on."""

    address: int
    stride: int
    name: str
    type: str
    meaning: str
    value: Callable[[Slot], float | Sequence[float] | None]
    values: int = 1

    @property
    def registers(self) -> int:
        return struct.calcsize(FORMATS[self.type]) // 2 * self.values

    def address_in(self, slot: int) -> int:
        return self.address + slot * self.stride

    def pack(self, slot: Slot) -> bytes:
        value = self.value(slot)
        values = list(value[: self.values]) if isinstance(value, Sequence) else [] if value is None else [value]
        if self.type == "float32":
            values = [number if abs(number) < FLOAT32_MAX else math.nan for number in values]
            values += [math.nan] * (self.values - len(values))
        return struct.pack(f">{self.values}{FORMATS[self.type]}", *values)


def decile_fields(percent: int) -> tuple[Field[SectionSlot], Field[SectionSlot]]:
    name, address = f"p{percent}", 1000 + 10 * percent
    meaning = f"{percent} % quantile of the load in kW, 1 to {FORECAST_STEPS} periods ahead"
    return (
        Field(address, 1000, f"{name}_heartbeat", "uint16", "Copy of `heartbeat`", lambda s: s.heartbeat),
        Field(
            address + 2, 1000, name, "float32", meaning, lambda s: getattr(s.bus.forecast, name, None), FORECAST_STEPS
        ),
    )


HEADER: tuple[Field[Tick], ...] = (
    Field(0, 0, "heartbeat", "uint16", "Changes every tick, from 1 to 65535 and round again", lambda t: t.heartbeat),
    Field(1, 0, "version", "uint16", f"The version of this map: {VERSION}", lambda t: VERSION),
    Field(2, 0, "valid", "uint16", "1 while the advice is valid", lambda t: 1),
    Field(
        3, 0, "valid_s", "uint16", "Seconds an advice lasts, rounded up", lambda t: min(math.ceil(t.valid_s), 0xFFFF)
    ),
    Field(4, 0, "sequence", "uint32", "The tick's number", lambda t: t.advice.sequence % 2**32),
    Field(6, 0, "period_s", "float32", "Seconds between ticks, and between forecast steps", lambda t: t.period_s),
    Field(8, 0, "sections", "uint16", "Section slots in use", lambda t: t.sections),
    Field(9, 0, "gensets", "uint16", "Genset slots in use", lambda t: t.gensets),
)

SECTION: tuple[Field[SectionSlot], ...] = (
    Field(10, 5, "status", "uint16", "Status code", lambda s: CODES["status"][s.bus.status]),
    Field(11, 5, "action", "uint16", "Action code", lambda s: CODES["action"][s.bus.hint.action]),
    Field(12, 5, "reason", "uint16", "Reason code", lambda s: CODES["reason"][s.bus.hint.reason]),
    Field(13, 5, "keep_running", "uint16", "1 asks the PMS to stop no set here", lambda s: s.bus.keep_running),
    Field(14, 5, "bus", "uint16", "Lowest slot, from 1, among the sections joined to it", lambda s: s.bus_number),
    Field(1000, 1000, "load_heartbeat", "uint16", "Copy of `heartbeat`", lambda s: s.heartbeat),
    Field(1002, 1000, "load_kw", "float32", "The raw load", lambda s: s.bus.load_kw),
    Field(1004, 1000, "capacity_kw", "float32", "The online capacity", lambda s: s.bus.capacity_kw),
    Field(1006, 1000, "limit_kw", "float32", "Above this load it is short of reserve", lambda s: s.bus.limit_kw),
    Field(1008, 1000, "skill", "float32", "The forecast's skill", lambda s: getattr(s.bus.forecast, "skill", None)),
    *(field for percent in range(10, 100, 10) for field in decile_fields(percent)),
)

GENSET: tuple[Field[GensetSlot], ...] = (
    Field(50, 2, "action", "uint16", "Action code for this set alone", lambda g: CODES["action"][g.action]),
    Field(51, 2, "keep_running", "uint16", "1 asks the PMS not to stop this set", lambda g: g.genset.keep_running),
    Field(200, 10, "state_heartbeat", "uint16", "Copy of `heartbeat`", lambda g: g.heartbeat),
    Field(201, 10, "state", "uint16", "State code", lambda g: CODES["state"][g.genset.state]),
    Field(202, 10, "kw", "float32", "The set's load", lambda g: g.genset.kw),
    Field(204, 10, "capacity_kw", "float32", "What the set can give", lambda g: g.genset.capacity_kw),
)


def register_image(advice: Advice, plant: Plant, period_s: float, valid_s: float) -> bytes:
    """Every register, two bytes each. A slot is a part's place in the configuration, whatever the ties do."""
    sections = [section.name for section in plant.bus_sections]
    gensets = [genset.name for genset in plant.gensets]
    tick = Tick(advice, period_s, valid_s, len(sections), len(gensets))
    image = bytearray(2 * REGISTERS)

    def fill(fields: Sequence[Field[Slot]], index: int, slot: Slot) -> None:
        for field in fields:
            start, packed = 2 * field.address_in(index), field.pack(slot)
            image[start : start + len(packed)] = packed

    fill(HEADER, 0, tick)
    for bus in advice.sections:
        members = [sections.index(name) for name in bus.members]
        for index in members:
            fill(SECTION, index, SectionSlot(tick.heartbeat, bus, min(members) + 1))
        for genset in bus.gensets:
            fill(GENSET, gensets.index(genset.name), GensetSlot(tick.heartbeat, bus, genset))
    return bytes(image)


class Row(NamedTuple):
    address: int
    registers: int
    type: str
    tag: str
    part: str
    meaning: str


def register_rows(sections: Sequence[str], gensets: Sequence[str]) -> list[Row]:
    """The map for the parts with these names, in order of address."""

    def rows(fields: Sequence[Field[Slot]], kind: str, parts: Sequence[str]) -> Iterator[Row]:
        for index, part in enumerate(parts):
            for field in fields:
                tag = f"{kind}{index + 1}_{field.name}" if kind else field.name
                yield Row(field.address_in(index), field.registers, field.type, tag, part, field.meaning)

    return sorted([*rows(HEADER, "", [""]), *rows(SECTION, "section", sections), *rows(GENSET, "genset", gensets)])
