import json
from datetime import timedelta

import pytest
from click.testing import CliRunner

from emsd.cli import main
from tests.replay.sailing import START, steps

LOADS = steps((200, 50), (480, 30)).tolist()
GENSETS = "gensets: [{name: DG1, rated_kw: 500}, {name: DG2, rated_kw: 500}]"
LIVE = """
stops: true
state_dir: state
devices: {msb: {url: "tcp://127.0.0.1:9"}}
load_kw: {device: msb, address: 0, scale: 0.1}
modes: {dp: {when: {device: msb, address: 3}, min_sets: 2}}
gensets:
  - {name: DG1, rated_kw: 500, online: {device: msb, address: 1}, available: {device: msb, address: 4}}
  - {name: DG2, rated_kw: 500, online: {device: msb, address: 2}, auto: {device: msb, address: 5}}
"""


def prepare(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "plant.yaml").write_text(GENSETS)
    write_log(folder, dict(enumerate(LOADS)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    prepare(tmp_path, monkeypatch)
    return tmp_path


def write_log(folder, loads, header="load_kw", period_s=10):
    rows = (f"{(START + timedelta(seconds=period_s * row)).isoformat()},{kw}\n" for row, kw in loads.items())
    (folder / "log.txt").write_text(f"time,{header}\n" + "".join(rows))


def replay(*options):
    return CliRunner().invoke(main, ["replay", "log.txt", "--config", "plant.yaml", "--model", "rbf", *options])


def sections_in(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line)["sections"][0] for line in result.stdout.splitlines()]


def advised():
    return sections_in(replay("--jsonl", "-"))


@pytest.fixture(scope="module")
def sections(tmp_path_factory):
    """The advice on the plain log and plant."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        prepare(tmp_path_factory.mktemp("plain"), monkeypatch)
        return advised()


def test_one_advice_per_period_and_a_plant_that_obeys(sections):
    assert [section["load_kw"] for section in sections] == LOADS
    hinted = next(tick for tick, section in enumerate(sections) if section["hint"]["action"] == "start")
    assert [section["online"] for section in sections[hinted + 5 : hinted + 7]] == [["DG1"], ["DG1", "DG2"]]


def test_a_gap_is_no_data(folder):
    write_log(folder, {row: kw for row, kw in enumerate(LOADS) if not 40 <= row < 45})
    assert [tick for tick, section in enumerate(advised()) if section["status"] == "no_data"] == list(range(40, 45))


def test_no_advice_depends_on_a_later_row(folder, sections):
    write_log(folder, dict(enumerate(LOADS[:55] + [900] * 10)))
    assert advised()[:55] == sections[:55]


def test_a_live_configuration_replays_a_plain_log(folder, sections):
    (folder / "plant.yaml").write_text(LIVE)
    result = replay("--jsonl", "-")
    assert sections_in(result) == sections
    assert "not mapped: DG1.online, DG1.available, DG2.online, DG2.auto, dp.when" in result.stderr
    assert not (folder / "state").exists()


def test_the_closing_table_compares_and_marks_a_coarse_log(folder):
    shown = replay().stdout
    assert all(words in shown for words in ("PMS alone", "Minutes short of reserve", "the load stays as it is"))
    assert "indicative" not in shown
    write_log(folder, dict(enumerate(LOADS[:5])), "[red]Power[/]\x1b[2J", period_s=60)
    shown = replay().stdout
    assert "indicative" in shown
    assert "[red]Power[/]" in shown
    assert "\x1b" not in shown


def test_without_a_plant_it_still_forecasts():
    result = CliRunner().invoke(main, ["replay", "log.txt", "--model", "rbf"])
    assert "only forecasts" in result.stdout
    assert "mean error" in result.stdout


@pytest.mark.parametrize("option", ["--jsonl", "--report"])
@pytest.mark.parametrize("name", ["log.txt", "plant.yaml", "link", "sub/../log.txt", "other.csv", "sub", "none/out"])
def test_an_output_never_replaces_an_input(folder, option, name):
    (folder / "sub").mkdir()
    (folder / "link").hardlink_to("log.txt")
    (folder / "other.csv").write_text("time,load_kw")
    before = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    result = replay(option, name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert option in result.stderr
    assert before == {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_two_outputs_are_two_files():
    assert "is where --jsonl goes" in replay("--jsonl", "out", "--report", "./out").stderr


def test_bad_input_leaves_an_earlier_output_alone(folder):
    (folder / "out.jsonl").write_text("earlier")
    assert replay("--jsonl", "out.jsonl", "--load", "nothing").exit_code == 2
    assert (folder / "out.jsonl").read_text() == "earlier"
