"""The simulated ship's load, built from its causes at one value a second.

The sizes are those of an offshore vessel of some 80 m. They are plausible, and fitted to no real ship.
"""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from numpy.random import Generator
from numpy.typing import NDArray

from emsd.sim.voyage import Itinerary, Leg, Phase
from emsd.window import Samples

DAY_S = 86400
HOTEL_KW = 340.0
PROPULSION_KW = 3200.0
THRUSTERS_KW = 2400.0
CRANE_KW = 300.0
PUMP_KW = 160.0
FULL_SPEED_KN = 15.0

# The drives' load programme: seconds from stop to full, and back.
LOAD_UP_S = 150.0
LOAD_DOWN_S = 40.0
# The bow thrusters' mean pause and mean run while manoeuvring, in seconds.
BOW_THRUSTER_CYCLE_S = (70, 25)

Flags = NDArray[np.bool_]


class Machine(Struct, frozen=True):
    """One that a thermostat or a pressure switch cycles."""

    kw: float
    on_s: float
    off_s: float


HOTEL_MACHINES = (
    Machine(kw=65, on_s=900, off_s=600),  # air-conditioning chiller
    Machine(kw=30, on_s=110, off_s=420),  # working-air compressor
    Machine(kw=18, on_s=300, off_s=380),  # provision cooling
    Machine(kw=36, on_s=480, off_s=1500),  # water heater
    Machine(kw=8, on_s=40, off_s=150),  # fresh-water pump
)


def lag(series: Samples, time_constant_s: float) -> Samples:
    """A first-order lag that starts at rest on the first value."""
    response = np.exp(-np.arange(10 * time_constant_s) / time_constant_s)
    size = 1 << (len(series) + len(response)).bit_length()
    spectrum = np.fft.rfft(series - series[0], size) * np.fft.rfft(response / response.sum(), size)
    return np.asarray(series[0] + np.fft.irfft(spectrum, size)[: len(series)])


def wander(rng: Generator, seconds: int, time_constant_s: float) -> Samples:
    """Gaussian noise of unit variance that forgets its past in about `time_constant_s`."""
    settling = int(5 * time_constant_s)
    white = np.append(0.0, rng.standard_normal(seconds + settling))
    return np.asarray(lag(white, time_constant_s)[-seconds:] / np.sqrt(np.tanh(0.5 / time_constant_s)))


def cycles(rng: Generator, seconds: int, off_s: float, on_s: float, spread: float) -> Iterator[slice]:
    """The runs of something that pauses and runs by turns, each time for a log-normal while."""
    start = int(rng.uniform(0, off_s))
    while start < seconds:
        stop = start + 1 + int(on_s * rng.lognormal(0, spread))
        yield slice(start, min(stop, seconds))
        start = stop + int(off_s * rng.lognormal(0, spread))


def timetable(itinerary: Itinerary) -> Iterator[tuple[Leg, slice]]:
    start = 0
    for leg in itinerary:
        yield leg, slice(start, start + 60 * leg.minutes)
        start += 60 * leg.minutes


def by_second(itinerary: Itinerary, values: list[float]) -> Samples:
    return np.repeat(np.array(values, dtype=float), [60 * leg.minutes for leg in itinerary])


def during(itinerary: Itinerary, *phases: Phase) -> Flags:
    return by_second(itinerary, [leg.phase in phases for leg in itinerary]) > 0


class Weather(Struct, frozen=True):
    """`waves` is the passing wave as a complex number of unit mean square: its size rises and falls with the groups."""

    wind_m_s: Samples
    wave_height_m: Samples
    waves: NDArray[np.complex128]


def weather(rng: Generator, itinerary: Itinerary) -> Weather:
    expected = lag(by_second(itinerary, [leg.wind_m_s for leg in itinerary]), 240)
    seconds = len(expected)
    mean_wind = expected * np.exp(0.08 * wander(rng, seconds, 2400))
    gusts = 0.11 * wander(rng, seconds, 45) + 0.05 * wander(rng, seconds, 5)
    groups = (wander(rng, seconds, 30) + 1j * wander(rng, seconds, 30)) / np.sqrt(2)
    wave_period_s = rng.uniform(7, 11)
    return Weather(
        wind_m_s=mean_wind * np.exp(gusts),
        wave_height_m=0.015 * lag(mean_wind, 600) ** 2,
        waves=groups * np.exp(2j * np.pi * np.arange(seconds) / wave_period_s),
    )


def hotel_kw(rng: Generator, seconds: int, start_s: int) -> Samples:
    """Lights and fans by the time of day, the galley before each meal, and the machines that cycle."""
    hour = (start_s + np.arange(seconds)) % DAY_S / 3600
    load = HOTEL_KW * (1 - 0.06 * np.cos(2 * np.pi * (hour - 2) / 24) + 0.015 * wander(rng, seconds, 400))
    for meal_hour in (6.5, 11.3, 17.0):
        load += 45 * np.exp(-(((hour - meal_hour) / 0.7) ** 2))
    for machine in HOTEL_MACHINES:
        for run in cycles(rng, seconds, machine.off_s, machine.on_s, spread=0.12):
            load[run] += machine.kw
            load[run.start] += 1.5 * machine.kw  # the motor's run-up
    return np.asarray(load)


def lever_orders(rng: Generator, itinerary: Itinerary) -> Iterator[tuple[slice, float]]:
    """The bridge starts a leg at the speed order, and then moves the lever in steps of 5 %: often when manoeuvring."""
    for leg, span in timetable(itinerary):
        hold_s, spread_pct = (60, 15) if leg.phase is Phase.MANOEUVRING else (1200, 9)
        start, lever_pct = span.start, leg.lever_pct
        while start < span.stop:
            stop = min(span.stop, start + 1 + int(hold_s * rng.lognormal(0, 0.7)))
            yield slice(start, stop), lever_pct
            start = stop
            if leg.lever_pct:
                lever_pct = float(np.clip(5 * round(rng.normal(leg.lever_pct, spread_pct) / 5), 0, 100))


def lever_and_shaft(rng: Generator, itinerary: Itinerary) -> tuple[Samples, Samples]:
    """The lever, and the shaft speed that ramps after it, both as shares of full."""
    levers, shafts = [], []
    shaft = itinerary[0].lever_pct / 100
    for span, lever_pct in lever_orders(rng, itinerary):
        elapsed_s = np.arange(span.stop - span.start)
        levers.append(np.full(len(elapsed_s), lever_pct / 100))
        shafts.append(np.clip(levers[-1], shaft - elapsed_s / LOAD_DOWN_S, shaft + elapsed_s / LOAD_UP_S))
        shaft = shafts[-1][-1]
    return np.concatenate(levers), np.concatenate(shafts)


def propulsion_kw(shaft: Samples, speed: Samples, sea: Weather) -> Samples:
    """The propeller law. The propeller runs heavy while the hull gathers way and in a seaway, and feels each wave."""
    heavy_running = 0.4 * (shaft - speed) + sea.wave_height_m * (0.03 + 0.018 * sea.waves.real)
    return np.asarray(PROPULSION_KW * np.clip(0.9 * shaft**3 * (1 + heavy_running), 0, 1))


def station_keeping_kw(rng: Generator, sea: Weather) -> Samples:
    """Thrust answers wind, current and wave drift, and power goes with thrust to the power of 1.5.

    The controller feeds the measured wind forward at once. Drift goes with the square of the wave groups, and is
    answered only as the hull gives way to it.
    """
    wind = 0.30 * lag((sea.wind_m_s / 18) ** 2, 6)
    drift = 0.20 * lag(lag((sea.wave_height_m / 5 * np.abs(sea.waves)) ** 2, 20), 12)
    current = 0.08 + 0.025 * wander(rng, len(wind), 1800)
    return np.asarray(THRUSTERS_KW * np.clip(wind + drift + current, 0.03, 1) ** 1.5)


def bow_thruster_kw(rng: Generator, seconds: int) -> Samples:
    load = np.zeros(seconds)
    for run in cycles(rng, seconds, *BOW_THRUSTER_CYCLE_S, spread=0.6):
        load[run] = 0.25 * THRUSTERS_KW * rng.uniform(0.2, 1) ** 1.5
    return load


def crane_kw_and_request(rng: Generator, may_lift: Flags) -> tuple[Samples, Flags]:
    """Spells of lifts, each a hoist and then a slew. The crane asks for its power 90 s ahead of a spell."""
    load, request = np.zeros(len(may_lift)), np.zeros_like(may_lift)
    for spell in cycles(rng, len(load), off_s=4200, on_s=1800, spread=0.5):
        if may_lift[spell].all():
            request[spell] = True
            working = load[spell][90:]
            working += 0.1 * CRANE_KW
            for lift in cycles(rng, len(working), off_s=110, on_s=70, spread=0.3):
                hoist, slew = np.array_split(working[lift], 2)
                hoist += CRANE_KW * rng.uniform(0.3, 0.9)
                slew += 0.2 * CRANE_KW
    return load, request


def pumps_kw(rng: Generator, may_pump: Flags) -> Samples:
    """Two cargo pumps, which draw less as the tank empties."""
    load = np.zeros(len(may_pump))
    for _ in range(2):
        for run in cycles(rng, len(load), off_s=7200, on_s=2100, spread=0.5):
            load[run] += np.linspace(PUMP_KW, 0.8 * PUMP_KW, run.stop - run.start)
    return np.asarray(load * may_pump)
