"""Columns, and how their names are compared."""

import re
from collections.abc import Sequence
from functools import cached_property

from emsd.errors import InputError
from emsd.sources.log.numbers import KILOWATTS, OTHER_UNITS, is_number, plain
from emsd.sources.log.stamps import ELAPSED_UNITS, Holds, what_it_holds

UNITS = KILOWATTS.keys() | OTHER_UNITS | ELAPSED_UNITS.keys()
MOST_LISTED = 40
JUDGED_CELLS = 250
TIME_WORDS = r"time|date|stamp|zeit|dato|datum|fecha|heure|hora|tijd|elapsed|epoch|\b(tid\w*|t|ts|utc|clock|sec\w*)\b"


def words_of(name: str) -> list[str]:
    """`TotalLoad_kW` and `Total load (kW)` have the same words."""
    return re.findall(r"[^\W_]+|%", plain(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)))


def unit_in(name: str) -> str | None:
    """In brackets, as the last word, or anywhere if it cannot be mistaken."""
    brackets, words = re.findall(r"[(\[] ?([^()\[\]]*?) ?[)\]]", plain(name)), words_of(name)
    if any("/" in text and text not in KILOWATTS for text in brackets[-1:]):
        return brackets[-1] if re.search(r"/(k?wh?|m2|h|s|min)$", brackets[-1]) else None
    last = [word for word in words[-1:] if len(word) > 1 or (word in "ws%h" and len(words) > 1)]
    anywhere = [word for word in words if word in KILOWATTS.keys() - {"w", "gw"} or word in ("kwh", "kva", "kvar")]
    joined = re.findall(r"(?:load|power|total|demand|\bin) ?([km]?w)\b", " ".join(words))
    return next((unit for unit in (*reversed(brackets), *last, *anywhere, *joined) if unit in UNITS), None)


def is_scaled(name: str) -> bool:
    """As in `P (0.1 kW)` and `P [kW x10]`, which leave it open whether to multiply or to divide."""
    factor = r"(?:10+|0[.,]0*1)"
    return re.search(rf"[(\[] ?[x×*]? ?{factor} ?[km]?w ?[)\]]|\b[km]?w ?[x×*/] ?{factor}\b", plain(name)) is not None


def has_foreign_unit(name: str) -> bool:
    """A few letters of another script where a unit would stand, or what a wrong encoding has made of them."""
    return re.search(r"(?:[(\[]|, ) ?[km]?(?:[^ -~]\.?){2,6} ?(?:[)\]]|$)", name.lower()) is not None


def is_unit(cell: str) -> bool:
    return plain(cell).strip("()[]. ") in UNITS


class Column:
    """A column, or one tag's rows. `names` are its cells in the header rows, the main one first."""

    def __init__(self, place: int, names: Sequence[str], unit: str | None, sample: Sequence[str]) -> None:
        self.place, self.names, self.sample = place, names, sample
        self.unit = unit or next(filter(None, map(unit_in, names)), None)
        self.name = names[0] if names else f"column {place + 1}"
        self.words = words_of(self.name) if names else []
        self.bare_words = [word for word in self.words if word != self.unit]

    def is_called(self, pattern: str) -> bool:
        """Whether the pattern fits the whole name, in lower case and without its unit."""
        return re.fullmatch(pattern, " ".join(self.bare_words)) is not None

    @property
    def named_for_time(self) -> bool:
        return re.search(TIME_WORDS, " ".join(self.words)) is not None

    @cached_property
    def numeric(self) -> bool:
        return any(map(is_number, self.sample))

    @cached_property
    def holds(self) -> Holds | None:
        return what_it_holds(self.sample[:JUDGED_CELLS], self.unit)

    def __str__(self) -> str:
        return repr(self.name) if self.names else self.name


def listed(columns: Sequence[Column]) -> str:
    more = f" and {len(columns) - MOST_LISTED} more" if len(columns) > MOST_LISTED else ""
    return ", ".join(map(str, columns[:MOST_LISTED])) + more


def named(columns: Sequence[Column], wanted: str) -> list[Column]:
    """The best matches: the very name; then without regard to case and punctuation; then without the unit."""
    words = words_of(wanted)
    tests = (
        lambda column: wanted == column.name,
        lambda column: plain(wanted) in map(plain, column.names),
        lambda column: words and any("".join(words) == "".join(words_of(name)) for name in column.names),
        lambda column: (
            words and "".join(words) in ("".join(column.bare_words), "".join(column.words) + str(column.unit))
        ),
    )
    return next((found for test in tests if (found := list(filter(test, columns)))), [])


class Columns:
    """What a user may name in a table: its columns, or its tags."""

    def __init__(self, table_name: str, every: list[Column], kind: str = "columns") -> None:
        self.table_name, self.every, self.kind = table_name, every, kind

    def find(self, wanted: str, key: str) -> Column | None:
        found, numbered = named(self.every, wanted), self.kind == "columns"
        if len(found) > 1:
            which = ", ".join(f"{column.place + 1} ({column})" if numbered else str(column) for column in found)
            advice = "its number" if numbered else "the whole name"
            raise InputError(f"{self.table_name}: {key} {wanted!r} fits the {self.kind} {which}; give {advice}")
        if not found and numbered and re.fullmatch(r"[0-9]{1,6}", wanted) and 1 <= int(wanted) <= len(self.every):
            return self.every[int(wanted) - 1]
        return found[0] if found else None

    def require(self, wanted: str, key: str) -> Column:
        if column := self.find(wanted, key):
            return column
        raise InputError(f"{self.table_name}: {key} {wanted!r} is not among its {self.kind}: {listed(self.every)}")
