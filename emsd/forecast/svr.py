"""ICOA-SVR as it runs: one support vector regression, asked once for each step ahead.

With a week and a day in its look-back, it corrects yesterday's profile. With less, it corrects the last value.
"""

import numpy as np

from emsd.forecast.network import Array, Weights
from emsd.forecast.rbf import units

DAY_S = 24 * 3600
RECENT_SPANS = (2, 3, 4, 6, 8, 16, 32, 64, 128)
WEEKDAYS = range(7)


def layout(look_back: int, horizon: int, period_s: float) -> Weights:
    """Which samples the features read, by their age. These tables are stored with the weights."""
    steps, day = np.arange(1, horizon + 1), round(DAY_S / period_s)
    tables: Weights = {"ahead_s": steps * float(period_s), "recent": np.arange(2)}
    if day * period_s != DAY_S or horizon > 7 * day or look_back < 8 * day:
        return tables
    weeks = 7 * day * np.arange(1, (look_back - day) // (7 * day) + 1)[:, None]
    days = day * np.arange(7)[:, None]
    return tables | {
        "recent": np.arange(max(1, day // 4)),
        "week": np.arange(7 * day),
        "same_time": days + -steps % day,
        "same_weekday": weeks - steps,
        "before_same_weekday": weeks + -steps % day,
        "this_time": days + day,
    }


def _back(series: Array, ages: Array) -> Array:
    """`series[batch, :]` so many samples before its last, in the shape of `ages`."""
    xp = series.__array_namespace__()
    taken = xp.take(series, series.shape[1] - 1 - xp.reshape(ages, (-1,)), axis=1)
    return xp.reshape(taken, (-1, *ages.shape))


def _median(values: Array) -> Array:
    ordered, count = values.__array_namespace__().sort(values, axis=1), values.shape[1]
    return (ordered[:, (count - 1) // 2, ...] + ordered[:, count // 2, ...]) / 2


def _daily(weights: Weights, load: Array) -> tuple[Array, list[Array]]:
    """Yesterday's profile; what other days did at those times; and how unusual the last hours were."""
    xp, last = load.__array_namespace__(), load[:, -1:]
    days, weeks = _back(load, weights["same_time"]), _back(load, weights["same_weekday"])
    profile, at_this_time = days[:, 0, :], _back(load, weights["this_time"])
    lately = xp.mean(_back(load, weights["recent"][None, :]), axis=2)
    usual_lately = _median(xp.mean(_back(load, weights["this_time"] + weights["recent"]), axis=2, keepdims=True))
    return profile, [
        days[:, 1, :] - profile,
        weeks[:, 0, :] - profile,
        _median(days) - profile,
        _median(weeks - _back(load, weights["before_same_weekday"])),
        last - at_this_time[:, 0, :],
        last - at_this_time[:, -1, :],
        last - _median(at_this_time),
        lately - usual_lately,
    ]


def _calendar(week_s: Array) -> list[Array]:
    """The time of day, and a flag for each day of the week."""
    xp, days = week_s.__array_namespace__(), week_s / DAY_S
    weekday = xp.floor(days) - 7 * xp.floor(days / 7)
    flags = [xp.astype(weekday == number, xp.float64) for number in WEEKDAYS]
    # onnxruntime has no cosine in float64.
    return [xp.sin(2 * np.pi * days), xp.sin(2 * np.pi * (days + 0.25)), *flags]


def _recent(load: Array) -> tuple[Array, list[Array]]:
    """The last value, and how far from it the load was over ever longer spans."""
    xp, last = load.__array_namespace__(), load[:, -1:]
    spans = [span for span in RECENT_SPANS if span <= load.shape[1]]
    return last, [xp.mean(load[:, -span:], axis=1, keepdims=True) - last for span in spans]


def _drivers(weights: Weights, drivers: Array, known: Array) -> list[Array]:
    """Each driver's recent mean, and how far that is from its mean over the look-back. A gap is its usual value."""
    xp, usual = drivers.__array_namespace__(), weights["usual_drivers"]
    filled = (drivers - usual[:, None]) * known
    lately = xp.mean(filled[..., -weights["recent"].shape[0] :], axis=2)
    return [
        means[:, at : at + 1] for means in (lately, lately - xp.mean(filled, axis=2)) for at in range(usual.shape[0])
    ]


def features(
    weights: Weights, raw_kw: Array, drivers: Array, drivers_known: Array, week_s: Array
) -> tuple[Array, Array, Array]:
    """The regression's inputs `[batch, step, feature]`, the kW that it corrects, and the kW in its unit."""
    xp, ahead_s = raw_kw.__array_namespace__(), weights["ahead_s"]
    if "week" in weights:
        unit_kw = xp.mean(xp.abs(_back(raw_kw, weights["week"])), axis=1, keepdims=True) + weights["least_unit_kw"]
        base, columns = _daily(weights, raw_kw / unit_kw)
        columns += [ahead_s, *_calendar(week_s[:, None] + ahead_s)]
    else:
        unit_kw = weights["least_unit_kw"]
        base, columns = _recent(raw_kw / unit_kw)
        columns += [xp.log(ahead_s)]
    if "usual_drivers" in weights:
        columns += _drivers(weights, drivers, drivers_known)
    every_step = 0 * (base + ahead_s)
    return xp.stack([column + every_step for column in (base, *columns)], axis=2), base * unit_kw, unit_kw


def scaled_features(weights: Weights, **inputs: Array) -> tuple[Array, Array, Array]:
    """The same, with the inputs as the regression takes them: `[batch * step, feature]`, scaled as in training."""
    rows, base_kw, unit_kw = features(weights, **inputs)
    scaled = (rows - weights["low"]) / weights["range"]
    return rows.__array_namespace__().reshape(scaled, (-1, rows.shape[2])), base_kw, unit_kw


def forward(weights: Weights, **inputs: Array) -> dict[str, Array]:
    rows, base_kw, unit_kw = scaled_features(weights, **inputs)
    change = units(rows, weights["support"], weights["gamma"]) @ weights["out"] + weights["out_bias"]
    change = rows.__array_namespace__().reshape(change, (-1, weights["ahead_s"].shape[0]))
    return {"forecast_kw": (base_kw + unit_kw * change)[:, None, :]}
