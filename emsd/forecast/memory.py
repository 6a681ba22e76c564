"""What is learned aboard is held in arrays of fixed shape, so it cannot grow and is simple to save."""

import numpy as np

from emsd.state import State, StateError
from emsd.window import Samples


class Memory:
    """Its state is its array attributes."""

    def state(self) -> State:
        return {name: value.copy() for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def restore(self, state: State) -> None:
        for name, array in self.state().items():
            if np.shape(state.get(name)) != array.shape:
                raise StateError(f"what was learned ({name}) was saved by another version or for other signals")
            setattr(self, name, np.array(state[name], array.dtype))


def push(series: Samples, ticks: int, newest: Samples) -> None:
    """Moves `series[..., tick]` on by `ticks`. It then ends in `newest`, with NaN for the ticks between."""
    if not 0 < ticks < series.shape[-1]:
        ticks = series.shape[-1]
    count = min(ticks, newest.shape[-1])
    series[..., :-ticks] = series[..., ticks:]
    series[..., -ticks:-count] = np.nan
    series[..., -count:] = newest[..., -count:]
