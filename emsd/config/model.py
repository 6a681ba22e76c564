"""The model that a configuration names."""

from emsd.config import Config
from emsd.errors import InputError
from emsd.forecast.models import DEFAULT_MODEL, load_model
from emsd.forecast.network import Network


def live_network(config: Config) -> Network:
    """Only a log can give a driver that is not mapped. Aboard, the model would go without it for ever."""
    network = load_model(config.model or DEFAULT_MODEL, config.live_period_s)
    if lacking := [name for name in network.drivers if name not in config.drivers]:
        raise InputError(f"{config.model} needs {', '.join(lacking)}, which `drivers` does not map")
    return network
