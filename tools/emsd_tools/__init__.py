"""What runs ashore: training, export and back-tests."""

import emsd.forecast  # noqa: F401 - turns onnxruntime's telemetry off before ndonnx can import it
