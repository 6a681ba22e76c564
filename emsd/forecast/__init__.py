"""Load forecasts: frozen networks, and the learner that adapts them aboard."""

import os

# onnxruntime reads this when it is imported, and otherwise reports its use over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
