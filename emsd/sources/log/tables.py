"""Files as tables of text cells, whatever their format. Only the columns that are asked for are kept in memory."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Protocol

import fastexcel
import polars as pl

from emsd.errors import InputError
from emsd.sources.journal import Journal, is_journal
from emsd.sources.log.choices import Choices
from emsd.sources.log.encodings import encoding_of
from emsd.sources.log.ragged import Row, aligned

MAX_MB = 2000
MAX_WORKBOOK_MB = 50
MAX_ROWS = 20_000_000
MAX_LINE = 1_000_000
MAX_LINES_IN_A_ROW = 10
HEAD_ROWS = 1000
SAMPLE_BYTES = 200_000
BATCH_ROWS = 20_000
BATCH_CELLS = 500_000
SEPARATORS = "\t;|, "  # a tie goes to the one that is least likely to stand inside a cell
STRUCK_OUT = r"# +\d"
GZIP, PARQUET, ZIP, OLD_EXCEL = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
DAMAGE = (EOFError, zlib.error, zipfile.BadZipFile, UnicodeError, fastexcel.FastExcelError, pl.exceptions.PolarsError)


class Table(Protocol):
    """`head` has the first rows. Only text has a `separator`, and only a format with a header knows its `first_row`."""

    name: str
    head: list[Row]
    separator: str | None
    first_row: int | None

    def batches(self, places: Sequence[int], first_row: int, width: int, tags: Sequence[int]) -> Iterator[pl.DataFrame]:
        """The columns at `places`, each named by its place. A row that does not fit the header is all null."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: the file is damaged, or of a kind that emsd does not read ({cause})") from error


def check_rows(name: str, rows: float) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name}: past the limit of {MAX_ROWS:,} rows; split the log")


def batched(rows: Iterator[Sequence[str | None]], places: Sequence[int], width: int) -> Iterator[pl.DataFrame]:
    while batch := list(islice(rows, max(1, min(BATCH_ROWS, BATCH_CELLS // width)))):
        yield pl.DataFrame([pl.Series(str(place), [row[place] for row in batch], pl.String) for place in places])


def separator_of(lines: list[str]) -> str:
    """The mark that most lines have the same number of, the header too. Spaces serve only where no other does."""
    unquoted = {line: re.sub(r'"[^"]*"', "", line) for line in lines}
    worded = [bare for line, bare in unquoted.items() if not re.search(r"\d[-:./]\d", line)]
    lines = [unquoted[line] for line in lines if re.search(r"\d", line)]
    steady = []
    for mark in SEPARATORS[:-1]:
        marked = Counter(line.count(mark) for line in lines if mark in line.rstrip(f"{mark}\n"))
        steady += [(mark, count) for count, times in marked.most_common(1) if times * 2 > len(lines)]
    if steady:
        headed = any(line.count(mark) == count > 0 for mark, count in steady for line in worded[-1:])
        return next(mark for mark, _ in steady if not headed or mark in worded[-1])
    most = max(SEPARATORS[:-1], key=lambda mark: sum(mark in line for line in lines))
    return most if sum(most in line for line in lines) * 4 >= len(lines) else " "


class TextTable:
    """The csv module splits the lines, as it takes the ragged rows, titles and stray quotes that polars refuses."""

    def __init__(self, path: Path, zipped: bool, encoding: str | None) -> None:
        self.path, self.name, self.zipped, self.at_open_end = path, str(path), zipped, False
        with self.open_bytes() as file:
            start = file.read(SAMPLE_BYTES).replace(bytes(4), b"")  # a power cut leaves zeros at the end
        self.encoding = encoding or encoding_of(start)
        if self.encoding is None:
            raise InputError(f"{path}: not a log that emsd reads: expected CSV or TSV text, Excel or Parquet")
        try:
            "".encode(self.encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"--encoding: found {encoding!r}, expected a name such as cp1251 or cp932") from error
        if not zipped:  # with a margin, as later rows may be longer
            check_rows(self.name, 0.8 * path.stat().st_size * start.count(b"\n") / SAMPLE_BYTES)
        self.separator: str | None = separator_of(list(islice(self.lines(), HEAD_ROWS)))
        self.first_row: int | None = None
        self.head: list[Row] = list(islice(self.rows(), HEAD_ROWS))

    def open_bytes(self) -> gzip.GzipFile | io.BufferedReader:
        return gzip.open(self.path) if self.zipped else self.path.open("rb")

    def lines(self) -> Iterator[str]:
        with reading(self.path), io.TextIOWrapper(self.open_bytes(), self.encoding, errors="replace") as text:
            characters = 0
            for line in iter(partial(text.readline, MAX_LINE), ""):
                characters += len(line)
                if len(line) == MAX_LINE or characters > MAX_MB * 1e6:
                    raise InputError(f"{self.path}: past the limit of {MAX_MB} MB of text, and 1 MB in one line")
                self.at_open_end = line[-1] != "\n"
                yield "\n" if line[0] == "#" and re.match(STRUCK_OUT, line) else line.lstrip("# ")

    def rows(self) -> Iterator[Row]:
        reader, line, cells = csv.reader(self.lines(), delimiter=str(self.separator), skipinitialspace=True), 0, 0
        try:
            for row in reader:
                if reader.line_num - line > MAX_LINES_IN_A_ROW:
                    raise csv.Error
                if (
                    self.at_open_end and 0 < len(row) < cells
                ):  # copied while it was written: it may end in half a number
                    row.pop()
                line, cells = reader.line_num, len(row) or cells
                yield row
        except csv.Error as error:
            raise InputError(f"{self.path}, line {line + 1}: a cell does not end; is a quote left open?") from error

    def batches(self, places: Sequence[int], first_row: int, width: int, tags: Sequence[int]) -> Iterator[pl.DataFrame]:
        rows = aligned(islice(self.rows(), first_row, None), self.head[first_row:], width, tags)
        return batched(rows, places, width)


class FrameTable:
    """A worksheet, or a Parquet file with its `header`."""

    separator: str | None = None

    def __init__(self, path: Path, name: str, frame: pl.LazyFrame, header: list[Row]) -> None:
        self.path, self.name, self.first_row = path, name, len(header) or None
        self.frame = frame.select(
            self.as_text(pl.nth(place), kind).fill_null("").alias(str(place))
            for place, kind in enumerate(frame.collect_schema().dtypes())
        )
        self.head = [*header, *self.frame.head(HEAD_ROWS).collect().rows()]

    @staticmethod
    def as_text(cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
        if kind == pl.Duration:
            return (cells.dt.total_microseconds() / 1e6).cast(pl.String) + " s"
        if kind == pl.Time:
            return cells.dt.to_string("%T%.f")
        return pl.lit("") if kind.is_nested() or kind == pl.Binary else cells.cast(pl.String)

    def batches(self, places: Sequence[int], first_row: int, width: int, tags: Sequence[int]) -> Iterator[pl.DataFrame]:
        rows = self.frame.select(map(str, places)).slice(first_row - (self.first_row or 0))
        with reading(self.path):
            yield from rows.collect_batches(chunk_size=BATCH_ROWS)


class JournalTable:
    """Times are counted from the ticks, which a step of the wall clock does not disturb."""

    separator: str | None = None
    first_row: int | None = 1

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        with Journal(path) as journal:
            self.signals, self.plant = journal.signal_names, journal.plant
        self.head: list[Row] = [["time", *self.signals], *islice(self.rows(), HEAD_ROWS)]

    def rows(self) -> Iterator[Row]:
        with Journal(self.path) as journal:
            period, first = timedelta(seconds=journal.period_s), None
            for snapshot in journal.snapshots():
                first = first or snapshot
                values = ("" if value is None else repr(value) for value in map(snapshot.signals.get, self.signals))
                yield [(first.time + (snapshot.tick - first.tick) * period).isoformat(), *values]

    def batches(self, places: Sequence[int], first_row: int, width: int, tags: Sequence[int]) -> Iterator[pl.DataFrame]:
        return batched(self.rows(), places, width)


def is_archive(path: Path) -> bool:
    """Workbooks are zip files too."""
    with zipfile.ZipFile(path) as archive:
        return {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())


def worksheets(path: Path, wanted: str | None) -> list[Table]:
    workbook = fastexcel.read_excel(path.read_bytes())
    names = [name for name in workbook.sheet_names if wanted is None or name.casefold() == wanted.casefold()]
    if not names:
        raise InputError(f"{path}: --sheet {wanted!r} is not among its sheets: {', '.join(workbook.sheet_names)}")
    sheets = (workbook.load_sheet(name, header_row=None, dtypes="string") for name in names)
    return [FrameTable(path, f"{path}, sheet {sheet.name}", sheet.to_polars().lazy(), []) for sheet in sheets]


def open_tables(path: Path, choices: Choices) -> list[Table]:
    """One table, or one for each sheet. The file's first bytes tell its kind: loggers name files freely."""
    if is_journal(path):
        return [JournalTable(path)]
    with reading(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: not a file; name the log files themselves")
        with path.open("rb") as file:
            kind = file.read(4)
        megabytes, limit = path.stat().st_size / 1e6, MAX_WORKBOOK_MB if kind in (ZIP, OLD_EXCEL) else MAX_MB
        if not kind:
            raise InputError(f"{path}: the file is empty")
        if megabytes > limit:
            raise InputError(f"{path}: {megabytes:.0f} MB is past the limit of {limit} MB; split the log")
        if kind == ZIP and is_archive(path):
            raise InputError(f"{path}: a zip archive; unpack it, and name the logs in it")
        if kind in (ZIP, OLD_EXCEL):
            return worksheets(path, choices.sheet)
        if kind == PARQUET:
            frame = pl.scan_parquet(path, glob=False)
            check_rows(str(path), frame.select(pl.len()).collect().item())
            return [FrameTable(path, str(path), frame, [frame.collect_schema().names()])]
        return [TextTable(path, kind.startswith(GZIP), choices.encoding)]
