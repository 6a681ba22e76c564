"""The papers' experiments, run quickly on made-up data under the real files' names."""

import re
from datetime import UTC, datetime

import numpy as np
import pytest

from emsd_tools.cli import main
from emsd_tools.day_ahead import attention, svr_accuracy
from emsd_tools.day_ahead.contest import DECEMBER, FILE, Contest
from emsd_tools.day_ahead.finding import Setting
from tests.outlook.ferry import load_kw, log_of, run, write_log

NOVEMBER = datetime(2013, 11, 1, tzinfo=UTC)


def cells(text, name):
    return re.search(rf"\| {re.escape(name)} \| (.*) \|", text)[1].split(" | ")


def test_a_month_is_rolled_forward_and_written_with_its_plot(tmp_path):
    write_log(tmp_path / FILE, start=NOVEMBER, load_mw=load_kw(800, 1000, noise_kw=5), temp_mean_c=np.arange(800) % 9)
    options = "--out", tmp_path / "out", "--only", "month", "--quick"
    assert run("rerun", "icoa-svr", tmp_path, *options, command=main).exit_code == 0
    text = (tmp_path / "out" / "month.md").read_text()
    assert all(0.3 < float(cells(text, name)[0]) < 3 for name in svr_accuracy.ENTRANTS)
    assert (tmp_path / "out" / "month.png").read_bytes().startswith(b"\x89PNG")


def test_no_day_is_forecast_from_itself_or_a_later_one(tmp_path):
    forecasts_kw = []
    for factor in (1, 2):
        load_mw = load_kw(800) * np.where(np.arange(800) < 31 * 24, 1, factor)
        write_log(tmp_path / FILE, start=NOVEMBER, load_mw=load_mw)
        setting, entrant = Setting(tmp_path, quick=True), svr_accuracy.ENTRANTS["ICOA-SVR"]
        forecasts_kw.append(svr_accuracy.roll(entrant, Contest(setting), DECEMBER, 3, 5, setting).forecasts_kw)
    assert list((forecasts_kw[0] == forecasts_kw[1]).all(axis=1)) == [True, True, False]


def test_the_searches_are_compared_on_equal_terms(tmp_path):
    write_log(tmp_path / FILE, start=datetime(2011, 11, 1, tzinfo=UTC), load_mw=load_kw(800))
    options = "--out", tmp_path, "--only", "convergence", "--only", "speed", "--quick"
    text = run("rerun", "icoa-svr", tmp_path, *options, command=main).stdout
    assert "Median after 65" in text and float(cells(text, "Differential evolution")[2]) < 20
    ours, plain = (float(cells(text, name)[-1]) for name in ("emsd's search", "`cross_val_score`"))
    assert ours == pytest.approx(plain, rel=0.01)


def test_every_rival_is_scored_on_each_window_of_the_last_fifth(tmp_path):
    log = log_of(load_kw(1500), demand=np.roll(load_kw(1500, seed=1), -24))
    header = attention.Header(look_back=24, horizon=24, drivers=("demand",))
    task = attention.Task(log, header, Setting(tmp_path, quick=True))
    truths_kw = task.cases(attention.TEST).future_kw
    assert len(truths_kw) == 300 - 23 and truths_kw[0, 0] == log.load_kw[1200]
    methods = attention.RIVALS | {"Transformer": attention.plain_transformer}
    scores = attention.compare(methods, task, attention.drawn(["ferry"])[1][0])
    assert scores["Linear"][0] < 0.01 < scores["Yesterday's profile"][0] < scores["Transformer"][0] < 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("hy-attn",), "epf_np.csv"),
        (("hy-attn", "--only", "day"), "should be one of markets, kansai"),
        (("icoa-svr",), "should have every hour from 2011-10-18"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, arguments, words):
    write_log(tmp_path / FILE, load_mw=load_kw(100))
    result = run("rerun", arguments[0], tmp_path, "--out", tmp_path, *arguments[1:], command=main)
    assert result.exit_code == 2 and words in result.stderr
