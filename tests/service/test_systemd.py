import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from emsd.service import systemd
from tests.service.aboard import until

UNIT = Path(__file__).parents[2] / "systemd" / "emsd.service"

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True, check=False)


@needs_systemd
def test_the_unit_is_clean(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/emsd/current/bin/emsd", sys.executable))
    verdict = analyze("verify", "--recursive-errors=no", unit)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")


@needs_systemd
def test_the_unit_is_exposed_by_at_most_2_and_may_use_serial_ports():
    verdict = analyze("security", "--offline=true", "--threshold=20", UNIT)
    assert verdict.returncode == 0
    assert "char-ttyUSB:rw" in verdict.stdout
    assert "Service potentially has access to hardware devices" in verdict.stdout


async def test_the_watchdog_starves_while_a_tick_is_overdue(monkeypatch):
    heard = []
    monkeypatch.setattr(systemd, "notify", heard.append)
    monkeypatch.setenv("WATCHDOG_USEC", "4000")
    async with systemd.supervised(tick_within_s=0.05) as ticked:
        await asyncio.sleep(0.06)
        heard.clear()
        await asyncio.sleep(0.03)
        assert heard == []
        await until(lambda: ticked() or "WATCHDOG=1" in heard)


def test_another_process_s_watchdog_is_not_fed(monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "4000")
    monkeypatch.setenv("WATCHDOG_PID", "0")
    assert systemd.watchdog_timeout_s() is None
