"""The paper's networks as they run when named bare: fitted afresh to the latest samples at every tick."""

import numpy as np
from msgspec import Struct

from emsd.forecast import bp, elman, rbf
from emsd.forecast.gaps import held
from emsd.forecast.lagged import LOOK_BACK, Design, Fit, Forward, examples, min_max
from emsd.forecast.network import Output
from emsd.window import HORIZON, Window

FEWEST_EXAMPLES = 10


class SelfFitting(Struct, frozen=True):
    name: str
    fit: Fit
    forward: Forward
    design: Design
    look_back: int = LOOK_BACK
    drivers: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> str:
        return f"{self.name} {self.design}"

    def forecast(self, window: Window) -> Output:
        load_kw = held(window.smoothed_kw, self.look_back)
        low_kw, range_kw = min_max(load_kw)
        seen = examples((window.smoothed_kw[-self.look_back :] - low_kw) / range_kw, self.design.lags)
        if len(seen.targets) < FEWEST_EXAMPLES:
            return Output(np.full((1, HORIZON), load_kw[-1]))
        *_, weights = self.fit(seen, self.design)
        scaled = self.forward(weights, (load_kw[None] - low_kw) / range_kw, HORIZON)
        return Output(low_kw + range_kw * scaled)


SELF_FITTING = {
    "bp": SelfFitting("bp", bp.fit, bp.forward, Design()),
    "rbf": SelfFitting("rbf", rbf.fit_exact, rbf.forward, Design(ridge=0.2)),
    "elman": SelfFitting("elman", elman.fit, elman.forward, Design()),
}
