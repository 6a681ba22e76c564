"""`emsd outlook`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from emsd.commands._log_options import log_options
from emsd.outlook import MOST_HOURS

if TYPE_CHECKING:
    from emsd.sources.log.choices import Choices

HOURS = click.IntRange(1, MOST_HOURS)


@click.command()
@click.argument("logs", nargs=-1, required=True, type=Path, metavar="LOG...")
@click.option("--config", "config_file", type=Path, metavar="FILE", help="The plant. A journal knows its own.")
@click.option("--model", metavar="FILE", help="From `emsd-tools train --outlook`. Without one: yesterday's profile.")
@click.option("--hours", type=HOURS, metavar="N", help="How far to look, such as 24 or 48. Default: the model's own.")
@click.option("--service-hours", "service_h", type=HOURS, metavar="N", help="The shortest service window. Default: 4.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, as GET /api/outlook gives it.")
@log_options
def outlook(logs: tuple[Path, ...], config_file: Path | None, as_json: bool, choices: "Choices", **given: Any) -> None:
    """Forecast the hours after a log ends: the load, the gensets needed, and when one can be taken out of service.

    LOG is whatever `emsd replay` reads, or the daemon's state directory.
    """
    import msgspec

    from emsd.config import load_config
    from emsd.config.outlook import OutlookSettings
    from emsd.outlook.forecaster import YESTERDAY, Forecaster
    from emsd.outlook.past import read_past
    from emsd.outlook.planning import plan
    from emsd.outlook.terminal import show
    from emsd.report.terminal import plain_console, say

    config = load_config(config_file) if config_file else None
    settings = config.outlook if config and config.outlook else OutlookSettings(YESTERDAY)
    settings = msgspec.structs.replace(settings, **{key: value for key, value in given.items() if value is not None})
    forecaster = Forecaster(settings.model, settings.hours)
    past = read_past(logs, choices, config, forecaster)
    say(plain_console(stderr=True), past.notes)
    result = plan(forecaster.forecast(past.hours), past.plant, settings, past.readings)
    if as_json:
        click.echo(msgspec.json.encode(result))
    else:
        show(plain_console(), result, with_gensets=bool(past.plant.gensets), service_h=settings.service_h)
