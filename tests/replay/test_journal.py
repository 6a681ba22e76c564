import json

from click.testing import CliRunner

from emsd.cli import main
from tests.journal.conftest import aboard  # noqa: F401


async def test_a_journal_is_also_a_log_whose_breakers_are_the_crews(aboard):  # noqa: F811
    said = await aboard.record(12)
    report = aboard.folder / "report.html"
    result = CliRunner().invoke(main, ["replay", str(aboard.state), "--what-if", "--jsonl", "-", "--report", report])
    assert result.exit_code == 0, result.output
    loads_kw = [json.loads(line)["sections"][0]["load_kw"] for line in result.stdout.splitlines()]
    assert loads_kw == [advice.sections[0].load_kw for advice in said]
    assert '<th scope="col">The crew</th>' in report.read_text(encoding="utf-8")
