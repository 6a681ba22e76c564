"""The BP network: one tanh layer and a linear output."""

from collections.abc import Callable, Iterator

from emsd.forecast.lagged import Design, Examples, roll_out
from emsd.forecast.network import Array, Weights
from emsd.forecast.trainers import Trainer, first_weights, jacobian, layers, levenberg_marquardt
from emsd.window import Samples


def hidden_layer(weights: Weights, inputs: Array) -> Array:
    return inputs.__array_namespace__().tanh(inputs @ weights["in"] + weights["in_bias"])


def output_layer(weights: Weights, hidden: Array) -> Array:
    return hidden @ weights["out"] + weights["out_bias"]


def forward(weights: Weights, scaled: Array, steps: int) -> Array:
    lagged = scaled[:, -weights["in"].shape[0] :]
    return roll_out(lambda inputs: output_layer(weights, hidden_layer(weights, inputs)), weights, lagged, steps)


def fit(examples: Examples, design: Design, trainer: Trainer = levenberg_marquardt) -> Iterator[Weights]:
    def evaluate(flat: Samples) -> tuple[Samples, Callable[[], Samples]]:
        weights = layers(flat, design.hidden)
        hidden = hidden_layer(weights, examples.inputs)
        errors = output_layer(weights, hidden)[:, 0] - examples.targets
        return errors, lambda: jacobian(weights, examples.inputs, hidden)

    for flat in trainer(evaluate, first_weights(design.lags, design), design):
        yield layers(flat, design.hidden)
