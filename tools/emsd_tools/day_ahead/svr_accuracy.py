"""ICOA-SVR against its rivals: on the paper's day, and on each day of a month."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from msgspec import Struct

from emsd.forecast import svr
from emsd.outlook.hours import DAY_H
from emsd.window import Samples
from emsd_tools.day_ahead import small_networks
from emsd_tools.day_ahead.contest import DECEMBER, PAPERS_DAY, Contest
from emsd_tools.day_ahead.finding import Finding, Setting, table
from emsd_tools.training.cases import Cases
from emsd_tools.training.icoa_svr import Table, fit
from emsd_tools.training.svr_search import CrossValidation, search

# Fits itself to the table, and forecasts that day's hours.
Forecast = Callable[[Table, Cases], Samples]
# From the table that it may be tuned on, to its forecast and its settings in words.
Entrant = Callable[[Table, Setting], tuple[Forecast, str]]

ITERATIONS, PATIENCE = 100, 10
PUBLISHED_POINT = np.log10([40.38, 2.403])
WEEK_H = 7 * DAY_H


def svr_at(point: Samples) -> tuple[Forecast, str]:
    def forecast(past: Table, day: Cases) -> Samples:
        return np.ravel(svr.forward(fit(past, point), **day.inputs)["forecast_kw"])

    return forecast, "C = {:.4g}, gamma = {:.4g}".format(*10**point)


def searched_svr(tuning: Table, setting: Setting, *, improved: bool) -> tuple[Forecast, str]:
    cost = CrossValidation(tuning.rows, tuning.targets)
    found = search(cost, 1 if setting.quick else ITERATIONS, PATIENCE, seed=0, improved=improved)
    forecast, words = svr_at(found.best)
    return forecast, f"{words}, after {len(found.points)} evaluations"


def small_network(network: small_networks.Network, tuning: Table, _: Setting) -> tuple[Forecast, str]:
    penalty = small_networks.best_penalty(network, tuning.rows, tuning.targets)

    def forecast(past: Table, day: Cases) -> Samples:
        rows, base_kw, unit_kw = svr.scaled_features(past.weights, **day.inputs)
        change = small_networks.forecast(network, penalty, past.rows, past.targets, rows)
        return np.ravel(base_kw + unit_kw * past.target_range * change)

    return forecast, f"weight penalty {penalty:g}"


def week_before(_: Table, day: Cases) -> Samples:
    return day.inputs["raw_kw"][0, -WEEK_H : DAY_H - WEEK_H]


ENTRANTS: dict[str, Entrant] = {
    "ICOA-SVR": partial(searched_svr, improved=True),
    "COA-SVR": partial(searched_svr, improved=False),
    "SVR at the published C and gamma": lambda *_: svr_at(PUBLISHED_POINT),
    "BP": partial(small_network, small_networks.bp),
    "LSTM": partial(small_network, small_networks.lstm),
    "The same day a week before": lambda *_: (week_before, ""),
}


class Run(Struct, frozen=True):
    """`forecasts_kw[day, hour]`, and the CPU time of tuning, fitting and forecasting."""

    truths_kw: Samples
    forecasts_kw: Samples
    settings: str
    cpu_s: float

    @property
    def errors_pct(self) -> Samples:
        return 100 * np.abs(self.forecasts_kw / self.truths_kw - 1)


def roll(entrant: Entrant, contest: Contest, first: datetime, days: int, learned: int, setting: Setting) -> Run:
    """Tuned once on the `learned` days before the first, and then fitted anew to as many before each."""
    began_s, learned = time.process_time(), 5 if setting.quick else learned
    forecast, settings = entrant(contest.before(first, learned), setting)
    dates = [first + timedelta(days=number) for number in range(days)]
    forecasts_kw = np.array([forecast(contest.before(date, learned), contest.days(date, 1)) for date in dates])
    return Run(contest.days(first, days).future_kw, forecasts_kw, settings, time.process_time() - began_s)


def roll_all(first: datetime, days: int, learned: int, setting: Setting) -> dict[str, Run]:
    contest, entrants = Contest(setting), setting.track(ENTRANTS.items(), len(ENTRANTS), "Methods")
    return {name: roll(entrant, contest, first, days, learned, setting) for name, entrant in entrants}


def scores(runs: dict[str, Run]) -> str:
    rows = [
        (
            name,
            f"{run.errors_pct.mean():.2f}",
            f"{np.sqrt(np.mean((run.forecasts_kw - run.truths_kw) ** 2)) / 1000:.0f}",
            f"{run.errors_pct.max():.1f}",
            f"{np.sum(run.errors_pct <= 3)} of {run.errors_pct.size}",
            f"{run.cpu_s:.0f}",
            run.settings,
        )
        for name, run in runs.items()
    ]
    return table(("Method", "MAPE %", "RMSE MW", "Worst hour %", "Hours within 3 %", "CPU s", "Settings"), rows)


def plot(runs: dict[str, Run], error_by: str, errors_pct: Callable[[Run], Samples]) -> Figure:
    figure = Figure(figsize=(12, 7), layout="constrained")
    loads, errors = figure.subplots(2)
    for name, run in runs.items():
        style = {"linewidth": 2, "zorder": 3} if name == "ICOA-SVR" else {"linewidth": 0.8}
        loads.plot(run.forecasts_kw.ravel() / 1000, **style)
        errors.plot(errors_pct(run), label=name, **style)
    loads.plot(runs["ICOA-SVR"].truths_kw.ravel() / 1000, "k--", linewidth=1, label="load", zorder=4)
    loads.set(xlabel="hour", ylabel="MW")
    errors.set(xlabel=error_by, ylabel="absolute error, %")
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def papers_day(setting: Setting) -> Finding:
    runs = roll_all(PAPERS_DAY, 1, 31, setting)
    text = f"# {PAPERS_DAY:%Y-%m-%d}, learned from the days before\n\n{scores(runs)}"
    return Finding(text, plot(runs, "hour", lambda run: run.errors_pct[0]))


def month(setting: Setting) -> Finding:
    days = 2 if setting.quick else 31
    runs = roll_all(DECEMBER, days, 30, setting)
    with_weather = Contest(setting, ("temp_mean_c",))
    runs["ICOA-SVR with past temperatures"] = roll(ENTRANTS["ICOA-SVR"], with_weather, DECEMBER, days, 30, setting)
    text = f"# {days} days from {DECEMBER:%Y-%m-%d}, tuned once before them and fitted anew each day\n\n{scores(runs)}"
    return Finding(text, plot(runs, "day", lambda run: run.errors_pct.mean(axis=1)))
