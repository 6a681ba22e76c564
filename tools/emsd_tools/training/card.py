"""The model card: where a model came from, and its error on loads that it never saw."""

from collections.abc import Iterable

import numpy as np

from emsd.forecast.header import Header
from emsd.forecast.trained import Trained
from emsd.smoothing import Smoothing, smooth
from emsd.sources.log import Log
from emsd.window import Window
from emsd_tools.scoring import errors
from emsd_tools.training.job import Part

MOST_ORIGINS = 1000


def held_out(network: Trained, logs: Iterable[Log], part: Part, most: int = MOST_ORIGINS) -> dict[str, float]:
    """The network alone, on up to `most` forecasts in that part of each log."""
    forecasts_kw, truths_kw, lasts_kw = [], [], []
    horizon, look_back = network.header.horizon, network.look_back
    for log in logs:
        first, stop = (round(share * log.ticks) for share in part)
        gaps = np.cumsum(np.append(0, np.isnan(log.load_kw)))
        ends = np.arange(max(first - 1, 0), stop - horizon)
        ends = ends[gaps[ends + horizon + 1] == gaps[ends]]
        for end in ends[:: len(ends) // most + 1].tolist():
            seen = slice(max(0, end + 1 - look_back), end + 1)
            raw_kw, time = log.load_kw[seen], log.time(end)
            smoothed_kw = smooth(raw_kw, Smoothing()) if "smoothed_kw" in network.inputs else raw_kw
            drivers = {name: log.signals[f"drivers.{name}"][seen] for name in network.drivers}
            forecasts_kw.append(network.forecast(Window(end, time, raw_kw, smoothed_kw, drivers)).kw)
            truths_kw.append(log.load_kw[end + 1 : end + 1 + horizon])
            lasts_kw.append(raw_kw[-1])
    return errors(np.array(forecasts_kw), np.array(truths_kw), np.array(lasts_kw)) if lasts_kw else {}


def describe(header: Header) -> str:
    """The card as Markdown, which also reads well in a terminal."""
    period = "any period" if header.period_s is None else f"a period of {header.period_s:g} s only"
    lines = [
        f"- Kind: {header.kind}. It serves {period}.",
        f"- It reads up to {header.look_back} samples of {', '.join(('the load', *header.drivers))}, "
        f"and forecasts {header.horizon}.",
        f"- Origin: {header.origin}",
    ]
    if "training" in header.card:
        lines.append(f"- Training: {header.card['training']}")
    scores = header.card.get("held_out")
    if not scores:
        return "\n".join([*lines, "- Its error is unknown: the held-out part has no stretch long enough to score."])
    lines.append(
        f"- Held out, over {scores['forecasts']:,} forecasts: a mean absolute error of {scores['mae_kw']:.4g} kW, "
        f'against {scores["last_value_mae_kw"]:.4g} kW for "the load stays as it is".'
    )
    if scores["mae_kw"] > scores["last_value_mae_kw"]:
        lines.append("- That is WORSE than no model. Aboard, the learner will lean on the last value instead.")
    if "cover80" in scores:
        lines.append(f"- The band from p10 to p90 held {scores['cover80']:.1%} of the samples, before calibration.")
    return "\n".join(lines)
