"""A native model as ONNX: its own forward pass, traced by ndonnx and checked against NumPy."""

from typing import Any
from unittest.mock import patch

import msgspec
import ndonnx
import numpy as np
import onnx
from spox.opset.ai.onnx.v21 import matmul  # type: ignore[attr-defined]

from emsd.errors import InputError
from emsd.forecast.inputs import read_inputs
from emsd.forecast.kinds import KINDS
from emsd.forecast.model_file import Model
from emsd.forecast.models import trial_window
from emsd.forecast.network import Network
from emsd.forecast.onnx_file import BLANK, CHECKSUM_KEY, HEADER_KEY, checksum, open_onnx

# As a share of the trial load's range.
MOST_DIFFERENCE = 1e-4
TRIALS = 12


def to_onnx(model: Model) -> tuple[bytes, float]:
    """The file, and the largest difference between its forecasts and NumPy's, as a share of the load's range."""
    header, kind = model.header, KINDS[model.header.kind]
    example = read_inputs(kind.inputs, trial_window(header.look_back, header.drivers), header)
    inputs = {name: ndonnx.argument(shape=array.shape, dtype=ndonnx.float64) for name, array in example.items()}
    weights = {name: ndonnx.asarray(array) for name, array in model.weights.items()}
    # ndonnx wraps each product in a branch for empty arrays. We have none, and it makes tracing ten times slower.
    with patch("ndonnx._typed_array.onnx._matmul_mitigate_zero_sized", _plain_product, create=True):
        graph = ndonnx.build(inputs, kind.forward(weights, **inputs))
    graph.producer_name = "emsd"
    onnx.helper.set_model_props(graph, {HEADER_KEY: msgspec.json.encode(header).decode(), CHECKSUM_KEY: BLANK})
    content = graph.SerializeToString()
    content = content.replace(BLANK.encode(), checksum(content).encode())
    difference = largest_difference(model.network(), open_onnx(content))
    if not difference <= MOST_DIFFERENCE:
        raise InputError(f"nothing was written: ONNX and NumPy differ by {difference:.2g} of the load's range")
    return content, difference


def _plain_product(left: Any, right: Any) -> Any:
    return type(left)(matmul(left.disassemble(), right.disassemble()))


def largest_difference(native: Network, exported: Network) -> float:
    """Over full windows and cold starts, with and without a gap."""
    differences = []
    for seed in range(TRIALS):
        window = trial_window(max(native.look_back >> seed // 4 * 2, 1), native.drivers, seed)
        if seed % 2:
            window.raw_kw[-9:-5] = np.nan
        difference_kw = np.abs(native.forecast(window).kw - exported.forecast(window).kw).max()
        differences.append(difference_kw / (np.nanmax(window.raw_kw) - np.nanmin(window.raw_kw) + 1))
    return float(np.max(differences))
