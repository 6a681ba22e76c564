"""The published trainers for a network with one tanh layer and a linear output.

Both yield one flat vector of weights, at first and after each epoch that improves it. `evaluate` gives the errors at
such a vector, and a function for their Jacobian.
"""

from collections.abc import Callable, Iterator

import numpy as np

from emsd.forecast.lagged import Design
from emsd.forecast.network import Weights
from emsd.window import Samples

Evaluate = Callable[[Samples], tuple[Samples, Callable[[], Samples]]]
Trainer = Callable[[Evaluate, Samples, Design], Iterator[Samples]]

MOST_DAMPING = 1e10
MOMENTUM = 0.9


def first_weights(inputs: int, design: Design) -> Samples:
    return np.random.default_rng(design.seed).normal(0, 0.5 / np.sqrt(inputs), (inputs + 2) * design.hidden + 1)


def layers(flat: Samples, hidden: int) -> Weights:
    return {
        "in": flat[: -2 * hidden - 1].reshape(-1, hidden),
        "in_bias": flat[-2 * hidden - 1 : -hidden - 1],
        "out": flat[-hidden - 1 : -1, None],
        "out_bias": flat[-1:],
    }


def jacobian(weights: Weights, inputs: Samples, hidden: Samples) -> Samples:
    """How each row's output moves with each weight, in the order of `layers`."""
    slopes = (1 - hidden**2) * weights["out"].T
    by_input = (inputs[:, :, None] * slopes[:, None, :]).reshape(len(inputs), -1)
    return np.concatenate([by_input, slopes, hidden, np.ones((len(inputs), 1))], axis=1)


def _cost(errors: Samples, flat: Samples, design: Design) -> float:
    return float(errors @ errors + design.ridge * (flat @ flat))


def levenberg_marquardt(evaluate: Evaluate, flat: Samples, design: Design) -> Iterator[Samples]:
    """MATLAB's trainlm, with weight decay."""
    damping, identity = 0.1, np.eye(len(flat))
    errors, find_slopes = evaluate(flat)
    yield flat
    for _ in range(design.epochs):
        if errors @ errors <= design.goal * len(errors):
            break
        slopes, cost = find_slopes(), _cost(errors, flat, design)
        curvature, gradient = slopes.T @ slopes, slopes.T @ errors + design.ridge * flat
        while True:
            trial = flat - np.linalg.solve(curvature + (damping + design.ridge) * identity, gradient)
            errors, find_slopes = evaluate(trial)
            if _cost(errors, trial, design) < cost:
                break
            damping *= 10
            if damping > MOST_DAMPING:
                return
        flat, damping = trial, max(damping / 10, 1 / MOST_DAMPING)
        yield flat


def gradient_descent(evaluate: Evaluate, flat: Samples, design: Design) -> Iterator[Samples]:
    """MATLAB's traingdx: momentum, and a rate that grows while the error falls."""
    rate, step = 0.01, np.zeros_like(flat)
    errors, find_slopes = evaluate(flat)
    yield flat
    for _ in range(design.epochs):
        if errors @ errors <= design.goal * len(errors):
            break
        gradient = 2 * (find_slopes().T @ errors + design.ridge * flat) / len(errors)
        step = MOMENTUM * step - rate * gradient
        trial = evaluate(flat + step)
        before, after = _cost(errors, flat, design), _cost(trial[0], flat + step, design)
        if after > 1.04 * before:
            rate, step = 0.7 * rate, np.zeros_like(flat)
        else:
            rate *= 1.05 if after < before else 1
            flat, (errors, find_slopes) = flat + step, trial
            yield flat
