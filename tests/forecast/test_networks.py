import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emsd.forecast import bp, elman, rbf
from emsd.forecast.lagged import Design, examples
from emsd.forecast.learner import FALLBACK
from emsd.forecast.models import DEFAULT_MODEL, SHIPPED, load_model
from emsd.forecast.self_fitting import SELF_FITTING
from emsd.forecast.trainers import gradient_descent
from emsd.window import HORIZON
from tests.forecast.sea import cover80, cycling, noisy, relative_loss, sail, window

NETWORKS = {name: load_model(name, 10) for name in (*SHIPPED, *SELF_FITTING)}
ADAPTIVE = NETWORKS[DEFAULT_MODEL]

stretches = st.tuples(
    st.sampled_from([0, 0.1, -40, 500, 50_000, np.nan]), st.sampled_from([0, 0.05]), st.integers(1, 25)
)


@pytest.mark.parametrize("name", NETWORKS)
@settings(max_examples=8)
@given(st.lists(stretches, min_size=1, max_size=4))
def test_deciles_are_finite_ordered_and_plausible_on_any_load(name, parts):
    rng = np.random.default_rng(0)
    load_kw = np.concatenate([kw * rng.normal(1, noise, ticks) for kw, noise, ticks in parts])
    for tick, prediction in sail(NETWORKS[name], load_kw).items():
        low_kw, high_kw = np.nanmin(load_kw[: tick + 1]), np.nanmax(load_kw[: tick + 1])
        margin_kw = 3 * (high_kw - low_kw) + 0.1 * abs(high_kw) + 0.01
        assert (np.diff(prediction.deciles_kw, axis=0) >= 0).all()
        assert low_kw - margin_kw <= prediction.deciles_kw.min() <= prediction.deciles_kw.max() <= high_kw + margin_kw


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("kw", [0.0, 700.0])
def test_a_constant_load_is_forecast_to_stay(name, kw):
    prediction = sail(NETWORKS[name], np.full(100, kw))[99]
    assert prediction.deciles_kw == pytest.approx(kw, rel=2e-3, abs=1e-3)
    assert prediction.model == name


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("factor", [1e-3, 100])
def test_the_size_of_the_load_does_not_matter(name, factor):
    usual_kw, scaled_kw = (NETWORKS[name].forecast(window(by * cycling(120))).kw / by for by in (1, factor))
    assert scaled_kw == pytest.approx(usual_kw, rel=1e-3)


@pytest.mark.parametrize("name", SELF_FITTING)
def test_a_self_fitting_network_continues_a_swell(name):
    load_kw = 500 + 100 * np.sin(np.arange(120 + HORIZON) / 3)
    assert NETWORKS[name].forecast(window(load_kw[:120])).kw[0] == pytest.approx(load_kw[120:], abs=25)


def test_adaptive_foresees_a_cycling_machine():
    load_kw = cycling(500)
    predictions = sail(ADAPTIVE, load_kw)
    assert relative_loss(predictions, load_kw, first=200) < 0.15
    assert predictions[499].skill > 0.6


def test_adaptive_follows_a_long_ramp():
    load_kw = 200 + 2.0 * np.arange(400) + np.random.default_rng(0).normal(0, 1, 400)
    predictions = sail(ADAPTIVE, load_kw)
    assert relative_loss(predictions, load_kw, first=100) < 0.4
    assert FALLBACK not in {prediction.model for prediction in predictions.values()}


def test_adaptive_is_useful_from_the_thirtieth_sample():
    starts = [(sail(ADAPTIVE, load_kw[:30]), load_kw) for load_kw in (noisy(60, seed) for seed in range(12))]
    assert np.mean([relative_loss(*start, first=29) for start in starts]) < 0.7
    assert np.mean([cover80(*start, first=29) for start in starts]) > 0.75  # wide: it cannot yet rule out steps


def test_no_example_spans_a_gap():
    found = examples(np.array([0, 1, 2, 3, np.nan, 5, 6, 7]), lags=2)
    assert found.inputs.tolist() == [[0, 1], [1, 2], [5, 6]]
    assert (found.targets.tolist(), found.follows.tolist()) == ([2, 3, 7], [0, 1, 0])


def logistic_map(count):
    values = [0.3]
    while len(values) < count:
        values.append(3.8 * values[-1] * (1 - values[-1]))
    return np.array(values)


@pytest.mark.parametrize(
    ("fit", "forward"),
    [
        (bp.fit, bp.forward),
        (lambda *given: bp.fit(*given, trainer=gradient_descent), bp.forward),
        (elman.fit, elman.forward),
        (rbf.fit_exact, rbf.forward),
        (rbf.fit_incremental, rbf.forward),
    ],
    ids=["bp lm", "bp gdx", "elman lm", "rbf exact", "rbf incremental"],
)
def test_each_published_trainer_learns_a_curve_that_no_line_fits(fit, forward):
    series = logistic_map(150)
    *_, weights = fit(
        examples(series[:120], 1), Design(lags=1, hidden=5, spread=0.5, ridge=1e-8, goal=1e-4, epochs=3000)
    )
    histories = np.array([series[end - 10 : end] for end in range(120, 150)])
    assert forward(weights, histories, 1)[:, 0] == pytest.approx(series[120:], abs=0.06)
