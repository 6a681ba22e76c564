"""A network that was trained ashore, on either back end."""

from collections.abc import Callable

from msgspec import Struct

from emsd.forecast.header import Header
from emsd.forecast.inputs import read_inputs
from emsd.forecast.network import Output
from emsd.window import Samples, Window


class Trained(Struct, frozen=True):
    """`run` maps the named `inputs` to the named outputs."""

    name: str
    fingerprint: str
    header: Header
    inputs: tuple[str, ...]
    run: Callable[..., dict[str, Samples]]

    @property
    def look_back(self) -> int:
        return self.header.look_back

    @property
    def drivers(self) -> tuple[str, ...]:
        return self.header.drivers

    def forecast(self, window: Window) -> Output:
        outputs = self.run(**read_inputs(self.inputs, window, self.header))
        features = outputs.get("features")
        return Output(outputs["forecast_kw"][0], None if features is None else features[0])
