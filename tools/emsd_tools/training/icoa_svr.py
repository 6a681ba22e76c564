"""Fitting ICOA-SVR."""

import numpy as np
from msgspec import Struct

from emsd.forecast import svr
from emsd.forecast.model_file import Model
from emsd.forecast.network import Weights
from emsd.outlook.hours import DAY_H, HOUR_S
from emsd.window import Samples
from emsd_tools.training.cases import Cases, cases, driver_means
from emsd_tools.training.job import FIT, VALIDATE, Job
from emsd_tools.training.outlook import header_for, with_card
from emsd_tools.training.svr_search import CrossValidation, regression, search

LOOK_BACK = svr.RECENT_SPANS[-1]
# Two weeks and a day of hours, or else one week and a day.
HOURLY_LOOK_BACK, SHORT_HOURLY_LOOK_BACK = 15 * DAY_H, 8 * DAY_H
MOST_CASES = 2000
# A fit's time grows with the square of its rows, and a forecast's with the support vectors among them.
SEARCHED_ROWS, FITTED_ROWS = 500, 2500
ITERATIONS, PATIENCE = 20, 4
# Weather changes slowly, so a log has few independent values of it. At full weight they are learned by heart.
DRIVER_DAMPING = 10
# A week of next to no load must not make every later kW look huge.
LEAST_UNIT_SHARE = 0.05
LEAST_RANGE = 1e-9


class Table(Struct, frozen=True):
    """A row for each origin and step, in time order and scaled to a range of 1, and the weights that made them."""

    rows: Samples
    targets: Samples
    target_range: float
    weights: Weights


def tabulate(fitting: Cases, period_s: float, most_rows: int | None = None, seed: int = 0) -> Table:
    """Of more than `most_rows` pairs of case and step, it draws that many."""
    inputs, future_kw = fitting.inputs, fitting.future_kw
    weights = svr.layout(inputs["raw_kw"].shape[1], future_kw.shape[1], period_s)
    weights["least_unit_kw"] = np.array([LEAST_UNIT_SHARE * np.abs(future_kw).mean() + LEAST_RANGE])
    if inputs["drivers"].size:
        weights["usual_drivers"] = driver_means(inputs, inputs["drivers"])
    rows, base_kw, unit_kw = svr.features(weights, **inputs)
    rows, targets = rows.reshape(future_kw.size, -1), ((future_kw - base_kw) / unit_kw).ravel()
    if most_rows and len(rows) > most_rows:
        kept = np.sort(np.random.default_rng(seed).choice(len(rows), most_rows, replace=False))
        rows, targets = rows[kept], targets[kept]
    low, ranges, target_range = rows.min(axis=0), np.ptp(rows, axis=0), max(float(np.ptp(targets)), LEAST_RANGE)
    ranges[ranges < LEAST_RANGE] = 1
    ranges[len(ranges) - 2 * inputs["drivers"].shape[1] :] *= DRIVER_DAMPING
    return Table((rows - low) / ranges, targets / target_range, target_range, weights | {"low": low, "range": ranges})


def fit(table: Table, point: Samples) -> Weights:
    """The network for one point of the search."""
    fitted = regression(point).fit(table.rows, table.targets)
    support, out = fitted.support_vectors_, fitted.dual_coef_.T
    if not len(support):  # every target lies within epsilon of one value
        support, out = table.rows[:1], np.zeros((1, 1))
    return table.weights | {
        "support": support,
        "gamma": np.array([fitted.gamma]),
        "out": table.target_range * out,
        "out_bias": table.target_range * fitted.intercept_,
    }


def train(job: Job) -> Model:
    """The search holds back folds of its own, so it needs no part for validation."""
    look_back = LOOK_BACK
    if job.period_s == HOUR_S:
        enough = max(log.ticks for log in job.logs.values()) >= 4 * HOURLY_LOOK_BACK
        look_back = HOURLY_LOOK_BACK if enough else SHORT_HOURLY_LOOK_BACK
    header = header_for(job, look_back)
    fitting = cases(job, header, (FIT[0], VALIDATE[1]), MOST_CASES)
    table = tabulate(fitting, job.period_s, FITTED_ROWS, job.seed)
    searched = np.s_[:: -(-len(table.rows) // SEARCHED_ROWS)]
    found = search(CrossValidation(table.rows[searched], table.targets[searched]), ITERATIONS, PATIENCE, job.seed)
    weights, (penalty, gamma) = fit(table, found.best), 10**found.best
    training = (
        f"C = {penalty:.3g} and gamma = {gamma:.3g}, the best of {len(found.points)} that ICOA tried; "
        f"{len(weights['support']):,} support vectors."
    )
    return Model(with_card(header, job, training), weights)
