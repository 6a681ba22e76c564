"""The daemon's outlook. Its period is an hour's quarter here, so that days pass quickly."""

import asyncio
import json
import subprocess
import sys
import threading
from contextlib import asynccontextmanager
from datetime import timedelta

import aiohttp
import pytest

from emsd.config.outlook import OutlookSettings
from emsd.config.outputs import Address, Http
from emsd.outlook.forecaster import Forecaster
from emsd.outputs.web import serve_web
from emsd.snapshot import Snapshot
from tests.outlook.ferry import MONDAY, load_kw, run, write_model
from tests.outputs.plants import Watch, one_section
from tests.service.aboard import DEADLINE_S, emsd, free_port, plant_in

PLANT = one_section(period_s=900, outlook=OutlookSettings("yesterday"))


def sail(site, ticks, **signals):
    _, advice = Watch(PLANT).read(300)
    for tick in ticks:
        time = MONDAY + timedelta(minutes=15 * tick)
        site.publish(Snapshot(tick, time, {"load_kw": load_kw(200, noise_kw=0)[tick // 4]} | signals), advice)


async def reply_with(address, words):
    async with asyncio.timeout(DEADLINE_S), aiohttp.ClientSession(f"http://{address}") as client:
        while True:
            try:
                async with client.get("/api/outlook") as reply:
                    if words in await reply.text():
                        return reply.status, await reply.json()
            except aiohttp.ClientConnectionError:
                pass
            await asyncio.sleep(0.02)


@asynccontextmanager
async def serving(plant=PLANT):
    async with serve_web(Http(Address("0")), plant, 3600) as site:
        yield site, site.listener.address


async def test_it_asks_for_history_and_then_follows_the_hours_and_the_sets():
    async with serving() as (site, address):
        sail(site, range(41))
        status, _ = await reply_with(address, "needs 71 hours of history (3 days), and has 10")
        assert status == 503
        sail(site, range(41, 4 * 96 + 1))
        status, outlook = await reply_with(address, '"hours":[{"time":"2027-01-08T00:00:00Z"')
        assert status == 200 and [len(hour["gensets"]) for hour in outlook["hours"][4:8]] == [1, 1, 3, 3]
        sail(site, [4 * 96 + 1], **{"DG1.available": 0})
        _, outlook = await reply_with(address, '"unavailable":["DG1"]')
        assert outlook["hours"][0]["gensets"] == ["DG2"] and outlook["hours"][6]["short"]
        sail(site, [4 * 97])
        await reply_with(address, '"hours":[{"time":"2027-01-08T01:00:00Z"')


async def test_a_model_that_hangs_and_then_fails_holds_up_no_tick(monkeypatch):
    asked, released = threading.Event(), threading.Event()

    def hang(*_):
        asked.set()
        released.wait(DEADLINE_S)
        raise ArithmeticError

    monkeypatch.setattr(Forecaster, "forecast", hang)
    async with serving() as (site, address):
        sail(site, [0])
        assert await asyncio.to_thread(asked.wait, DEADLINE_S)
        sail(site, range(1, 50))
        await reply_with(address, "being prepared")
        released.set()
        assert (await reply_with(address, "the outlook failed"))[0] == 503


async def test_without_the_key_there_is_none():
    async with serving(one_section()) as (_, address):
        assert (await reply_with(address, "no outlook is configured"))[0] == 404


def test_the_default_daemon_imports_none_of_it():
    code = "import sys, emsd.daemon, emsd.outputs.web; sys.exit(any('emsd.outlook.' in m for m in sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


async def test_the_journal_serves_the_command_and_the_next_start_unless_the_load_was_mapped_anew(tmp_path, monkeypatch):
    times = (MONDAY + timedelta(minutes=30 * tick) for tick in range(10**6))
    monkeypatch.setattr("emsd.service.pace.Pace.label", lambda _: next(times))
    async with plant_in(tmp_path) as aboard:
        await aboard.record(150, period_s=1800)
        recorded = json.loads(run("outlook", aboard.state, "--json").stdout)
        assert recorded["hours"][0]["time"] == "2027-01-07T03:00:00Z" and recorded["hours"][0]["gensets"]

        async def restarted(words, **changes):
            address = f"127.0.0.1:{free_port()}"
            settings = {"outlook": {"model": "yesterday"}, "outputs": {"http": address}, "state_dir": aboard.state}
            daemon = asyncio.create_task(aboard.advise(None, poll_s=8, period_s=1800, **settings | changes))
            try:
                return await reply_with(address, words)
            finally:
                daemon.cancel()
                await asyncio.gather(daemon, return_exceptions=True)

        assert await restarted("hours") == (200, recorded)
        await restarted("and has 0", load_kw={"device": "msb", "address": 0, "type": "float32", "scale": 10})


@pytest.mark.parametrize("command", ["check", "run"])
async def test_a_model_whose_driver_is_not_mapped_is_refused_at_the_start(tmp_path, command):
    write_model(tmp_path / "day.npz", wind=load_kw(99))
    async with plant_in(tmp_path) as aboard:
        config = aboard.write_config(outlook={"model": "day.npz"}, outputs={"http": 0})
        result = await asyncio.to_thread(emsd, command, "--config", config)
    assert result.returncode == 2 and "needs wind, which `drivers` does not map" in result.stderr
