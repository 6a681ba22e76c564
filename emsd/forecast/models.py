"""From a model's name or file to its network, with every refusal made before the daemon starts."""

import math
from pathlib import Path

import msgspec
import numpy as np

import emsd_models
from emsd.errors import InputError
from emsd.forecast import model_file
from emsd.forecast.inputs import A_MONDAY
from emsd.forecast.model_file import MOST_BYTES, Model
from emsd.forecast.network import MOST_FEATURES, Network
from emsd.forecast.onnx_file import open_onnx
from emsd.forecast.self_fitting import SELF_FITTING
from emsd.forecast.trained import Trained
from emsd.window import DECILES, HORIZON, Window

DEFAULT_MODEL = "adaptive"
SHIPPED_FOLDER = Path(emsd_models.__file__).parent
SHIPPED = {"adaptive": "adaptive", "bp-trained": "bp", "rbf-trained": "rbf", "elman-trained": "elman"}
# A log's period is measured from its times, and so is seldom exact.
PERIOD_TOLERANCE = 0.02


def load_model(name_or_file: str, period_s: float) -> Network:
    """A network that the advisor can run at this period."""
    if name_or_file in SELF_FITTING:
        return SELF_FITTING[name_or_file]
    if name_or_file in SHIPPED:
        network = read_network(SHIPPED_FOLDER / f"{SHIPPED[name_or_file]}.npz")
        network = msgspec.structs.replace(network, name=name_or_file)
    elif Path(name_or_file).suffix.lower() in (".npz", ".onnx"):
        network = read_network(Path(name_or_file))
    else:
        names = ", ".join([*SHIPPED, *SELF_FITTING])
        raise InputError(f"no model is named {name_or_file!r}: give one of {names}, or an .npz or .onnx file")
    header = network.header
    if header.period_s is not None and not math.isclose(header.period_s, period_s, rel_tol=PERIOD_TOLERANCE):
        raise InputError(
            f"{name_or_file} was trained for a period of {header.period_s:g} s, not {period_s:g} s: "
            "train one for this period, or use adaptive, which serves any"
        )
    if header.horizon != HORIZON:
        raise InputError(f"{name_or_file} forecasts {header.horizon} samples, and the advisor needs {HORIZON}")
    return network


def read_network(path: Path) -> Trained:
    """A file of either format, for any period and horizon."""
    if path.suffix.lower() != ".onnx":
        return read_model(path).network()
    try:
        return _tried(open_onnx(_content(path)))
    except ValueError as error:
        raise InputError(f"{path} cannot be used as a model: {error}") from error


def read_model(path: Path) -> Model:
    """A native file's header and weights."""
    try:
        model = model_file.decode(_content(path))
        _tried(model.network())
    except ValueError as error:
        raise InputError(f"{path} cannot be used as a model: {error}") from error
    return model


def trial_window(look_back: int, drivers: tuple[str, ...], seed: int = 0) -> Window:
    """An ordinary load, on which any sound model gives a finite forecast."""
    rng = np.random.default_rng(seed)
    load_kw = 500 + 50 * np.sin(np.arange(look_back) / 7) + rng.normal(0, 10, look_back)
    return Window(look_back, A_MONDAY, load_kw, load_kw, {name: rng.normal(10, 1, look_back) for name in drivers})


def _content(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(error.strerror) from error


def _tried(network: Trained) -> Trained:
    try:
        with np.errstate(all="ignore"):
            output = network.forecast(trial_window(network.look_back, network.drivers))
    except Exception as error:  # foreign weights or a foreign graph can fail in any way
        raise ValueError(f"it fails on a trial load ({error!r})") from error
    steps = network.header.horizon
    if np.shape(output.kw) not in ((1, steps), (len(DECILES), steps)):
        found = [1, *np.shape(output.kw)]
        raise ValueError(f"its forecast_kw has the shape {found}, and should have [1, 1, {steps}] or [1, 9, {steps}]")
    if output.features is not None and ((shape := output.features.shape)[:-1] != (steps,) or shape[-1] > MOST_FEATURES):
        raise ValueError(f"its features have the shape {[1, *shape]}, not [1, {steps}, up to {MOST_FEATURES}]")
    if output.kw.dtype.kind != "f" or not np.isfinite(output.kw).all():
        raise ValueError("its forecast of a trial load is not made of finite floats")
    return network
