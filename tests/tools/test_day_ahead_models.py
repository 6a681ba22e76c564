"""ICOA-SVR and Hy-AttnTN, from a log to ONNX."""

import math

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.model_selection import cross_val_score

from emsd.forecast import hy_attn
from emsd.forecast.header import Header
from emsd.forecast.inputs import read_inputs
from emsd.forecast.kinds import WITH_DRIVERS
from emsd.forecast.model_file import Model
from emsd.forecast.models import load_model, read_model
from emsd.window import Window
from emsd_tools.cli import main
from emsd_tools.onnx_export import to_onnx
from emsd_tools.training import icoa_svr
from emsd_tools.training.cases import cases, cut, usable_ends
from emsd_tools.training.hy_attn import Design, train
from emsd_tools.training.job import HOLD_OUT, Job
from emsd_tools.training.svr_search import FOLDS, CrossValidation, regression
from tests.outlook.ferry import load_kw, log_of, run, write_log

HEADER = Header(kind="hy-attn", period_s=10, look_back=48, horizon=6, drivers=("wind",))


@pytest.fixture(autouse=True)
def small_search(monkeypatch):
    for name, value in {"SEARCHED_ROWS": 100, "FITTED_ROWS": 500, "ITERATIONS": 1}.items():
        monkeypatch.setattr(icoa_svr, name, value)


@pytest.fixture(scope="module")
def windy():
    """A load that follows the wind six samples later, and a small network trained on it."""
    wind = np.random.default_rng(0).normal(10, 3, 4006)
    job = Job(
        "hy-attn", {"log": log_of(200 + 30 * wind[:-6], 10, wind=wind[6:])}, options={"outlook": 6, "driver": ("wind",)}
    )
    design = Design(width=24, fewest_steps=500, batch=32, epochs=0, rate=1e-2)
    return train(job, design, HEADER.look_back).weights, cases(job, HEADER, HOLD_OUT, 300)


def test_hy_attn_learns_from_a_driver_and_does_without_it_in_a_gap(windy):
    weights, unseen = windy

    def error_kw(**changes):
        deciles_kw = hy_attn.forward(weights, **unseen.inputs | changes)["forecast_kw"]
        assert (np.diff(deciles_kw, axis=1) > 0).all()
        return np.abs(deciles_kw[:, 4] - unseen.future_kw).mean()

    guess_kw, unread = np.abs(unseen.future_kw - 500).mean(), 0 * unseen.inputs["drivers_known"]
    assert error_kw() < 0.5 * guess_kw
    assert error_kw(drivers_known=unread) == error_kw(drivers_known=unread, drivers=unread + 1000) < 1.2 * guess_kw


def test_hy_attn_follows_a_level_and_a_spread_that_it_never_saw(windy):
    weights, unseen = windy
    larger = unseen.inputs | {"raw_kw": 5000 + 3 * unseen.inputs["raw_kw"]}
    median_kw = hy_attn.forward(weights, **larger)["forecast_kw"][:, 4]
    assert np.abs(median_kw - (5000 + 3 * unseen.future_kw)).mean() < 3 * unseen.future_kw.std()


def test_hy_attn_with_a_driver_exports_to_onnx(windy):
    assert to_onnx(Model(HEADER, windy[0]))[1] < 1e-6


def test_training_reads_a_window_as_the_ship_does():
    wind = np.arange(100.0)
    wind[60:65] = np.nan
    log = log_of(load_kw(100), 10, wind=wind)
    log.load_kw[50:53] = np.nan
    log = replace(log, times_us=log.times_us + (np.arange(100) > 20) * 10**11)  # a gap that was cut short
    trained_on = cut(log, HEADER, np.array([79])).inputs
    window = Window(79, log.time(79), log.load_kw[:80], log.load_kw[:80], {"wind": wind[:80]})
    aboard = read_inputs(WITH_DRIVERS, window, HEADER)
    aboard["drivers"] *= aboard["drivers_known"]
    np.testing.assert_equal(trained_on, aboard)


def test_no_case_has_a_future_outside_its_part_or_in_a_gap():
    log = log_of(load_kw(100), 10)
    log.load_kw[80] = np.nan
    assert list(usable_ends(log, HEADER, 70, 90)) == [69, 70, 71, 72, 73, 81, 82, 83]


def test_the_quick_folds_equal_scikit_learns_and_give_up_only_on_losers():
    rng = np.random.default_rng(0)
    rows, point = rng.random((103, 3)), np.array([0.5, 0.2])
    targets = np.sin(4 * rows.sum(axis=1)) + rng.normal(0, 0.1, 103)
    plain = -cross_val_score(regression(point), rows, targets, cv=FOLDS, scoring="neg_mean_squared_error").mean()
    cost = CrossValidation(rows, targets)
    assert plain / 10 <= cost(point, plain / 10) < 0.9 * plain
    assert cost(point, 1.1 * plain) == cost(point, math.inf) == pytest.approx(plain, rel=1e-2)


def test_icoa_svr_trains_a_30_sample_model_that_exports(tmp_path):
    log, out = write_log(tmp_path / "log.csv", 10, load_kw=500 + 90 * np.sin(np.arange(2000) / 9)), tmp_path / "m.npz"
    assert run("train", log, "--model", "icoa-svr", "--out", out, command=main).exit_code == 0
    scores = load_model(str(out), 10).header.card["held_out"]
    assert scores["mae_kw"] < scores["last_value_mae_kw"] / 2
    assert to_onnx(read_model(out))[1] < 1e-6


def test_an_outlook_model_is_trained_on_hours_and_never_on_the_held_out_part(tmp_path):
    kw, wind, models = np.repeat(load_kw(1200), 2), np.arange(2400.0) % 31, []
    for name, last_kw in (("a", kw[2040:]), ("b", 2 * kw[2040:])):
        log = write_log(tmp_path / f"{name}.csv", 1800, load_kw=np.append(kw[:2040], last_kw), wind=wind)
        options = "--model", "icoa-svr", "--outlook", 48, "--driver", "wind", "--out", tmp_path / f"{name}.npz"
        text = run("train", log, *options, command=main).stdout
        assert name == "b" or "It beats yesterday's profile" in text
        models.append(read_model(tmp_path / f"{name}.npz"))
    header = models[0].header
    assert (header.period_s, header.horizon, header.drivers) == (3600, 48, ("wind",))
    np.testing.assert_equal(models[0].weights, models[1].weights)
    assert to_onnx(models[0])[1] < 1e-6


def test_the_coyotes_find_a_better_spread_for_the_rbf_network_than_the_published_one(tmp_path):
    kw = [0.3]
    while len(kw) < 600:
        kw.append(3.56 * kw[-1] * (1 - kw[-1]))
    log, errors_kw = write_log(tmp_path / "log.csv", 10, load_kw=1000 * np.array(kw)), []
    for more in ((), ("--tune",)):
        run("train", log, "--model", "rbf", "--published", *more, "--out", tmp_path / "m.npz", command=main)
        errors_kw.append(read_model(tmp_path / "m.npz").header.card["held_out"]["mae_kw"])
    assert errors_kw[1] < 0.8 * errors_kw[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--model", "hy-attn", "--outlook", 24), "Give at least 339 samples at 3600 s (14 days)"),
        (("--model", "icoa-svr", "--driver", "tide"), "tide"),
        (("--model", "bp", "--outlook", 24), "--outlook does not apply to bp"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, options, words):
    log = write_log(tmp_path / "log.csv", load_kw=load_kw(100))
    result = run("train", log, *options, "--out", tmp_path / "m.npz", command=main)
    assert result.exit_code == 2 and words in result.stderr
