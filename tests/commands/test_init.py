import re

import pytest
from click.testing import CliRunner

from emsd.cli import main
from emsd.config import load_live_config


def init(*arguments):
    return CliRunner().invoke(main, ["init", *map(str, arguments)])


def test_the_starting_configuration_serves_the_daemon_with_and_without_its_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert init().exit_code == 0
    path = tmp_path / "emsd.yaml"
    assert list(load_live_config(path).devices) == ["msb"]
    assert init("-").stdout == path.read_text()
    path.write_text(re.sub(r"(?m)^( *)# ", r"\1", path.read_text()))
    assert list(load_live_config(path).devices) == ["msb", "meter", "gateway"]


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "ship.yaml").write_text("years of tuning")
    result = init(tmp_path / "ship.yaml")
    assert result.exit_code == 2 and "left as it is" in result.stderr
    assert (tmp_path / "ship.yaml").read_text() == "years of tuning"


@pytest.mark.parametrize("name", ["no/such/folder.yaml", "."])
def test_a_place_that_cannot_be_written_is_named(tmp_path, name):
    result = init(tmp_path / name)
    assert result.exit_code == 2 and str(tmp_path) in result.stderr
