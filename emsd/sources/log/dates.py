"""The date part of a time stamp. A log has few different dates, so they are read one by one, and all in one order."""

import re
from collections.abc import Sequence
from datetime import date

from emsd.errors import InputError

# English, German, Dutch, the Nordic languages, French, Spanish, Portuguese and Italian.
MONTHS = (
    "jan|jän|ene|gen",
    "feb|fév|fev",
    "mar|mär|mrz|maa|mrt",
    "apr|avr|abr",
    "may|mai|maj|mei|mag",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aoû|aou|ago",
    "sep|set",
    "oct|okt|out|ott",
    "nov",
    "dec|dez|déc|des|dic",
)
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dmy", "mdy", "ymd"
SPREADSHEET_DAY_ZERO = r"^(1899-12-3[01]|1900-01-0[01]|1904-01-01)t?$"
EPOCH = date(1970, 1, 1)


def month_named(text: str) -> int | None:
    """The last word that names one, since a weekday before it may look like a month too (mardi, martes)."""
    words = reversed(re.findall(r"[^\W\d_]{3,}", text))
    return next((month for word in words for month, names in enumerate(MONTHS, 1) if re.match(names, word)), None)


def fields_of(text: str, order: str) -> dict[str, str]:
    figures, month = re.findall(r"\d+", text), month_named(text)
    if len(figures) == 1 and (compact := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)t?", text)):
        return dict(zip(YEAR_FIRST, compact.groups(), strict=True))
    if len(figures) != (2 if month else 3) or re.search(r"[:=]|[-.,]\d+,\d|\d,\d+\.\d", text):
        return {}
    if len(figures[0]) == 4:
        order = YEAR_FIRST
    elif order == YEAR_FIRST and (month or len(figures[-1]) == 4):
        return {}
    if month:
        return dict(zip(order.replace("m", ""), figures, strict=True)) | {"m": str(month)}
    return dict(zip(order, figures, strict=True))


def day_number(text: str, order: str) -> int | None:
    """Days since 1970. `order` serves where the text does not show its own."""
    fields = fields_of(text, order)
    if not fields or len(fields["y"]) not in (2, 4) or max(len(fields["m"]), len(fields["d"])) > 2:
        return None
    year = int(fields["y"])
    if len(fields["y"]) == 2:
        year += 1900 if year >= 70 else 2000
    try:
        return (date(year, int(fields["m"]), int(fields["d"])) - EPOCH).days if 1900 < year < 3000 else None
    except ValueError:
        return None


def is_date(text: str) -> bool:
    return len(text) < 40 and any(day_number(text, order) is not None for order in (DAY_FIRST, MONTH_FIRST, YEAR_FIRST))


def day_numbers(name: str, texts: Sequence[str], day_first: bool | None) -> list[int | None]:
    """Day against month is never guessed: one of the two orders must be impossible, or they must agree."""
    days = {order: [day_number(text, order) for text in texts] for order in (DAY_FIRST, MONTH_FIRST, YEAR_FIRST)}
    by_day, by_month = days[DAY_FIRST], days[MONTH_FIRST]
    readings = list(zip(texts, by_day, by_month, strict=True))
    only_day = [text for text, day, month in readings if month is None and day is not None]
    only_month = [text for text, day, month in readings if day is None and month is not None]
    if day_first is not None:
        if against := only_month if day_first else only_day:
            option = "--day-first" if day_first else "--month-first"
            raise InputError(f"{name}: the date {against[0]} cannot be read with {option}")
        return by_day if day_first else by_month
    if only_day and only_month:
        raise InputError(f"{name}: {only_day[0]} has the day first and {only_month[0]} the month; write them one way")
    order = MONTH_FIRST if only_month else DAY_FIRST
    if days[YEAR_FIRST].count(None) <= days[order].count(None) and span(days[YEAR_FIRST]) * 100 < span(days[order]):
        return days[YEAR_FIRST]  # 24-01-30 and 24-01-31 are not a year apart
    if not only_day and not only_month and by_day != by_month:
        text = next(text for text, day, month in readings if day != month)
        raise InputError(
            f"{name}: the date {text} is ambiguous between day and month; give --day-first or --month-first"
        )
    return days[order]


def span(days: list[int | None]) -> int:
    known = [day for day in days if day is not None]
    return max(known, default=0) - min(known, default=0)
