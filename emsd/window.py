"""What a forecaster is given, and what it gives back."""

from datetime import datetime

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

HORIZON = 30
DECILES = np.arange(1, 10) / 10

Samples = NDArray[np.float64]


class Window(Struct, frozen=True):
    """The past of one bus, oldest first, one value per tick and NaN where it was not read.

    It is as long as the model looks back, or shorter after a cold start. The last load is this tick's, is never NaN,
    and is raw in both series. The arrays are views of the history: read them, and copy what you keep.
    """

    tick: int
    time: datetime
    raw_kw: Samples
    smoothed_kw: Samples
    drivers: dict[str, Samples]


class Prediction(Struct, frozen=True):
    """The raw load of the next `HORIZON` ticks: `deciles_kw[decile, step]` is finite and never crosses.

    `skill` is the share of the last value's recent pinball loss that the model saved; None until it is known.
    """

    model: str
    deciles_kw: Samples
    skill: float | None
