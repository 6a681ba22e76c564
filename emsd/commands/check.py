"""`emsd check`."""

from pathlib import Path

import click


@click.command()
@click.option("--config", "path", type=click.Path(path_type=Path), required=True, help="The configuration file.")
def check(path: Path) -> None:
    """Validate a configuration, and the models that it names.

    A configuration with `devices` must serve `emsd run`; one without must serve `emsd replay`.
    """
    from emsd.config import load_config, load_live_config
    from emsd.config.model import live_network
    from emsd.errors import InputError
    from emsd.forecast.models import DEFAULT_MODEL, load_model, read_network

    config = load_config(path)
    if config.devices:
        config = load_live_config(path)
    model = config.model or DEFAULT_MODEL
    try:
        if config.devices:
            live_network(config)
        elif config.period_s is None and Path(model).suffix:
            read_network(Path(model))  # the period will be the log's
        else:
            load_model(model, config.live_period_s)
    except InputError as error:
        raise InputError(f"{path}: model: {error}") from error
    if config.outlook:
        from emsd.outlook.forecaster import Forecaster

        try:
            forecaster = Forecaster(config.outlook.model, config.outlook.hours)
            if config.devices:
                forecaster.check_drivers(config)
        except InputError as error:
            raise InputError(f"{path}: outlook.model: {error}") from error
    use = "`emsd run` and `emsd replay`" if config.devices else "`emsd replay`; `emsd run` also needs `devices`"
    click.echo(f"{path} is good for {use}. Gensets: {len(config.gensets)}; signals: {len(config.signals())}.")
