import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emsd.errors import InputError
from emsd.outlook.hours import Tally, hourly

EPOCH_S = 1000 * 3600


def test_an_hour_has_the_mean_and_the_peak_and_an_unfinished_one_is_left_out():
    load_kw = np.array([100, 200, 300, 400, 500, 500, 500, 500, 900.0])
    hours = hourly(EPOCH_S + 900 * np.arange(9.0), 900, load_kw, {"wind": load_kw / 10})
    assert (list(hours.mean_kw), list(hours.peak_kw), list(hours.drivers["wind"])) == ([250, 500], [400, 500], [25, 50])
    assert hours.start.timestamp() == EPOCH_S


def test_an_hour_that_was_mostly_unread_is_missing():
    load_kw = np.array([100, np.nan, np.nan, 300, 700, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(hourly(EPOCH_S + 900 * np.arange(8.0), 900, load_kw, {}).mean_kw, [200, np.nan])


def test_an_hourly_logger_whose_stamps_jitter_loses_no_hour():
    times_s = EPOCH_S + 3600 * np.arange(4.0) + [1, -2, 0, -1]
    assert list(hourly(times_s, 3600, np.arange(4.0), {}).mean_kw) == [0, 1, 2, 3]


def test_a_daily_log_is_refused():
    with pytest.raises(InputError, match="every hour at least"):
        hourly(86400 * np.arange(9.0), 86400, np.ones(9), {})


@given(st.permutations(range(24)), st.integers(1, 23))
def test_the_order_and_the_batches_of_samples_change_nothing(order, split):
    tally = Tally([])
    for part in np.split(np.array(order, float), [split]):
        tally.add(600 * part, part[:, None], 600)
    hours = tally.hours(0, 4)
    assert (list(hours.mean_kw), list(hours.peak_kw)) == ([2.5, 8.5, 14.5, 20.5], [5, 11, 17, 23])


def test_a_clock_that_jumps_ahead_and_back_erases_no_history():
    tally = Tally([])
    for hour in (0, 1, 2, 900_000, 3):
        tally.add(np.array([3600.0 * hour]), np.array([[hour]], float), 3600)
        tally.keep(4)
    np.testing.assert_array_equal(tally.hours(0, 4).mean_kw, [np.nan, 1, 2, 3])
