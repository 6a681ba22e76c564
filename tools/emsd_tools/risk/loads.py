"""Random plants' loads over hours to days, in units of their hotel load.

What matters to a start or a stop is how long work and rest last and how suddenly they begin, so each plant is a
random mix of such causes, with times in minutes, whatever its period.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from emsd.forecast.network import Array
from emsd.window import Samples


class Causes:
    def __init__(self, rng: np.random.Generator, ticks: int, period_s: float) -> None:
        self.rng, self.ticks, self.per_min = rng, ticks, 60 / period_s

    def between(self, low: float, high: float) -> float:
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def chance(self, share: float) -> bool:
        return bool(self.rng.random() < share)

    def lag(self, values: Samples, minutes: float) -> Samples:
        kept = math.exp(-1 / (minutes * self.per_min))
        return np.asarray(lfilter([1 - kept], [1, -kept], values - values[0]) + values[0])

    def wander(self, minutes: float) -> Samples:
        """Gaussian, with a spread of 1 and this memory."""
        kept = math.exp(-1 / (minutes * self.per_min))
        shocks = self.rng.normal(size=self.ticks) * math.sqrt(1 - kept**2)
        shocks[0] = self.rng.normal()
        return np.asarray(lfilter([1], [1, -kept], shocks))

    def spell_numbers(self, minutes: tuple[float, ...], jitter: float) -> Array:
        """Counts spells whose typical lengths follow each other in a cycle, from a random point in it."""
        cycle = sum(minutes) * self.per_min
        rounds = int(2 * self.ticks / cycle) + 8
        lengths = np.tile(minutes, rounds) * self.per_min * self.rng.lognormal(0, jitter, rounds * len(minutes))
        return np.cumsum(lengths).searchsorted(np.arange(self.ticks) + self.rng.uniform(0, 3 * cycle))

    def switched(self, off_min: float, on_min: float, jitter: float, size_jitter: float = 0) -> Samples:
        number = self.spell_numbers((off_min, on_min), jitter)
        return np.asarray(number % 2 * self.rng.lognormal(0, size_jitter, number[-1] + 1)[number])

    def hotel(self) -> Samples:
        load = 1 + self.between(0.005, 0.08) * self.wander(self.between(60, 1500))
        load += self.between(0.002, 0.03) * self.wander(self.between(0.05, 3))
        for _ in range(self.rng.integers(0, 6)):
            cycle_min, duty = self.between(4, 240), self.rng.uniform(0.03, 0.6)
            running = self.switched(cycle_min * (1 - duty), cycle_min * duty, self.between(0.05, 0.7))
            load += self.between(0.015, 0.16) * running
        if self.chance(0.6):
            load += self.between(0.04, 0.3) * self.switched(self.between(200, 3000), self.between(20, 400), 1, 0.4)
        if self.chance(0.6):
            load += self.between(0.1, 0.8) * self.switched(self.between(300, 8000), self.between(0.2, 5), 1, 0.4)
        return load

    def heavy_consumer(self) -> Samples:
        """Reefers, cargo pumps, or a shaft generator that drops out: a rare, long plateau with a life of its own."""
        on = self.switched(self.between(200, 8000), self.between(40, 1500), 0.9, self.between(0.05, 0.4))
        life = self.between(0.005, 0.06) * self.wander(self.between(0.5, 15))
        life += self.between(0.03, 0.3) * self.switched(self.between(20, 300), self.between(3, 100), 0.9, 0.5)
        return self.between(0.25, 1.6) * self.lag(on, self.between(0.05, 3)) * (1 + life)

    def weather(self) -> Array:
        """A day's rhythm, less what the wind gives: slow swells of load under gusts that come and go."""
        day = np.sin(2 * np.pi * np.arange(self.ticks) / self.per_min / 1440 + self.rng.uniform(0, 7))
        wind = self.lag(np.clip(0.5 + 0.4 * self.wander(self.between(200, 2500)), 0, 1), self.between(15, 200))
        gusts = self.between(0.015, 0.15) * np.exp(0.35 * self.wander(self.between(60, 800))) * (0.3 + wind)
        windless = 1 - wind + gusts * self.wander(self.between(0.5, 12))
        return self.rng.uniform(0, 1.2) * (1 + day) + self.between(0.5, 4) * windless

    def handling(self) -> Samples:
        """Propulsion as a share of full power, under a lever that moves freely about a level that drifts."""
        number = self.spell_numbers((self.between(1, 30),), 0.9)
        orders = number[-1] + 1
        kept = self.rng.uniform(0.7, 0.98)
        drift = lfilter([math.sqrt(1 - kept**2)], [1, -kept], self.rng.normal(size=orders + 50))[50:]
        lever = self.rng.uniform(0.3, 0.7) + self.rng.uniform(0.1, 0.3) * drift
        return np.asarray(np.clip(lever + self.between(0.05, 0.3) * self.rng.normal(size=orders), 0, 1)[number] ** 2.5)

    def runs(self) -> Samples:
        """Runs at a cruising speed, with work between them."""
        run_min, jitter = self.between(6, 300), self.between(0.1, 1.2)
        on = self.switched(run_min * self.between(0.3, 8), run_min, jitter, self.between(0.02, 0.3))
        return self.rng.uniform(0.5, 0.9) * np.minimum(on, 1.2)

    def thrusters(self) -> Samples:
        sea = self.between(0.15, 0.6) * self.wander(self.between(0.2, 4))
        sea += self.between(0.1, 0.6) * self.wander(self.between(20, 400))
        return self.between(0.02, 0.3) * np.exp(sea)

    def one_trade(self) -> Samples:
        share = self.handling() if self.chance(0.5) else self.runs()
        return share + self.thrusters() * np.clip(1 - 2 * share, 0, 1) if self.chance(0.6) else share

    def mixed_trade(self) -> Samples:
        """Spells of station keeping, manoeuvring, free handling and transit, in any order."""
        handling = self.handling()
        transit = self.rng.uniform(0.5, 1) * (1 + self.between(0.02, 0.3) * (handling - 1))
        phases = np.array([self.thrusters(), self.rng.uniform(0.1, 0.6) * handling, handling, transit])
        number = self.spell_numbers((self.between(15, 300),), 0.9)
        phase = self.rng.choice(len(phases), size=number[-1] + 1, p=self.rng.dirichlet([2] * len(phases)))
        return np.asarray(phases[phase[number], np.arange(self.ticks)])

    def work(self) -> Samples:
        """A diesel-electric vessel at work, and perhaps at rest for hours between."""
        share = self.lag(self.one_trade() if self.chance(0.5) else self.mixed_trade(), self.between(0.03, 2))
        share *= 1 + self.between(0.005, 0.06) * self.wander(self.between(0.2, 4))
        if self.chance(0.7):
            working = self.switched(self.between(60, 1200), self.between(60, 900), 0.6)
            share = share * self.lag(working, self.between(0.1, 3)) + self.between(0.002, 0.06) * working
        return self.between(2.5, 20) * share

    def station_keeping(self) -> Samples:
        return self.between(3, 15) * self.thrusters()


def random_load(rng: np.random.Generator, ticks: int, period_s: float) -> Samples:
    causes = Causes(rng, ticks, period_s)
    kinds: list[tuple[Callable[[], Samples], float]] = [
        (causes.heavy_consumer, 0.34),
        (causes.weather, 0.17),
        (causes.work, 0.44),
        (causes.station_keeping, 0.05),
    ]
    load = causes.hotel()
    for index in rng.choice(len(kinds), size=1 + causes.chance(0.08), p=[share for _, share in kinds]):
        load += kinds[index][0]()
    return np.maximum(load, 0.05)
