from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from emsd.errors import InputError
from emsd.sources.log.clock import Fault
from tests.sources.log.voyage import START, TIMES, assert_voyage, iso, read, table

SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.%f+00:00",
    "%Y/%m/%d %H:%M:%S UTC",
    "%d.%m.%Y %H:%M:%S,000",
    "%d.%m.%Y %H.%M.%S",
    "%d/%m/%y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%y-%m-%d %H:%M:%S",
    "%d-%b-%y %H:%M:%S",
    "%d%b%Y:%H:%M:%S",
    "%B %d, %Y %I:%M:%S %p",
    "%a %b %d %H:%M:%S %Y",
    "%a, %d %b %Y %H:%M:%S GMT",
    "mardi %d janv. %Y %H:%M:%S",
    "%H:%M:%S %d/%m/%Y",
    "%Y%m%d%H%M%S",
    "%Y%m%dT%H%M%SZ",
    "%Y-%m-%d_%H-%M-%S",
    "%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)",
    '="%Y-%m-%d %H:%M:%S"',
    "%Y年%m月%d日 %H:%M:%S",
]


def serial(time):
    return time.timestamp() / 86400 + 25569


def stamped(stamp, header="time", times=TIMES):
    return table(f"{header};load_kw", lambda time, kw: f"{stamp(time)};{kw}", times)


def spelled(spelling, header="time", times=TIMES):
    return stamped(lambda time: time.strftime(spelling), header, times)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_time_may_be_spelled_in_many_ways(tmp_path, spelling):
    assert_voyage(read(tmp_path, spelled(spelling)))


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        ("ts", lambda time: int(time.timestamp())),
        ("when", lambda time: int(time.timestamp() * 1e3)),
        ("time", lambda time: int(time.timestamp()) * 10**9),
        ("Datum", lambda time: f"{serial(time):.9f}".replace(".", ",")),
        ("Time_ms", lambda time: f"{serial(time) * 1e6:.4f}"),
        ("time", lambda time: time.astimezone(timezone(timedelta(hours=5.5))).isoformat()),
        ("time", lambda time: time.astimezone(timezone(timedelta(hours=-4))).strftime("%F %T %z")),
        ("time", lambda time: time.astimezone(ZoneInfo("Europe/Oslo")).strftime("%F %T %Z")),
        ("Time (UTC+2)", lambda time: (time + timedelta(hours=2)).strftime("%F %T")),
        ("Local time;UTC", lambda time: f"{time + timedelta(hours=2):%F %T};{time:%F %T}"),
        ("Date;Time", lambda time: f"{time:%d.%m.%Y;%T}"),
        ("Time;Date", lambda time: f"{time:%I:%M:%S %p;%m/%d/%Y}"),
        ("Date;Time", lambda time: f"{time:%Y%m%d};{int(f'{time:%H%M%S}')}"),
        ("Date;Time", lambda time: f"{time:%F;%H.%M.%S}"),
        ("Date;Time", lambda time: f"{int(serial(time))};{serial(time) % 1:.9f}"),
        ("Date;Time", lambda time: f"{time:%F;%T}" if time.second == 0 else f";{time:%T}"),
        ("Date;Time;AM/PM", lambda time: f"{time:%F;%I:%M:%S;%p}"),
        ("Year;Month;Day;Time", lambda time: f"{time:%Y;%m;%d;%T}"),
        ("Date;Hour;Minute;Second", lambda time: f"{time:%F;%H;%M;%S}"),
        ("ticks time", lambda time: (int(time.timestamp()) + 62_135_596_800) * 10**7),
        ("time", lambda time: f"{time.timestamp() / 86400 + 719_529:.9f}"),
        ("Date Time, GMT+01:00", lambda time: f"{time + timedelta(hours=1):%F %T}"),
        ("Year;Month;Day;Hour;Minute;Second", lambda time: ";".join(map(str, time.timetuple()[:6]))),
    ],
)
def test_numbers_zones_and_several_columns(tmp_path, header, stamp):
    assert_voyage(read(tmp_path, stamped(stamp, header)))


@pytest.mark.parametrize(
    ("header", "stamp", "first_s"),
    [
        ("Time (s)", lambda time: (time - START).seconds + 40_000, 40_000),
        ("t", lambda time: (time - START).seconds, 0),
        ("Elapsed [ms]", lambda time: (time - START).seconds * 1000, 0),
        ("time_min", lambda time: (time - START).seconds / 60, 0),
        ("Time", lambda time: f"{time:%T}", 86_100),
        ("Time", lambda time: f"{time:%H%M%S}", 86_100),
        ("time_us", lambda time: (time - START).seconds * 10**6, 0),
        ("Elapsed (mm:ss)", lambda time: "{:02}:{:02}".format(*divmod((time - START).seconds, 60)), 0),
    ],
)
def test_a_log_without_dates_begins_in_1970_and_may_pass_midnight(tmp_path, header, stamp, first_s):
    log = read(tmp_path, stamped(stamp, header))
    assert_voyage(log, start=datetime.fromtimestamp(first_s, UTC))
    assert not log.faults


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %T", "%d.%m.%y %T"])
def test_day_against_month_is_never_guessed(tmp_path, spelling):
    times = [time + timedelta(days=4, hours=3) for time in TIMES]
    text = spelled(spelling, times=times)
    with pytest.raises(InputError, match="--day-first or --month-first"):
        read(tmp_path, text)
    assert_voyage(read(tmp_path, text, day_first=True), start=times[0])
    assert_voyage(read(tmp_path, text, day_first=False), start=times[0].replace(month=4, day=2))


def test_one_files_dates_settle_those_of_the_next(tmp_path):
    later = [time + timedelta(days=1, hours=3) for time in TIMES]
    log = read(tmp_path, spelled("%d/%m/%Y %T"), spelled("%d/%m/%Y %T", times=later))
    assert log.time(log.ticks - 1) == later[-1]


def test_an_order_that_the_dates_rule_out_is_refused(tmp_path):
    with pytest.raises(InputError, match="30/01/2024 cannot be read with --month-first"):
        read(tmp_path, spelled("%d/%m/%Y %T"), day_first=False)


def test_the_hour_that_daylight_saving_repeats(tmp_path):
    times = [datetime(2024, 10, 26, 23, 30, tzinfo=UTC) + timedelta(minutes=3 * row) for row in range(60)]
    text = stamped(lambda time: f"{time.astimezone(ZoneInfo('Europe/Oslo')):%F %T}", times=times)
    zoned, naive = read(tmp_path, text, time_zone="Europe/Oslo"), read(tmp_path, text)
    assert [snapshot.time for snapshot in zoned.snapshots()] == times
    assert (zoned.faults, naive.faults) == ({}, {Fault.SET_BACK: 1})
    assert naive.load_kw.tolist() == zoned.load_kw.tolist()
    with pytest.raises(InputError, match="--time-zone"):
        read(tmp_path, text, time_zone="Oslo")


def test_two_times_need_a_choice(tmp_path):
    text = stamped(lambda time: f"{iso(time - timedelta(seconds=10))};{iso(time)}", "From;To")
    with pytest.raises(InputError, match="'From', 'To'; choose one with --time"):
        read(tmp_path, text)
    assert_voyage(read(tmp_path, text, time=("2",)))


def test_a_time_column_for_each_channel_needs_a_choice(tmp_path):
    text = stamped(lambda time: f"{iso(time - timedelta(hours=1))};50;{iso(time)}", "Time;Hz;Time.1")
    with pytest.raises(InputError, match="choose one with --time"):
        read(tmp_path, text)


def test_a_spreadsheets_minutes_and_seconds_are_not_taken_for_hours(tmp_path):
    with pytest.raises(InputError, match="no time"):
        read(tmp_path, spelled("%M:%S.0"))
