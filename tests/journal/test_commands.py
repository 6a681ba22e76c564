"""A journal through `emsd export` and `emsd replay`."""

import csv
import json

import pytest
from click.testing import CliRunner

from emsd.cli import main
from tests.service.aboard import SETTINGS, emsd, genset, lines_of


def export(*arguments):
    return CliRunner().invoke(main, ["export", *map(str, arguments)])


async def test_a_replay_repeats_what_was_said_across_restarts(aboard):
    outputs = {"jsonl": aboard.jsonl}
    await aboard.record(40, outputs=outputs)
    aboard.base_kw = 800
    await aboard.record(10, outputs=outputs, max_load_pct=85)
    said = lines_of(aboard.jsonl)
    assert "start" in {line["sections"][0]["hint"]["action"] for line in said}
    for options in ((), ("--config", aboard.folder / "emsd.yaml")):
        replay = emsd("replay", aboard.state, "--jsonl", "-", *options)
        assert replay.returncode == 0, replay.stderr
        assert [json.loads(line) for line in replay.stdout.splitlines()] == said
        assert "50 of 50" in replay.stderr


async def test_export_has_every_signal_and_hint_and_keeps_names_as_text(aboard):
    aboard.server.update({"load_kw": 880.5})
    gensets = [*SETTINGS["gensets"][:2], genset(3) | {"name": "=DG3"}]
    said = await aboard.record(2, gensets=gensets, then=lambda _: aboard.server.inject("exception"))
    first, second = csv.DictReader(export(aboard.state).stdout.splitlines())
    assert (first["load_kw"], first["DG1.online"], first["'=DG3.online"]) == ("880.5", "1.0", "0.0")
    assert (first["action"], first["gensets"], first["text"]) == ("start", "'=DG3", said[0].sections[0].hint.text)
    assert (second["sequence"], second["load_kw"], second["status"]) == ("1", "", "no_data")
    for option, row in (("--since", second), ("--until", first)):
        assert list(csv.DictReader(export(aboard.state, option, second["time"]).stdout.splitlines())) == [row]


async def test_export_overwrites_nothing(aboard):
    await aboard.record(2)
    out = aboard.folder / "journal.csv"
    assert export(aboard.state, "--out", out).exit_code == 0
    written = out.read_text()
    again = export(aboard.state, "--out", out, "--since", "2100-01-01")
    assert (again.exit_code, out.read_text()) == (2, written)
    assert len(written.splitlines()) == 3


async def test_the_journal_holds_no_address(aboard):
    await aboard.record(2)
    assert b"127.0.0.1" not in (aboard.state / "journal.sqlite").read_bytes()


@pytest.mark.parametrize(("name", "cause"), [("", "No such file"), ("log.csv", "no journal"), ("no", "No such file")])
def test_export_refuses_what_is_no_journal(tmp_path, name, cause):
    (tmp_path / "log.csv").write_text("time,load_kw\n" * 20)
    refusal = export(tmp_path / name)
    assert refusal.exit_code == 2
    assert cause in refusal.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["log.csv"]
