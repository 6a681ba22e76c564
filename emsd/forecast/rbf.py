"""The RBF network: Gaussian units centred on examples, and a linear output layer."""

from collections.abc import Iterator

import numpy as np

from emsd.forecast.lagged import Design, Examples, roll_out
from emsd.forecast.network import Array, Weights
from emsd.window import Samples

# As in MATLAB's newrbe, a unit gives one half at a distance of `spread`.
HALF_AT_SPREAD = float(np.log(2))


def units(inputs: Array, centres: Array, sharpness: Array) -> Array:
    xp = inputs.__array_namespace__()
    lengths = xp.sum(inputs * inputs, axis=1, keepdims=True) + xp.sum(centres * centres, axis=1)
    return xp.exp((2 * (inputs @ centres.T) - lengths) * sharpness)


def forward(weights: Weights, scaled: Array, steps: int) -> Array:
    def predict_next(lagged: Array) -> Array:
        return units(lagged, weights["centres"], weights["sharpness"]) @ weights["out"] + weights["out_bias"]

    return roll_out(predict_next, weights, scaled[:, -weights["centres"].shape[1] :], steps)


def _sharpness(design: Design) -> Samples:
    return np.array([HALF_AT_SPREAD / design.spread**2])


def fit_exact(examples: Examples, design: Design) -> Iterator[Weights]:
    """One unit on every example. The ridge keeps the nearly singular system solvable."""
    centres, sharpness, mean = examples.inputs, _sharpness(design), examples.targets.mean(keepdims=True)
    system = units(centres, centres, sharpness) + design.ridge * np.eye(len(centres))
    out = np.linalg.solve(system, examples.targets - mean)
    yield {"centres": centres, "sharpness": sharpness, "out": out[:, None], "out_bias": mean}


def fit_incremental(examples: Examples, design: Design) -> Iterator[Weights]:
    """Add the unit that lowers the error most (orthogonal least squares), until the goal or `hidden` units."""
    sharpness = _sharpness(design)
    candidates = units(examples.inputs, examples.inputs, sharpness)
    means, mean = candidates.mean(axis=0), examples.targets.mean(keepdims=True)
    unexplained, error = candidates - means, examples.targets - mean
    chosen: list[int] = []
    while not chosen or (len(chosen) < min(design.hidden, len(error)) and np.mean(error**2) > design.goal):
        lengths = np.sum(unexplained**2, axis=0) + 1e-12
        gains = (error @ unexplained) ** 2 / lengths
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        direction = unexplained[:, best] / np.sqrt(lengths[best])
        error = error - direction * (direction @ error)
        unexplained -= np.outer(direction, direction @ unexplained)
        basis = candidates[:, chosen] - means[chosen]
        out = np.linalg.solve(basis.T @ basis + design.ridge * np.eye(len(chosen)), basis.T @ examples.targets)
        bias = mean - means[chosen] @ out
        yield {"centres": examples.inputs[chosen], "sharpness": sharpness, "out": out[:, None], "out_bias": bias}
