"""The one interface between a network and the learner."""

from typing import Any, Protocol

from msgspec import Struct

from emsd.window import DECILES, Samples, Window

# An array of NumPy, JAX or ndonnx. A forward pass keeps to the array API that the three share.
Array = Any
Weights = dict[str, Array]

MEDIAN = len(DECILES) // 2
MOST_FEATURES = 32


class Output(Struct, frozen=True):
    """`kw[level, step]` is one point forecast or nine deciles. `features[step, :]` feed the learner's read-out."""

    kw: Samples
    features: Samples | None = None


class Network(Protocol):
    """Frozen and stateless: the same window gives the same output."""

    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Differs if the weights do, since what was learned on top of one network does not suit another."""

    @property
    def look_back(self) -> int:
        """Samples of history to keep for it."""

    @property
    def drivers(self) -> tuple[str, ...]:
        """The mapped signals that it cannot do without."""

    def forecast(self, window: Window) -> Output: ...
