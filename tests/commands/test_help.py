import subprocess
import sys

import pytest


@pytest.mark.parametrize("package", ["emsd", "emsd_tools"])
def test_help_imports_no_numerical_library(package):
    code = f"""
import sys
from {package}.cli import main
main(["--help"], standalone_mode=False)
sys.exit(" ".join(sys.modules.keys() & {{"numpy", "scipy", "polars", "jax", "onnxruntime"}}) or 0)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert "export" in done.stdout
