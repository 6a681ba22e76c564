"""`emsd replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from emsd.commands._log_options import log_options

if TYPE_CHECKING:
    from emsd.sources.log.choices import Choices


@click.command()
@click.argument("logs", nargs=-1, required=True, type=Path, metavar="LOG...")
@click.option("--config", "config_file", type=Path, metavar="FILE", help="The plant. Without it, emsd only forecasts.")
@click.option("--model", metavar="NAME_OR_FILE", help="Overrides the configuration's model.")
@click.option("--jsonl", type=click.File("wb"), metavar="OUT", help="Write each advice here; - is standard output.")
@log_options
def replay(
    logs: tuple[Path, ...], config_file: Path | None, model: str | None, jsonl: BinaryIO | None, choices: "Choices"
) -> None:
    """Advise on a recorded log, and show what the advice would have saved."""
    from emsd.advisor import Advisor
    from emsd.config import Config, load_config
    from emsd.forecast.models import DEFAULT_MODEL, load_model
    from emsd.sim.switchboard import Switchboard
    from emsd.snapshot import Snapshot
    from emsd.sources.log import read_log

    config = load_config(config_file) if config_file else Config()
    log = read_log(logs, choices, config, config.period_s)
    advisor = Advisor(config, load_model(model or config.model or DEFAULT_MODEL, log.period_s), log.period_s)
    switchboard = Switchboard(config, log.period_s)
    for logged in log.snapshots():
        advice = advisor.step(Snapshot(logged.tick, logged.time, switchboard.read(logged.signals)))
        switchboard.obey(advice)
        if jsonl:
            jsonl.write(advice.to_json() + b"\n")
