"""What is learned aboard is held in arrays of fixed shape, so it cannot grow and is simple to save."""

import numpy as np

from emsd.state import State, StateError
from emsd.window import HORIZON, Samples

# Neighbouring forecasts teach nearly the same, so only this many in each horizon are kept until their truth is known.
KEPT = 6


class Memory:
    """Its state is its public arrays."""

    def state(self) -> State:
        return {name: array.copy() for name, array in vars(self).items() if not name.startswith("_")}

    def restore(self, state: State) -> None:
        for name, array in self.state().items():
            if np.shape(state.get(name, [[]])) != array.shape:
                raise StateError(f"what was learned ({name}) was saved by another version or for other signals")
            setattr(self, name, np.array(state[name], array.dtype))


def slot_of(tick: int) -> int | None:
    """Where this tick's forecast is kept, if it is. The slot comes round again when its horizon ends."""
    slot, between = divmod(tick % HORIZON, HORIZON // KEPT)
    return None if between else slot


def push(series: Samples, ticks: int, newest: Samples) -> None:
    """Moves `series[..., tick]` on by `ticks`. It then ends in `newest`, with NaN for the ticks between."""
    if not 0 < ticks < series.shape[-1]:
        ticks = series.shape[-1]
    count = min(ticks, newest.shape[-1])
    series[..., :-ticks] = series[..., ticks:]
    series[..., -ticks:-count] = np.nan
    series[..., -count:] = newest[..., -count:]
