"""The Elman network: a BP network that is also fed its own previous hidden state, the context."""

from collections.abc import Callable, Iterator

import numpy as np

from emsd.forecast.bp import hidden_layer, output_layer
from emsd.forecast.lagged import Design, Examples, roll_out
from emsd.forecast.network import Array, Weights
from emsd.forecast.trainers import Trainer, first_weights, jacobian, layers, levenberg_marquardt
from emsd.window import Samples

# The context starts from rest this many samples back. So bounded, it is found for all examples at once in as many
# sweeps, where a loop over time would take one pass for each example.
MEMORY = 6


def forward(weights: Weights, scaled: Array, steps: int) -> Array:
    xp = scaled.__array_namespace__()
    inputs, hidden = weights["in"].shape
    lags = inputs - hidden
    context = xp.zeros_like(scaled[:, :1] * weights["in_bias"])

    def predict_next(lagged: Array) -> Array:
        nonlocal context
        context = hidden_layer(weights, xp.concat([lagged, context], axis=1))
        return output_layer(weights, context)

    for back in range(MEMORY, 0, -1):
        predict_next(scaled[:, -lags - back : -back])
    return roll_out(predict_next, weights, scaled[:, -lags:], steps)


def fit(examples: Examples, design: Design, trainer: Trainer = levenberg_marquardt) -> Iterator[Weights]:
    """As Elman did, the gradient takes the context for a given input. A gap clears the context."""

    def evaluate(flat: Samples) -> tuple[Samples, Callable[[], Samples]]:
        weights = layers(flat, design.hidden)
        inputs = np.concatenate([examples.inputs, np.zeros((len(examples.inputs), design.hidden))], axis=1)
        hidden = hidden_layer(weights, inputs)
        for _ in range(MEMORY):
            inputs[1:, design.lags :] = hidden[:-1] * examples.follows[1:, None]
            hidden = hidden_layer(weights, inputs)
        return output_layer(weights, hidden)[:, 0] - examples.targets, lambda: jacobian(weights, inputs, hidden)

    for flat in trainer(evaluate, first_weights(design.lags + design.hidden, design), design):
        yield layers(flat, design.hidden)
