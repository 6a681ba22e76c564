"""The newest advice, for as long as it lasts."""

import time
from collections.abc import Callable

from emsd.advice import Advice

Clock = Callable[[], float]


class Latest:
    """Judged on the monotonic clock, since the wall clock steps at sea."""

    def __init__(self, valid_s: float, clock: Clock = time.monotonic) -> None:
        self.valid_s = valid_s
        self._clock = clock
        self._advice: Advice | None = None
        self._given_at = 0.0

    def set(self, advice: Advice) -> None:
        self._advice = advice
        self._given_at = self._clock()

    @property
    def age_s(self) -> float | None:
        """None before the first advice."""
        return self._clock() - self._given_at if self._advice else None

    @property
    def advice(self) -> Advice | None:
        """None before the first advice, and once it has expired."""
        return self._advice if self._clock() - self._given_at < self.valid_s else None
