"""The load-dependent start and stop that ships use today, for one bus."""

from collections.abc import Sequence

from msgspec import Struct

from emsd.bus import Bus, Source
from emsd.plant import Pms


class ThresholdRule(Struct):
    """Like a real PMS, it honours the mode's reserve and minimum, and heavy consumers.

    Delays round down, so that a coarse log does not make the rule slower than it is.
    """

    pms: Pms
    period_s: float
    ticks_above: int = 0
    ticks_below: int = 0

    def wants_start(self, bus: Bus, lineup: Sequence[Source]) -> bool:
        """`lineup` includes the sets that are starting."""
        if bus.load_kw is None:
            self.ticks_above = 0
            return False
        demand_kw = bus.load_kw + bus.requested_kw
        above = demand_kw > bus.limit_kw(lineup, self.pms.start_pct / 100)
        self.ticks_above = self.ticks_above + 1 if above else 0
        urgent = demand_kw > bus.limit_kw(lineup, 1.0) or bus.sets_missing(lineup) > 0
        return urgent or self.ticks_above > self.pms.start_delay_s // self.period_s

    def wants_stop(self, bus: Bus, rest: Sequence[Source] | None) -> bool:
        """`rest` is the line-up after the stop, or None while no set could stop."""
        below = (
            rest is not None
            and bus.load_kw is not None
            and bus.rules.stops
            and not bus.sets_missing(rest)
            and bus.load_kw + bus.requested_kw < bus.limit_kw(rest, self.pms.stop_pct / 100)
        )
        self.ticks_below = self.ticks_below + 1 if below else 0
        return self.ticks_below > self.pms.stop_delay_s // self.period_s
