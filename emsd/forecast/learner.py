"""All that changes aboard: it adapts a network's forecast within bounds, scores it, and falls back if it must."""

import math

import numpy as np

from emsd.forecast.calibration import Calibration
from emsd.forecast.leads import Leads
from emsd.forecast.memory import Memory, slot_of
from emsd.forecast.network import MEDIAN, Network, Output
from emsd.forecast.point import PointSpread
from emsd.forecast.read_out import ReadOut
from emsd.forecast.scores import Scores
from emsd.state import State, StateError
from emsd.window import HORIZON, Prediction, Samples, Window

FALLBACK = "last-value"
# The model has its full say down to the first of these skills, and none from the second.
DOUBTED_SKILL, FAILED_SKILL = -0.15, -0.35
# A forecast of more than this many times the largest recent load is broken.
MOST_MULTIPLE = 10.0


class Learner:
    def __init__(self, network: Network, period_s: float) -> None:
        self.network = network
        self.scores, self.read_out, self.calibration = Scores(), ReadOut(period_s), Calibration()
        self.spread: PointSpread | None = None
        self.leads: Leads | None = None

    @np.errstate(all="ignore")
    def forecast(self, window: Window) -> Prediction:
        scores, slot = self.scores, slot_of(window.tick)
        ticks = scores.advance(window)
        if slot is not None and scores.due(slot):
            self.calibration.learn(scores.settle(slot))
            self.read_out.learn(slot, scores.loads_kw[-HORIZON:])
        output, skill = self.sound_output(window), scores.skill
        if output is None:
            return Prediction(FALLBACK, scores.fallback_kw(), skill)
        deciles_kw = self.adapted_kw(output, window, ticks, slot)
        if slot is not None:
            scores.keep(slot, deciles_kw)
        if skill is None or skill >= DOUBTED_SKILL:
            return Prediction(self.network.name, deciles_kw, skill)
        say = max(0.0, (skill - FAILED_SKILL) / (DOUBTED_SKILL - FAILED_SKILL))
        return Prediction(
            self.network.name if say else FALLBACK, say * deciles_kw + (1 - say) * scores.fallback_kw(), skill
        )

    def sound_output(self, window: Window) -> Output | None:
        """None if the network is broken on this window."""
        try:
            output = self.network.forecast(window)
        except Exception:  # a user's own graph can fail in any way, and the advice must go on
            return None
        least_kw = np.abs(output.kw).max() / MOST_MULTIPLE
        plausible = least_kw <= max(abs(window.raw_kw[-1]), 0.1) or least_kw <= np.fmax.reduce(np.abs(window.raw_kw))
        finite = output.features is None or math.isfinite(output.features.sum())
        return output if finite and plausible else None

    def adapted_kw(self, output: Output, window: Window, ticks: int, slot: int | None) -> Samples:
        deciles_kw, loads_kw = output.kw, self.scores.loads_kw
        if len(deciles_kw) == 1:
            self.spread = self.spread or PointSpread()
            deciles_kw = self.spread.deciles_kw(deciles_kw[0], loads_kw, ticks)
        if window.drivers:
            self.leads = self.leads or Leads(len(window.drivers))
            deciles_kw = deciles_kw + self.leads.shift_kw(window, deciles_kw[MEDIAN], loads_kw, ticks)
        deciles_kw = deciles_kw + self.read_out.shift_kw(deciles_kw, output.features, window.time, slot)
        return self.calibration.calibrated_kw(deciles_kw)

    def memories(self) -> dict[str, Memory]:
        return {name: part for name, part in vars(self).items() if isinstance(part, Memory)}

    def state(self) -> State:
        return {"model": self.network.fingerprint} | {name: part.state() for name, part in self.memories().items()}

    def restore(self, state: State) -> None:
        if state.get("model") != self.network.fingerprint:
            raise StateError(f"what was learned was saved for another model than this {self.network.name}")
        self.spread = PointSpread() if "spread" in state else None
        self.leads = Leads(len(state["leads"]["readings"])) if "leads" in state else None
        for name, part in self.memories().items():
            part.restore(state[name])
