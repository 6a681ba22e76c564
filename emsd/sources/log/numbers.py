"""Cells as numbers: either decimal mark, thousands set apart, a unit typed beside the figure, and words for flags."""

import re
import unicodedata
from collections.abc import Iterable

import polars as pl

from emsd.errors import InputError

# Russian keyboards often give the prefix in Latin letters.
POWER_UNITS = {
    1e-3: "W watt watts vatios Вт 瓦 ワット",
    1.0: "kW kWe kWel kilowatt kilowatts kilovatios кВт kВт 千瓦 キロワット",  # noqa: RUF001
    1e3: "MW MWe MWel megawatt megawatts mégawatt mégawatts megavatios МВт MВт 兆瓦 メガワット",  # noqa: RUF001
    1e6: "GW ГВт",
}
KILOWATTS = {name.lower(): kw for kw, names in POWER_UNITS.items() for name in names.split()}
OTHER_UNITS = frozenset(
    "kwh mwh wh kva mva va kvah kvar mvar var kvarh a amp amps ka v kv hz % pct percent rpm kn kt kts knots "  # noqa: SIM905
    "deg °c degc bar kg kg/h l/h m/s knm hp bhp shp pu p.u. квар ква квтч s ms min h".split()
)
FLAGS = {
    **dict.fromkeys(("true", "on", "yes", "closed", "online", "running", "connected", "active", "auto"), 1.0),
    **dict.fromkeys(("false", "off", "no", "open", "offline", "stopped", "disconnected", "inactive", "manual"), 0.0),
}

FIGURE = r"[-+]?(?:\d{1,3}(?:[ ']\d{3})+(?:[.,]\d*)?|[.,]?\d[\d.,]*)(?:e[-+]?\d+)?"
NUMBER = rf"^(?P<figure>{FIGURE}) ?(?P<unit>[a-zа-я%°][a-zа-я/]{{0,5}})?$"  # noqa: RUF001
SIMPLE = r"^(?:-?[0-9]+(?:\.[0-9]+)?)?$"
WHOLE = r"^-?[0-9]*$"
WITH_POINT = r"^[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?(?:e[-+]?\d+)?$"
WITH_COMMA = r"^[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:e[-+]?\d+)?$"


def plain(text: str) -> str:
    """Without case, full-width forms, control characters or spare spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'").replace("\ufeff", "")
    return " ".join(text.replace("\0", "").lower().split())


def plain_cells(cells: pl.Series) -> pl.Series:
    if cells.str.contains(r"[^ -~]").any():
        cells = cells.str.normalize("NFKC").str.replace_many({"−": "-", "’": "'", "\0": "", "\ufeff": ""})
    return cells.str.strip_chars().str.to_lowercase()


def is_number(text: str) -> bool:
    figure = re.match(NUMBER, text)
    return figure is not None and any(
        re.match(form, re.sub("[ ']", "", figure["figure"])) for form in (WITH_POINT, WITH_COMMA)
    )


def readings(cells: pl.Series) -> pl.DataFrame:
    """Each cell's `unit`, and its value by either decimal mark: null where it cannot be written that way."""
    figure = pl.col("figure").str.replace_all("[ ']", "")
    point = pl.when(figure.str.contains(WITH_POINT)).then(figure.str.replace_all(",", ""))
    comma = pl.when(figure.str.contains(WITH_COMMA)).then(figure.str.replace_many({".": "", ",": "."}))
    parts = cells.str.extract_groups(NUMBER).struct.unnest()
    return parts.select(
        "figure", "unit", point=point.cast(pl.Float64, strict=False), comma=comma.cast(pl.Float64, strict=False)
    )


def shown_comma(both: pl.DataFrame) -> bool | None:
    """Whether the cells that can be read only one way have a decimal comma. None if there are no such cells."""
    points, commas = both["point"].count(), both["comma"].count()
    return None if points == commas else commas > points


class NumberReader:
    """1.234 and 1,234 are read as the rest of their column is written, or else as the rest of the table."""

    def __init__(self, name: str, table_cells: Iterable[str], point_is_usual: bool, decimal_comma: bool | None) -> None:
        self.name, self.point_is_usual, self.told = name, point_is_usual, decimal_comma
        self.table_comma = shown_comma(readings(pl.Series(list(table_cells), dtype=pl.String)))
        self.column_comma: dict[str, bool] = {}

    def read(self, column: str, cells: pl.Series) -> pl.DataFrame:
        """`value`, null unless it is a finite number, and the `unit` typed beside it. The cells are plain."""
        has_point = self.column_comma.get(column) is False and not self.told
        if cells.str.contains(SIMPLE if has_point else WHOLE).all():  # the usual case, and many times as fast
            value = pl.lit(cells).cast(pl.Float64, strict=False)
            return pl.select(value=pl.when(value.is_finite()).then(value), unit=pl.lit(None, pl.String))
        both = readings(cells)
        if (comma := shown_comma(both)) is not None:
            self.column_comma.setdefault(column, comma)
        doubtful = both.filter(pl.col("point") != pl.col("comma"))["figure"]
        order = ("comma", "point") if len(doubtful) and self.has_comma(column, doubtful[0]) else ("point", "comma")
        value = pl.coalesce(order)
        return both.select("unit", value=pl.when(value.is_finite()).then(value))

    def has_comma(self, column: str, figure: str) -> bool:
        for comma in (self.told, self.column_comma.get(column), self.table_comma):
            if comma is not None:
                return comma
        if self.point_is_usual and "." in figure:
            return False
        raise InputError(
            f"{self.name}: {figure} in {column} is ambiguous, as its mark may set off decimals or thousands; "
            "give --decimal-point or --decimal-comma"
        )
