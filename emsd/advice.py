"""What emsd says in one tick. The JSON form of these types is the same on every output."""

from datetime import datetime
from enum import StrEnum
from typing import Self

import msgspec
import numpy as np
from msgspec import Struct

from emsd.window import Prediction

SCHEMA = 1
VALID_PERIODS = 3

# Whole powers of ten are exact and their inverses are not, so each decade has one to multiply and one to divide by.
DECADES = 10.0 ** np.arange(-11, 20)
UP, DOWN = (10.0 ** np.maximum(0, sign * (5 - np.arange(-12, 20))) for sign in (1, -1))


def six_digits(kw: float) -> float:
    return float(f"{kw:.6g}")


class Status(StrEnum):
    OK = "ok"
    WARMING_UP = "warming_up"
    DEGRADED = "degraded"
    NO_DATA = "no_data"


class Action(StrEnum):
    NONE = "none"
    HOLD = "hold"
    START = "start"
    STOP = "stop"


class Reason(StrEnum):
    """Why the hint is what it is. A reason's place, from 1, is its code in the registers: add new ones last."""

    NO_DATA = "no_data"
    NO_GENSETS = "no_gensets"
    STEADY = "steady"
    SHORTFALL_NOW = "shortfall_now"
    SHORTFALL_AHEAD = "shortfall_ahead"
    CONSUMER_REQUEST = "consumer_request"
    MODE_RESERVE = "mode_reserve"
    MIN_SETS = "min_sets"
    START_FAILED = "start_failed"
    SWAP = "swap"
    SURPLUS = "surplus"
    STARTING = "starting"
    NO_SET_LEFT = "no_set_left"
    DOUBTFUL_DATA = "doubtful_data"
    WARMING_UP = "warming_up"
    MODE_FORBIDS_STOP = "mode_forbids_stop"
    STOP_BLOCKED = "stop_blocked"
    LAST_SET = "last_set"
    RECENT_PEAK = "recent_peak"
    MIN_RUN = "min_run"
    MANUAL = "manual"
    PMS_STOPS = "pms_stops"
    PMS_WOULD_REVERSE = "pms_would_reverse"


class GensetState(StrEnum):
    """A state's place, from 0, is its code in the registers: add new ones last."""

    UNKNOWN = "unknown"
    ONLINE = "online"
    STARTING = "starting"
    STANDBY = "standby"
    COOLING_DOWN = "cooling_down"
    MANUAL = "manual"
    UNAVAILABLE = "unavailable"


class Hint(Struct, frozen=True):
    action: Action
    gensets: tuple[str, ...]
    reason: Reason
    text: str


class Smoothed(Struct, frozen=True):
    """The sample before this one, as the filter left it."""

    time: datetime
    kw: float
    replaced: bool


class Forecast(Struct, frozen=True):
    """Deciles of the raw load in kW, one value per period ahead.

    `skill` is the share of the last value's recent pinball loss that the model saved; null until it is known.
    """

    model: str
    p10: list[float]
    p20: list[float]
    p30: list[float]
    p40: list[float]
    p50: list[float]
    p60: list[float]
    p70: list[float]
    p80: list[float]
    p90: list[float]
    skill: float | None = None

    @classmethod
    def of(cls, prediction: Prediction) -> Self:
        """To six significant digits."""
        kw = prediction.deciles_kw
        decade = DECADES.searchsorted(np.abs(kw), side="right")
        up, down = UP[decade], DOWN[decade]
        rounded_kw = np.rint(kw * up / down) * down / up
        skill = None if prediction.skill is None else round(prediction.skill, 3)
        return msgspec.structs.replace(cls(prediction.model, *rounded_kw.tolist()), skill=skill)


class GensetAdvice(Struct, frozen=True):
    """`section` is the physical section that the set feeds. `keep_running` is for the PMS's stop-block input."""

    name: str
    section: str
    state: GensetState
    capacity_kw: float
    kw: float | None
    keep_running: bool


class SectionAdvice(Struct, frozen=True):
    """One bus: the physical sections in `members`, joined by closed ties.

    Above `limit_kw` it is short of reserve. `faults` says in words why it is degraded or has no data.
    """

    name: str
    status: Status
    load_kw: float | None
    capacity_kw: float
    online: tuple[str, ...]
    smoothed: Smoothed | None
    forecast: Forecast | None
    hint: Hint
    members: tuple[str, ...]
    limit_kw: float
    modes: tuple[str, ...]
    keep_running: bool
    gensets: tuple[GensetAdvice, ...]
    faults: tuple[str, ...]


class Advice(Struct, frozen=True):
    """One tick's advice. `sequence` is the tick's number. Act on none of it after `valid_until`."""

    schema: int
    sequence: int
    time: datetime
    valid_until: datetime
    sections: tuple[SectionAdvice, ...]

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)
