import asyncio
import csv
import json

import pytest
from click.testing import CliRunner

from emsd.cli import main
from emsd.sim.configuration import save_configuration
from emsd.sim.demo import run_demo
from emsd.sim.ship import Ship, ship_config
from emsd.sim.voyage import Leg, Phase

OUT_AND_BACK = (
    Leg(Phase.HARBOUR, 3, wind_m_s=5),
    Leg(Phase.MANOEUVRING, 3, wind_m_s=6, lever_pct=35),
    Leg(Phase.HARBOUR, 15, wind_m_s=5),
    Leg(Phase.TRANSIT, 5, wind_m_s=10, lever_pct=85),
    Leg(Phase.DP, 10, wind_m_s=18),
)


def write_samples(path, config, snapshots):
    columns = {name: signal.column or name for name, signal in config.signals().items() if not name.startswith("DG")}
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["time", *columns.values()])
        writer.writerows([snapshot.time.isoformat(), *map(snapshot.signals.get, columns)] for snapshot in snapshots)


def without_shares(advice):
    """Replay works out each set's share of the load, which live has passed through a float32 register."""
    return [genset.pop("kw") for genset in advice["sections"][0]["gensets"]]


def test_a_live_run_and_a_replay_of_its_samples_give_the_same_advice(tmp_path):
    config, snapshots, live = ship_config(), [], []
    observers = [lambda snapshot, _: snapshots.append(snapshot), lambda _, a: live.append(json.loads(a.to_json()))]
    asyncio.run(run_demo(Ship(1, OUT_AND_BACK), config, ticks=216, speed=10_000, observers=observers))
    assert {advice["sections"][0]["hint"]["action"] for advice in live} == {"start", "stop", "hold"}

    log, plant, out = tmp_path / "samples.csv", tmp_path / "ship.yaml", tmp_path / "advice.jsonl"
    write_samples(log, config, snapshots)
    save_configuration(config, plant)
    result = CliRunner().invoke(main, ["replay", str(log), "--config", str(plant), "--jsonl", str(out)])
    assert result.exit_code == 0, result.output

    for said, replayed in zip(live, map(json.loads, out.read_text().splitlines()), strict=True):
        assert without_shares(replayed) == pytest.approx(without_shares(said), rel=2e-5)
        assert replayed == said
