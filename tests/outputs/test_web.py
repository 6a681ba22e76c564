import asyncio
import json
import logging
import subprocess
import sys
from contextlib import asynccontextmanager, closing

import aiohttp
import jsonschema
import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from emsd.cli import main
from emsd.config.outputs import Address, HostName, Http
from emsd.outputs import metrics
from emsd.outputs.listener import MAX_CLIENTS
from emsd.outputs.web import ROUTES, serve_web
from tests.manual import assert_generated, table
from tests.outputs.plants import Watch, one_section, two_sections
from tests.service.aboard import DEADLINE_S

ODD_NAME = 'a"} 1 \\ <b>é'


@asynccontextmanager
async def served(plant, valid_s=3600):
    async with (
        serve_web(Http(Address("0"), (HostName("EMS.ship.lan"),)), plant, valid_s) as site,
        aiohttp.ClientSession(f"http://{site.listener.address}") as client,
    ):
        yield site, client


async def get(client, path, **options):
    async with client.get(path, **options) as reply:
        return reply.status, await reply.text()


async def scrape(client):
    families = text_string_to_metric_families((await get(client, "/metrics"))[1])
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


async def test_the_api_follows_each_tick():
    watch = Watch(one_section())
    async with served(watch.config) as (site, client):
        assert await get(client, "/api/advice") == (503, '{"error":"there is no advice yet"}')
        for load_kw in (500, 850):
            snapshot, advice = watch.read(load_kw)
            site.publish(snapshot, advice)
            assert await get(client, "/api/advice") == (200, advice.to_json().decode())
            history = json.loads((await get(client, "/api/history"))[1])
        assert [sample["sections"][0]["load_kw"] for sample in history["samples"]] == [500, 850]
        assert history["hints"][0]["hint"]["gensets"] == ["DG3"]
        assert (await get(client, "/health"))[0] == 200
        site.publish(*watch.read_nothing())
        status, body = await get(client, "/health")
        assert (status, json.loads(body)["problems"]) == (503, ["section main has no load"])


async def test_an_expired_advice_is_served_nowhere():
    async with served(one_section(), valid_s=0.01) as (site, client):
        site.publish(*Watch(one_section()).read(850))
        await asyncio.sleep(0.02)
        assert await get(client, "/api/advice") == (503, '{"error":"the last advice has expired"}')
        assert (await get(client, "/health"))[0] == 503
        assert json.loads((await get(client, "/api/overview"))[1])["view"] is None
        assert await scrape(client) == {
            ("emsd_advice_valid",): 0,
            ("emsd_advice_age_seconds",): pytest.approx(60, abs=60),
        }


async def test_metrics_keep_names_as_text_and_leave_out_what_is_missing():
    watch = Watch(one_section(("DG1", "DG2", ODD_NAME)))
    async with served(watch.config) as (site, client):
        site.publish(*watch.read(850))
        values = await scrape(client)
        assert values["emsd_section_load_kw", "main"] == 850
        assert (values["emsd_section_action", "start", "main"], values["emsd_section_action", "stop", "main"]) == (1, 0)
        assert values["emsd_genset_state", ODD_NAME, "standby"] == 1
        site.publish(*watch.read_nothing())
        values = await scrape(client)
        assert ("emsd_section_load_kw", "main") not in values
        assert (values["emsd_link_up", "msb"], values["emsd_link_missed_reads_total", "msb"]) == (0, 4)


async def test_the_schema_admits_real_advice_and_no_other():
    schema = json.loads(CliRunner().invoke(main, ["schema"]).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator, watch = jsonschema.Draft202012Validator(schema), Watch(two_sections())
    for _, advice in (watch.read(100, 440), watch.read(100, 440, tied=True), watch.read_nothing()):
        said = json.loads(advice.to_json())
        validator.validate(said)
    assert not validator.is_valid(said | {"schema": 2})
    said["sections"][0]["hint"]["action"] = "trip"
    assert not validator.is_valid(said)
    async with served(watch.config) as (_, client):
        assert json.loads((await get(client, "/api/schema"))[1]) == schema


async def test_a_foreign_name_that_points_here_reads_nothing():
    async with served(one_section()) as (site, client):
        site.publish(*Watch(one_section()).read(850))
        for host in ("evil.example", "evil.example:8080", "127.0.0.1.evil.example", "localhost.evil.example", ""):
            for path in ("/", *ROUTES):
                assert (await get(client, path, headers={"Host": host}))[0] == 421
        for host in ("localhost:8080", "192.168.1.20", "[::1]:8080", "ems.ship.LAN.:80"):
            async with client.get("/api/advice", headers={"Host": host, "Origin": "http://evil.example"}) as reply:
                assert reply.status == 200
                assert "Access-Control-Allow-Origin" not in reply.headers
                assert reply.headers["Cross-Origin-Resource-Policy"] == "same-origin"


async def test_it_takes_no_command_and_serves_no_other_file():
    async with served(one_section()) as (_, client):
        for method in ("POST", "PUT", "PATCH", "DELETE", "OPTIONS"):
            async with client.request(method, "/api/advice") as reply:
                assert reply.status == 405
        for path in ("/web.py", "/..%2Fweb.py", "/dashboard/"):
            assert (await get(client, path))[0] == 404


async def test_a_malformed_request_reaches_no_log(caplog):
    caplog.set_level(logging.WARNING)
    async with served(one_section()) as (site, _):
        reader, writer = await asyncio.open_connection("127.0.0.1", site.listener.port)
        with closing(writer):
            writer.write(b"GET / HTTP/1.1\r\nAuthorization: Basic hunter2\x00\r\n\r\n")
            assert b" 400 " in await asyncio.wait_for(reader.readline(), DEADLINE_S)
    assert caplog.text == ""


async def test_a_client_that_leaves_as_its_download_begins_reaches_no_log(caplog, monkeypatch):
    loop = asyncio.get_running_loop()
    sendfile = loop.sendfile
    monkeypatch.setattr(loop, "sendfile", lambda transport, *file: transport.abort() or sendfile(transport, *file))
    async with served(one_section()) as (_, client):
        with pytest.raises(aiohttp.ClientError):
            await get(client, "/plotly.min.js")
    assert caplog.text == ""


async def test_stalled_downloads_give_way_and_do_not_hold_up_the_end(caplog):
    caplog.set_level(logging.WARNING)
    stalled = []
    async with asyncio.timeout(DEADLINE_S), served(one_section()) as (site, client):
        for _ in range(MAX_CLIENTS + 10):
            reader, writer = await asyncio.open_connection("127.0.0.1", site.listener.port, limit=1024)
            writer.write(b"GET /plotly.min.js HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert b" 200 " in await reader.readline()
            stalled.append((reader, writer))
        status, library = await get(client, "/plotly.min.js")
        assert (status, "plotly.js v" in library[:40]) == (200, True)
        assert len(await stalled[0][0].read()) < len(library)
    for _, writer in stalled:
        writer.close()
    assert caplog.text == ""


@pytest.mark.parametrize(("named", "imported"), [("modbus", []), ("http", ["aiohttp"])])
def test_only_a_named_output_is_imported_and_plotly_never(named, imported):
    script = f"""
import asyncio, sys
from emsd.config import Config, Outputs
from emsd.outputs.network import open_network_outputs
async def main():
    async with open_network_outputs(Config(outputs=Outputs({named}="0")), 30) as publishers:
        print(len(publishers), sorted(sys.modules.keys() & {{"aiohttp", "paho", "plotly", "rich"}}))
asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"1 {imported}\n"


def test_the_manual_has_the_routes():
    rows = [(f"`{path}`", handler.__doc__) for path, handler in ROUTES.items()]
    assert_generated("outputs.md", "routes", table(["GET", "Gives"], rows))


def test_the_manual_has_the_metrics():
    groups = {None: metrics.DAEMON, "section": metrics.SECTION, "genset": metrics.GENSET, "device": metrics.DEVICE}
    rows = [
        (f"`{family.name}`", ", ".join(filter(None, [label, family.label])), family.meaning)
        for label, families in groups.items()
        for family in families
    ]
    assert_generated("outputs.md", "metrics", table(["Metric", "Labels", "Meaning"], rows))
