import numpy as np
import pytest
from click.testing import CliRunner

from emsd.schedule.cost import Capacity
from emsd.schedule.reach import without_lone_extremes
from emsd.schedule.risk import Past, assess, logits, shipped_weights, split
from emsd_tools.cli import main
from emsd_tools.risk.cases import outcome, plant_cases


def test_a_case_records_when_and_how_badly_the_limit_was_passed():
    future_kw = np.full(400, 50.0)
    future_kw[2:4] = 95, 120
    share, tried = map(split, outcome(future_kw, Capacity(90, 100), lead_ticks=2, period_s=60))
    assert (tried.hazard[:4].tolist(), share.hazard[:4].tolist()) == ([1, 1, 1, 0], [0, 0, 1, 0])
    assert (share.lead_short[2], share.lead_overload[2]) == (1, pytest.approx((0 + 3 / 5) / 2))


def test_the_shipped_network_is_calibrated_on_plants_that_it_never_saw():
    cases = [plant_cases(np.random.default_rng([1, seed]), 8) for seed in range(120)]
    features, shares, trials = (np.concatenate(part) for part in zip(*cases, strict=True))
    chances = 1 / (1 + np.exp(-logits(shipped_weights(), features)))
    expected, found = (split((part * trials).sum(axis=0)) for part in (chances, shares))
    assert expected.hazard.sum() == pytest.approx(found.hazard.sum(), rel=0.15)
    assert expected.spell_short == pytest.approx(found.spell_short, rel=0.15)


def test_the_risk_is_the_same_in_any_unit_and_knows_no_gap():
    load_kw = np.random.default_rng(0).normal(300, 30, 500)

    def hazard(kw, scale):
        return assess(
            shipped_weights(), Past(kw * scale, 10, 900 * scale), Capacity(405 * scale, 450 * scale), 6
        ).hazard

    assert hazard(load_kw, 1e-3) == pytest.approx(hazard(load_kw, 1e3), rel=1e-3)
    assert without_lone_extremes(np.array([5, np.nan, 90, 6, 0, 4, 99])).tolist() == [5, 90, 6, 4, 4, 99]


def test_one_command_rebuilds_it(tmp_path):
    result = CliRunner().invoke(main, ["risk", "--out", str(tmp_path), "--effort", "0.001"])
    assert result.exit_code == 0, result.output
    shapes = {name: array.shape for name, array in np.load(tmp_path / "risk.npz").items()}
    assert shapes == {name: array.shape for name, array in shipped_weights().items()}
    assert "40 random simulated plants" in (tmp_path / "risk.md").read_text()
