import asyncio
import re

import pytest
from click.testing import CliRunner

from emsd.cli import main
from emsd.config import load_config
from emsd.config.devices import Transport
from emsd.sim.faults import Fault
from emsd.sim.server import DeviceServer

FLOAT = "address: 100, type: float32"
BREAKER = "address: 10, bit: 0"
CONFIG = """
devices: {{msb: {{url: "{url}"}}}}
load_kw: {{device: msb, {load}}}
gensets: [{{name: "[red]DG1", rated_kw: 1000, online: {{device: msb, {breaker}}}}}]
"""


@pytest.fixture
def probe(tmp_path):
    path = tmp_path / "ship.yaml"

    async def run(*faults, real=FLOAT, mapped=FLOAT, breaker=BREAKER, transport=Transport.TCP):
        """The device has the load where `real` says, and the configuration looks for it where `mapped` does."""
        path.write_text(CONFIG.format(url="tcp://127.0.0.1", load=real, breaker=BREAKER))
        async with DeviceServer(load_config(path).signals(), transport=transport) as server:
            server.update({"load_kw": 742, "[red]DG1.online": 1})
            for fault in faults:
                server.inject(fault)
            path.write_text(CONFIG.format(url=server.url, load=mapped, breaker=breaker))
            return await asyncio.to_thread(CliRunner().invoke, main, ["probe", "--config", str(path)])

    return run


@pytest.mark.parametrize("transport", list(Transport))
async def test_each_signal_is_shown_with_its_words_value_and_time(probe, transport):
    result = await probe(transport=transport)
    assert result.exit_code == 0
    assert re.search(r"load_kw +msb +holding 100 float32 ABCD +4439 8000 +742 +\d+\.\d +ok", result.stdout)
    assert re.search(r"\[red\]DG1.online +msb +holding 10 bit 0 +0001 +1 ", result.stdout)


@pytest.mark.parametrize("transport", [Transport.TCP, Transport.RTU])
@pytest.mark.parametrize(
    ("faults", "remedy"),
    [
        ([Fault.OFF_BY_ONE], "address: 101"),
        ([Fault.OFF_BY_ONE, Fault.GAPS], "address: 101"),
        ([Fault.WRONG_ORDER], "order: CDAB"),
        ([Fault.WRONG_TYPE], "type: int32"),
        ([Fault.WRONG_SIGN], "scale: -1"),
        ([Fault.OFF_BY_ONE, Fault.WRONG_SIGN], "address: 101, scale: -1"),
    ],
)
async def test_a_wrong_mapping_gets_its_remedy(probe, transport, faults, remedy):
    result = await probe(*faults, transport=transport)
    assert result.exit_code == 1
    assert f"with {remedy} it reads 742 " in result.stdout


@pytest.mark.parametrize(
    ("real", "mapped", "remedy"),
    [
        (f"{FLOAT}, scale: 0.001", FLOAT, "scale: 0.001"),
        (f"{FLOAT}, table: input", FLOAT, "table: input"),
        (FLOAT, "address: 40101, type: float32", "table: holding, address: 100"),
        ("address: 99, type: float32", FLOAT, "address: 99"),
        ("address: 100, type: int16, scale: -1", "address: 100", "type: int16, scale: -1"),
    ],
)
async def test_a_misread_manual_gets_its_remedy(probe, real, mapped, remedy):
    assert f"with {remedy} it reads 742 " in (await probe(real=real, mapped=mapped)).stdout


async def test_a_loaded_bus_with_no_closed_breaker_is_doubted(probe):
    result = await probe(breaker="address: 10, bit: 1")
    assert "no breaker reads closed\n  with bit: 0 it reads 1" in result.stdout


async def test_no_remedy_reads_next_to_nothing(probe):
    result = await probe(Fault.WRONG_SIGN, breaker="address: 10, bit: 1")
    suggested_kw = [float(kw) for kw in re.findall(r"it reads (\S+)", result.stdout)]
    assert 742 in suggested_kw and min(suggested_kw) > 0.1


async def test_an_absent_device_is_reported_once(probe):
    result = await probe(Fault.UNPLUGGED)
    assert result.exit_code == 1
    assert "load_kw, [red]DG1.online: cannot connect: Connection refused\n" in result.stdout


def test_a_configuration_for_replay_has_nothing_to_probe(tmp_path):
    (tmp_path / "ship.yaml").write_text("load_kw: {column: P}")
    result = CliRunner().invoke(main, ["probe", "--config", str(tmp_path / "ship.yaml")])
    assert result.exit_code == 2 and "nothing to read" in result.stderr
