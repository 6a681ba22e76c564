"""Hy-AttnTN against its rivals: on five electricity markets, and on Kansai's thermal generation."""

import time
from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from msgspec import Struct, structs
from sklearn.linear_model import Ridge

from emsd.forecast import hy_attn
from emsd.forecast.header import Header
from emsd.forecast.network import Weights
from emsd.outlook.forecaster import yesterday_kw
from emsd.outlook.hours import DAY_H
from emsd.sources.log import Log
from emsd.window import Samples
from emsd_tools.day_ahead import transformer
from emsd_tools.day_ahead.finding import Finding, Setting, table
from emsd_tools.training.cases import Cases, cases
from emsd_tools.training.hy_attn import DESIGN, LOOK_BACK, MOST_VALIDATED, Design, Forward, first_weights, fit
from emsd_tools.training.job import Job

FIT, VALIDATE, TEST = (0.0, 0.7), (0.7, 0.8), (0.8, 1.0)
MARKETS = ("NP", "PJM", "BE", "FR", "DE")
MARKET = Header(look_back=7 * DAY_H, horizon=DAY_H, drivers=("driver_1", "driver_2"))
KANSAI = Header(look_back=LOOK_BACK, drivers=("demand_mw", "renewables_mw", "imports_mw"))
QUICK = Design(width=8, epochs=0, fewest_steps=20, batch=8)
WINDOWS_AT_ONCE = 128
RIDGES = 10.0 ** np.arange(-1, 5)


class Task(Struct, frozen=True):
    log: Log
    header: Header
    setting: Setting

    @property
    def job(self) -> Job:
        return Job("hy-attn", {"the data": self.log}, track=self.setting.track)

    @property
    def spread_kw(self) -> float:
        """Errors are in standard deviations of the part for fitting."""
        return float(np.nanstd(self.log.load_kw[: round(FIT[1] * self.log.ticks)]))

    def cases(self, part: tuple[float, float], most: int | None = None) -> Cases:
        return cases(self.job, self.header, part, most or self.log.ticks)


# A method learns from the task's parts before TEST, and gives `forecasts_kw[case, step]` of those in it.
Method = Callable[[Task], Samples]


def median_of(forward: Forward, first: Callable[[Header, Design, int], Weights], task: Task) -> Samples:
    design = QUICK if task.setting.quick else DESIGN
    validating = task.cases(VALIDATE, MOST_VALIDATED)
    weights = fit(forward, first(task.header, design, 0), task.job, task.cases(FIT), validating, design)
    median = jax.jit(lambda inputs: forward(jax.device_put(weights), **inputs)["forecast_kw"][:, 4])
    test = task.cases(TEST)
    batches = (np.s_[at : at + WINDOWS_AT_ONCE] for at in range(0, len(test), WINDOWS_AT_ONCE))
    return np.concatenate(
        [median({name: array[batch].astype(np.float32) for name, array in test.inputs.items()}) for batch in batches]
    )


def with_drivers(task: Task) -> Samples:
    return median_of(hy_attn.forward, first_weights, task)


def without_drivers(task: Task) -> Samples:
    return with_drivers(structs.replace(task, header=structs.replace(task.header, drivers=())))


def plain_transformer(task: Task) -> Samples:
    return median_of(partial(transformer.forward, task.header.horizon), transformer.first_weights, task)


def linear(task: Task) -> Samples:
    """Ridge regression on the windows of the target and the drivers."""
    fitting, validating, test = task.cases(FIT), task.cases(VALIDATE), task.cases(TEST)
    spreads = fitting.inputs["drivers"].std(axis=(0, 2))[:, None]

    def rows(part: Cases) -> Samples:
        drivers = (part.inputs["drivers"] / spreads).reshape(len(part), -1)
        return np.hstack([part.inputs["raw_kw"] / task.spread_kw, drivers])

    fits = (Ridge(ridge).fit(rows(fitting), fitting.future_kw) for ridge in RIDGES)
    best = min(fits, key=lambda model: np.mean((model.predict(rows(validating)) - validating.future_kw) ** 2))
    return np.asarray(best.predict(rows(test)))


def yesterday(task: Task) -> Samples:
    return yesterday_kw(task.cases(TEST).inputs["raw_kw"], task.header.horizon)


RIVALS: dict[str, Method] = {"Linear": linear, "Yesterday's profile": yesterday}


def compare(methods: dict[str, Method], task: Task, axes: Axes) -> dict[str, tuple[float, float, float]]:
    """Each method's MSE, MAE and CPU time. It draws the forecasts that follow each other through the last week."""
    truths_kw, horizon, scores = task.cases(TEST).future_kw, task.header.horizon, {}
    shown = np.s_[-7 * DAY_H :: horizon]
    axes.plot(truths_kw[shown].ravel() / task.spread_kw, color="black", label="truth")
    for name, method in methods.items():
        began_s = time.process_time()
        forecasts_kw = method(task)
        errors = (forecasts_kw - truths_kw) / task.spread_kw
        scores[name] = float(np.mean(errors**2)), float(np.abs(errors).mean()), time.process_time() - began_s
        axes.plot(forecasts_kw[shown].ravel() / task.spread_kw, linewidth=0.9, label=name)
    return scores


def drawn(titles: list[str]) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(12, 1 + 2.5 * len(titles)), layout="constrained")
    figure.supxlabel("hour of the test part's last week")
    figure.supylabel("in standard deviations")
    return figure, [figure.add_subplot(len(titles), 1, at + 1, title=title) for at, title in enumerate(titles)]


def markets(setting: Setting) -> Finding:
    logs = [setting.read(f"epf_{name.lower()}.csv", "price", MARKET.drivers) for name in MARKETS]
    methods, (figure, panels) = {"Hy-AttnTN": with_drivers} | RIVALS, drawn(list(MARKETS))
    found = [compare(methods, Task(log, MARKET, setting), axes) for log, axes in zip(logs, panels, strict=True)]
    panels[0].legend()
    rows = []
    for name in methods:
        means = np.mean(scores := [market[name] for market in found], axis=0)
        rows.append((name, *(f"{mse:.3f} / {mae:.3f}" for mse, mae, _ in (*scores, means)), f"{means[2]:.0f}"))
    return Finding(f"# Five markets: MSE / MAE\n\n{table(('Method', *MARKETS, 'Mean', 'CPU s each'), rows)}", figure)


def kansai(setting: Setting) -> Finding:
    log, horizons = setting.read("kansai_thermal.csv", "thermal_mw", KANSAI.drivers), (DAY_H, 2 * DAY_H)
    methods = {"Hy-AttnTN": with_drivers, "Without drivers": without_drivers, "Transformer": plain_transformer} | RIVALS
    figure, panels = drawn([f"{horizon} hours ahead" for horizon in horizons])
    rows = []
    for horizon, axes in zip(horizons, panels, strict=True):
        scores = compare(methods, Task(log, structs.replace(KANSAI, horizon=horizon), setting), axes)
        plain_mse, plain_mae, _ = scores["Transformer"]
        for name, (mse, mae, cpu_s) in scores.items():
            against = f"{100 * (mse / plain_mse - 1):+.1f} / {100 * (mae / plain_mae - 1):+.1f}"
            rows.append((horizon, name, f"{mse:.3f} / {mae:.3f}", against, f"{cpu_s:.0f}"))
    panels[0].legend()
    header = ("Hours", "Method", "MSE / MAE", "% against the Transformer", "CPU s")
    return Finding(f"# Kansai's thermal generation\n\n{table(header, rows)}", figure)
