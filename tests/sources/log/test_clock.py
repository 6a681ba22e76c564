from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emsd.errors import InputError
from emsd.sources.log import grid
from emsd.sources.log.clock import Fault
from tests.sources.log.voyage import LOADS, START, TIMES, assert_voyage, read, table, without


def rows(order):
    return table(times=[TIMES[row] for row in order], loads=[LOADS[row] for row in order])


def at(seconds):
    return table(times=[START + timedelta(seconds=float(second)) for second in seconds], loads=range(len(seconds)))


def moved(span, **by):
    return table(times=[time + timedelta(**by) * (row in span) for row, time in enumerate(TIMES)])


@pytest.mark.parametrize(
    ("order", "fault"),
    [
        (range(59, -1, -1), None),
        ([*range(20), 21, 20, *range(22, 60)], Fault.UNORDERED),
        ([*range(10), 50, *range(11, 50), 10, *range(51, 60)], Fault.UNORDERED),
        ([*range(30, 60), *range(30)], Fault.UNORDERED),
        (np.random.default_rng(1).permutation(60), Fault.UNORDERED),
        ([*range(21), *range(20, 60)], Fault.REPEATED),
        ([*range(40), *range(20, 60)], Fault.REPEATED),
    ],
)
def test_rows_in_any_order_or_twice(tmp_path, order, fault):
    log = read(tmp_path, rows(order))
    assert_voyage(log)
    assert fault in log.faults if fault else not log.faults


@pytest.mark.parametrize("by", [{"minutes": -2}, {"hours": -1}, {"days": -8000}])
def test_a_clock_that_is_set_back_loses_no_sample(tmp_path, by):
    log = read(tmp_path, moved(range(30, 60), **by))
    assert_voyage(log)
    assert log.faults == {Fault.SET_BACK: 1}


@pytest.mark.parametrize(
    ("span", "by"),
    [([20], {"days": 9000}), ([20], {"days": -19752}), ([20], {"minutes": 3}), (range(20, 30), {"days": -8000})],
)
def test_a_wild_time_costs_only_its_rows(tmp_path, span, by):
    log = read(tmp_path, moved(span, **by))
    assert_voyage(log, loads=without(*span))
    assert log.faults[Fault.WILD] == len(span)


@pytest.mark.parametrize("days", [2, 9000])
def test_a_wild_time_at_either_end_adds_no_ticks(tmp_path, days):
    assert_voyage(read(tmp_path, moved([59], days=days)), loads=LOADS[:-1])
    assert_voyage(read(tmp_path, moved([0], days=-days)), start=TIMES[1], loads=LOADS[1:])


def test_a_gap_keeps_its_ticks_and_their_times(tmp_path):
    log = read(tmp_path, rows([*range(10), 11, *range(30, 60)]))
    assert_voyage(log, loads=without(10, *range(12, 30)))
    assert [snapshot.time for snapshot in log.snapshots()] == TIMES
    assert log.faults == {Fault.GAP: 2}


@pytest.mark.parametrize("period_s", [10, 20])
def test_a_gap_of_years_is_cut_short(tmp_path, period_s):
    log = read(tmp_path, moved(range(30, 60), days=900), period_s=period_s)
    assert log.ticks == 600 // period_s + grid.SHORTENED_GAP_TICKS
    assert log.faults[Fault.LONG_GAP] == 1


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.floats(0, 3), st.floats(9.9, 10.1), st.sampled_from([0, 3]))
def test_jitter_and_drift_make_no_gap_and_use_no_row_twice(tmp_path_factory, seed, jitter_s, step_s, decimals):
    seconds = np.arange(400) * step_s + np.random.default_rng(seed).uniform(-jitter_s, jitter_s, 400)
    log = read(tmp_path_factory.getbasetemp(), at(seconds.round(decimals)))
    assert (log.period_s, log.load_kw.tolist()) == (pytest.approx(10, abs=0.11), list(range(400)))


@pytest.mark.parametrize(
    ("step_s", "stamp_s"), [(1.05, 1), (1.1, 1), (1.25, 1), (4 / 3, 1), (1.5, 1), (1.8, 1), (2.5, 1), (90, 60)]
)
def test_rounded_stamps_make_no_gap_and_hide_none(tmp_path, step_s, stamp_s):
    log = read(tmp_path, at(np.delete(np.arange(300), range(200, 204)) * step_s // stamp_s * stamp_s))
    assert (log.period_s, log.faults) == (pytest.approx(step_s, rel=0.03), {Fault.GAP: 1})
    assert log.ticks == pytest.approx(300, abs=1)
    assert not any("--hold" in note for note in log.notes)


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_lost_rows_are_not_taken_for_rounding(tmp_path, share):
    seconds = np.flatnonzero(np.random.default_rng(1).random(300) > share)
    log = read(tmp_path, at(seconds))
    assert (log.period_s, log.ticks) == (1, seconds[-1] - seconds[0] + 1)


def test_a_faster_log_is_sampled_as_the_poller_would(tmp_path):
    log = read(tmp_path, at([*range(0, 40, 3), *range(70, 91, 3)]), period_s=10)
    np.testing.assert_array_equal(log.load_kw, [0, 3, 6, 10, 13, np.nan, np.nan, 14, 17])


def test_a_slower_log_keeps_its_own_period(tmp_path):
    log = read(tmp_path, table(), period_s=2)
    assert_voyage(log)
    assert any("not at 2 s" in note for note in log.notes)


def test_a_change_only_log_is_held_only_when_the_user_says_so(tmp_path):
    text = at([0, 10, 20, 70, 80, 90, 200, 210, 250, 260, 270, 330])
    assert any("--hold" in note for note in read(tmp_path, text).notes)
    assert np.isnan(read(tmp_path, text).load_kw[3])
    held = read(tmp_path, text, hold_s=60.0, period_s=10)
    np.testing.assert_array_equal(held.load_kw[:18], [0, 1, 2, 2, 2, 2, 2, 3, 4, *[5] * 7, np.nan, np.nan])


def test_files_join_in_the_order_of_time_and_may_overlap(tmp_path):
    assert_voyage(read(tmp_path, rows(range(25, 60)), rows(range(35))))
    with pytest.raises(InputError, match="different loads for the same times"):
        read(tmp_path, table(), table(loads=range(60)))


def test_too_many_ticks_are_refused(tmp_path):
    with pytest.raises(InputError, match="10,000,000 periods"):
        read(tmp_path, at([*range(0, 400_000, 100)]), hold_s=100.0, period_s=0.01)
