import pytest
from click.testing import CliRunner
from msgspec import structs

from emsd.cli import main
from emsd.forecast.model_file import Model, encode
from emsd.forecast.models import SHIPPED_FOLDER, read_model
from tests.config.test_document import LIVE, SMALLEST
from tests.service.aboard import emsd


def test_a_model_file_that_is_missing_is_found_out_before_any_log_gives_a_period(tmp_path):
    (tmp_path / "emsd.yaml").write_text(SMALLEST + "model: ship.npz")
    result = CliRunner().invoke(main, ["check", "--config", str(tmp_path / "emsd.yaml")])
    assert result.exit_code == 2 and "no such file" in result.stderr


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_model_does_not_go_to_sea_without_its_driver(tmp_path, command):
    model = read_model(SHIPPED_FOLDER / "adaptive.npz")
    (tmp_path / "ship.npz").write_bytes(encode(Model(structs.replace(model.header, drivers=("wind",)), model.weights)))
    (tmp_path / "emsd.yaml").write_text(LIVE + "stops: true\nmodel: ship.npz")
    result = emsd(command, "--config", tmp_path / "emsd.yaml")
    assert result.returncode == 2 and "needs wind, which `drivers` does not map" in result.stderr
