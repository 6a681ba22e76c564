import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from emsd_tools.cli import main
from emsd_tools.paper.experiment import ENTRANTS, Protocol, Trial, published_filter, trial, windows

LOAD_KW = 500 + 80 * np.sin(np.arange(150) / 4) + np.random.default_rng(0).normal(0, 5, 150)


@pytest.fixture(autouse=True)
def few_epochs(monkeypatch):
    for name, entrant in ENTRANTS.items():
        monkeypatch.setitem(ENTRANTS, name, replace(entrant, design=replace(entrant.design, epochs=5)))


def test_the_command_writes_both_protocols_at_all_three_splits_and_the_plots(tmp_path):
    result = CliRunner().invoke(main, ["paper", "--windows", "1", "--out", str(tmp_path)], catch_exceptions=False)
    text = (tmp_path / "results.md").read_text(encoding="utf-8")
    assert text in result.stdout
    assert "simulated" in text
    assert [text.count(f"| {split} | rbf, as published |") for split in ("120/30", "130/20", "110/40")] == [2, 2, 2]
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in ("filter.png", "forecasts.png"))


def test_only_the_one_step_protocol_sees_the_test_samples():
    other_kw = np.where(np.arange(150) < 120, LOAD_KW, 2 * LOAD_KW)
    for protocol in Protocol:
        one, other = (trial(load_kw, protocol, 120).forecasts_kw for load_kw in (LOAD_KW, other_kw))
        assert {(one[name] == other[name]).all() for name in one} == {protocol is Protocol.UNSEEN}


def test_the_scores_are_the_papers():
    found = Trial(Protocol.UNSEEN, 1, np.array([0.0, 100, 200, 400]), {"half": np.array([50.0, 100, 200])})
    assert found.scores("half") == pytest.approx((50, np.sqrt(52_500 / 3), 1))


def test_the_published_filter_wraps_around():
    glitched_kw = np.append(5000, LOAD_KW[1:])
    assert published_filter(glitched_kw).tolist() == [(LOAD_KW[-1] + LOAD_KW[1]) / 2, *LOAD_KW[1:]]


def test_a_window_with_a_gap_is_left_out():
    load_kw = np.arange(500.0)
    load_kw[160] = np.nan
    assert [window[0] for window in windows(load_kw, most=10)] == [0, 180, 210, 240, 270, 300, 330]
