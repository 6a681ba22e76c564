"""Windows and their futures, as `adaptive` trains on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emsd.forecast.adaptive.analogs import LOOK_BACK
from emsd.forecast.adaptive.features import features
from emsd.forecast.gaps import held, known
from emsd.forecast.network import Array
from emsd.window import HORIZON
from emsd_tools.training.job import Origin

ORIGINS_AT_ONCE = 32  # more would not fit the processor's cache


class Examples(NamedTuple):
    """`future` is in spreads from the last value, and NaN where unknown. `spread` is in the load's typical moves."""

    overall: Array
    by_step: Array
    future: Array
    spread: Array


def examples(origins: Sequence[Origin], typical_kw: float) -> Examples:
    pasts_kw = [load_kw[: end + 1] for load_kw, end in origins]
    raw_kw, read = (np.array([fill(past_kw, LOOK_BACK) for past_kw in pasts_kw]) for fill in (held, known))
    overall, by_step, spread_kw = features(raw_kw, read)
    futures_kw = np.array([load_kw[end + 1 : end + 1 + HORIZON] for load_kw, end in origins])
    future = ((futures_kw - raw_kw[:, -1:]) / spread_kw).astype(np.float32)
    return Examples(overall.astype(np.float16), by_step.astype(np.float16), future, np.float32(spread_kw / typical_kw))


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))
