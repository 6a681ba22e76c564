"""All that changes aboard: blending a network with "the load stays as it is", and calibrating the deciles."""

import numpy as np

from emsd.forecast.gaps import held
from emsd.forecast.network import Network
from emsd.state import State, StateError
from emsd.window import DECILES, HORIZON, Prediction, Samples, Window

KNOTS = np.array([1, 2, 4, 8, 16, 30])
BETWEEN_KNOTS = np.array([np.interp(np.arange(1, HORIZON + 1), KNOTS, row) for row in np.eye(len(KNOTS))])
ERRORS_KEPT = 256
SHARES = np.linspace(0, 1, 5)


def mirrored(errors: Samples) -> Samples:
    errors = np.sort(np.abs(errors), axis=1)
    count = np.isfinite(errors).sum(axis=1)
    at = (np.abs(2 * DECILES - 1)[:, None] * count).astype(int)
    sizes = np.maximum.accumulate(np.nan_to_num(errors[np.arange(len(KNOTS)), at]), axis=1)
    return np.asarray(np.sign(DECILES - 0.5)[:, None] * sizes @ BETWEEN_KNOTS)


class Learner:
    def __init__(self, network: Network, period_s: float) -> None:
        self.network = network
        self.arrays = {
            "made_at": np.full(HORIZON, -np.inf),
            "points": np.zeros((HORIZON, 2, len(KNOTS))),
            "errors": np.full((2, len(KNOTS), ERRORS_KEPT), np.nan),
            "losses": np.zeros((len(SHARES), len(KNOTS))),
        }

    def forecast(self, window: Window) -> Prediction:
        made_at, points, errors, losses = self.arrays.values()
        load_kw = held(window.raw_kw, 1)[0]
        slots = (window.tick - KNOTS) % HORIZON
        due = made_at[slots] == window.tick - KNOTS
        missed = load_kw - points[slots, :, np.arange(len(KNOTS))].T
        errors[:, :, window.tick % ERRORS_KEPT] = np.where(due, missed, np.nan)
        losses[:] = 0.995 * losses + due * np.abs(missed[0] + SHARES[:, None] * (missed[1] - missed[0]))
        point_kw = self.network.forecast(window).kw[0]
        made_at[window.tick % HORIZON] = window.tick
        points[window.tick % HORIZON] = np.full(len(KNOTS), load_kw), point_kw[KNOTS - 1]
        share = SHARES[losses.argmin(axis=0)] @ BETWEEN_KNOTS
        deciles_kw = (1 - share) * (load_kw + mirrored(errors[0])) + share * (point_kw + mirrored(errors[1]))
        skill = float(1 - losses.min(axis=0).sum() / losses[0].sum()) if losses[0].all() else None
        return Prediction(self.network.name, np.sort(deciles_kw, axis=0), skill)

    def state(self) -> State:
        return {"model": self.network.name} | {name: array.copy() for name, array in self.arrays.items()}

    def restore(self, state: State) -> None:
        fits = all(np.shape(state.get(name, 0)) == array.shape for name, array in self.arrays.items())
        if state.get("model") != self.network.name or not fits:
            raise StateError(f"the saved learner was not made by this version's {self.network.name}")
        self.arrays = {name: state[name].copy() for name in self.arrays}
