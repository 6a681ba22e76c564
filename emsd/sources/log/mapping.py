"""Which of a table's channels give the load, and which the plant's other signals."""

import re
from collections.abc import Sequence

from msgspec import Struct

from emsd.errors import InputError
from emsd.plant import Plant, Section, signal_name
from emsd.signals import Role, Signal, role_of
from emsd.sources.log.channels import Channels
from emsd.sources.log.choices import Choices
from emsd.sources.log.columns import Column, has_foreign_unit, is_scaled, listed
from emsd.sources.log.numbers import KILOWATTS, POWER_UNITS
from emsd.sources.log.stamps import figures_of
from emsd.sources.log.tables import JournalTable

QUALIFIER = r"(total|sum|bus|ship|plant|msb|main|electric|electrical|active|power|p)"
THE_LOAD = rf"({QUALIFIER} )*(load|demand|last|lastkw|loadkw)( {QUALIFIER})*"
SOME_POWER = r"load|power|demand|effekt|leistung|puissance|potencia|potenza|vermogen|teho|мощность|功率|電力|\bp\b"
NOT_ACTIVE = r".*(factor|faktor|reactive|apparent|blind|schein|percent).*"
NO_POWER = r".*(volt|current|freq|speed|temp|energy|pressure).*"
MOST_PCT = 120
ROW_NUMBER = r"|index|unnamed \d+|row|no|nr|n|id|position|record|sample|sequence"
WHOLE_PLANT = ""


class Pick(Struct, frozen=True):
    """A channel that is read. `signal` says what its raw numbers mean, and `kilowatts` is the unit of a power."""

    channel: Column
    role: Role
    signal: Signal | None = None
    kilowatts: float | None = None

    def __str__(self) -> str:
        scale = f" times {self.signal.scale:g}" if self.signal and self.signal.scale != 1 else ""
        if self.kilowatts is None:
            return f"{self.channel}{scale}"
        unit = POWER_UNITS[self.kilowatts].split()[0]
        return f"{self.channel}{scale} {'in' if self.channel.unit else 'taken as'} {unit}"

    def told_as(self, name: str) -> str:
        return str(self) if self.channel.name == name else f"{name} from {self}"


def counts_rows(column: Column) -> bool:
    return (not column.unit and column.is_called(ROW_NUMBER)) and (
        bool(column.names) or column.sample[:3] in (["0", "1", "2"], ["1", "2", "3"])
    )


def is_named_for_power(column: Column) -> bool:
    return bool(re.search(SOME_POWER, " ".join(column.words))) and not column.is_called(NOT_ACTIVE)


def may_be_a_share(column: Column, powers: list[Column]) -> bool:
    """A `Load` of 60 beside a `Power (kW)` is likely in per cent."""
    return not column.unit and any(power.unit for power in powers) and max(figures_of(column.sample)) <= MOST_PCT


def find_load(channels: Channels) -> Column:
    table_name, kind = channels.named.table_name, channels.named.kind
    in_watts = [column for column in channels.named.every if column.unit is None or column.unit in KILOWATTS]
    possible = [column for column in channels.candidates if column in in_watts and not counts_rows(column)]
    powers = [column for column in possible if column.unit or is_named_for_power(column)]
    rest = [column for column in possible if not column.named_for_time]
    for found in (
        [column for column in in_watts if column.is_called("load")],
        [column for column in possible if column.is_called(THE_LOAD)],
        powers,
        [] if all(column.is_called(f"{NOT_ACTIVE}|{NO_POWER}") for column in rest) else rest,
    ):
        if len(found) == 1 and not may_be_a_share(found[0], powers):
            return found[0]
        if found:
            raise InputError(
                f"{table_name}: the load may be in {listed(powers or found)}; choose with --load, and repeat it to sum"
            )
    raise InputError(
        f"{table_name}: found no load among its {kind} {listed(channels.named.every)}; name it with --load"
    )


class Mapping:
    """`picks` by signal name. `loads` has the picks whose sum is each section's load, or else the whole plant's."""

    def __init__(self, channels: Channels, plant: Plant, choices: Choices) -> None:
        self.channels, self.choices = channels, choices
        mapped: dict[str, Signal | None] = dict(plant.signals())
        section_loads = [signal_name(section.name, "load_kw") for section in plant.bus_sections]
        crew = [signal_name(genset.name, key) for genset in plant.gensets for key in ("online", "kw")]
        wanted = dict.fromkeys([*section_loads, *crew]) | mapped
        found = {
            name: self.look_up(name, wanted[name]) for name in wanted if not (choices.load and name in section_loads)
        }
        self.picks = {name: pick for name, pick in found.items() if pick}
        self.loads = {section.name: self.load_of(plant, section) for section in plant.bus_sections}
        if choices.load or not all(self.loads.values()):
            whole = {f"load {number}": self.pick(column, Role.POWER) for number, column in enumerate(self.whole_load())}
            self.picks = whole | {name: pick for name, pick in self.picks.items() if name not in section_loads}
            self.loads = {WHOLE_PLANT: tuple(whole)}

    @property
    def load_names(self) -> list[str]:
        return [name for names in self.loads.values() for name in names]

    def whole_load(self) -> Sequence[Column]:
        named = self.channels.named
        if not self.choices.load:
            return [find_load(self.channels)]
        if (
            len(named.every) == 1
            and self.channels.layout.columns.find(self.choices.load[0], "--load") is self.channels.value is not None
        ):
            return named.every
        columns = [named.require(name, "--load") for name in self.choices.load]
        if twice := [column for column in columns if columns.count(column) > 1]:
            raise InputError(f"{named.table_name}: --load names {twice[0]} twice")
        return columns

    def load_of(self, plant: Plant, section: Section) -> tuple[str, ...]:
        own = (signal_name(section.name, "load_kw"),)
        return next((names for names in (own, plant.load_signals(section)) if self.picks.keys() >= set(names)), ())

    def look_up(self, name: str, signal: Signal | None) -> Pick | None:
        """A column that is named like its signal is decoded already, as the journal's are."""
        named, role = self.channels.named, role_of(name)
        decoded = isinstance(self.channels.layout.table, JournalTable) and named.find(name, "the signal")
        if signal and signal.column and not decoded:
            look = named.find if signal.device else named.require
            if column := look(signal.column, f"{name}'s column"):
                return self.pick(column, role, signal)
        column = named.find(name, "the signal")
        return self.pick(column, role) if column else None

    def pick(self, column: Column, role: Role, signal: Signal | None = None) -> Pick:
        """A `scale` gives kW, as a register's does, whatever the header says. One of -1 only turns the sign."""
        signal = signal and signal.guarded(role)
        if role is not Role.POWER or (signal and abs(signal.scale) != 1):
            return Pick(column, role, signal)
        if is_scaled(column.name) and not self.choices.unit:
            raise InputError(
                f"{self.channels.named.table_name}: {column} has a factor in its unit; map it in the configuration "
                "with the `scale` that gives kW, such as `load_kw: {column: NAME, scale: 0.1}`"
            )
        column.unit = self.choices.unit.lower() if self.choices.unit else column.unit or self.channels.layout.unit
        if not column.unit and has_foreign_unit(column.name):
            raise InputError(
                f"{self.channels.named.table_name}: {column} may name a unit that emsd cannot read; "
                "give --unit, or --encoding if the name looks garbled"
            )
        if column.unit and column.unit not in KILOWATTS:
            raise InputError(
                f"{self.channels.named.table_name}: {column} is in {column.unit}, and a power must be in W, kW or MW; "
                "choose another column, or overrule its unit with --unit"
            )
        return Pick(column, role, signal, KILOWATTS[column.unit or "kw"])
