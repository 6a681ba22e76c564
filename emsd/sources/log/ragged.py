"""Rows of text with fewer or more cells than their neighbours.

A cell that is left off a row's end is harmless. One that is lost or added in the middle moves the rest under other
names, and only the cells themselves can tell the two apart: by whether they resemble those above them, or those beside.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise

Row = Sequence[str]

HABIT_SHARE = 0.1


def filled_width(row: Row) -> int:
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip(" \0")), 0)


@lru_cache(4096)
def look(cell: str) -> float | str:
    """A plain number, or else the pattern of figures, words and marks."""
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+( [^\W\d]+)*", "a", cell.strip()))
    return number if math.isfinite(number) else "a"


def unlikeness(one: str, other: str) -> float:
    """From 0 to 1."""
    a, b = look(one), look(other)
    return float(a != b) if a == b or isinstance(a, str) or isinstance(b, str) else abs(a - b) / (abs(a) + abs(b))


def misfits(short: Row, long: Row) -> Iterator[tuple[float, float]]:
    """How unlike each tail of the short row is to the long one: where it stands, and moved to the long one's end."""
    in_place = moved = 0.0
    for back, cell in enumerate(reversed(short), 1):
        in_place += unlikeness(cell, long[len(short) - back])
        moved += unlikeness(cell, long[-back])
        yield in_place, moved


def plainly_moved(short: Row, long: Row) -> bool:
    return any(in_place > 4 * moved + 0.1 for in_place, moved in misfits(short, long))


def plainly_in_place(short: Row, long: Row) -> bool:
    return all(2 * in_place < moved for in_place, moved in misfits(short, long))


class Habit:
    """How a logger writes its rows, or one tag's. A length that it often writes, or keeps, has the benefit of doubt."""

    def __init__(self, rows: Sequence[Row]) -> None:
        counts = Counter(map(len, rows))
        self.lengths = {length for length, count in counts.items() if count > HABIT_SHARE * len(rows)}
        self.sound, self.last_fitted = max(rows, key=lambda row: counts[len(row)]), True

    def fits(self, row: Row, length_is_kept: bool) -> bool:
        usual = length_is_kept or len(row) in self.lengths
        if len(row) >= len(self.sound):
            fits = usual or len(row) == len(self.sound) or not plainly_moved(self.sound, row)
        elif usual and self.last_fitted:
            fits = not plainly_moved(row, self.sound)
        else:
            fits = plainly_in_place(row, self.sound)
        self.sound, self.last_fitted = row if fits else self.sound, fits
        return fits


def aligned(
    rows: Iterable[Row], head: Iterable[Row], width: int, tags: Sequence[int]
) -> Iterator[Sequence[str | None]]:
    """Each row with at least `width` cells, all None if it is damaged. `tags` are the places that say whose it is."""

    def tag_of(row: Row) -> Row:
        return tuple(row[place] for place in tags if place < len(row)) if tags else ()

    firsts = defaultdict(list)
    for row in filter(filled_width, head):
        firsts[tag_of(row)].append(row)
    habits = {tag: Habit(own) for tag, own in firsts.items()}
    for row, following in pairwise(chain((row for row in rows if row and (row[0] or any(row))), [()])):
        if (tag := tag_of(row)) not in habits:
            habits[tag] = Habit([row])
        length_is_kept = len(following) == len(row) and (not tags or tag_of(following) == tag)
        if (len(row) > width and filled_width(row) > width) or not habits[tag].fits(row, length_is_kept):
            if filled_width(row):
                yield [None] * width
        else:
            yield row if len(row) >= width else [*row, *[""] * (width - len(row))]
