"""An ONNX model, exported by emsd or a user's own, run on onnxruntime."""

import zlib

import numpy as np

from emsd.forecast.header import parse_header
from emsd.forecast.inputs import INPUTS
from emsd.forecast.trained import Trained
from emsd.window import Samples

HEADER_KEY = "emsd"
# ONNX has no checksum of its own. An export stores one of the whole file, taken with BLANK in the checksum's place.
CHECKSUM_KEY = "emsd_checksum"
BLANK = "crc32:--------"
TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


def checksum(content: bytes) -> str:
    return f"crc32:{zlib.crc32(content):08x}"


def open_onnx(content: bytes) -> Trained:
    """Raises ValueError, with the cause."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"], enable_fallback=False)
        metadata = session.get_modelmeta().custom_metadata_map
    except Exception as error:  # onnxruntime's errors share no other base
        raise ValueError(f"it is damaged, or no ONNX file ({error})") from error
    stored = metadata.get(CHECKSUM_KEY)
    if stored is not None and stored != checksum(content.replace(stored.encode(), BLANK.encode())):
        raise ValueError(f"it is damaged. If you edited it, remove its metadata key {CHECKSUM_KEY}")

    inputs = {node.name: node for node in session.get_inputs()}
    for name, node in inputs.items():
        if name not in INPUTS or node.type not in TYPES:
            raise ValueError(f"its input {name!r} is a {node.type}; emsd gives floats named {', '.join(INPUTS)}")
    outputs = [node.name for node in session.get_outputs() if node.name in ("forecast_kw", "features")]
    if "forecast_kw" not in outputs:
        raise ValueError("it has no output named 'forecast_kw'")
    lengths = [node.shape[-1] for node in inputs.values() if len(node.shape) > 1 and isinstance(node.shape[-1], int)]
    header = parse_header(metadata.get(HEADER_KEY, "{}"), **({"look_back": lengths[0]} if lengths else {}))
    types = {name: TYPES[node.type] for name, node in inputs.items()}

    def run(**arrays: Samples) -> dict[str, Samples]:
        results = session.run(outputs, {name: array.astype(types[name]) for name, array in arrays.items()})
        return dict(zip(outputs, results, strict=True))

    return Trained(header.kind, checksum(content), header, tuple(inputs), run)
