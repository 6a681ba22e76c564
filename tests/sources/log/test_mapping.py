from datetime import timedelta

import numpy as np
import pytest

from emsd.errors import InputError
from emsd.plant import Genset, Mode, Plant, Section, Tie
from emsd.signals import Signal, ValueType
from emsd.sources.log.clock import Fault
from tests.sources.log.voyage import LOADS, TIMES, assert_voyage, iso, read, table, without

REGISTER = Signal(device="msb", address=0)


def written(cells, header="load_kw", loads=LOADS):
    return table(f"time;{header}", lambda time, kw: f"{iso(time)};{cells(kw)}", loads=loads)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("load_kw", lambda kw: f"{kw:,}"),
        ("load_kw", lambda kw: f"{kw:_}".replace(".", ",").replace("_", ".")),
        ("load_kw", lambda kw: f"{kw:_}".replace(".", ",").replace("_", "\N{NO-BREAK SPACE}")),
        ("load_kw", lambda kw: f"{kw:_}".replace("_", "'")),
        ("load_kw", lambda kw: f"{kw:E}"),
        ("Load", lambda kw: f"{kw} kW" if kw < 1000 else f"{kw / 1000} MW"),
        ("load_mw", lambda kw: kw / 1000),
        ("ActivePower[W]", lambda kw: kw * 1000),
        ("Energy (kWh);Power (kW);Load (%)", lambda kw: f"5;{kw};50"),
        ("DG1 (kW);Total Load (kW)", lambda kw: f"5;{kw}"),
        ("U;Unit;P;Unit", lambda kw: f"400;V;{kw};KW" if kw < 1000 else f"400;V;{kw / 1000};MW"),
        ("Unit;U;Unit;P", lambda kw: f"V;400;W;{kw * 1000}"),
        ("Leistung in W gesamt", lambda kw: kw * 1000),
        ("TOTALMW", lambda kw: kw / 1000),
        ("Load [MWe]", lambda kw: kw / 1000),
        ("Watts total", lambda kw: kw * 1000),
        ("Power factor;Reactive power;Active power", lambda kw: f"0.8;30;{kw}"),
        ("load_kw;Status;Flag", lambda kw: f"{kw};Commissioning;False"),
        ("Name;State;Power (kW)", lambda kw: f"Aurora;3;{kw}"),
        ("Mode;Value", lambda kw: f"{'DP' if kw > 1000 else 'transit'};{kw}"),
    ],
)
def test_the_load_is_found_and_read_in_kilowatts(tmp_path, header, cells):
    assert_voyage(read(tmp_path, written(cells, header)))


def test_a_mark_that_may_be_either_is_not_guessed(tmp_path):
    loads = range(1001, 1061)
    text = written(lambda kw: f"{kw:,}", loads=loads)
    with pytest.raises(InputError, match=r"1,001 in 'load_kw' is ambiguous.*--decimal-point"):
        read(tmp_path, text)
    assert_voyage(read(tmp_path, text, decimal_comma=False), loads=loads)
    assert_voyage(read(tmp_path, written(lambda kw: f"{kw:,};0.5", "load_kw;pf", loads)), loads=loads)


@pytest.mark.parametrize(
    "cell", ["", "n/a", "#DIV/0!", "NaN", "inf", "1e999", "about 5", "OFF", "1.2.3", "55 %", "404err"]
)
@pytest.mark.parametrize("row", [0, 7, 59])
def test_text_in_a_number_cell_is_missing(tmp_path, cell, row):
    log = read(tmp_path, written(lambda kw: cell if kw == LOADS[row] else kw))
    assert_voyage(log, loads=without(row))
    assert log.faults[Fault.NOT_A_NUMBER] == 1


def test_several_powers_are_listed_and_can_be_summed(tmp_path):
    text = written(lambda kw: f"{kw - 100};100000;12", "DG1 (kW);DG2 (W);Speed (kn)")
    with pytest.raises(InputError, match=r"may be in 'DG1 \(kW\)', 'DG2 \(W\)'; choose with --load"):
        read(tmp_path, text)
    assert_voyage(read(tmp_path, text, load=("dg1", "3")))
    for load, message in [(("dg1", "2"), "twice"), (("speed",), "is in kn"), (("DG3",), "not among"), (("1",), "time")]:
        with pytest.raises(InputError, match=message):
            read(tmp_path, text, load=load)


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("Load;Power (kW)", lambda kw: f"60;{kw}", "may be in 'Load', 'Power"),
        ("DG1 (kW);DG2 (kW)", lambda kw: f"{kw};", "may be in 'DG1.*'DG2"),
        ("Voltage;Power factor", lambda kw: "400;0.8", "found no load"),
        ("Power (0.1 kW)", lambda kw: kw * 10, "`scale`"),
        ("Power [kW x10]", lambda kw: kw * 10, "`scale`"),
    ],
)
def test_a_doubtful_load_is_not_guessed(tmp_path, header, cells, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, written(cells, header))


@pytest.mark.parametrize(("rated_kw", "words"), [(500, "mostly above"), (500_000, "never above 1 %")])
def test_a_load_out_of_scale_with_the_plant_is_pointed_out(tmp_path, rated_kw, words):
    assert words in " ".join(read(tmp_path, table(), plant=Plant(gensets=(Genset("DG1", rated_kw),))).notes)


@pytest.mark.parametrize(
    ("header", "raw", "keys", "kw"),
    [
        ("P (W)", 1200, {"scale": 0.5, "offset": -100}, 500),
        ("P (W)", -500_000, {"scale": -1}, 500),
        ("P (MW)", 0.4, {"offset": 100, "min": 10, "max": 600}, 500),
        ("P (MW)", 0.7, {"max": 600}, None),
        ("P (W)", 5000, {"min": 10}, None),
        ("P (W)", -9999, {"no_value": -9999}, None),
        ("P", 65535, {"scale": 0.1}, None),
        ("P", -32768, {"type": ValueType.INT16}, None),
        ("P", 65535, {"no_value": ()}, 65535),
    ],
)
def test_a_mapped_column_is_decoded_and_checked_as_a_register_is(tmp_path, header, raw, keys, kw):
    plant = Plant(load_kw=Signal(column="P", **keys))
    sound = 500_000 if "(W)" in header else 0.5
    log = read(tmp_path, written(str, header, [raw, *[sound] * 59]), plant=plant)
    assert next(log.snapshots()).signals["load_kw"] == kw
    assert log.faults.get(Fault.REFUSED, 0) == (kw is None)


def test_a_state_that_is_no_flag_is_unread_and_says_why(tmp_path):
    plant = Plant(gensets=(Genset("DG1", 2000, online=Signal(column="CB")),))
    log = read(tmp_path, written(lambda kw: f"{kw};2", "load_kw;CB"), plant=plant)
    assert np.isnan(log.signals["DG1.online"]).all()
    assert all(words in " ".join(log.notes) for words in ("In 'CB', 2 is neither 0 nor 1", "unread throughout"))


def test_a_bit_of_a_column_that_is_a_flag_already_is_pointed_out(tmp_path):
    plant = Plant(modes={"dp": Mode(when=Signal(column="DP", bit=1))})
    for word, remarked in (1, True), (3, False):
        log = read(tmp_path, written(lambda kw, word=word: f"{kw};{word * (kw > 1000)}", "load_kw;DP"), plant=plant)
        assert ("`bit` is never set" in " ".join(log.notes)) == remarked


def test_two_ships_one_below_the_other_are_not_one_voyage(tmp_path):
    aurora = table("owner,time,kW", lambda time, kw: f"Aurora,{iso(time)},{kw}")
    both = aurora + table("", lambda time, kw: f"Borealis,{iso(time + timedelta(minutes=2))},{2 * kw}")
    with pytest.raises(InputError, match=r"begin again after 60 rows.*--tags"):
        read(tmp_path, both)
    assert_voyage(read(tmp_path, both, tags="owner", load=("Aurora",)))


def test_sets_that_are_told_apart_by_a_number(tmp_path):
    text = table("time,genset,kW", lambda time, kw: f"{iso(time)},1,{kw - 100}\n{iso(time)},2,100")
    assert_voyage(read(tmp_path, text, load=("1", "2")))


def tagged(header="Tag,Time,Value", extra=lambda tag, row: "", lag_s=0.0, blocks=False):
    values = {"Speed": [12] * 60, "DG1": [kw - 100 for kw in LOADS], "DG2": [100] * 60}
    order = [(tag, row) for row in range(60) for tag in values]
    lines = (
        f"{tag},{iso(TIMES[row] + timedelta(seconds=lag_s * (tag == 'DG2')))},{values[tag][row]}{extra(tag, row)}"
        for tag, row in (sorted(order) if blocks else order)
    )
    return "\n".join([header, *lines])


@pytest.mark.parametrize(
    "text",
    [
        tagged(),
        tagged(blocks=True),
        tagged(lag_s=0.4),
        tagged("Genset,Time,kW"),
        tagged().partition("\n")[2],
        tagged("entity_id,last_changed,state", blocks=True),
    ],
    ids=["interleaved", "in blocks", "stamped apart", "other names", "no header", "states"],
)
def test_a_row_for_each_tag(tmp_path, text):
    assert_voyage(read(tmp_path, text, load=("DG1", "dg2")))
    with pytest.raises(InputError, match="'DG1', 'DG2'"):
        read(tmp_path, text)
    with pytest.raises(InputError, match="not among its tags"):
        read(tmp_path, text, load=("3",))


@pytest.mark.parametrize(
    ("name", "good", "bad"), [("Quality", "Good", "Bad_CommFailure"), ("Quality", 192, 24), ("Validity", 1, 0)]
)
def test_a_value_flagged_as_bad_is_missing(tmp_path, name, good, bad):
    text = tagged(f"Tag,Time,Value,{name}", lambda tag, row: f",{bad if (tag, row) == ('DG2', 5) else good}")
    assert_voyage(read(tmp_path, text, load=("DG1", "DG2")), loads=without(5))
    wide = written(lambda kw: f"{kw};{bad if kw == LOADS[5] else good}", f"load_kw;{name}")
    assert_voyage(read(tmp_path, wide), loads=without(5))


def test_a_short_row_is_judged_by_its_own_tags_rows(tmp_path):
    text = tagged("Tag,Time,Value,Quality", lambda tag, row: ",192" * (tag == "DG1"))
    assert_voyage(read(tmp_path, text.replace(",835.5,", ",") + "\n", load=("DG1", "DG2")), loads=without(5))


def test_channels_that_take_turns_in_a_wide_table(tmp_path):
    text = table("time,load_kw,speed", lambda time, kw: f"{iso(time)},{kw},\n{iso(time + timedelta(seconds=3))},,12")
    assert_voyage(read(tmp_path, text))


def test_signals_come_from_mapped_columns_and_from_columns_named_like_them(tmp_path):
    plant = Plant(
        load_kw=Signal(column="raw", scale=0.5),
        gensets=(
            Genset("DG1", 900, online=Signal(column="status word", bit=2), available=REGISTER),
            Genset("DG2", 900, online=Signal(device="msb", address=1, bit=3)),
        ),
        modes={"dp": Mode(when=Signal(column="DP"))},
    )
    log = read(tmp_path, written(lambda kw: f"{2 * kw};5;1;OFF", "raw;Status word;DG2.online;DP"), plant=plant)
    assert next(log.snapshots()).signals == {"load_kw": LOADS[0], "DG1.online": 1, "DG2.online": 1, "dp.when": 0}
    assert "Not in the log, so taken as not mapped: DG1.available." in log.notes
    with pytest.raises(InputError, match="load_kw's column 'raw' is not among"):
        read(tmp_path, table(), plant=plant)


def test_a_breakers_events_hold_and_a_slow_signal_never_comes_early(tmp_path):
    lines = [f"load,{iso(time)},{kw}" for time, kw in zip(TIMES, LOADS, strict=True)]
    lines += [f"DG1.online,{iso(TIMES[row])},{state}" for row, state in [(0, "closed"), (2, "open"), (50, "closed")]]
    lines += [f"wind,{iso(TIMES[row])},{row}" for row in range(0, 60, 6)]
    plant = Plant(gensets=(Genset("DG1", 900),), drivers={"wind": Signal(column="wind")})
    log = read(tmp_path, "\n".join(["tag,time,value", *lines]), plant=plant)
    assert log.signals["DG1.online"].tolist() == [1] * 2 + [0] * 48 + [1] * 10
    assert log.signals["drivers.wind"].tolist() == [row // 6 * 6 for row in range(60)]


SPLIT = Plant(
    gensets=(Genset("DG1", 300, kw=REGISTER), Genset("DG2", 900, kw=REGISTER)),
    sections=(Section("port", ("DG1",)), Section("stbd", ("DG2",))),
    ties=(Tie(("port", "stbd"), REGISTER),),
)


def test_each_section_takes_its_own_column_or_its_sets_sum(tmp_path):
    log = read(tmp_path, written(lambda kw: f"{kw - 100};100", "port.load_kw;dg2_kw"), plant=SPLIT)
    assert_voyage(log)
    assert set(log.signals["stbd.load_kw"]) == {100}


def test_one_load_is_shared_by_the_sections_across_closed_ties(tmp_path):
    log = read(tmp_path, table(), plant=SPLIT)
    np.testing.assert_allclose(log.signals["port.load_kw"], np.array(LOADS) / 4)
    assert set(log.signals["port-stbd.closed"]) == {1}
