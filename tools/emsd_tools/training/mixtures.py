"""Random loads of every kind that a bus might carry, for the shipped models to learn from.

Time is in samples and every duration is drawn over decades, so the loads stand for any period from seconds to minutes.
Each part is of size one or so; `random_load` weighs the parts, switches between regimes, and adds a meter's habits.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

from emsd.window import Samples


def _between(rng: Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(low * (high / low) ** rng.random())


def _lagged(series: Samples, time_constant: float) -> Samples:
    keep = np.exp(-1 / time_constant)
    return np.asarray(lfilter([1 - keep], [1, -keep], series, zi=[keep * series[0]])[0])


def _wander(rng: Generator, length: int, time_constant: float) -> Samples:
    """An Ornstein-Uhlenbeck process of unit variance."""
    keep = np.exp(-1 / time_constant)
    return np.asarray(lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(length), zi=[rng.normal()])[0])


def _spells(rng: Generator, length: int, means: tuple[float, ...], irregularity: float) -> NDArray[np.int64]:
    """For each sample, the number of its spell. The spells' typical lengths take turns."""
    rounds = int(2 * length / sum(means)) + 8
    ends = np.cumsum(np.tile(means, rounds) * np.exp(irregularity * rng.standard_normal(rounds * len(means))))
    starts = (ends - rng.random() * ends[2 * len(means) - 1]).clip(0, length).astype(int)
    return np.cumsum(np.bincount(starts, minlength=length + 1)[:length])


def _on_and_off(rng: Generator, length: int, on: float, off: float, irregularity: float) -> Samples:
    return (_spells(rng, length, (off, on), irregularity) % 2).astype(np.float64)


def noise(rng: Generator, length: int) -> Samples:
    series = rng.standard_t(_between(rng, 2.5, 40), length) if rng.random() < 0.4 else rng.standard_normal(length)
    if rng.random() < 0.2:
        series = rng.choice([-1, 1, 1]) * np.exp(rng.uniform(0.3, 0.9) * rng.standard_normal(length))
    if rng.random() < 0.5:
        series = _lagged(series, _between(rng, 0.4, 4))
    return np.asarray((series - series.mean()) / series.std())


def drift(rng: Generator, length: int) -> Samples:
    """Wind and people: wandering on several time scales at once."""
    slope, first = rng.uniform(0, 0.5), _between(rng, 1, 12)
    scales = first * 5.0 ** np.arange(rng.integers(1, 5))
    series = sum(_wander(rng, length, scale) * (scale / 10) ** slope * _between(rng, 0.6, 1.6) for scale in scales)
    return _lagged(np.asarray(series), _between(rng, 0.3, 8)) if rng.random() < 0.35 else np.asarray(series)


def waves(rng: Generator, length: int) -> Samples:
    """A resonance: the sea on the thrusters, or a control loop that hunts."""
    period = _between(rng, 2.2, 150)
    keep = np.exp(-1 / (period * _between(rng, 0.2, 8)))
    series = lfilter([1], [1, -2 * keep * np.cos(2 * np.pi / period), keep**2], rng.standard_normal(length))
    series /= series.std()
    return np.asarray(np.abs(series) ** rng.uniform(1, 2) if rng.random() < 0.25 else series)


def machine(rng: Generator, length: int) -> Samples:
    """A compressor, heater or purifier, on a timer or a thermostat."""
    period = _between(rng, 15, 130) if rng.random() < 0.5 else _between(rng, 2.3, 500)
    jitter = _between(rng, 0.002, 0.04) if rng.random() < 0.45 else _between(rng, 0.03, 0.4)
    cycles = int(1.6 * length / period) + 5
    slow = _between(rng, 0.003, 0.3) * (rng.random() < 0.6) * _wander(rng, cycles, _between(rng, 5, 100))
    starts = np.cumsum(period * np.exp(jitter * rng.standard_normal(cycles) + slow))
    starts -= starts[0] + rng.random() * period
    duty = rng.uniform(0.05, 0.85) if rng.random() < 0.6 else _between(rng, 0.04, 0.3)
    runs = np.maximum(duty * period, 0.7) * np.exp(jitter * rng.uniform(0, 2) * rng.standard_normal(cycles))
    heights = np.exp(_between(rng, 0.01, 0.4 if period > 15 else 1) * rng.standard_normal(cycles))
    heights *= rng.random(cycles) > (0.3 * rng.random() if rng.random() < 0.15 else 0)
    time = np.arange(length)
    cycle = np.searchsorted(starts, time, side="right") - 1
    since, run = time - starts[cycle], runs[cycle]
    edge = 1.0 if rng.random() < 0.6 else 0.01  # a meter that averages over the period, or one that samples
    running = np.minimum(since / edge, 1) - np.clip((since - run) / edge, 0, 1)
    shape = np.ones(4) if rng.random() < 0.45 else 1 + rng.uniform(0.1, 0.6) * rng.standard_normal(4)
    series = running * heights[cycle] * np.interp(since / run, np.linspace(0, 1, 4), shape)
    if rng.random() < 0.3:
        series = _lagged(series, _between(rng, 0.3, 1 + period / 6))
    if rng.random() < 0.25:
        series *= _on_and_off(rng, length, _between(rng, 4, 60) * period, _between(rng, 2, 30) * period, 0.7)
    return np.asarray(series * (2.5 if rng.random() < 0.85 else -2.5))


def consumer(rng: Generator, length: int) -> Samples:
    """A pump or crane that someone switches on and off."""
    on = _between(rng, 3, 400)
    spell = _spells(rng, length, (on * _between(rng, 0.5, 15), on), rng.uniform(0.15, 1.3))
    heights = np.exp(_between(rng, 0.01, 0.8) * rng.standard_normal(int(spell[-1]) + 1))
    series: Samples = heights[spell] * (spell % 2)
    if rng.random() < 0.3:
        series *= 1 + _between(rng, 0.03, 0.5) * _wander(rng, length, _between(rng, 0.5, 10))
    if rng.random() < 0.25:
        series += rng.uniform(0.1, 1) * np.maximum(series - _lagged(series, _between(rng, 0.7, 15)), 0)
    return np.asarray(2.5 * _lagged(series, _between(rng, 0.1, 2)))


def lever(rng: Generator, length: int) -> Samples:
    """Propulsion: steps and ramps between idle and full power, often to settings used before."""
    spell = _spells(rng, length, (_between(rng, 10, 400),), rng.uniform(0.4, 1.4))
    count = int(spell[-1]) + 1
    match rng.integers(4):
        case 0:
            settings = rng.choice(rng.random(rng.integers(2, 7)), count) + 0.02 * rng.standard_normal(count)
        case 1:
            settings = np.abs((rng.random() + np.cumsum(_between(rng, 0.05, 0.4) * rng.standard_t(3, count))) % 2 - 1)
        case 2:  # working up in stages, then easing right off
            settings = (rng.random() + np.cumsum(rng.exponential(_between(rng, 0.08, 0.4), count))) % 1
        case _:
            settings = rng.random(count)
    settings = np.abs(settings) ** rng.uniform(1, 2.5) * (rng.random(count) > rng.uniform(-0.3, 0.5))
    series = settings[spell]
    if rng.random() < 0.3:
        series *= 1 - rng.uniform(0.4, 1) * _on_and_off(rng, length, _between(rng, 1, 8), _between(rng, 40, 600), 0.8)
    if rng.random() < 0.3:
        ramp = int(_between(rng, 2, 40))
        series = np.convolve(np.pad(series, (ramp - 1, 0), mode="edge"), np.full(ramp, 1 / ramp), "valid")
    series = _lagged(series, _between(rng, 0.15, 3))
    if rng.random() < 0.35:
        series += rng.uniform(0.05, 0.4) * (series - _lagged(series, _between(rng, 2, 20)))
    return np.asarray(4 * series * (1 + _between(rng, 0.003, 0.1) * _wander(rng, length, _between(rng, 0.5, 30))))


def trend(rng: Generator, length: int) -> Samples:
    """Long ramps, or the round of the day."""
    time = np.arange(length)
    if rng.random() < 0.6:
        phase = 2 * np.pi * (time / _between(rng, 90 if rng.random() < 0.4 else 700, 4000) + rng.random())
        return np.asarray(sum(np.sin(n * phase + 6 * rng.random()) * 2 * rng.random() / n**1.5 for n in (1, 2, 3)))
    spell = _spells(rng, length, (span := _between(rng, 20, 600),), 0.8)
    corners = np.append(np.flatnonzero(np.diff(spell, prepend=-1)), length + span)
    levels = np.repeat(rng.standard_normal(len(corners)), rng.integers(1, 3, len(corners)))[: len(corners)]
    return _lagged(np.interp(time, corners, 1.5 * levels), _between(rng, 0.2, span / 2))


def spikes(rng: Generator, length: int) -> Samples:
    """Inrush currents and dips: brief, mostly to one side, and often in bursts."""
    rate = _between(rng, 0.003, 0.3) * np.exp(rng.uniform(0, 1.5) * _wander(rng, length, _between(rng, 3, 300)))
    series = (rng.random(length) < rate) * np.exp(rng.uniform(0.1, 0.9) * rng.standard_normal(length))
    shape = np.append(1, rng.uniform(-0.4, 1, rng.integers(0, 6)))
    return np.asarray(np.convolve(series, shape * 0.8 ** np.arange(len(shape)))[:length] * rng.choice([-3, 3, 3]))


def capped(rng: Generator, length: int) -> Samples:
    """A load held at a limit or at idle, from which it breaks away now and then."""
    series = PARTS[rng.integers(3)](rng, length) + rng.random() * noise(rng, length)
    series += rng.random() * _wander(rng, length, _between(rng, 20, 500))
    series = np.maximum(series - np.quantile(series, rng.uniform(0.2, 0.85)), 0)
    if rng.random() < 0.5:
        series = np.tanh(series * _between(rng, 0.3, 3) / (series.std() + 1e-9))
    if rng.random() < 0.4:
        series = series - rng.uniform(0.1, 0.7) * np.maximum(np.roll(series, rng.integers(1, 4)) - series, 0) * 2
    return np.asarray(series / (series.std() + 1e-9) * rng.choice([-1, 1]))


def dips(rng: Generator, length: int) -> Samples:
    """A steady process that pauses between batches, and makes up for part of each pause after it."""
    gaps = _between(rng, 2.5, 20) * np.exp(_between(rng, 0.03, 0.7) * rng.standard_normal(length))
    starts = np.cumsum(gaps * np.exp(rng.uniform(0, 0.5) * _wander(rng, length, _between(rng, 10, 200)))).astype(int)
    series = (np.bincount(starts[starts < length], minlength=length) > 0) * rng.gamma(_between(rng, 1, 10), 1, length)
    if rng.random() < 0.5:
        series *= _on_and_off(rng, length, _between(rng, 10, 300), _between(rng, 3, 40), 0.8)
    series += rng.random() * np.roll(series * rng.random(length) ** 2, 1)
    series -= rng.uniform(0, 1.5) * np.roll(series * rng.random(length), rng.choice([-1, 1, 1, 2]))
    return np.asarray(series / (series.std() + 1e-9) * rng.choice([-1, -1, 1]))


def passages(rng: Generator, length: int) -> Samples:
    """A workboat or ferry: long spells at rest, and passages at much the same power, entered and left by stages."""
    under_way = _between(rng, 12, 300)
    stage = _between(rng, 0.7, 2 + under_way / 6)
    rest = under_way * _between(rng, 0.4, 12)
    spell = _spells(rng, length, (rest, stage, under_way, stage), _between(rng, 0.08, 1.1))
    count = int(spell[-1]) + 1
    cruise = np.exp(_between(rng, 0.01, 0.4) * rng.standard_normal(count))
    settings = np.choose(np.arange(count) % 4, [0, 0.7 * rng.random(count), cruise, 0.5 * rng.random(count)])
    series = _lagged(settings[spell], _between(rng, 0.2, 3))
    return np.asarray(4 * series * (1 + _between(rng, 0.005, 0.1) * _wander(rng, length, _between(rng, 0.5, 20))))


Part = Callable[[Generator, int], Samples]
PARTS: tuple[Part, ...] = (drift, waves, machine, consumer, lever, trend, spikes, capped, dips, passages)
# For each family of loads: its share, and how many of each of PARTS it has on average, with their typical sizes.
FAMILIES = (
    (0.32, (1.0, 0.2, 3.0, 1.0, 0.3, 0.3, 0.2, 0.0, 0.0, 0.1), (1, 1, 2.2, 2.5, 10, 3, 1.5, 1, 1, 10)),  # auxiliaries
    (0.24, (0.9, 0.3, 0.6, 0.6, 0.9, 0.2, 0.3, 0.1, 0.0, 0.6), (1, 1, 1.5, 4, 22, 8, 2, 3, 1, 25)),  # propulsion
    (0.18, (2.0, 0.4, 0.2, 0.3, 0.1, 1.1, 0.2, 0.1, 0.0, 0.0), (3, 1.5, 1, 2, 4, 14, 1.5, 2, 1, 1)),  # weather, a town
    (0.11, (0.3, 0.2, 0.3, 0.2, 0.3, 0.1, 0.4, 0.7, 0.8, 0.1), (1, 2, 8, 8, 15, 5, 10, 15, 15, 15)),  # work in bursts
    (0.15, (0.5, 0.4, 0.6, 0.4, 0.4, 0.4, 0.3, 0.2, 0.1, 0.1), (4, 5, 6, 6, 10, 25, 4, 5, 5, 10)),  # anything
)


def _regime(rng: Generator, length: int, family: int) -> Samples:
    _, counts, sizes = FAMILIES[family]
    series = noise(rng, length) * (_between(rng, 0.3, 2) if rng.random() < 0.85 else _between(rng, 0.01, 0.3))
    for part, count, size in zip(PARTS, counts, sizes, strict=True):
        for _ in range(int(count / 2) + rng.poisson(count - int(count / 2))):
            added = part(rng, length) * size * np.exp(0.7 * rng.standard_normal())
            if rng.random() < 0.25 and part not in (lever, trend, passages):
                added *= np.exp(rng.uniform(0.1, 0.7) * _wander(rng, length, _between(rng, 20, 1000)))
            series += added
    return series


def _metered(rng: Generator, load: Samples) -> Samples:
    length = len(load)
    if rng.random() < 0.15:
        load = _lagged(load, _between(rng, 0.4, 2))
    if rng.random() < 0.15:  # a meter that updates more slowly than it is read
        fresh = np.diff(np.floor(np.arange(length) / rng.uniform(1.05, 3)), prepend=-1) > 0
        if rng.random() < 0.5:
            fresh = rng.random(length) < np.where(_wander(rng, length, 300) > rng.normal(), rng.uniform(0.4, 1), 1)
        load = load[np.maximum.accumulate(np.arange(length) * fresh)]
    if rng.random() < 0.3:
        resolution = (np.median(np.abs(np.diff(load))) + 1e-6) * _between(rng, 0.2, 3)
        load = np.round(load / resolution) * resolution
    if rng.random() < 0.05:
        load = np.where(rng.random(length) < _between(rng, 3e-4, 5e-3), load * rng.choice([0, 2]), load)
    if rng.random() < 0.08:
        on = _between(rng, 1, 200)
        load = np.where(_on_and_off(rng, length, on, on * _between(rng, 5, 100), 1) > 0, np.nan, load)
    return load


def random_load(rng: Generator, length: int) -> Samples:
    """A load in kW, with NaN where the meter was not read."""
    family = int(rng.choice(len(FAMILIES), p=[share for share, _, _ in FAMILIES]))
    load = _regime(rng, length, family)
    if rng.random() < 0.4:
        other = _regime(rng, length, family if rng.random() < 0.6 else int(rng.integers(len(FAMILIES))))
        other = other * _between(rng, 0.4, 2.5) + rng.normal(0.8, 1) * _between(rng, 1, 8) * load.std()
        active = _lagged(
            _on_and_off(rng, length, _between(rng, 40, 1200), _between(rng, 100, 2000), 0.9), rng.random() + 0.1
        )
        load = load + active * (other - load * (rng.random() < 0.5))
    load = load - np.quantile(load, 0.002)
    load = np.maximum(load + np.quantile(load, 0.99) * _between(rng, 0.03, 6) * (rng.random() < 0.96), 0)
    if rng.random() < 0.2:
        load = load ** rng.uniform(1, 1.8)
    return _metered(rng, load * _between(rng, 20, 5000) / (load.mean() + 1e-9))
