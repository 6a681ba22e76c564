"""The array API's namespace, without the Python wrappers that cost NumPy more than our small arrays' work."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from emsd.forecast.network import Array

_METHODS = ("argmax", "argmin", "argsort", "astype", "clip", "reshape", "take")
_NUMPY = SimpleNamespace(**vars(np) | {name: getattr(np.ndarray, name) for name in _METHODS})


def namespace(array: Array) -> Any:
    return _NUMPY if isinstance(array, np.ndarray) else array.__array_namespace__()
