"""Which columns hold the time: one with it all, a date beside a time of day, or a column for each part."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import polars as pl

from emsd.errors import InputError
from emsd.sources.log.columns import Column, Columns, listed
from emsd.sources.log.numbers import NumberReader
from emsd.sources.log.stamps import (
    ELAPSED_UNITS,
    SPREADSHEET_EPOCH_DAYS,
    Holds,
    counted,
    figures_of,
    header_offset,
    seconds_each,
    split,
)

PARTS = ("year|yyyy", "month|mo", "day|dd", "hours?|hh", "minutes?|min", "seconds?|sec|ss")
PLAIN_NAME = r"(time|date|timestamp|time stamp|datetime|date time|t)( ?\d+)?"
PACKED_CLOCK = r"^([0-2]\d)\.?([0-5]\d)\.?([0-5]\d)(\.\d+)?$"
MINUTES_FIRST = r"(?<![:h])mm:ss"


def only(candidates: Sequence[Column], table_name: str) -> Column:
    """Among several, the one in UTC or the one that is plainly called the time."""
    tests = (lambda column: header_offset(column.name) is not None, lambda column: column.is_called(PLAIN_NAME))
    for found in (candidates, *(list(filter(test, candidates)) for test in tests)):
        if found and all(column.sample == found[0].sample for column in found):
            return found[0]
    raise InputError(f"{table_name}: the time may be in {listed(candidates)}; choose one with --time")


def holding(columns: Columns, holds: Holds) -> list[Column]:
    return [column for column in columns.every if column.holds is holds]


def moves_one_way(column: Column) -> bool:
    steps = np.diff(figures_of(column.sample))
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return min(rises, falls) * 10 < max(rises, falls)


def date_and_clock(columns: Columns, given: Column | None = None) -> list[Column]:
    """Either may be a bare number, if its name says what it is."""
    timely = [column for column in columns.every if column.named_for_time and column.sample]
    dates = [column for column in holding(columns, Holds.DATE) if not column.is_called("time|tid|zeit")]
    dates = dates or [column for column in timely if column.is_called("date|dato|datum") and column.holds]
    clocks = holding(columns, Holds.TIME_OF_DAY) or [
        column
        for column in columns.every
        if column.is_called("time|tid|zeit|hour")
        and column.holds in (None, Holds.DATE, Holds.ELAPSED)
        and column.sample
    ]
    if given:
        dates, clocks = ([given], clocks) if given in dates else (dates, [given] if given in clocks else [])
    if not dates or not clocks or dates == clocks:
        return []
    return [only(dates, columns.table_name), only(clocks, columns.table_name)]


def in_parts(columns: Columns) -> list[Column]:
    """The date, the time of day or both, with a column for each of their figures."""
    parts = [next((column for column in columns.every if column.is_called(part)), None) for part in PARTS]
    date, clock = list(filter(None, parts[:3])), list(filter(None, takewhile(bool, parts[3:])))
    if len(date) == 3:
        clock = holding(columns, Holds.TIME_OF_DAY)[:1] or clock
    else:
        date = holding(columns, Holds.DATE)[:1] if len(clock) > 1 and not holding(columns, Holds.TIME_OF_DAY) else []
    return [*date, *clock] if date and clock else []


def is_packed(column: Column) -> bool:
    """93005 is 09:30:05 if no cell has more than 59 minutes or seconds, and else a count of seconds."""
    packed = all(re.match(PACKED_CLOCK, cell.zfill(6)) for cell in column.sample[:-1])
    return packed and not column.unit and not column.is_called("hour")


def is_packed_alone(column: Column) -> bool:
    """With no date beside it, only a run of seconds that skips from 59 to 00 shows a time of day."""
    figures = figures_of(column.sample)
    return (
        is_packed(column) and len({kept % 100 for kept in figures}) > 2 and len({kept // 100 for kept in figures}) > 2
    )


def find_time(columns: Columns) -> list[Column]:
    whole = holding(columns, Holds.DATE_AND_TIME)
    if whole := [column for column in whole if len(set(column.sample)) > 1]:
        return [only(whole, columns.table_name)]
    if several := in_parts(columns) or date_and_clock(columns):
        return several
    numbers = [column for column in holding(columns, Holds.INSTANT_NUMBER) if moves_one_way(column)]
    for candidates in (
        [column for column in holding(columns, Holds.INSTANT_NUMBER) if column.named_for_time],
        holding(columns, Holds.TIME_OF_DAY),
        [column for column in holding(columns, Holds.ELAPSED) if column.named_for_time and moves_one_way(column)],
        holding(columns, Holds.DATE_AND_TIME) or holding(columns, Holds.DATE),
        [column for column in numbers if column.unit is None and (column.place == 0 or not column.names)],
    ):
        if candidates:
            return [only(candidates, columns.table_name)]
    raise InputError(f"{columns.table_name}: found no time among {listed(columns.every)}; name it with --time")


def chosen_time(columns: Columns, wanted: Sequence[str]) -> list[Column]:
    chosen = [columns.require(name, "--time") for name in wanted]
    if len(chosen) > 2:
        raise InputError("--time: give it once, or twice for a date and a time of day")
    if len(chosen) == 1 and chosen[0].holds is not Holds.DATE_AND_TIME and chosen[0] in in_parts(columns):
        return in_parts(columns)
    if len(chosen) == 2:
        return chosen[::-1] if chosen[0].holds is Holds.TIME_OF_DAY or chosen[1].is_called("date") else chosen
    if chosen[0].holds is None:
        found = repr(chosen[0].sample[0]) if chosen[0].sample else "nothing"
        raise InputError(
            f"{columns.table_name}: found {found} in {chosen[0]}, expected a time like 2027-01-31 14:30:00"
        )
    return chosen if chosen[0].holds is Holds.DATE_AND_TIME else date_and_clock(columns, chosen[0]) or chosen


def elapsed_unit_s(column: Column) -> float:
    figures = np.unique(figures_of(column.sample))
    if 0 <= figures[0] < figures[-1] <= 1 and np.median(np.diff(figures)) < 0.004 and not column.unit:
        return 86_400  # a spreadsheet's time of day
    return ELAPSED_UNITS.get(column.unit or "", 3600 if column.is_called("hour") else 1)


class TimeColumns:
    """`columns` are the `stamps`, and the column of AM and PM if there is one."""

    def __init__(self, columns: Columns, wanted: Sequence[str]) -> None:
        self.stamps = chosen_time(columns, wanted) if wanted else find_time(columns)
        beside = columns.every[self.stamps[-1].place + 1 :][:1]
        self.halves = [column for column in beside if column.sample and set(column.sample[:20]) <= {"am", "pm"}]
        self.columns = [*self.stamps, *self.halves]
        first = self.stamps[0]
        self.is_elapsed = len(self.stamps) == 1 and first.holds is Holds.ELAPSED and not is_packed_alone(first)
        self.last_date = pl.Series([None], dtype=pl.String)

    def __str__(self) -> str:
        if self.is_elapsed:
            return f"{self.stamps[0]}, as elapsed time in units of {elapsed_unit_s(self.stamps[0]):g} s"
        return listed(self.columns)

    def read(self, batch: pl.DataFrame, numbers: NumberReader) -> pl.DataFrame:
        """The parts that `stamps.split` gives."""
        first, last = self.stamps[0], self.stamps[-1]
        cells = [batch[str(column.place)] for column in self.stamps]
        half = " " + batch[str(self.halves[0].place)] if self.halves else ""
        if len(cells) > 2:
            parts = split(self.joined(cells) + half)
        elif len(cells) == 2:
            date = self.date(first, cells[0], numbers)["date"]
            # Some loggers write the date only when it changes.
            date = pl.concat([self.last_date, date.replace("", None)]).forward_fill()[1:]
            self.last_date = date[-1:]
            parts = self.clock(last, cells[1] + half, numbers)
            parts = parts.with_columns(date=pl.when(pl.col("clock").is_not_null()).then(date))
        elif self.is_elapsed:
            parts = self.elapsed(first, cells[0], numbers)
        elif first.holds in (Holds.ELAPSED, Holds.TIME_OF_DAY):
            parts = self.clock(first, cells[0] + half, numbers)
        else:
            parts = self.date(first, cells[0] + half, numbers)
        return parts.with_columns(pl.col("offset").fill_null(pl.lit(header_offset(last.name), pl.Int64)))

    def joined(self, cells: list[pl.Series]) -> pl.Series:
        figures = [pl.lit(part).str.replace(r"^(\d+)[.,]0*$", "$1") for part in cells]
        in_date = 1 if self.stamps[0].holds is Holds.DATE else 3
        date, clock = figures[:in_date], figures[in_date:]
        if self.stamps[-1].holds is not Holds.TIME_OF_DAY:
            clock = [*clock, pl.lit("0"), pl.lit("0")][:3]
        stamp = pl.format("{} {}", pl.concat_str(date, separator="-"), pl.concat_str(clock, separator=":"))
        return pl.select(stamp).to_series()

    @staticmethod
    def date(column: Column, cells: pl.Series, numbers: NumberReader) -> pl.DataFrame:
        if column.holds in (Holds.INSTANT_NUMBER, Holds.ELAPSED):
            unit_s, zero = seconds_each(column.sample) or (86_400, SPREADSHEET_EPOCH_DAYS)
            return counted(numbers.read(column.name, cells)["value"], unit_s, zero, dated=True)
        return split(cells)

    @staticmethod
    def elapsed(column: Column, cells: pl.Series, numbers: NumberReader) -> pl.DataFrame:
        return counted(numbers.read(column.name, cells)["value"], elapsed_unit_s(column), 0, dated=False)

    def clock(self, column: Column, cells: pl.Series, numbers: NumberReader) -> pl.DataFrame:
        if re.search(MINUTES_FIRST, column.name.lower()):
            parts = split(cells)
            return parts.with_columns(pl.col("clock") // 60)
        if is_packed(column):
            return split(cells.str.replace(r"^\d\.", "0$0").str.zfill(6).str.replace(PACKED_CLOCK, "$1:$2:$3$4"))
        return self.elapsed(column, cells, numbers) if column.holds is Holds.ELAPSED else split(cells)
