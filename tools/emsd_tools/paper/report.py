"""The experiment's tables and plots."""

import io

import numpy as np
from matplotlib.figure import Figure

from emsd.window import Samples
from emsd_tools.paper.experiment import ENTRANTS, LAST_VALUE, SAMPLES, SPLITS, Protocol, Trial, published_filter

AS_PUBLISHED = [name for name in ENTRANTS if name.endswith("published")]


def tables(trials: list[Trial]) -> str:
    """Markdown: the mean scores over the windows, and how often each of the published networks had the least RMSE."""
    lines = []
    for protocol in Protocol:
        lines += [f"## {protocol.capitalize()}", "", "| Split | Network | MAPE % | RMSE kW | R² | Best of the three |"]
        lines.append("|---|---|---|---|---|---|")
        for split in SPLITS:
            chosen = [trial for trial in trials if (trial.protocol, trial.split) == (protocol, split)]
            scores = {name: np.array([trial.scores(name) for trial in chosen]) for name in (*ENTRANTS, LAST_VALUE)}
            winners = [AS_PUBLISHED[at] for at in np.argmin([scores[name][:, 1] for name in AS_PUBLISHED], axis=0)]
            for name, rows in scores.items():
                means = " | ".join(_mean(column, digits) for column, digits in zip(rows.T, (2, 1, 3), strict=True))
                wins = f"{winners.count(name)} of {len(winners)}" if name in AS_PUBLISHED else ""
                lines.append(f"| {split}/{SAMPLES - split} | {name} | {means} | {wins} |")
        lines.append("")
    return "\n".join(lines)


def _mean(values: Samples, digits: int) -> str:
    return f"{np.nanmean(values):.{digits}f}" if np.isfinite(values).any() else "–"


def filter_plot(raw_kw: Samples) -> bytes:
    figure = Figure(figsize=(10, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(raw_kw, color="0.6", label="raw")
    axes.plot(published_filter(raw_kw), color="black", linewidth=1, label="filtered")
    axes.set(xlabel="sample", ylabel="kW", title="The threshold filter")
    axes.legend()
    return _png(figure)


def forecast_plot(trials: list[Trial]) -> bytes:
    """One window: a row for each protocol and a column for each split."""
    figure = Figure(figsize=(15, 7), layout="constrained")
    grid = figure.subplots(len(Protocol), len(SPLITS), sharex=True, sharey=True)
    for axes, trial in zip(grid.flat, trials, strict=True):
        axes.plot(trial.load_kw, color="black", linewidth=1, label="load")
        for name in AS_PUBLISHED:
            axes.plot(range(trial.split, SAMPLES), trial.forecasts_kw[name], label=name)
        axes.set(xlim=(80, SAMPLES), title=f"{trial.split}/{SAMPLES - trial.split}: {trial.protocol}")
    figure.supxlabel("sample")
    figure.supylabel("kW")
    grid[0, 0].legend()
    return _png(figure)


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=90)
    return file.getvalue()
