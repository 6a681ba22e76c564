import numpy as np
import pytest
from scipy.stats import norm

from emsd import state
from emsd.forecast.calibration import Calibration
from emsd.forecast.learner import FALLBACK, Learner
from emsd.forecast.models import load_model
from emsd.state import StateError
from emsd.window import DECILES
from tests.forecast.sea import PERIOD_S, Scripted, cover80, cycling, noisy, relative_loss, sail

TRUE_DECILES_KW = norm.ppf(DECILES, 500, 20)


def test_a_model_that_knows_the_truth_has_the_skill_that_theory_gives():
    predictions = sail(Scripted(lambda _: TRUE_DECILES_KW), noisy(1500))
    assert predictions[40].skill is None
    assert predictions[1499].skill == pytest.approx(1 - 0.5**0.5, abs=0.04)
    assert {prediction.model for prediction in predictions.values()} == {"scripted"}


@pytest.mark.parametrize("width", [0.6, 1.6])
def test_a_band_of_the_wrong_width_is_calibrated(width):
    load_kw = noisy(4000)
    predictions = sail(Scripted(lambda _: 500 + width * (TRUE_DECILES_KW - 500)), load_kw)
    assert cover80(predictions, load_kw, first=3000) == pytest.approx(0.8, abs=0.04)


def test_a_good_point_forecast_is_believed_and_gets_an_honest_band():
    load_kw = noisy(900)
    predictions = sail(Scripted(lambda _: 500.0), load_kw)
    assert relative_loss(predictions, load_kw, first=300) < 0.6
    assert cover80(predictions, load_kw, first=300) == pytest.approx(0.8, abs=0.04)


def test_a_bad_point_forecast_gives_way_to_the_last_value():
    load_kw = noisy(300)
    median_kw = sail(Scripted(lambda _: 900.0), load_kw)[299].deciles_kw[4]
    assert median_kw == pytest.approx(load_kw[-1], abs=3)


def test_a_model_that_turns_bad_is_dropped_and_taken_back_when_it_recovers():
    load_kw = noisy(4500)
    predictions = sail(Scripted(lambda window: TRUE_DECILES_KW + 200 * (500 <= window.tick < 800)), load_kw)
    assert [predictions[tick].model for tick in (499, 650, 799, 4499)] == ["scripted", FALLBACK, FALLBACK, "scripted"]
    assert predictions[799].skill < 0
    assert predictions[799].deciles_kw[4] == pytest.approx(load_kw[799])


@pytest.mark.parametrize("fault", [lambda: np.nan, lambda: np.inf, lambda: 1e7, lambda: 1 / 0])
def test_a_broken_forecast_is_replaced_at_once_and_leaves_no_trace(fault):
    load_kw = noisy(300)
    predictions = sail(Scripted(lambda window: fault() if window.tick == 200 else 500.0), load_kw)
    assert [tick for tick, prediction in predictions.items() if prediction.model == FALLBACK] == [200]
    assert predictions[200].deciles_kw[4] == pytest.approx(load_kw[200])
    assert predictions[299].deciles_kw[4] == pytest.approx(500, abs=10)


def test_learning_is_bounded_however_wrong_the_model_is():
    calibration = Calibration()
    for _ in range(5000):
        calibration.learn(np.full((9, 30), 1e6))
    learned_kw = calibration.calibrated_kw(TRUE_DECILES_KW[:, None]) - TRUE_DECILES_KW[:, None]
    assert learned_kw.max() == pytest.approx(np.ptp(TRUE_DECILES_KW) / 2)


def test_the_round_of_the_day_is_learned_and_noise_is_not():
    network = Scripted(lambda window: window.raw_kw[-3:].mean() + 1.5 * (TRUE_DECILES_KW - 500))
    daily_kw = noisy(2600) + 50 * np.sin(2 * np.pi * np.arange(2600) * PERIOD_S / 86_400)
    predictions = sail(network, daily_kw)
    assert relative_loss(predictions, daily_kw, first=2000) < 0.92 * relative_loss(
        predictions, daily_kw[:630], first=24
    )
    steady = sail(Scripted(lambda _: TRUE_DECILES_KW), noisy(2600))
    assert max(np.abs(prediction.deciles_kw[4] - 500).max() for prediction in steady.values()) < 2


def levered(ticks):
    """The load follows a lever eight ticks later."""
    lever_pct = np.repeat(np.random.default_rng(2).uniform(0, 100, ticks), 40)[: ticks + 8]
    return noisy(ticks) + 10 * lever_pct[:ticks], lever_pct[8:]


def test_a_lever_that_leads_the_load_is_used_and_a_useless_signal_does_no_harm():
    (load_kw, lever_pct), network = levered(1500), Scripted(lambda window: window.raw_kw[-1])
    wind = noisy(1500, seed=5)
    wind[600:700] = np.nan
    alone, with_lever, with_wind = (
        relative_loss(sail(network, load_kw, **drivers), load_kw, first=500)
        for drivers in ({}, {"lever": lever_pct, "wind": wind}, {"wind": wind, "stuck": np.ones(1500)})
    )
    assert with_lever < 0.9 * alone
    assert with_wind < 1.02 * alone


@pytest.mark.parametrize("model", ["adaptive", "rbf"])
def test_a_restored_learner_goes_on_exactly_as_the_saved_one_would(model):
    network, (load_kw, lever_pct) = load_model(model, 10), levered(220)
    load_kw[100:110] = np.nan
    saved, restored = Learner(network, 10), Learner(network, 10)
    sail(network, load_kw[:163], saved, lever=lever_pct)
    restored.restore(state.decode(state.encode(saved.state())))
    one, other = (sail(network, load_kw, learner, first=163, lever=lever_pct) for learner in (saved, restored))
    assert all((one[tick].deciles_kw == other[tick].deciles_kw).all() for tick in one)
    assert one[219].skill == other[219].skill is not None


def test_what_was_learned_on_other_weights_or_in_another_shape_is_refused():
    learner = Learner(network := load_model("adaptive", 10), 10)
    sail(network, cycling(5), learner)
    with pytest.raises(StateError, match="another model"):
        Learner(Scripted(None, name="adaptive"), 10).restore(learner.state())
    saved = learner.state()
    saved["scores"]["loads_kw"] = np.zeros(3)
    with pytest.raises(StateError, match="loads_kw"):
        Learner(network, 10).restore(saved)
