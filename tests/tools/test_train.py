import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from emsd.cli import main as emsd
from emsd.forecast.models import SHIPPED_FOLDER, read_model
from emsd_tools.cli import main as tools
from emsd_tools.training import adaptive, lagged
from emsd_tools.training.descent import Schedule, stop_early
from emsd_tools.training.job import FIT, VALIDATE, Job
from emsd_tools.training.mixtures import random_load
from tests.replay.sailing import log_of

SWELL_KW = 500 + 100 * np.sin(np.arange(800) / 3) + np.random.default_rng(0).normal(0, 3, 800)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "log.csv", SWELL_KW)
    write_log(tmp_path / "short.csv", SWELL_KW[:90])
    write_log(tmp_path / "slow.csv", SWELL_KW, period_s=60)
    return tmp_path


def write_log(path, load_kw, period_s=10):
    times = (datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=period_s * row) for row in range(len(load_kw)))
    rows = (f"{time.isoformat()},{kw:.2f}\n" for time, kw in zip(times, load_kw, strict=True))
    path.write_text("time,load_kw\n" + "".join(rows))


def run(command, line, exit_code=0):
    result = CliRunner().invoke(command, line.split(), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def medians_kw(model):
    lines = run(emsd, f"replay short.csv --model {model} --jsonl -").stdout.splitlines()
    return np.array([json.loads(line)["sections"][0]["forecast"]["p50"] for line in lines])


@pytest.mark.parametrize(
    "options", ["bp --lags 8", "rbf --trainer incremental", "elman --trainer lm --hidden 4", "adaptive"]
)
def test_a_model_is_trained_exported_and_replayed(folder, monkeypatch, options):
    monkeypatch.setattr(adaptive, "FINE_TUNING", Schedule(steps=2, batch=16, rate=1e-4))
    monkeypatch.setattr(lagged, "SCHEDULE", Schedule(steps=40, batch=32, rate=2e-3))
    card = run(tools, f"train log.csv --model {options} --out ship.npz").stdout
    assert "a period of 10 s only" in card
    assert '"the load stays as it is"' in card
    held_out = read_model(folder / "ship.npz").header.card["held_out"]
    assert held_out["mae_kw"] < 0.3 * held_out["last_value_mae_kw"]
    run(tools, "export ship.npz --onnx ship.onnx")
    assert medians_kw("ship.onnx") == pytest.approx(medians_kw("ship.npz"), abs=0.02)
    assert "period of 10 s, not 60 s" in run(emsd, "replay slow.csv --model ship.onnx", exit_code=2).stderr


def test_the_weights_depend_on_the_seed_and_not_on_the_held_out_part(folder):
    write_log(folder / "other.csv", np.where(np.arange(800) < 680, SWELL_KW, 50))

    def weights(log, seed):
        run(tools, f"train {log} --model bp --trainer lm --hidden 3 --seed {seed} --out ship.npz")
        return read_model(folder / "ship.npz").weights["in"].tolist()

    assert weights("log.csv", 1) == weights("other.csv", 1) != weights("log.csv", 2)


def test_no_origin_spans_a_gap_or_sees_past_its_part():
    load_kw = np.arange(1000.0)
    load_kw[[200, 201, 760]] = np.nan
    job = Job("bp", {"log": log_of(load_kw)})
    for part, (first, end) in {FIT: (0, 700), VALIDATE: (700, 850)}.items():
        for stretch_kw, at in job.origins(part, 1000):
            assert (np.diff(stretch_kw[: at + 31]) == 1).all()
            assert first <= stretch_kw[at + 1] < stretch_kw[at + 30] < end


def test_training_stops_early_and_keeps_the_best_stage():
    errors = iter([5, 3, 4, 4, 1])
    assert stop_early(({"error": error} for error in errors), lambda weights: weights["error"], 2) == ({"error": 3}, 1)
    assert list(errors) == [1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train log.csv --model lstm --out m.npz", "should be one of adaptive"),
        ("train log.csv --model bp --out m.pkl", "should end in .npz"),
        ("train log.csv --model bp --out nowhere/m.npz", "cannot be written"),
        ("train log.csv --model bp --spread 2 --out m.npz", "--spread does not apply to bp"),
        ("train log.csv --model rbf --trainer lm --out m.npz", "adam, exact, incremental"),
        ("train log.csv --model rbf --spread nan --out m.npz", "--spread"),
        ("train short.csv --model bp --out m.npz", "too little to train on"),
        ("train log.csv slow.csv --model bp --out m.npz", "train on them apart"),
        ("export log.csv --onnx m.onnx", "no .npz file"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(folder, line, cause):
    assert cause in run(tools, line, exit_code=2).stderr
    assert not list(folder.glob("m.*"))


def test_the_firmware_command_rebuilds_the_default_in_its_shipped_shape(folder):
    run(tools, "firmware adaptive --effort 0.0001 --out models")
    assert sorted(path.name for path in (folder / "models").iterdir()) == [
        "adaptive.md",
        "adaptive.npz",
        "adaptive.onnx",
    ]
    built, shipped = (read_model(place / "adaptive.npz").weights for place in (folder / "models", SHIPPED_FOLDER))
    assert {name: array.shape for name, array in built.items()} == {
        name: array.shape for name, array in shipped.items()
    }


def test_random_loads_are_seeded_and_never_negative_or_infinite():
    loads_kw = np.array([random_load(np.random.default_rng(seed % 100), 500) for seed in range(101)])
    assert np.array_equal(loads_kw[0], loads_kw[100], equal_nan=True)
    assert 0 <= np.nanmin(loads_kw) < np.nanmax(loads_kw) < np.inf
