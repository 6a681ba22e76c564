"""Where a table's data begin, and which rows above them name its columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from emsd.errors import InputError
from emsd.sources.log.columns import TIME_WORDS, UNITS, Column, Columns, is_unit
from emsd.sources.log.numbers import KILOWATTS, is_number, plain
from emsd.sources.log.ragged import Row, filled_width
from emsd.sources.log.tables import Table

STAMP = r"\d:\d\d|\d[-./]\d\d?[-./]\d|^\d\d?[- ][a-z]{3,9}\.?[- ]\d\d|^\d{8}[t_ ]\d{6}"
ZONE = r"(utc|gmt) ?[-+]\d\d?:\d\d"
RULE = r"[-=+:_| ]*"
TITLES_UNIT = rf"(?:\bin,?|\bв,?|\bunits?\W*|[(\[]|^) ?({'|'.join(KILOWATTS)})(?:[)\].,;]|$)"
HEADER_ROWS = 6


def data_cells(row: Row) -> set[int]:
    """A header may name its channels by numbers, but it has a word for the time where the rows have a stamp."""
    cells = [re.sub(ZONE, "", plain(cell)) for cell in row]
    stamps = {place for place, cell in enumerate(cells) if re.search(STAMP, cell)}
    if not stamps and cells and re.fullmatch(rf"(?:{TIME_WORDS}|[\W_])+", cells[0]) and re.search(TIME_WORDS, cells[0]):
        return set()
    return stamps | {place for place, cell in enumerate(cells) if is_number(cell)}


def first_data_row(head: list[Row]) -> int | None:
    """Notes above the header may hold dates and figures too, so a row of words close below one disowns it."""
    cells = [data_cells(row) for row in head[:200]]
    rich = [places for places in cells if len(places) > 1] or [places for places in cells if places]
    counts = Counter(place for places in rich[len(rich) // 2 :] for place in places)
    usual = {place for place, count in counts.items() if count * 2 > len(rich) - len(rich) // 2}
    like_data = [len(places & usual) * 2 > len(usual) and len(places) > 1 for places in cells]
    for row, places in enumerate(cells):
        like_header = not places & usual and sum(bool(cell.strip()) for cell in head[row]) >= max(2, len(usual))
        if like_header and sum(like_data[:row]) < 3 and sum(like_data[row:]) > sum(like_data[:row]):
            like_data[:row] = [False] * row
    if True not in like_data:
        return next((row for row, places in enumerate(cells) if places & usual and row and len(head[row]) > 1), None)
    first = like_data.index(True)
    # The first rows may have a time and little else.
    stamped = {place for place in usual if place < len(head[first]) and re.search(STAMP, plain(head[first][place]))}
    while first > 1 and len(head[first - 1]) > 1 and cells[first - 1] & (stamped or {min(usual)}):
        first -= 1
    return first


def is_rule(row: Row) -> bool:
    return re.fullmatch(RULE, "".join(row)) is not None


def titles_unit(titles: list[Row]) -> str | None:
    """As in `All values in MW`."""
    units = {unit for row in titles for unit in re.findall(TITLES_UNIT, plain(",".join(row)))}
    return units.pop() if len(units) == 1 else None


def header_rows(above: list[Row]) -> tuple[list[Row], Row]:
    """The rows of names, the main one first, and the row of units."""
    rows = [row for row in above if filled_width(row) and not is_rule(row)][-HEADER_ROWS:]
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    units: Row = []
    for at in range(len(rows) - 1, 0, -1):
        marked = [cell for cell in filled[at] if is_unit(cell) or re.fullmatch(r"[(\[].*[)\]]|-|units?", plain(cell))]
        if len(marked) * 3 >= len(filled[at]) and len(filled[at - 1]) >= max(2, len(filled[at]) - 1):
            units = rows.pop(at)
            del filled[at]
            break
    ranked = sorted(range(len(rows)), key=lambda at: (len(set(filled[at])), at), reverse=True)
    if not rows or filled_width(rows[ranked[0]]) < 2:
        return [], units
    return [rows[at] for at in ranked if at == ranked[0] or filled_width(rows[at]) > 2], units


def column_at(place: int, names: list[Row], units: Row, body: list[Row]) -> Column:
    def cells(rows: Sequence[Row]) -> list[str]:
        return [cell for row in rows if place < len(row) and (cell := row[place].strip(" \t\0\ufeff"))]

    sample, own = [plain(cell) for cell in cells(body)], cells(names)
    typed = [re.sub(r"^[-+\d.,' ]*\d ?", "", cell) for cell in sample[:5] if is_number(cell)]
    typed = typed if typed.count("") * 2 < len(typed) else []
    said = [plain(cell).strip("()[]. ") for cell in cells([units])]
    unit = next((unit for unit in (*said, *typed) if unit in UNITS), None)
    return Column(place, [*own, " ".join(reversed(own))] if len(own) > 1 else own, unit, sample)


class Layout:
    def __init__(self, table: Table) -> None:
        first_row = table.first_row or first_data_row(table.head)
        self.body = [row for row in table.head[first_row:] if filled_width(row)]
        if first_row is None or not self.body:
            unsplit = any(filled_width(row) == 1 and re.search(r"[,;\t] ?-?\d", row[0]) for row in table.head)
            why = "; each row stands in one cell, so split it into columns or use the logger's own file" * unsplit
            raise InputError(f"{table.name}: found no rows with a time and a number{why}")
        self.table, self.first_row = table, first_row
        widths = sorted(map(filled_width, self.body))
        names, units = header_rows(table.head[:first_row])
        self.unit = titles_unit([row for row in table.head[:first_row] if row not in (*names[:1], units)])
        usual = widths[(len(widths) - 1) * 9 // 10]
        self.width = max(usual, len(names[0] if names else self.body[0]))
        self.columns = Columns(table.name, [column_at(place, names, units, self.body) for place in range(self.width)])
        if names and not self.fits(names[0], usual):
            raise InputError(
                f"{table.name}: the header has {filled_width(names[0])} names, but rows below it have {usual} cells; "
                "is a name missing, or does the separator also stand inside names, times or numbers?"
            )

    def fits(self, header: Row, cells: int) -> bool:
        """Spare cells are harmless at a row's end, and would shift every name if they were anywhere else."""
        if self.table.separator == " ":
            return filled_width(header) == cells
        spare = self.columns.every[len(header) :]
        if self.table.separator == "," and any(column.numeric for column in spare):
            return False
        stamped = [column for column in self.columns.every if column.sample and re.search(STAMP, column.sample[0])]
        return not spare or all(column.named_for_time for column in stamped)

    def batches(self, columns: Sequence[Column], tags: Sequence[Column]) -> Iterator[pl.DataFrame]:
        """Every row, cut down to these columns and those of the tags."""
        places = sorted({column.place for column in (*columns, *tags)})
        return self.table.batches(places, self.first_row, self.width, [column.place for column in tags])

    def cells(self, columns: Sequence[Column]) -> list[tuple[str, ...]]:
        """The first rows, cut down to these columns."""
        places = [column.place for column in columns]
        return [tuple(row[place] for place in places) for row in self.body if len(row) > max(places)]
