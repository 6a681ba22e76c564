"""The loss that deciles are trained and judged by."""

from emsd.forecast.network import Array


def pinball(error: Array, level: Array) -> Array:
    """`error` is the truth less the quantile at `level`."""
    return (level - (error < 0)) * error
