import json
import re
import signal
import subprocess
import time
import urllib.request

from click.testing import CliRunner

from emsd.cli import main
from tests.service.aboard import EMSD


def demo(*options):
    result = CliRunner().invoke(main, ["demo", "--speed", "10000", *options])
    assert result.exit_code == 0, result.output
    return result.stdout


def sections(jsonl):
    return [json.loads(line)["sections"][0] for line in jsonl.splitlines()]


def story(jsonl):
    return [(bus["load_kw"], bus["online"], bus["forecast"], bus["hint"]) for bus in sections(jsonl)]


def test_the_first_hundred_ticks_have_a_stop_and_a_start_that_the_ship_obeys(tmp_path):
    table = demo("--ticks", "100", "--jsonl", str(tmp_path / "advice.jsonl"))
    buses = sections((tmp_path / "advice.jsonl").read_text())
    assert len(buses) == 100 and {bus["status"] for bus in buses} == {"warming_up", "ok"}
    actions = [bus["hint"]["action"] for bus in buses]
    stop, start = actions.index("stop"), actions.index("start")
    assert buses[stop]["hint"]["gensets"][0] not in buses[stop + 1]["online"]
    assert buses[start]["hint"]["gensets"][0] in buses[start + 6]["online"]
    assert buses[stop]["hint"]["text"] in table and buses[start]["hint"]["text"] in table
    assert f"{buses[6]['forecast']['p50'][29]:.0f} (" in next(row for row in table.splitlines() if "0:01:00" in row)


def test_a_fault_comes_and_goes_at_its_ticks():
    buses = sections(demo("--ticks", "6", "--jsonl", "-", "--fault", "nan:load_kw@2-4"))
    assert [bus["status"] == "no_data" for bus in buses] == [0, 0, 1, 1, 0, 0]


def test_a_stalled_computer_changes_nothing_and_the_dashboard_is_up_until_sigterm():
    command = [*EMSD, "demo", "--jsonl", "-", "--speed", "1000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[1] for line in process.stderr if (found := re.search(r"Dashboard at (\S+)", line)))
            lines = [process.stdout.readline()]
            with urllib.request.urlopen(address, timeout=60) as page:
                assert page.headers.get_content_type() == "text/html"
            for _ in range(3):
                process.send_signal(signal.SIGSTOP)
                time.sleep(0.3)
                process.send_signal(signal.SIGCONT)
                lines += [process.stdout.readline() for _ in range(20)]
        finally:
            process.terminate()
            _, log = process.communicate(timeout=60)
    assert process.returncode == 0 and "Traceback" not in log
    assert story("".join(lines)) == story(demo("--ticks", "61", "--jsonl", "-"))


def test_a_wrong_fault_is_refused_before_a_file_is_made(tmp_path):
    result = CliRunner().invoke(main, ["demo", "--fault", "trip:DG9", "--jsonl", str(tmp_path / "advice.jsonl")])
    assert result.exit_code == 2 and "DG1, DG2" in result.stderr
    assert not list(tmp_path.iterdir())
