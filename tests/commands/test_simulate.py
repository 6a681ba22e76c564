import asyncio
import csv

import pytest
from click.testing import CliRunner
from msgspec import structs

from emsd import daemon
from emsd.cli import main
from emsd.config import load_live_config
from emsd.plant import Mode
from emsd.sim.ship import Ship
from emsd.sources.modbus.poller import Poller
from tests.commands.test_demo import sections
from tests.service.aboard import EMSD, free_port


def simulate(*options):
    return CliRunner().invoke(main, ["simulate", *map(str, options)])


@pytest.fixture
async def serve(tmp_path):
    """Starts `emsd simulate` in another process, and returns the configuration that it writes."""
    processes = []

    async def start(*options):
        path = tmp_path / "ship.yaml"
        command = [*EMSD, "simulate", "--listen", "0", "--write-config", path, *options]
        processes.append(await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE))
        assert b"simulated" in await processes[-1].stdout.readline()
        return load_live_config(path)

    yield start
    for process in processes:
        process.terminate()
        assert await process.wait() == 0


def test_the_log_has_the_ships_values_and_says_that_it_is_simulated():
    rows = list(csv.DictReader(simulate("--log", "-", "--hours", 1, "--period", 60, "--seed", 4).stdout.splitlines()))
    ship = Ship(seed=4).record(60, 60)
    assert list(rows[0])[:2] == ["time", "load_kw"] and rows[1]["time"] == "2000-01-01T00:01:00Z"
    assert [float(row["load_kw"]) for row in rows] == ship["load_kw"].tolist()
    assert [float(row["wind_m_s"]) for row in rows] == ship["drivers.wind_m_s"].tolist()
    assert {row["source"] for row in rows} == {"simulated"}


def test_a_replay_of_the_log_with_the_written_configuration_has_the_ships_modes(tmp_path):
    log, config = tmp_path / "log.csv", tmp_path / "ship.yaml"
    simulate("--log", log, "--write-config", config, "--voyage", "short", "--hours", 1, "--period", 60)
    replay = CliRunner().invoke(main, ["replay", str(log), "--config", str(config), "--jsonl", "-"])
    assert {tuple(bus["modes"]) for bus in sections(replay.stdout)} == {(), ("manoeuvring",), ("dp",)}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--log", "kept.csv"], "left as it is"),
        (["--log", "no/such/folder.csv"], "cannot write"),
        (["--log", "-", "--fault", "silent"], "--fault is for serving"),
        (["--log", "-", "--ticks", 10**9], "the limit"),
        (["--ticks", 5, "--hours", 1], "not both"),
        (["--period", "nan"], "not a number"),
        (["--listen", "0", "--fault", "sillent"], "the choices are"),
        (["--listen", "0", "--device", "pms"], "the choices are msb"),
        (["--listen", "0", "--write-config", "kept.csv"], "left as it is"),
    ],
)
def test_bad_input_exits_2_and_loses_nothing(tmp_path, monkeypatch, options, complaint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.csv").write_text("mine")
    result = simulate(*options)
    assert result.exit_code == 2 and complaint in result.stderr
    assert (tmp_path / "kept.csv").read_text() == "mine"


async def test_the_written_configuration_reads_the_ship_over_a_serial_line(serve):
    config = await serve("--transport", "rtu", "--period", "3600")
    async with Poller(config.devices, config.signals()) as poller:
        readings = await poller.poll(30)
    assert readings["load_kw"] == readings["DG1.kw"] == pytest.approx(next(Ship().readings(10))["load_kw"])
    assert None not in readings.values() and config.stops is False


async def test_it_obeys_the_daemon_that_it_follows(serve):
    config = await serve("--follow", str(free_port()), "--speed", "100", "--voyage", "harbour")
    # In harbour the PMS needs one set, so only the daemon, with a rule that the ship does not know, starts a second.
    config = structs.replace(config, modes={"secured": Mode(when=True, min_sets=2)})
    buses = asyncio.Queue()
    running = asyncio.create_task(daemon.run(config, observers=[lambda _, a: buses.put_nowait(a.sections[0])]))
    hinted = set()
    try:
        async with asyncio.timeout(120):
            while len((bus := await buses.get()).online) < 2:
                hinted.update(bus.hint.gensets)
    finally:
        running.cancel()
        await asyncio.wait([running])
    assert bus.online[1] in hinted
