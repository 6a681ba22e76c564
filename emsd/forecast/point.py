"""From a network's point forecast to deciles."""

import numpy as np

from emsd.forecast.knots import BETWEEN_KNOTS, KNOTS
from emsd.forecast.memory import Memory, push
from emsd.forecast.track_record import TICKS_KEPT, best_shares, changes_kw, mirrored, when_due
from emsd.window import Samples

_FADING = np.exp(-np.arange(TICKS_KEPT - 1)[::-1, None] / [20, 300])


class PointSpread(Memory):
    """Blends the forecast with the last value by running skill, and spreads it by the blend's recent errors.

    Each error is measured in the restlessness of its own time, so the band follows the sea as it rises and falls.
    """

    def __init__(self) -> None:
        self.moves_kw = np.full((len(KNOTS), TICKS_KEPT), np.nan)
        self.restlessness_kw = np.full((len(KNOTS), TICKS_KEPT), np.nan)

    def deciles_kw(self, point_kw: Samples, loads_kw: Samples, ticks: int) -> Samples:
        moves_kw, restlessness_kw = point_kw - loads_kw[-1], _restlessness_kw(loads_kw)
        push(self.moves_kw, ticks, moves_kw[KNOTS - 1, None])
        push(self.restlessness_kw, ticks, np.array([restlessness_kw]))
        errors_kw, proposed_kw = changes_kw(loads_kw), np.nan_to_num(when_due(self.moves_kw))
        shares = best_shares(errors_kw, proposed_kw)
        errors_kw -= shares[:, None] * proposed_kw
        offsets_kw = restlessness_kw * mirrored(errors_kw / when_due(self.restlessness_kw))
        most_kw = np.fmax.reduce(np.abs(errors_kw), axis=None, initial=0)
        return np.asarray(loads_kw[-1] + shares @ BETWEEN_KNOTS * moves_kw + offsets_kw.clip(-most_kw, most_kw))


def _restlessness_kw(loads_kw: Samples) -> float:
    """The typical step from one sample to the next, lately and over a longer time."""
    steps_kw = np.abs(loads_kw[1:] - loads_kw[:-1])
    lately_kw, longer_kw = np.fmax(steps_kw, 0) @ _FADING / ((steps_kw == steps_kw) @ _FADING + 1e-9)
    return float(0.7 * lately_kw + 0.3 * longer_kw + 1e-9)
