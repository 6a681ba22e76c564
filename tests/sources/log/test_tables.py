import gzip
import io
import zipfile

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from emsd.errors import InputError
from emsd.sources.log import read_log, tables
from emsd.sources.log.clock import Fault
from tests.sources.log.voyage import LOADS, TIMES, assert_voyage, iso, read, table, without

CLEAN = table()
SWEDISH = table("Tid;Effekt på skenan (kW);Fart (kn)", lambda time, kw: f"{iso(time)};{kw};3")
LINES = CLEAN.splitlines(keepends=True)
SAVED = {
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "bars": CLEAN.replace(",", " | "),
    "spaces": "# " + CLEAN.replace(",", "    "),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "quotes": table('"time", "load_kw"', lambda time, kw: f'"{iso(time)}", "{kw:,}"'),
    "stray quote": table("time,note,load_kw", lambda time, kw: f'{iso(time)},a 5" pipe,{kw}'),
    "line break in a cell": table("time,note,load_kw", lambda time, kw: f'{iso(time)},"a\nb",{kw}'),
    "title": "MV Aurora, voyage 12\n\n" + CLEAN,
    "details": "Ship:,Aurora\nExported:,2024-02-01 10:00\nInterval,10\n2024-01-30 23:55,2024-01-31 00:05\n" + CLEAN,
    "group names": "Clock,Switchboard\n" + CLEAN,
    "units row": table("time,load,speed\nUTC,[MW],kn", lambda time, kw: f"{iso(time)},{kw / 1000},3"),
    "logger's four header rows": table(
        "TOA5,ship,CR1000,1234,std.32\nTIMESTAMP,RECORD,P\nTS,RN,W\n,,Avg",
        lambda time, kw: f"{iso(time)},7,{kw * 1000}",
    ),
    "no header": "".join(LINES[1:]),
    "title and no header": "Aurora\n" + "".join(LINES[1:]),
    "empty rows": "\n,\n  \n".join(LINES),
    "header repeated": "".join([*LINES[:30], LINES[0], *LINES[30:]]),
    "footer": CLEAN + "Total,66420\nExported: 2024-01-31 00:20,\nEnd of file\n",
    "zeros after a power cut": CLEAN + "\0" * 4000,
    "unnamed last column": table("time;load_kw", lambda time, kw: f"{iso(time)};{kw};1"),
    "unit in the title": "All values in MW\n" + table("time,load", lambda time, kw: f"{iso(time)},{kw / 1000}"),
    "unit in a note": "# Units: MW, 10 s means\n" + table("time,load", lambda time, kw: f"{iso(time)},{kw / 1000}"),
    "rule below the header": "".join([LINES[0], "----,-------\n", *LINES[1:]]),
    "channel named by a number": table("Time,40001"),
    "other marks in a note": table("time,load_kw,note", lambda time, kw: f"{iso(time)},{kw},a;b|c"),
    "trailing tabs": CLEAN.replace("\n", "\t\n"),
    "row struck out": CLEAN + "# 2024-01-31T00:05:00Z,5\n",
    "index column": table(",time,kW", lambda time, kw: f"{TIMES.index(time)},{iso(time)},{kw}"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_is_the_same_log(tmp_path, way):
    assert_voyage(read(tmp_path, SAVED[way]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_names_survive_the_usual_encodings(tmp_path, encoding):
    assert_voyage(read(tmp_path, SWEDISH.encode(encoding), load=("effekt på skenan",)))


@pytest.mark.parametrize(
    ("encoding", "header"),
    [
        ("cp1251", "Время;Мощность (МВт)"),
        ("cp1251", "Time;P, MВт"),  # noqa: RUF001
        ("cp1251", "Значения в МВт\nTime;Load"),
        ("cp866", "Время;Мощность\n-;МВт"),
        ("koi8-r", "Время;Мощность, МВт"),
        ("gbk", "时间;功率(兆瓦)"),
        ("cp932", "時刻;電力（ＭＷ）"),  # noqa: RUF001
    ],
)
def test_a_unit_is_read_in_its_own_script_and_code_page(tmp_path, encoding, header):
    assert_voyage(read(tmp_path, table(header, lambda time, kw: f"{iso(time)};{kw / 1000}").encode(encoding)))


def test_a_unit_that_cannot_be_read_is_not_taken_as_kilowatts(tmp_path):
    text = table("Время;Мощность (МВт)", lambda time, kw: f"{iso(time)};{kw / 1000}").encode("iso8859-5")
    with pytest.raises(InputError, match="--unit, or --encoding"):
        read(tmp_path, text)
    assert_voyage(read(tmp_path, text, encoding="iso8859-5"))
    with pytest.raises(InputError, match="--encoding: found 'klingon'"):
        read(tmp_path, text, encoding="klingon")


def test_batches_do_not_show(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 7)
    assert_voyage(read(tmp_path, SAVED["header repeated"]))


def test_parquet_keeps_its_zone(tmp_path):
    file = io.BytesIO()
    frame = pl.DataFrame({"notes": [[1]] * 60, "time": TIMES, "load_kw": LOADS})
    frame.with_columns(pl.col("time").dt.convert_time_zone("Asia/Kolkata")).write_parquet(file)
    assert_voyage(read(tmp_path, file.getvalue()))


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"remove_timezone": True, "default_date_format": "dd/mm/yyyy hh:mm:ss"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return file.getvalue()


ROWS = [("Time", "Load (kW)"), *zip(TIMES, LOADS, strict=True)]


def test_a_workbooks_sheets_are_one_voyage_and_its_notes_are_passed_over(tmp_path):
    log = read(tmp_path, workbook(Notes=[["Ship", "Aurora"]], Late=ROWS[:1] + ROWS[30:], Early=ROWS[:30], Empty=[]))
    assert_voyage(log)
    assert any("Notes" in note for note in log.notes)


def test_a_sheet_with_date_and_time_cells(tmp_path):
    rows = [("Date", "Time", "kW"), *((time.date(), time.time(), kw) for time, kw in ROWS[1:])]
    assert_voyage(read(tmp_path, workbook(Log=rows)))


def test_two_ships_sheets_are_not_mixed(tmp_path):
    book = workbook(Aurora=ROWS, Borealis=[ROWS[0], *((time, 2 * kw) for time, kw in ROWS[1:])])
    with pytest.raises(InputError, match="--sheet"):
        read(tmp_path, book)
    assert_voyage(read(tmp_path, book, sheet="aurora"))


def zipped(text):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("log.csv"), text)
    return file.getvalue()


def test_a_file_that_ends_in_half_a_number(tmp_path):
    text = table("time,load_kw,hz", lambda time, kw: f"{iso(time)},{kw},50")
    assert_voyage(read(tmp_path, text[:-8]), loads=without(59))


def ragged(header, cells, odd_cells, odd_rows):
    def row(time, kw):
        return f"{iso(time)},{odd_cells if TIMES.index(time) in odd_rows else cells}".format(kw, kw + 1)

    return table(f"time,{header}", row)


@pytest.mark.parametrize(
    ("header", "cells", "odd_cells", "rows"),
    [
        ("volts,load_kw,hz", "690,{},50", "{},50", [7]),
        ("load_kw,volts,hz", "{},690,50", "690,50", range(20, 40)),
        ("load_kw,volts,hz", "{},690,50", "690,50", range(1, 59, 4)),
        ("load_kw,shaft,note", "{},{}", "{1}", [7, 30]),
        ("volts,load_kw,hz,", "690,{},50,", "{},50,", [7]),
        ("load_kw,hz", "{},50", "9", [7]),
        ("volts,load_kw,hz,note", "690,{},50", "690,3,{},50", [7]),
    ],
    ids=["once", "for long", "often", "alike", "trailing comma", "cut short", "a cell too many"],
)
def test_a_row_whose_cells_have_moved_is_missing(tmp_path, header, cells, odd_cells, rows):
    log = read(tmp_path, ragged(header, cells, odd_cells, rows))
    assert_voyage(log, loads=without(*rows))
    assert log.faults[Fault.DAMAGED] == len(rows)


@pytest.mark.parametrize(
    ("header", "cells", "odd_cells", "rows"),
    [
        ("load_kw,hz,note", "{},50", "{},50,pilot aboard", [0, 7, 30]),
        ("load_kw,hz", "{},50", "{}", [0, 7]),
        ("load_kw,shaft", "{},{}", "{}", range(0, 60, 2)),
        ("load_kw,shaft", "{},{}", "{}", range(56, 60)),
        ("load_kw,hz", "{},50,,", "{},50", range(16, 32)),
    ],
    ids=["notes", "seldom", "often", "from then on", "spare commas"],
)
def test_empty_cells_may_be_left_off_a_rows_end(tmp_path, header, cells, odd_cells, rows):
    log = read(tmp_path, ragged(header, cells, odd_cells, rows).rstrip())
    assert_voyage(log)
    assert not log.faults


def test_two_rows_run_together_are_left_out(tmp_path):
    log = read(tmp_path, "".join([*LINES[:11], LINES[11][:-3], *LINES[12:]]))
    assert_voyage(log, loads=without(10, 11))
    assert log.faults[Fault.DAMAGED] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (LINES[0], "no rows"),
        (CLEAN.replace(".", ","), "2 names, but rows below it have 3"),
        (CLEAN.replace(",", " ").replace("T", " "), "2 names, but rows below it have 3"),
        (CLEAN.replace(",935", ',"935'), "line 7: a cell does not end"),
        ("".join([*LINES[:30], "time,load_mw\n", *LINES[30:]]), "a later header has 'load_mw'"),
        ("".join(f'"{line.strip()}"\n' for line in LINES), "each row stands in one cell"),
        (zipped(CLEAN), "unpack"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"PAR1 and no more", "damaged"),
        (bytes(range(256)) * 9, "not a log"),
        ("1," * tables.MAX_LINE, "limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",  # packed bytes hold the time of day
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2_100_000_000)
    with pytest.raises(InputError, match="limit of 2000 MB"):
        read_log([tmp_path / "huge.csv"])


def test_too_many_rows_are_refused_from_the_first_of_them(tmp_path):
    with (tmp_path / "long.csv").open("w") as file:
        file.write(CLEAN * 200)
        file.truncate(1_000_000_000)
    with pytest.raises(InputError, match="limit of 20,000,000 rows"):
        read_log([tmp_path / "long.csv"])


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 400), st.text('0123456789-:.,;"\n\t TZe+\0é', max_size=6)), max_size=4))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, damage):
    text = "".join(LINES[:14])
    for place, insert in damage:
        text = text[:place] + insert + text[place + 2 :]
    try:
        log = read(tmp_path_factory.getbasetemp(), text)
    except InputError:
        return
    assert len(list(log.snapshots())) == log.ticks >= 1
