"""What a table measures: one thing in each column, or one in each row, named by a tag."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from emsd.errors import InputError
from emsd.sources.log.choices import Choices
from emsd.sources.log.columns import UNITS, Column, Columns, is_unit, listed
from emsd.sources.log.layout import Layout
from emsd.sources.log.numbers import KILOWATTS, plain

TAG = r".*(tag|name|signal|channel|variable|point|item|param|sensor|metric|measurement|field|key|path|\bid\b).*"
VALUE = r"((var|real|tag|num\w*|raw|data) ?)?(value|val|wert|verdi|värde|valeur|valor|reading)|v"
OWNER = r"(gen\w*|dg|engine|device|meter|slave|node|address|ship|vessel|imo)( (no|nr|number))?"
UNIT = r"(eng\w* )?(units?|uom|einheit|enhet|unité)"
QUALITY = r"(data |opc )?(quality|qual|valid(ity)?|status( code)?|flag)"
BAD_QUALITY = r"^(bad|invalid|uncertain|comm\w*[ _.]*(fail|err|los)|err|not ?connected)"
OPC_GOOD = 192
MOST_TAGS = 20_000


def is_unit_column(column: Column) -> bool:
    units = sum(map(is_unit, column.sample[:20])) * 2 > len(column.sample[:20])
    return (units and (column.is_called(f".*{UNIT}.*") or not column.is_called(TAG))) or (
        column.is_called(UNIT) and not column.numeric and len(set(column.sample)) == 1
    )


def unit_columns(columns: list[Column]) -> dict[int, Column]:
    """By the place of the value that each belongs to. They all stand on the same side of their values."""
    units = list(filter(is_unit_column, columns))
    numeric = {column.place for column in columns if column.numeric}
    side = max((-1, 1), key=lambda side: sum(unit.place + side in numeric for unit in units))
    return {unit.place + side: unit for unit in units}


def quality_column(columns: list[Column], value: Column) -> Column | None:
    """One that is named after the value, or the table's only one, or else the next to the right."""
    bare = [column for column in columns if column.is_called(QUALITY)]
    own = [column for column in columns if column.is_called(f"{re.escape(' '.join(value.bare_words))} .*{QUALITY}")]
    beside = [column for column in bare if len(bare) == 1 or 0 < column.place - value.place <= 2]
    return next((column for column in (*own, *beside) if column is not value), None)


def is_bad(quality: Column, cells: pl.Series) -> pl.Series:
    """Codes count only where their scale is plain: 0 is bad in classic OPC, and good in OPC UA."""
    bad, code = cells.str.contains(BAD_QUALITY), cells.cast(pl.Float64, strict=False)
    if quality.is_called(".*valid(ity)?"):
        bad |= cells.is_in(["0", "false", "no"]) | (code == 0)
    elif str(OPC_GOOD) in quality.sample:
        bad |= code < OPC_GOOD
    return bad.fill_null(False)


def is_label(column: Column) -> bool:
    """A column that may say whose each row is."""
    named = not column.numeric or column.is_called(f"{TAG}|{OWNER}")
    return named and len(set(column.sample)) * 10 < len(column.sample)


def tag_columns(layout: Layout, times: Sequence[Column], others: Sequence[Column]) -> list[Column]:
    numeric = [column for column in others if column.numeric]
    has_value = any(column.is_called(VALUE) or (column.is_called("state") and len(numeric) == 1) for column in numeric)
    instants = len(set(layout.cells(times)))

    def is_tag(column: Column) -> bool:
        tags, words = column.sample, not column.numeric
        recurs = len(set(tags)) * 3 <= len(tags) * 2
        alternates = recurs and sum(a != b for a, b in pairwise(tags)) * 2 > len(tags)
        if column.is_called(TAG) and (words or recurs) and (has_value or (words and alternates)):
            return True
        parts_rows = alternates and len(set(layout.cells([*times, column]))) > 1.5 * instants
        if words:
            return parts_rows or (alternates and has_value)
        return parts_rows and column.is_called(f"{TAG}|{OWNER}")

    found = [column for column in others if column.sample and not column.is_called(VALUE) and is_tag(column)]
    return [column for column in found if len(set(column.sample)) > 1] or found


def value_column(table_name: str, others: Sequence[Column]) -> Column:
    numeric = [column for column in others if column.numeric]
    for found in ([c for c in numeric if c.is_called(VALUE)], [c for c in numeric if c.unit in KILOWATTS], numeric):
        if len(found) == 1:
            return found[0]
    raise InputError(
        f"{table_name}: it has a row for each tag; name the column of values with --values: {listed(others)}"
    )


class Channels:
    """`choices` are the columns that are not the time, or the tags. A tag's `place` is its number among the tags."""

    def __init__(self, layout: Layout, times: Sequence[Column], choices: Choices) -> None:
        self.layout, every = layout, layout.columns.every
        self.units = unit_columns(every)
        for place, units in self.units.items():
            if 0 <= place < len(every) and (unit := usual_unit(units.sample)):
                every[place].unit = unit
        about = [*times, *self.units.values(), *(column for column in every if column.is_called(QUALITY))]
        others = [column for column in every if column not in about]
        self.tags = [layout.columns.require(choices.tags, "--tags")] if choices.tags else []
        self.tags = self.tags or tag_columns(layout, times, others)
        self.labels = [] if self.tags else [column for column in every if is_label(column) and column not in times]
        self.named = layout.columns
        # A set that is off in the first rows may have nothing, or a word, in its column.
        self.candidates = [column for column in others if column.numeric or column.unit in KILOWATTS]
        self.value: Column | None = None
        if self.tags:
            others = [column for column in others if column not in self.tags]
            chosen = layout.columns.require(choices.values, "--values") if choices.values else None
            self.value = chosen or value_column(layout.table.name, others)
            self.units = {self.value.place: next(iter(self.units.values()))} if self.units else {}
            self.candidates = self.all_tags(self.value)
            self.named = Columns(layout.table.name, self.candidates, "tags")

    def tag_cells(self, batch: pl.DataFrame) -> pl.Series:
        return batch.select(pl.concat_str([str(column.place) for column in self.tags], separator="\t")).to_series()

    def all_tags(self, value: Column) -> list[Column]:
        """A file may list one tag after the other, so this reads it to the end."""
        units = self.units.get(value.place, value)
        tags: dict[str, Column] = {}
        for batch in self.layout.batches([value, units], self.tags):
            batch = batch.filter(pl.col(str(value.place)).str.strip_chars() != "")
            firsts = batch.select(tag=self.tag_cells(batch), unit=str(units.place)).unique("tag", maintain_order=True)
            for text, unit in firsts.rows():
                parts = [part.strip(" \0") for part in text.split("\t", len(self.tags) - 1)]
                if (key := plain(text)) and key not in tags:
                    names = list(dict.fromkeys([" ".join(parts), *parts]))
                    tags[key] = Column(len(tags), names, usual_unit([plain(unit)]) or value.unit, ["0"])
            if len(tags) > MOST_TAGS:
                raise InputError(f"{self.layout.table.name}: {listed(self.tags)} has over {MOST_TAGS} different tags")
        return list(tags.values())

    def holders(self, channel: Column) -> tuple[Column, Column | None, Column | None]:
        """The columns with a channel's values, their units and their quality."""
        value = self.value or channel
        return value, self.units.get(value.place), quality_column(self.layout.columns.every, value)

    def rows_of(self, channel: Column, batch: pl.DataFrame) -> pl.Series:
        """Which rows of a batch of plain cells have something to say about a channel."""
        if self.value is None:
            return (batch[str(channel.place)] != "").fill_null(False)
        tags = self.tag_cells(batch)
        spellings = [tag for tag in tags.drop_nulls().unique() if plain(tag) == plain(channel.name)]
        return tags.is_in(spellings).fill_null(False)


def usual_unit(cells: Sequence[str]) -> str | None:
    return next((unit for unit, _ in Counter(cells).most_common(1) if unit in UNITS), None)
