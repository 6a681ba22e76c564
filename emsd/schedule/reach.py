"""How high a bus's load has shown that it may go.

The risk network knows what ships do in general. No set is run for a rise of which this ship has given no sign.
"""

import bisect

import numpy as np

from emsd.schedule.risk import AGES_MIN, MEMORY_TICKS, Past
from emsd.window import Samples

JUMP_SPANS = AGES_MIN.index(512) + 1
LEAST_SETTLING_MIN = 32
STILL_SHARE = 0.15


def without_lone_extremes(raw_kw: Samples) -> Samples:
    """What a load has done just once, for one sample, may be a glitch. The newest is not judged yet.

    Gaps are closed up.
    """
    kw = raw_kw[-MEMORY_TICKS:]
    kw = kw[~np.isnan(kw)]
    if len(kw) > 2:
        for extreme in kw.argmax, kw.argmin:
            if (at := int(extreme())) < len(kw) - 1:
                kw[at] = kw[at + 1]
                kw[at] = kw[extreme()]
    return kw


class Reach:
    """`jumps`: in the last eight hours or so, the load rose within a minute by more than its least value."""

    def __init__(self, past: Past, settling_min: float) -> None:
        self.kw = past.kw
        (highs_kw, _, lows_kw), (rises_kw, movements_kw) = past.levels_kw.tolist(), past.moves_kw.tolist()
        self.jumps = max(rises_kw[:JUMP_SPANS]) > min(lows_kw[:JUMP_SPANS])
        # A load that has gone to and fro may go as far again beyond its highest. One step or ramp shows no such thing.
        range_kw, travel_kw = past.highest_kw - min(lows_kw), float(past.sizes @ movements_kw / past.ends[1])
        self.most_kw = past.highest_kw + min(max(travel_kw - range_kw, 0), range_kw)
        spans = bisect.bisect_left(AGES_MIN, max(settling_min, LEAST_SETTLING_MIN)) + 1
        high_kw, low_kw = max(highs_kw[:spans]), min(lows_kw[:spans])
        self.settled_kw = high_kw * (1 + STILL_SHARE) if high_kw - low_kw < STILL_SHARE * high_kw else self.most_kw

    def includes(self, limit_kw: float) -> bool:
        """A load that has settled is not expected back at a level to which it rose only once."""
        if self.settled_kw < limit_kw <= self.most_kw:
            above = self.kw > limit_kw
            return bool(np.count_nonzero(above[:-1] > above[1:]) > 1)
        return bool(limit_kw <= self.most_kw)
