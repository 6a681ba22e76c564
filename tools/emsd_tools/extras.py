"""The libraries that a ship does not install."""

from importlib.util import find_spec

from emsd.errors import InputError

MODULES = {"train": ("jax", "matplotlib", "ndonnx", "onnx", "optax", "sklearn"), "fleet": ("distributed",)}


def require(extra: str) -> None:
    """Call this before importing anything of that extra."""
    missing = [module for module in MODULES[extra] if find_spec(module) is None]
    if missing:
        raise InputError(
            f"this command needs the '{extra}' extra ({', '.join(missing)} not found). "
            f'In a clone of emsd, run: pip install ".[{extra}]"'
        )
