import re

import pytest
from click.testing import CliRunner

from emsd.cli import main
from emsd.config import load_config
from emsd.plant import Costs
from tests.manual import DOCS

SMALLEST = "gensets: [{name: DG1, rated_kw: 450}]\n"
LIVE = """\
devices: {msb: {url: "tcp://127.0.0.1:5020"}}
load_kw: {device: msb, address: 0}
gensets: [{name: DG1, rated_kw: 450, online: {device: msb, address: 10, bit: 0}}]
"""


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "emsd.yaml"
    path.write_bytes(text.encode(encoding))
    return path


def check(path):
    return CliRunner().invoke(main, ["check", "--config", str(path)])


def test_the_defaults(tmp_path):
    config = load_config(saved(tmp_path, SMALLEST))
    assert (config.live_period_s, config.max_load_pct, config.costs) == (10, 90, Costs(60, 60, 300))
    assert (config.gensets[0].start_s, config.gensets[0].min_run_s, config.gensets[0].min_off_s) == (60, 600, 120)


def test_values_are_read_as_their_keys_expect_and_not_as_yaml_guesses(tmp_path):
    text = "load_kw: {address: 0100, scale: 1e-3, device: off}\ndevices: {off: {url: 'tcp://127.0.0.1:1'}}\n"
    config = load_config(saved(tmp_path, text + "gensets: [{name: NO, rated_kw: '450'}, {name: 02, rated_kw: 1}]"))
    assert (config.load_kw.address, config.load_kw.scale, config.load_kw.device) == (100, 0.001, "off")
    assert [(genset.name, genset.rated_kw) for genset in config.gensets] == [("NO", 450), ("02", 1)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = "# Maskinrom\r\ngensets:\r\n  - name: Bjørn\r\n    rated_kw: 450\r\n"
    assert load_config(saved(tmp_path, text, encoding)).gensets[0].name == "Bjørn"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "the file is empty"),
        ("gensets: [", "not valid YAML"),
        (SMALLEST + "perod_s: 5", "line 2: perod_s: unknown key; did you mean `period_s`?"),
        (SMALLEST + "period_s: 5\nperiod_s: 6", "line 3: period_s: this key is repeated"),
        (SMALLEST + "period_s: 0", "period_s: found 0.0"),
        (SMALLEST + "period_s: .nan", "period_s: found '.nan'"),
        (SMALLEST + "max_load_pct: 0.9", "max_load_pct: found 0.9"),
        (SMALLEST + "model: oracle", "model: "),
        ("gensets: [{name: DG1}]", "gensets[0]: the key `rated_kw` is missing"),
        ("gensets: [{name: DG1, rated_kw: 450 kW}]", "gensets[0].rated_kw: found '450 kW'"),
        ("gensets: [{name: A, rated_kw: 1}, {name: A, rated_kw: 1}]", "'A' is used twice"),
        (SMALLEST + "sections: [{name: port, gensets: [DG9]}]", "'DG9' is not one of the `gensets`"),
        (SMALLEST + "ties: [{between: [port, stbd], closed: true}]", "ties[0].between: found 'port'"),
        (SMALLEST + "modes: {dp: {when: true, reserve: largest_section}}", "modes.dp.reserve: largest_section needs"),
        (SMALLEST + "modes: {dp: {when: true, min_sets: 3}}", "modes.dp.min_sets: found 3"),
        (SMALLEST + "pms: {start_pct: 60}", "pms.stop_pct: 70 is above start_pct"),
        (SMALLEST + "load_kw: {device: msb, address: 0}", "load_kw.device: found 'msb'"),
        (LIVE, "stops: is missing"),
        pytest.param("time,load_kw\n" + "0,1\n" * 999, "0,1..., expected keys with values", id="a log"),
        pytest.param("#" * 1_000_001, "larger than 1 MB", id="huge"),
    ],
)
def test_a_fault_exits_2_and_names_the_key(tmp_path, text, said):
    result = check(saved(tmp_path, text))
    assert result.exit_code == 2
    assert said in result.stderr


@pytest.mark.parametrize("page", ["configuration.md", "hints.md"])
def test_the_examples_in_the_manual_are_good(tmp_path, page):
    examples = re.findall(r"(?s)```yaml\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"))
    assert {check(saved(tmp_path, example)).exit_code for example in examples} == {0}
