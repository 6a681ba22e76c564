import re
import shutil

import click
import pytest
from click.testing import CliRunner

from tests.hil import acceptance
from tests.hil.bench import ask_at_terminal
from tests.hil.processes import Simulator
from tests.hil.rig import Stage, load_rig
from tests.hil.steps import steps_for
from tests.manual import assert_generated, table

PLANT = acceptance.SIMULATED_RIG.with_name("plant.yaml")


def run(*arguments):
    return CliRunner().invoke(acceptance.main, [*map(str, arguments)])


def results(record):
    return dict(re.findall(r"(?m)^\| \d+ \| (.*?) \| (.*?) \|", record.read_text()))


def test_every_step_passes_on_the_simulator(tmp_path):
    record = tmp_path / "record.md"
    outcome = run("--record", record)
    assert outcome.exit_code == 0, outcome.output
    assert len(results(record)) == 19 and set(results(record).values()) == {"passed"}
    assert "no real controller took part" in record.read_text()


@pytest.fixture
def controller(tmp_path):
    """A second simulator stands in for the real controller of DG1, where `emsd.yaml` says that it is."""
    stand_in = Simulator(PLANT, ["dg1"], 0.05, tmp_path / "emsd.yaml")
    try:
        assert stand_in.output.find("A simulated ship"), stand_in.last_words()
        yield stand_in
    finally:
        stand_in.kill()


def mixed_rig(folder, more=""):
    rig = folder / "rig.yaml"
    devices = "simulated: [msb]\nequipment: {dg1: A stand-in | no. 7}"
    rig.write_text(f"name: <b>Bench</b>\nconfig: emsd.yaml\n{devices}\n{more}")
    return rig


def test_on_a_mixed_rig_the_operator_works_the_real_device_and_a_skipped_step_is_not_run(
    tmp_path, controller, monkeypatch
):
    requests = []

    def operator(request):
        requests.append(request)
        if "Unplug" in request:
            return "skipped by the operator: the cable is sealed"
        controller.order("set " + " ".join(map("=".join, re.findall(r"make (\S+) read (\d+)", request))))
        return None

    monkeypatch.setattr(acceptance, "ask_at_terminal", operator)
    record = tmp_path / "record.md"
    outcome = run(
        mixed_rig(tmp_path), "--record", record, "--operator", "ETO", "--only", "loss of dg1", "--only", "breaker"
    )
    assert outcome.exit_code == 3, outcome.output
    passed = {title for title, result in results(record).items() if result != "not run"}
    assert passed == {"Start-up", "Breaker of DG1", "Breaker of DG2", "Breaker of DG3"}
    assert "on dg1, make DG1.online read 0 (off or open); on dg1, make DG1.kw read 0 kW." in requests
    assert not any("msb" in request for request in requests)
    for words in ("INCOMPLETE", "the cable is sealed", r"\<b\>Bench", r"A stand-in \| no. 7"):
        assert words in record.read_text()


def test_a_controller_that_does_not_answer_fails_the_step_whatever_the_operator_says(tmp_path, controller, monkeypatch):
    controller.order("fault exception")
    monkeypatch.setattr(acceptance, "ask_at_terminal", lambda request: None)
    record = tmp_path / "record.md"
    rig = mixed_rig(tmp_path, "within_s: 0.5")
    outcome = run(rig, "--record", record, "--operator", "ETO", "--only", "readings")
    assert outcome.exit_code == 1 and results(record)["Readings and forecast"] == "FAILED"
    assert "DG1.online was not read" in record.read_text()


@pytest.mark.parametrize(
    ("typed", "answer"),
    [("\nnot yet\ndone?\n Done\n", "None"), ("skip: no load bank\n", "skipped by the operator: no load bank")],
)
def test_only_done_or_skip_answers_a_prompt(typed, answer):
    asking = click.command()(lambda: print(ask_at_terminal("Close the breaker.")))
    assert CliRunner().invoke(asking, input=typed).output.splitlines()[-1] == answer


@pytest.mark.parametrize(
    ("devices", "complaint"),
    [
        ("simulated: [msb]", "'dg1' once"),
        ("simulated: [msb, dg1, dg2]", "'dg2' is not"),
        ("simulated: [msb, dg1]", "exists"),
    ],
)
def test_a_wrong_rig_is_refused_and_an_earlier_record_is_kept(tmp_path, devices, complaint):
    shutil.copy(PLANT, tmp_path)
    (tmp_path / "rig.yaml").write_text(f"name: Bench\nconfig: plant.yaml\n{devices}")
    (tmp_path / "record.md").write_text("signed")
    outcome = run(tmp_path / "rig.yaml", "--record", tmp_path / "record.md")
    assert outcome.exit_code == 2 and complaint in outcome.stderr
    assert (tmp_path / "record.md").read_text() == "signed"


def test_the_manual_lists_the_steps():
    steps = steps_for(Stage(load_rig(acceptance.SIMULATED_RIG)[1]))
    rows = {step.func: (title, step.func.__doc__) for title, step in steps.items()}
    assert_generated("acceptance.md", "steps", table(["Step", "Expected"], rows.values()))
