from datetime import UTC, datetime

import numpy as np

from emsd.forecast.models import load_model
from emsd.plant import Genset, Plant
from emsd.replay import Replay
from emsd.sources.log import Log

CURVE = {25: 240, 50: 200, 100: 200}
PLANT = Plant(gensets=tuple(Genset(f"DG{number}", 500, min_off_s=0, fuel_curve=CURVE) for number in (1, 2, 3)))
START = datetime(2024, 1, 30, tzinfo=UTC)


def steps(*stretches):
    """Pairs of kW and ticks, with a ripple of a watt so that the load does not look frozen."""
    load_kw = np.concatenate([np.full(ticks, float(kw)) for kw, ticks in stretches])
    return load_kw + np.arange(len(load_kw)) % 2 / 1000


def log_of(load_kw, period_s=10, **signals):
    times_us = (START.timestamp() + period_s * np.arange(len(load_kw))).astype(np.int64) * 10**6
    signals = {name.replace("__", "."): np.asarray(values, dtype=float) for name, values in signals.items()}
    return Log(times_us, period_s, load_kw, {"load_kw": load_kw} | signals)


def sail(log, plant=PLANT):
    replay = Replay(log, plant, load_model("rbf", log.period_s))
    advices = list(replay.advices())
    return replay, advices, replay.findings()
