"""The recent past, kept in bounded memory for the dashboard and the API: loads, hints and how the forecast did."""

from collections import deque
from collections.abc import Iterable
from datetime import datetime
from itertools import islice

from msgspec import Struct

from emsd.advice import Action, Advice, Hint, SectionAdvice

KEPT_TICKS = 360
KEPT_HINTS = 20
CHECKED_STEPS_AHEAD = 6
FEWEST_CHECKS = 30

Members = tuple[str, ...]


class BusSample(Struct, frozen=True):
    """`expected_kw` is the 10, 50 and 90 % quantiles forecast for this tick, CHECKED_STEPS_AHEAD before it."""

    name: str
    members: Members
    load_kw: float | None
    capacity_kw: float
    limit_kw: float
    expected_kw: tuple[float, float, float] | None


class Sample(Struct, frozen=True):
    sequence: int
    time: datetime
    sections: tuple[BusSample, ...]


class PastHint(Struct):
    """A start or stop hint as it was first given. `until` is null while it stands."""

    section: str
    hint: Hint
    since: datetime
    until: datetime | None = None


class Accuracy(Struct, frozen=True):
    """Of the recent forecasts for `ahead_s`: the share within their 10 to 90 % band, and the median's mean error."""

    ahead_s: float
    checks: int
    in_band: float
    error_kw: float


class Trend(Struct, frozen=True):
    """One bus's past, with each sample's age in periods. A null is a gap."""

    ago: list[int]
    load_kw: list[float | None]
    capacity_kw: list[float | None]
    limit_kw: list[float | None]


def total(values: Iterable[float | None]) -> float | None:
    parts = list(values)
    known = [part for part in parts if part is not None]
    return round(sum(known), 3) if parts and len(known) == len(parts) else None


class Recent:
    def __init__(self, period_s: float) -> None:
        self.period_s = period_s
        self.samples: deque[Sample] = deque(maxlen=KEPT_TICKS)
        self.hints: deque[PastHint] = deque(maxlen=KEPT_HINTS)  # newest first
        self._standing: dict[tuple[Action, tuple[str, ...]], PastHint] = {}
        self._advices: deque[Advice] = deque(maxlen=CHECKED_STEPS_AHEAD)

    def add(self, advice: Advice) -> None:
        buses = tuple(
            BusSample(bus.name, bus.members, bus.load_kw, bus.capacity_kw, bus.limit_kw, self._expected(advice, bus))
            for bus in advice.sections
        )
        self.samples.append(Sample(advice.sequence, advice.time, buses))
        self._advices.append(advice)
        self._note_hints(advice)

    def trend(self, members: Members, ticks: int) -> Trend:
        """From before a tie closed, the sum of the parts. From before one opened, a gap."""
        trend = Trend([], [], [], [])
        now, joined = self.samples[-1].sequence, set(members)
        for sample in islice(self.samples, max(0, len(self.samples) - ticks), None):
            ago = now - sample.sequence
            if ago >= ticks:
                continue
            parts = [bus for bus in sample.sections if joined.issuperset(bus.members)]
            whole = sum(len(bus.members) for bus in parts) == len(members)
            if trend.ago and trend.ago[-1] > ago + 1:
                self._extend(trend, ago + 1, [])
            self._extend(trend, ago, parts if whole else [])
        return trend

    def accuracy(self, members: Members) -> Accuracy | None:
        checks = [
            (bus.load_kw, *bus.expected_kw)
            for sample in self.samples
            for bus in sample.sections
            if bus.members == members and bus.expected_kw and bus.load_kw is not None
        ]
        if len(checks) < FEWEST_CHECKS:
            return None
        in_band = sum(low <= load <= high for load, low, _, high in checks) / len(checks)
        error_kw = sum(abs(load - median) for load, _, median, _ in checks) / len(checks)
        return Accuracy(CHECKED_STEPS_AHEAD * self.period_s, len(checks), round(in_band, 3), round(error_kw, 3))

    @staticmethod
    def _extend(trend: Trend, ago: int, parts: list[BusSample]) -> None:
        trend.ago.append(ago)
        trend.load_kw.append(total(bus.load_kw for bus in parts))
        trend.capacity_kw.append(total(bus.capacity_kw for bus in parts))
        trend.limit_kw.append(total(bus.limit_kw for bus in parts))

    def _expected(self, advice: Advice, bus: SectionAdvice) -> tuple[float, float, float] | None:
        step = CHECKED_STEPS_AHEAD - 1
        for earlier in self._advices:
            if earlier.sequence == advice.sequence - CHECKED_STEPS_AHEAD:
                forecast = next((then.forecast for then in earlier.sections if then.members == bus.members), None)
                if forecast and len(forecast.p50) > step:
                    return forecast.p10[step], forecast.p50[step], forecast.p90[step]
        return None

    def _note_hints(self, advice: Advice) -> None:
        given = {(bus.hint.action, bus.hint.gensets): bus for bus in advice.sections if bus.hint.gensets}
        for ended in self._standing.keys() - given.keys():
            self._standing.pop(ended).until = advice.time
        for key, bus in given.items():
            if key not in self._standing:
                self._standing[key] = PastHint(bus.name, bus.hint, advice.time)
                self.hints.appendleft(self._standing[key])
