"""From a model's name or file to its network."""

from emsd.errors import InputError
from emsd.forecast.network import Network
from emsd.forecast.self_fitting import SELF_FITTING

DEFAULT_MODEL = "rbf"


def load_model(name_or_file: str, period_s: float) -> Network:
    if name_or_file not in SELF_FITTING:
        raise InputError(f"no model is named {name_or_file!r}: choose one of {', '.join(SELF_FITTING)}")
    return SELF_FITTING[name_or_file]
