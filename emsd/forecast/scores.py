"""The running skill: the model against the fallback, which is the last value with the deciles of its own errors."""

import numpy as np

from emsd.forecast.memory import KEPT, Memory, push
from emsd.forecast.pinball import pinball
from emsd.forecast.track_record import TICKS_KEPT, changes_kw, mirrored
from emsd.window import DECILES, HORIZON, Samples, Window

MEMORY = 200  # kept forecasts
FEWEST_SCORED = 6
NEVER = -2 * TICKS_KEPT


class Scores(Memory):
    def __init__(self) -> None:
        self.tick = np.array(NEVER)
        self.loads_kw = np.full(TICKS_KEPT, np.nan)
        self.made_at = np.full(KEPT, NEVER)
        self.waiting_kw = np.zeros((KEPT, 2, len(DECILES), HORIZON))
        self.losses_kw = np.zeros(2)
        self.scored = np.array(0)

    @property
    def skill(self) -> float | None:
        if self.scored.item() < FEWEST_SCORED:
            return None
        model_kw, fallback_kw = self.losses_kw.tolist()
        # On a load that never moves the fallback is perfect, so a loss that no meter could show counts as none.
        least_kw = MEMORY * (1e-4 * abs(self.loads_kw.item(-1)) + 1e-4)
        return float(max((fallback_kw - model_kw) / max(fallback_kw, least_kw), -1.0))

    def advance(self, window: Window) -> int:
        """Takes in the loads since the last call, and says how many ticks that was."""
        ticks = window.tick - int(self.tick)
        self.tick[()] = window.tick
        push(self.loads_kw, ticks, window.raw_kw)
        return ticks

    def fallback_kw(self) -> Samples:
        return np.asarray(self.loads_kw[-1] + mirrored(changes_kw(self.loads_kw)))

    def keep(self, slot: int, deciles_kw: Samples) -> None:
        """A forecast from the first few samples is not held against the model."""
        if np.count_nonzero(self.loads_kw == self.loads_kw) >= HORIZON:
            self.made_at[slot], self.waiting_kw[slot] = self.tick, (deciles_kw, self.fallback_kw())

    def due(self, slot: int) -> bool:
        """Whether the horizon of the forecast in that slot ends now."""
        return bool(self.made_at[slot] == self.tick - HORIZON)

    def settle(self, slot: int) -> Samples:
        """Scores that forecast, and returns the model's errors."""
        errors_kw = self.loads_kw[-HORIZON:] - self.waiting_kw[slot]
        losses_kw = np.fmax(pinball(errors_kw, DECILES[:, None]), 0).sum(axis=(1, 2)) / errors_kw[0].size
        self.losses_kw += losses_kw - self.losses_kw / MEMORY
        self.scored += 1
        return np.asarray(errors_kw[0])
