"""The simulated ship: a diesel-electric offshore vessel with four gensets on one bus.

A seed gives one ship, whatever the period at which it is read. It sails its itinerary over and over, each time in
new weather.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct, structs

from emsd.config import Config
from emsd.config.devices import Device
from emsd.plant import Consumer, Genset, Mode, Plant, Reserve, ticks
from emsd.signals import Signal, Table, ValueType
from emsd.sim import causes
from emsd.sim.voyage import ITINERARIES, Itinerary, Phase
from emsd.window import Samples

DEVICE = "msb"
URL = "tcp://127.0.0.1:5020"
RATED_KW = 1400.0
FLAGS = ("crane.request", "manoeuvring.when", "dp.when")
BLOCK_TICKS = 10_000

Columns = dict[str, Samples]


def measurement(address: int, column: str | None = None) -> Signal:
    return Signal(device=DEVICE, table=Table.HOLDING, address=address, type=ValueType.FLOAT32, column=column)


def flag(address: int, bit: int) -> Signal:
    """No `column`, which would be read as the whole register: the log has each flag as 0 or 1 under its own name."""
    return Signal(device=DEVICE, table=Table.HOLDING, address=address, bit=bit)


def genset(index: int) -> Genset:
    return Genset(
        name=f"DG{index + 1}",
        rated_kw=RATED_KW,
        online=flag(10 + index, bit=0),
        running=flag(10 + index, bit=1),
        available=flag(10 + index, bit=2),
        kw=measurement(14 + 2 * index),
    )


PLANT = Plant(
    stops=True,
    load_kw=measurement(0, "load_kw"),
    gensets=tuple(genset(index) for index in range(4)),
    consumers=(Consumer("crane", causes.CRANE_KW, request=flag(22, 2), kw=measurement(23)),),
    modes={
        "manoeuvring": Mode(when=flag(22, 0), min_sets=2),
        "dp": Mode(when=flag(22, 1), reserve=Reserve.LARGEST_SET, min_sets=2),
    },
    drivers={
        name: measurement(2 + 2 * index, name)
        for index, name in enumerate(("lever_pct", "speed_kn", "wind_m_s", "wave_height_m"))
    },
)


def ship_config(**keys: Any) -> Config:
    """The ship's plant, with its device at the simulator's usual address, and any other keys."""
    return Config(**{**structs.asdict(PLANT), "devices": {DEVICE: Device(URL)}, **keys})


class Ship(Struct, frozen=True):
    """Its readings are keyed as in `PLANT.signals()`, without the gensets', which are the switchboard's."""

    seed: int = 0
    itinerary: Itinerary = ITINERARIES["voyage"]

    def readings(self, period_s: float) -> Iterator[dict[str, float]]:
        """Tick after tick, without end."""
        for block in self.blocks(period_s):
            for row in np.column_stack(list(block.values())):
                yield dict(zip(block, row.tolist(), strict=True))

    def record(self, period_s: float, count: int) -> Columns:
        """The first `count` ticks, as one array per signal."""
        blocks = list(self.blocks(period_s, count))
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def blocks(self, period_s: float, count: int | None = None) -> Iterator[Columns]:
        """The ticks, some thousands at a time. Each is the value of its instant, as a meter gives it, not a mean."""
        round_s = 60 * sum(leg.minutes for leg in self.itinerary)
        tick = 0
        while count is None or tick < count:
            number = int(round(tick * period_s, 6) // round_s)
            end = max(tick + 1, ticks((number + 1) * round_s, period_s))
            end = end if count is None else min(end, count)
            by_second = self.sail(np.random.default_rng([self.seed, number]), start_s=number * round_s)
            for first, last in itertools.pairwise([*range(tick, end, BLOCK_TICKS), end]):
                yield sample(by_second, np.arange(first, last) * period_s - number * round_s)
            tick = end

    def sail(self, rng: np.random.Generator, start_s: int) -> Columns:
        """Once through the itinerary, at one value a second. The first round starts at midnight."""
        sea = causes.weather(rng, self.itinerary)
        seconds = len(sea.wind_m_s)
        lever, shaft = causes.lever_and_shaft(rng, self.itinerary)
        speed = causes.lag(shaft, 90)
        manoeuvring = causes.during(self.itinerary, Phase.MANOEUVRING)
        dp = causes.during(self.itinerary, Phase.DP)
        deck_work = causes.during(self.itinerary, Phase.HARBOUR, Phase.DP) & (sea.wave_height_m < 3)
        crane_kw, crane_request = causes.crane_kw_and_request(rng, deck_work)
        thrusters_kw = dp * causes.station_keeping_kw(rng, sea) + manoeuvring * causes.bow_thruster_kw(rng, seconds)
        load_kw = (
            causes.hotel_kw(rng, seconds, start_s)
            + causes.propulsion_kw(shaft, speed, sea)
            + causes.lag(thrusters_kw, 3)
            + causes.pumps_kw(rng, deck_work)
            + crane_kw
        )
        return {
            "load_kw": load_kw * rng.normal(1, 0.004, seconds),
            "drivers.lever_pct": 100 * lever,
            "drivers.speed_kn": causes.FULL_SPEED_KN * np.maximum(speed, 0),
            "drivers.wind_m_s": sea.wind_m_s,
            "drivers.wave_height_m": sea.wave_height_m,
            "crane.kw": crane_kw,
            "crane.request": crane_request.astype(float),
            "manoeuvring.when": manoeuvring.astype(float),
            "dp.when": dp.astype(float),
        }


def sample(by_second: Columns, times_s: Samples) -> Columns:
    """Flags hold between the seconds. The rest move evenly, and keep a meter's two decimals."""
    seconds = np.arange(len(by_second["load_kw"]))
    return {
        name: series[times_s.astype(int)] if name in FLAGS else np.interp(times_s, seconds, series).round(2)
        for name, series in by_second.items()
    }
