"""Time cells as instants. Every kind of cell is first split into a date's text, a time of day and an offset."""

import re
from collections.abc import Sequence
from enum import Enum
from statistics import median
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from emsd.errors import InputError
from emsd.sources.log import dates
from emsd.sources.log.numbers import is_number, readings

SECOND = 1_000_000
DAY = 86_400 * SECOND
SPREADSHEET_EPOCH_DAYS = 25_569
SIEMENS_S = 86_400 / 1e6
# The seconds per unit, and the count at 1970.
UNIX_COUNTS = ((1, 0), (1e-3, 0), (1e-6, 0), (1e-9, 0))
TICK_COUNTS = ((1e-7, 621_355_968e9), (1e-7, 116_444_736e9))  # .NET, Windows file time
DAY_COUNTS = ((86_400, 719_529), (86_400, 2_440_587.5))  # MATLAB, Julian
ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
ZONE_HOURS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "sgt": 8, "jst": 9, "kst": 9}
ELAPSED_UNITS = {"ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "secs": 1, "seconds": 1, "min": 60, "minutes": 60}
ELAPSED_UNITS |= {"us": 1e-6, "μs": 1e-6, "ns": 1e-9, "millis": 1e-3, "milliseconds": 1e-3}
ELAPSED_UNITS |= {"h": 3600, "hr": 3600, "hours": 3600, "d": 86_400, "days": 86_400}

ISO = r"^20[0-9]{2}-[0-9]{2}-[0-9]{2}[t ][0-9]{2}:[0-5][0-9]:[0-5][0-9]z?$"
MAY_SPELL_A_TIME = r"\d:\d|\d{8}|\d\D+\d+\D+\d|[^\W\d]{3}"
OFFSET = r"(?P<sign>[-+])(?P<zone_h>\d\d?)(?::?(?P<zone_m>\d\d))?"
CLOCK = (
    r"(?P<h>\d{1,4}):(?P<m>\d\d?)(?::(?P<s>\d\d?)(?:[.,:](?P<fraction>\d+))?)?"
    rf"(?: ?(?P<half>[ap])\.? ?m\b\.?)?(?: ?(?P<zone>{'|'.join(ZONE_HOURS)})\b)?(?: ?{OFFSET})?"
)
# Other ways to write a time of day, each with its usual spelling.
RESPELLINGS = (
    (r"^((?:19|20)\d{6}|\d{4}-\d\d-\d\d)[t_ -]?(\d\d)(\d\d)(\d\d)(z?$|[-+.,])", "$1 $2:$3:$4$5"),
    (r"^(\d+[-./]\d+[-./]\d+)[t_ -]+(\d\d?)[-.](\d\d)[-.](\d\d)", "$1 $2:$3:$4"),
    (r"^(\d+[-./]\d+[-./]\d+) +(\d\d?)\.(\d\d)$", "$1 $2:$3"),
    (r"π\.?μ\.?$", "am"),
    (r"μ\.?μ\.?$", "pm"),
    (r'^="(.*)"$', "$1"),
    (r" \([a-z ]+\)$", ""),
    (r"(午前|上午|오전) ?([\d:]+)", "$2 am"),
    (r"(午後|下午|오후) ?([\d:]+)", "$2 pm"),
    (r"([/a-z]\d{4}):", "$1 "),
)


class Holds(Enum):
    DATE_AND_TIME = "date and time"
    DATE = "date"
    TIME_OF_DAY = "time of day"
    INSTANT_NUMBER = "epoch or spreadsheet number"
    ELAPSED = "elapsed time"


def split(cells: pl.Series) -> pl.DataFrame:
    """`date` as text, empty if there is none; `clock` and `offset` in microseconds, null if there is none."""
    if cells.str.contains(ISO).all():  # the usual case, and many times as fast
        hour, minute, second = (cells.str.slice(place, 2).cast(pl.Int64) for place in (11, 14, 17))
        return pl.select(
            date=cells.str.head(10),
            clock=(hour * 3600 + minute * 60 + second) * SECOND,
            offset=pl.when(cells.str.ends_with("z")).then(pl.lit(0, pl.Int64)),
        )
    for pattern, usual in RESPELLINGS:
        if cells.str.contains(pattern).any():
            cells = cells.str.replace(pattern, usual)
    return taken_apart(cells)


def taken_apart(cells: pl.Series) -> pl.DataFrame:
    parts = cells.str.extract_groups(CLOCK).struct.unnest()
    parts = parts.with_columns(pl.col("h", "m", "s", "zone_h", "zone_m").cast(pl.Int64, strict=False))
    hour, minute, second = pl.col("h"), pl.col("m"), pl.col("s").fill_null(0)
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    hour = pl.when(pl.col("h") > 12).then("h").otherwise(hour)
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    offset_min = (pl.col("zone_h") * 60 + pl.col("zone_m").fill_null(0)) * (1 - 2 * (pl.col("sign") == "-"))
    named_min = pl.col("zone").replace_strict(ZONE_HOURS, default=None, return_dtype=pl.Int64) * 60
    date = cells.str.replace(CLOCK, " ").str.strip_chars(" ,-_[]'").str.replace(dates.SPREADSHEET_DAY_ZERO, "")
    sound = (minute < 60) & (second <= 60)
    return parts.select(
        date=pl.when(sound.fill_null(True)).then(date.str.replace(r"(\d)t$", "$1")),
        clock=pl.when(sound).then((hour * 3600 + minute * 60 + second) * SECOND + fraction),
        offset=pl.coalesce(offset_min, named_min) * 60 * SECOND,
    )


def figures_of(sample: Sequence[str]) -> list[float]:
    values = readings(pl.Series(sample, dtype=pl.String)).select(pl.coalesce("point", "comma")).to_series()
    return values.drop_nulls().to_list() or [0.0]


def seconds_each(sample: Sequence[str]) -> tuple[float, float] | None:
    """The seconds per unit and the count at 1970, if these numbers are instants between about 1990 and 2090."""
    figures = figures_of(sample)
    middle, steps = median(figures), np.abs(np.diff(np.unique(figures)))
    fine = len(steps) == 0 or np.median(steps) < 0.5 or middle % 1 > 0
    for per_day in (1, 1e6):  # Siemens panels write the spreadsheet's day number a million times over
        if 32_000 < middle / per_day < 70_000 and (fine or per_day > 1):
            return 86_400 / per_day, SPREADSHEET_EPOCH_DAYS * per_day
    counts = (*TICK_COUNTS, *(DAY_COUNTS if len(steps) and np.median(steps) < 0.05 else ()), *UNIX_COUNTS)
    return next(((unit_s, zero) for unit_s, zero in counts if 6e8 < (middle - zero) * unit_s < 4e9), None)


def what_it_spells(sample: Sequence[str]) -> Holds | None:
    parts = split(pl.Series(sample, dtype=pl.String))
    dated = parts["date"].is_in([text for text in parts["date"].drop_nulls().unique() if dates.is_date(text)])
    timed = parts["clock"].is_not_null()
    if (dated & timed).sum() * 2 > len(sample) and (parts["clock"] > 0).any():
        return Holds.DATE_AND_TIME
    if dated.sum() * 2 > len(sample):
        return Holds.DATE
    return Holds.TIME_OF_DAY if (timed & (parts["date"] == "")).sum() * 2 > len(sample) else None


def what_it_holds(sample: Sequence[str], unit: str | None) -> Holds | None:
    """Judged by most of a column's first cells, which are plain and not empty. Any numbers may be elapsed time."""
    if any(re.search(MAY_SPELL_A_TIME, cell) for cell in sample) and (holds := what_it_spells(sample)):
        return holds
    if sum(map(is_number, sample)) * 2 <= len(sample):
        return None
    each = seconds_each(sample)
    # Siemens calls its day numbers `Time_ms`; any other count is elapsed time if it has the wrong unit for an instant.
    if each is None or (each[0] != SIEMENS_S and ELAPSED_UNITS.get(unit or "", each[0]) != each[0]):
        return Holds.ELAPSED
    return Holds.INSTANT_NUMBER


def counted(values: pl.Series, unit_s: float, zero: float, dated: bool) -> pl.DataFrame:
    """Numbers in the form that `split` gives, to the millisecond: a spreadsheet's fractions of a day are no finer."""
    milliseconds = ((values - zero) * unit_s * 1000).round()
    micros = pl.when(milliseconds.abs() < 3e13).then(milliseconds.cast(pl.Int64, strict=False) * 1000)
    day = (micros // DAY).cast(pl.Date).cast(pl.String)
    return pl.select(
        date=day if dated else pl.lit(""),
        clock=micros % DAY if dated else micros,
        offset=pl.lit(0 if dated and zero == 0 else None, pl.Int64),
    )


def header_offset(name: str) -> int | None:
    """As in `Time (UTC+2)`."""
    zone = re.search(rf"(?<![a-z])(?:utc|gmt)(?![a-z]) ?(?:{OFFSET})?", name.lower())
    if zone is None:
        return None
    minutes = int(zone["zone_h"] or 0) * 60 + int(zone["zone_m"] or 0)
    return (-minutes if zone["sign"] == "-" else minutes) * 60 * SECOND


def from_local(micros: pl.Series, zone: str) -> pl.Series:
    """An hour that daylight saving repeats is the earlier one until the clock is seen to go back."""
    try:
        local = micros.cast(pl.Datetime("us"))
        early, late = (
            local.dt.replace_time_zone(ZoneInfo(zone).key, ambiguous=which, non_existent="null").cast(pl.Int64)
            for which in ("earliest", "latest")
        )
    except (KeyError, ValueError, OSError, pl.exceptions.ComputeError) as error:
        raise InputError(f"--time-zone: found {zone!r}, expected a name such as Europe/Oslo") from error
    step = micros.forward_fill().diff().fill_null(0)
    newest_first = bool((step < 0).sum() > (step > 0).sum())
    rows = pl.DataFrame({"early": early, "late": late, "back": step > 0 if newest_first else step < 0})
    turned = pl.col("back").cum_max().over((pl.col("early") != pl.col("late")).fill_null(False).rle_id())
    return rows.select(pl.when(turned != newest_first).then("late").otherwise("early")).to_series()


def instants(parts: pl.DataFrame, day_of: dict[str, int | None], zone: str | None) -> pl.Series:
    """Microseconds since 1970 in UTC, null where a row has no time. Rows with no date at all begin on 1970-01-01."""
    days = parts["date"].cast(pl.String).replace_strict(day_of, default=None, return_dtype=pl.Int64)
    clock = parts["clock"]
    if days.count():
        local = pl.select(pl.when(clock.fill_null(0) <= DAY).then(days * DAY + clock.fill_null(0))).to_series()
    else:
        step = clock.forward_fill().diff().fill_null(0)
        midnights = (step < -0.75 * DAY).cast(pl.Int64) - (step > 0.75 * DAY).cast(pl.Int64)
        local = clock + midnights.cum_sum() * (DAY if (clock <= DAY).all() else 0)
    if zone is None:
        return local - parts["offset"].fill_null(0)
    return (local - parts["offset"]).fill_null(from_local(local, zone))
