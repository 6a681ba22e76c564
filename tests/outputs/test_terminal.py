import asyncio

import pytest
from click.testing import CliRunner

from emsd.cli import main
from emsd.config.outputs import Address, Http
from emsd.outputs.modbus import serve_registers
from emsd.outputs.web import serve_web
from tests.outputs.plants import Watch, one_section
from tests.service.aboard import free_port

MARKUP = "[/red]:ship:"


async def status(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, main, ["status", *map(str, arguments)])


async def test_status_follows_the_daemon(tmp_path):
    watch = Watch(one_section(("DG1", "DG2", MARKUP)))
    async with serve_web(Http(Address("0")), watch.config, 3600) as site:
        result = await status(site.listener.port)
        assert (result.exit_code, result.output) == (1, "Error: No advice: emsd is starting\n")

        site.publish(*watch.read(850))
        (tmp_path / "emsd.yaml").write_text(f"outputs: {{http: '0.0.0.0:{site.listener.port}'}}")
        result = await status("--config", tmp_path / "emsd.yaml")
        assert result.exit_code == 0
        for words in (f"Start {MARKUP}: ", f"  {MARKUP}  standby", "850 kW; limit 810 kW", "ok, 4 of 4 signals read"):
            assert words in result.output

        site.publish(*watch.read_nothing())
        result = await status(f"http://{site.listener.address}/")
        assert result.exit_code == 1
        assert "lost, 0 of 4 signals read" in result.output


async def test_an_expired_hint_is_not_printed():
    async with serve_web(Http(Address("0")), one_section(), 1e-6) as site:
        site.publish(*Watch(one_section()).read(850))
        result = await status(site.listener.port)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "has expired" in result.stderr


async def test_no_daemon_or_the_wrong_port_is_said_plainly():
    async with serve_registers(Address("0"), one_section(), 30) as server:
        for port in (free_port(), server.listener.port):
            result = await status(port)
            assert result.exit_code == 1
            assert f"emsd does not answer at 127.0.0.1:{port}" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "either its ADDRESS"), (["eighty"], "ADDRESS: found 'eighty'"), (["--config", "emsd.yaml"], "outputs.http")],
)
async def test_bad_input_exits_2(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "emsd.yaml").write_text("stops: true")
    result = await status(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr
