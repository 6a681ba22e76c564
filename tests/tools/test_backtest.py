import csv
from datetime import timedelta

import pytest
from click.testing import CliRunner
from distributed import LocalCluster

from emsd.plant import Genset, Plant
from emsd.replay import Policy
from emsd_tools.cli import main
from tests.replay.sailing import START, log_of, sail, steps

LOAD_KW = steps((200, 50), (480, 30))
FLEET = """
models: [rbf]
ships:
  - {name: "=Aurora", logs: "aurora-*.csv", config: aurora.yaml}
  - {name: Borealis, logs: [borealis.csv], load: [Bus], unit: MW}
"""


def write_log(path, header, rows, scale=1):
    lines = (f"{(START + timedelta(seconds=10 * row)).isoformat()},{LOAD_KW[row] * scale}\n" for row in rows)
    path.write_text(f"time,{header}\n" + "".join(lines))


@pytest.fixture
def fleet(tmp_path):
    write_log(tmp_path / "aurora-1.csv", "load_kw", range(40))
    write_log(tmp_path / "aurora-2.csv", "load_kw", range(40, 80))
    write_log(tmp_path / "borealis.csv", "Bus", range(80), scale=1e-3)
    (tmp_path / "aurora.yaml").write_text("gensets: [{name: DG1, rated_kw: 500}, {name: DG2, rated_kw: 500}]")
    (tmp_path / "fleet.yaml").write_text(FLEET)
    return tmp_path / "fleet.yaml"


def backtest(fleet, *options):
    result = CliRunner().invoke(main, ["backtest", str(fleet), "--out", "-", *options])
    return result, list(csv.DictReader(result.stdout.splitlines()))


def assert_as_replayed(aurora, borealis):
    findings = sail(log_of(LOAD_KW), Plant(gensets=(Genset("DG1", 500), Genset("DG2", 500))))[2]
    assert (aurora["ship"], aurora["periods"], aurora["pms_short_min"]) == ("'=Aurora", "80", "1.5")
    assert float(aurora["emsd_cost"]) == pytest.approx(findings.outcomes[Policy.EMSD].cost, abs=1e-3)
    assert float(aurora["error_ratio"]) == pytest.approx(findings.accuracy.error_ratio, abs=1e-3)
    assert (borealis["periods"], borealis["emsd_cost"], borealis["error"]) == ("80", "", "")


def test_every_ship_by_every_model_and_one_bad_ship_costs_only_its_rows(fleet):
    fleet.write_text(FLEET + "  - {name: Lost, logs: lost.csv}\n")
    result, rows = backtest(fleet, "--model", "rbf", "--model", "bp", "--jobs", "2")
    assert [(row["ship"][-4:], row["model"]) for row in rows] == [
        (ship, model) for ship in ("rora", "alis", "Lost") for model in ("rbf", "bp")
    ]
    assert_as_replayed(rows[0], rows[2])
    assert result.exit_code == 2
    assert all("lost.csv: No such file" in text for text in (rows[4]["error"], result.stderr))


def test_the_same_jobs_on_a_dask_cluster(fleet):
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        result, rows = backtest(fleet, "--dask", cluster.scheduler_address)
    assert result.exit_code == 0, result.output
    assert_as_replayed(*rows)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (FLEET.replace("Borealis", "=Aurora"), (), "used twice"),
        (FLEET.replace("unit:", "units:"), (), "did you mean `unit`"),
        (FLEET.replace("MW", "hp"), (), "W, kW or MW"),
        ("ships: []", (), "empty"),
        (FLEET, ("--out", "aurora-2.csv"), "is an input"),
    ],
)
def test_a_bad_fleet_is_refused_before_any_work(fleet, monkeypatch, text, options, message):
    monkeypatch.chdir(fleet.parent)
    fleet.write_text(text)
    result, rows = backtest(fleet, *options)
    assert (result.exit_code, rows) == (2, [])
    assert message in result.stderr
