"""Forecast errors, beside those of "the load stays as it is"."""

import numpy as np

from emsd.forecast.pinball import pinball
from emsd.window import DECILES, Samples


def errors(forecasts_kw: Samples, truths_kw: Samples, lasts_kw: Samples) -> dict[str, float]:
    """For `forecasts_kw[origin, 1 or 9, step]`. The pinball loss is doubled, which for a point makes it the MAE."""
    missed_kw = truths_kw[:, None] - forecasts_kw
    levels = missed_kw.shape[1]
    scores = {
        "forecasts": len(missed_kw),
        "mae_kw": float(np.abs(missed_kw[:, levels // 2]).mean()),
        "last_value_mae_kw": float(np.abs(truths_kw - lasts_kw[:, None]).mean()),
        "pinball_kw": float(2 * pinball(missed_kw, DECILES[:, None]).mean()),
    }
    if levels > 1:
        scores["cover80"] = float(np.mean((missed_kw[:, 0] >= 0) & (missed_kw[:, -1] <= 0)))
    return scores
