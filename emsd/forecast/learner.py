"""All that changes aboard: it adapts a network's forecast within bounds, scores it, and falls back if it must."""

import numpy as np

from emsd.forecast.memory import Memory, push
from emsd.forecast.network import Network, Output
from emsd.forecast.pinball import pinball
from emsd.forecast.point import PointSpread
from emsd.forecast.read_out import ReadOut
from emsd.forecast.track_record import TICKS_KEPT, changes_kw, mirrored
from emsd.state import State, StateError
from emsd.window import DECILES, HORIZON, Prediction, Samples, Window

FALLBACK = "last-value"
# Neighbouring forecasts teach nearly the same, so one in this many is kept and scored. It divides the horizon.
KEPT_EVERY = 5
SKILL_MEMORY = 200  # scored forecasts
FEWEST_SCORED = 6
# The model has its full say down to the first of these skills, and none from the second.
DOUBTED_SKILL, FAILED_SKILL = -0.15, -0.35
# A forecast further from the load than this many times the largest recent load is broken.
MOST_MULTIPLE = 10.0


class Scores(Memory):
    """The recent loads, the forecasts that await their truth, and the losses of the model and of the fallback."""

    def __init__(self) -> None:
        self.tick = np.array(-TICKS_KEPT)
        self.loads_kw = np.full(TICKS_KEPT, np.nan)
        self.made_at = np.full(HORIZON // KEPT_EVERY, -TICKS_KEPT)
        self.waiting_kw = np.zeros((HORIZON // KEPT_EVERY, 2, len(DECILES), HORIZON))
        self.losses_kw = np.zeros(2)
        self.scored = np.array(0)

    @property
    def skill(self) -> float | None:
        model_kw, fallback_kw = self.losses_kw.tolist()
        # On a load that never moves the fallback is perfect, and a millionth of the load counts as no loss.
        least_kw = 1e-6 * SKILL_MEMORY * abs(self.loads_kw.item(-1)) + 1e-9
        return max((fallback_kw - model_kw) / (fallback_kw + least_kw), -1.0) if self.scored >= FEWEST_SCORED else None

    def advance(self, window: Window) -> int:
        """Takes in the loads since the last call, and says how many ticks that was."""
        ticks = window.tick - self.tick.item()
        self.tick[()] = window.tick
        push(self.loads_kw, ticks, window.raw_kw)
        return int(ticks)

    def settle(self, slot: int) -> Samples | None:
        """Scores the forecast in that slot if its horizon ends now, and returns the model's errors."""
        if self.made_at[slot] != self.tick - HORIZON:
            return None
        errors_kw = self.loads_kw[-HORIZON:] - self.waiting_kw[slot]
        self.losses_kw *= 1 - 1 / SKILL_MEMORY
        self.losses_kw += np.fmax(pinball(errors_kw, DECILES[:, None]), 0).mean(axis=(1, 2))
        self.scored += 1
        return np.asarray(errors_kw[0])

    def fallback_kw(self) -> Samples:
        """The last value, with the deciles of its own recent errors."""
        return np.asarray(self.loads_kw[-1] + mirrored(changes_kw(self.loads_kw)))


class Learner:
    def __init__(self, network: Network, period_s: float) -> None:
        self.network = network
        self.scores, self.spread, self.read_out = Scores(), PointSpread(), ReadOut()

    def forecast(self, window: Window) -> Prediction:
        scores = self.scores
        ticks = scores.advance(window)
        slot, untimely = divmod(window.tick % HORIZON, KEPT_EVERY)
        with np.errstate(all="ignore"):
            if not untimely and (errors_kw := scores.settle(slot)) is not None:
                self.read_out.learn(errors_kw)
            output, skill = self.sound_output(window), scores.skill
            if output is None:
                return Prediction(FALLBACK, scores.fallback_kw(), skill)
            point = len(output.kw) == 1
            deciles_kw = self.spread.deciles_kw(output.kw[0], scores.loads_kw, ticks) if point else output.kw
            deciles_kw = self.read_out.corrected_kw(deciles_kw)
            deciles_kw.sort(axis=0)
        if not untimely:
            scores.made_at[slot], scores.waiting_kw[slot] = window.tick, (deciles_kw, scores.fallback_kw())
        if skill is not None and skill < DOUBTED_SKILL:
            say = max(0.0, (skill - FAILED_SKILL) / (DOUBTED_SKILL - FAILED_SKILL))
            deciles_kw = say * deciles_kw + (1 - say) * scores.fallback_kw()
        return Prediction(
            FALLBACK if skill is not None and skill <= FAILED_SKILL else self.network.name, deciles_kw, skill
        )

    def sound_output(self, window: Window) -> Output | None:
        """None if the network is broken on this window."""
        try:
            output = self.network.forecast(window)
        except Exception:  # a user's own graph can fail in any way, and the advice must go on
            return None
        loads_kw = self.scores.loads_kw
        most_kw = MOST_MULTIPLE * np.fmax.reduce(np.abs(loads_kw)) + 1e-3
        return output if np.abs(output.kw - loads_kw[-1]).max() <= most_kw else None

    def memories(self) -> dict[str, Memory]:
        return {name: part for name, part in vars(self).items() if isinstance(part, Memory)}

    def state(self) -> State:
        return {"model": self.network.fingerprint} | {name: part.state() for name, part in self.memories().items()}

    def restore(self, state: State) -> None:
        if state.get("model") != self.network.fingerprint:
            raise StateError(f"what was learned was saved for another model than this {self.network.name}")
        for name, part in self.memories().items():
            part.restore(state[name])
