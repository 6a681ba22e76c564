"""The search for C and gamma: how fast it converges, and how long it takes."""

import math
import os
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import differential_evolution
from sklearn.model_selection import cross_val_score

from emsd.window import Samples
from emsd_tools.coyote import EVALUATIONS_PER_ITERATION, MEMBERS, PACKS, Cost, minimise
from emsd_tools.day_ahead.contest import PAPERS_DAY, Contest
from emsd_tools.day_ahead.finding import Finding, Setting, table
from emsd_tools.training.svr_search import BOUNDS, FOLDS, CrossValidation, regression, search

# From the cost, the iterations and a seed to the cost of each evaluation, of which there are `evaluations` or more.
Optimiser = Callable[[Cost, int, int], Samples]

POPULATION = PACKS * MEMBERS
CLOSE = 0.001


def evaluations(iterations: int) -> int:
    return POPULATION + iterations * EVALUATIONS_PER_ITERATION


def coyotes(cost: Cost, iterations: int, seed: int, *, improved: bool) -> Samples:
    return minimise(cost, BOUNDS, improved=improved, iterations=iterations, seed=seed).costs


def random_search(cost: Cost, iterations: int, seed: int) -> Samples:
    costs, (low, high) = [math.inf], np.transpose(BOUNDS)
    for point in np.random.default_rng(seed).uniform(low, high, (evaluations(iterations), len(BOUNDS))):
        costs.append(cost(point, min(costs)))
    return np.array(costs[1:])


def evolution(cost: Cost, iterations: int, seed: int) -> Samples:
    costs: list[float] = []

    def noted(point: Samples) -> float:
        costs.append(cost(point, math.inf))
        return costs[-1]

    generations = evaluations(iterations) // POPULATION
    differential_evolution(noted, BOUNDS, maxiter=generations, tol=0, polish=False, seed=seed)
    return np.pad(costs, (0, evaluations(iterations)), "edge")  # it stops once all its members are equal


OPTIMISERS: dict[str, Optimiser] = {
    "ICOA": partial(coyotes, improved=True),
    "COA": partial(coyotes, improved=False),
    "Random search": random_search,
    "Differential evolution": evolution,
}


def convergence(setting: Setting) -> Finding:
    days, seeds, iterations = (3, 2, 1) if setting.quick else (14, 10, 10)
    tuning, cap = Contest(setting).before(PAPERS_DAY, days), evaluations(iterations)
    costs = [
        [
            optimiser(CrossValidation(tuning.rows, tuning.targets), iterations, seed)[:cap]
            for optimiser in OPTIMISERS.values()
        ]
        for seed in setting.track(range(seeds), seeds, "Seeds")
    ]
    lowest = np.minimum.accumulate(np.swapaxes(costs, 0, 1), axis=2)
    marks, rows = (evaluations(iterations // 4), evaluations(iterations // 2), cap), []
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for name, excess in zip(OPTIMISERS, 100 * (lowest / lowest.min() - 1), strict=True):
        middle, close = np.median(excess, axis=0), np.sum(excess[:, -1] <= 100 * CLOSE)
        rows.append((name, *(f"{middle[mark - 1]:.3f}" for mark in marks), f"{excess[:, -1].max():.3f}", close))
        axes.plot(np.arange(1, cap + 1), middle, label=name)
        axes.fill_between(np.arange(1, cap + 1), *np.quantile(excess, (0.25, 0.75), axis=0), alpha=0.15)
    axes.set_yscale("symlog", linthresh=0.01)
    axes.set(xlabel="evaluations", ylabel="% above the least error found: median and quartiles", ylim=(0, None))
    axes.legend()
    header = ("Optimiser", *(f"Median after {mark}" for mark in marks), "Worst seed", f"Seeds within {CLOSE:.1%}")
    title = f"Per cent above the least error found, over {seeds} seeds, on the {days} days before {PAPERS_DAY:%Y-%m-%d}"
    return Finding(f"# {title}\n\n{table(header, rows)}", figure)


def speed(setting: Setting) -> Finding:
    days, iterations = (3, 1) if setting.quick else (31, 5)
    tuning = Contest(setting).before(PAPERS_DAY, days)
    clocks_s = [(time.perf_counter(), time.process_time())]
    found = search(CrossValidation(tuning.rows, tuning.targets), iterations, None, seed=0)
    clocks_s.append((time.perf_counter(), time.process_time()))
    plain = -np.mean(
        [
            cross_val_score(regression(point), tuning.rows, tuning.targets, cv=FOLDS, scoring="neg_mean_squared_error")
            for point in found.points
        ],
        axis=1,
    )
    clocks_s.append((time.perf_counter(), time.process_time()))
    ours_s, plain_s = np.diff(clocks_s, axis=0)
    rows = [
        ("emsd's search", *ours_s.round(1), f"{found.cost:.5g}"),
        ("`cross_val_score`", *plain_s.round(1), f"{plain.min():.5g}"),
        ("Ratio", *(plain_s / ours_s).round(2), ""),
    ]
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.subplots(subplot_kw={"xscale": "log", "yscale": "log", "xlabel": "C", "ylabel": "gamma"})
    penalties, gammas = 10**found.points.T
    figure.colorbar(axes.scatter(penalties, gammas, c=np.log10(plain)), label="log10 of the mean squared error")
    title = f"The same {len(plain)} candidates on {len(tuning.rows)} rows, with {os.cpu_count()} cores"
    return Finding(f"# {title}\n\n{table(('', 'Wall s', 'CPU s', 'Least error'), rows)}", figure)
