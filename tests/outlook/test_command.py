import json

import numpy as np
import pytest

from tests.outlook.ferry import load_kw, run, write_log, write_model

GENSETS = [{"name": name, "rated_kw": 450} for name in ("DG1", "DG2", "[bold]DG3")]


@pytest.fixture
def log(tmp_path):
    """Five days, at ten minutes."""
    return write_log(tmp_path / "log.csv", 600, load_kw=np.repeat(load_kw(120), 6))


def config(folder, **more):
    (path := folder / "emsd.yaml").write_text(json.dumps({"gensets": GENSETS} | more))
    return path


def test_a_ferry_can_service_a_set_at_night(log, tmp_path):
    outlook = json.loads(run("outlook", log, "--config", config(tmp_path), "--hours", 48, "--json").stdout)
    assert [len(hour["gensets"]) for hour in outlook["hours"]] == 2 * ([1] * 6 + [3] * 14 + [1] * 4)
    assert {"genset": "DG2", "start": "2027-01-09T20:00:00Z", "end": "2027-01-10T06:00:00Z"} in outlook[
        "service_windows"
    ]


def test_the_table_shows_names_as_they_are_and_hours_that_are_short(log, tmp_path):
    text = run("outlook", log, "--config", config(tmp_path, max_load_pct=70), "--service-hours", 6).stdout
    assert "SHORT with 3" in text
    assert "[bold]DG3: Sat 09 Jan 00:00 to Sat 09 Jan 06:00" in text
    assert "20:00 to" not in text


def test_without_a_plant_it_only_forecasts(log):
    text = run("outlook", log).stdout
    assert "The 24 hours from 2027-01-09 00:00 UTC" in text and "Give --config" in text


def test_the_configured_model_lies_beside_the_configuration_and_finds_its_driver(tmp_path):
    wind = np.arange(300.0) % 17
    write_model(tmp_path / "day.npz", wind=wind)
    path = config(tmp_path, outlook={"model": "day.npz"})
    result = run("outlook", write_log(tmp_path / "log.csv", load_kw=load_kw(300), wind=wind), "--config", path)
    assert "icoa-svr beats yesterday's profile" in result.stdout
    result = run("outlook", write_log(tmp_path / "calm.csv", load_kw=load_kw(300)), "--config", path)
    assert result.exit_code == 2 and "wind" in result.stderr


@pytest.mark.parametrize(
    ("outlook", "words"),
    [
        ({"model": "yesterday", "hours": 100}, "needs 147 hours of history (7 days), and has 120"),
        ({"model": "yesterday", "modes": ["dp"]}, "outlook.modes: found 'dp'"),
        ({"model": "lost.npz"}, "lost.npz cannot be used as a model: there is no such file"),
        ({"model": "hy-attn"}, "train --outlook"),
    ],
)
def test_bad_input_exits_2_with_its_cause(log, tmp_path, outlook, words):
    result = run("outlook", log, "--config", config(tmp_path, outlook=outlook))
    assert result.exit_code == 2 and words in result.stderr
