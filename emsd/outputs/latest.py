"""The newest advice, for as long as it lasts."""

from collections.abc import Callable

from emsd.advice import Advice
from emsd.service.clock import uptime_s


class Latest:
    """Judged on the uptime, since the wall clock steps at sea."""

    def __init__(self, valid_s: float, clock: Callable[[], float] = uptime_s) -> None:
        self.valid_s = valid_s
        self._clock = clock
        self._advice: Advice | None = None
        self._given_at_s = 0.0

    def set(self, advice: Advice) -> None:
        self._advice = advice
        self._given_at_s = self._clock()

    @property
    def age_s(self) -> float | None:
        """None before the first advice."""
        return self._clock() - self._given_at_s if self._advice else None

    @property
    def left_s(self) -> float:
        age_s = self.age_s
        return 0.0 if age_s is None else max(0.0, self.valid_s - age_s)

    @property
    def advice(self) -> Advice | None:
        """None before the first advice, and once it has expired."""
        return self._advice if self.left_s else None
