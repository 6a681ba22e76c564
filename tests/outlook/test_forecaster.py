from datetime import timedelta

import numpy as np
import pytest

from emsd.config.outlook import OutlookSettings
from emsd.errors import InputError
from emsd.outlook.forecaster import Forecaster
from emsd.outlook.planning import plan, verdict
from emsd.outlook.report import Record
from tests.outlook.ferry import MONDAY, PLANT, hours_of, load_kw, write_model

SATURDAY_NIGHT = 27 * 24


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "ferry.npz")


def outlook_of(model, kw):
    return plan(Forecaster(model).forecast(hours_of(kw)), PLANT, OutlookSettings(model), {})


def test_a_model_foresees_sunday_and_says_that_it_beats_yesterday(model):
    outlook = outlook_of(model, load_kw(SATURDAY_NIGHT))
    assert outlook.hours[0].time == MONDAY + timedelta(days=27)
    assert outlook.hours[12].deciles_kw[4] == pytest.approx(500, abs=60)
    assert outlook.beats_yesterday and "beats yesterday's profile" in outlook.text


def test_it_says_so_when_the_timetable_has_changed_and_yesterday_is_better(model):
    outlook = outlook_of(model, load_kw(SATURDAY_NIGHT, sunday_kw=1000, noise_kw=1))
    assert outlook.beats_yesterday is False and "does not beat yesterday's profile" in outlook.text


def test_a_tie_with_yesterday_is_no_win():
    assert verdict("icoa-svr", Record(336, True, 52.39999, 52.4))[0] is False


@pytest.mark.parametrize(("fitted_days", "forecasts", "beats"), [(20, 144, True), (40, 336, None)])
def test_hours_that_the_model_was_trained_on_earn_it_no_credit(tmp_path, fitted_days, forecasts, beats):
    card = {"fitted": [MONDAY.isoformat(), (MONDAY + timedelta(days=fitted_days)).isoformat()]}
    outlook = outlook_of(write_model(tmp_path / "ferry.npz", card), load_kw(SATURDAY_NIGHT))
    assert (outlook.record.forecasts, outlook.beats_yesterday) == (forecasts, beats)


def test_the_band_from_p10_to_p90_holds_four_hours_in_five():
    kw, inside = load_kw(1400, sunday_kw=1000, noise_kw=40), []
    for now in range(400, 1370, 48):
        deciles_kw = Forecaster("yesterday", 24).forecast(hours_of(kw[:now])).deciles_kw
        assert (np.diff(deciles_kw, axis=0) >= 0).all()
        inside.append((deciles_kw[0] < kw[now : now + 24]) & (kw[now : now + 24] < deciles_kw[-1]))
    assert np.mean(inside) == pytest.approx(0.8, abs=0.06)


def test_the_peak_allows_for_the_swing_within_an_hour():
    day = Forecaster("yesterday", 48).forecast(hours_of(load_kw(120, noise_kw=0), swing_kw=150))
    np.testing.assert_array_equal(day.peaks_kw, load_kw(48, noise_kw=0) + 150)


def test_the_history_that_it_asks_for_is_just_enough(model):
    with pytest.raises(InputError, match=r"needs 239 hours of history \(10 days\), and has 238"):
        outlook_of(model, load_kw(238))
    assert len(outlook_of(model, load_kw(239)).hours) == 24


def test_a_few_missing_hours_are_taken_from_the_day_before():
    kw = load_kw(120, noise_kw=0)
    kw[-20:-15] = np.nan
    np.testing.assert_array_equal(Forecaster("yesterday").forecast(hours_of(kw)).deciles_kw[4], load_kw(24, noise_kw=0))


def test_a_day_that_is_mostly_missing_is_refused():
    kw = load_kw(120)
    kw[-10:] = np.nan
    with pytest.raises(InputError, match="18 of the last 24 hours, and has 14"):
        Forecaster("yesterday").forecast(hours_of(kw))


def test_a_model_for_another_task_is_refused(model, tmp_path):
    with pytest.raises(InputError, match="forecasts 24 hours, not 48"):
        Forecaster(model, 48)
    with pytest.raises(InputError, match="train --outlook"):
        Forecaster(write_model(tmp_path / "minutes.npz", period_s=60))
