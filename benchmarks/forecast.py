"""Each model's error, CPU per forecast and memory, on recorded logs or on the simulated ship.

Every model runs in a process of its own, on one thread, and sees the load alone. Losses are relative to the mean
absolute error of "the load stays as it is". With --peer (`uv run --group peer`), Amazon's Chronos-2 runs beside them,
and the exit status is 1 if the default takes more than 1/400 of its CPU or 1/9 of its memory. Linux only.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import multiprocessing
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from emsd.errors import InputError
from emsd.forecast.inputs import A_MONDAY
from emsd.forecast.knots import KNOTS
from emsd.forecast.learner import Learner
from emsd.forecast.models import DEFAULT_MODEL, load_model
from emsd.forecast.track_record import ERRORS_KEPT, mirrored
from emsd.history import SectionHistory
from emsd.smoothing import Smoothing
from emsd.window import DECILES, HORIZON, Samples, Window
from emsd_tools.scoring import errors

PEER, PEER_CONTEXT = "amazon/chronos-2", 2048
CPU_TARGET, MEMORY_TARGET = 400, 9
WARM_UP = 120
SIMULATED = {"voyage": 8640, "harbour": 2000, "transit": 2000, "dp-heavy": 2000}


class Load(NamedTuple):
    name: str
    start: datetime
    period_s: float
    kw: Samples
    origins: list[int]

    def scores(self, forecasts_kw: list[Samples]) -> tuple[float, float, float]:
        """Pinball loss, the median's error, and the share of loads between p10 and p90."""
        at = np.array(self.origins)
        found = errors(np.array(forecasts_kw), self.kw[at[:, None] + np.arange(1, HORIZON + 1)], self.kw[at])
        last_kw = found["last_value_mae_kw"]
        return found["pinball_kw"] / last_kw, found["mae_kw"] / last_kw, found["cover80"]


class Result(NamedTuple):
    """`scores[row][load]`. A model has two rows: as it runs aboard, and its network alone."""

    scores: dict[str, list[tuple[float, float, float]]]
    cpu_ms: float
    peak_mib: float


class Overheard:
    """A network whose last output can be read, so that it need not run twice."""

    def __init__(self, network):
        self.network = network

    def __getattr__(self, name):
        return getattr(self.network, name)

    def forecast(self, window):
        self.output = self.network.forecast(window)
        return self.output


def peak_mib() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def alone_kw(output_kw: Samples, points_kw: Samples, past_kw: Samples) -> Samples:
    """With no learner. A point forecast gets the deciles of its own recent errors, and no blend with the last value."""
    if len(output_kw) > 1:
        return output_kw
    due = np.arange(max(len(past_kw) - ERRORS_KEPT, HORIZON), len(past_kw))
    return output_kw + mirrored(past_kw[due] - points_kw[due - KNOTS[:, None], np.arange(len(KNOTS))[:, None]])


def run_ours(model: str, loads: list[Load]) -> Result:
    scores: dict[str, list] = {model: [], f"{model} alone": []}
    cpu_s, count = 0.0, 0
    for load in loads:
        network = Overheard(load_model(model, load.period_s))
        learner = Learner(network, load.period_s)
        history = SectionHistory(Smoothing(), network.look_back, network.look_back, 1)
        points_kw, scored, aboard, alone = np.full((len(load.kw), len(KNOTS)), np.nan), set(load.origins), [], []
        for tick, kw in enumerate(load.kw.tolist()):
            history.append(kw, trusted=True)
            if kw != kw:
                continue
            when = load.start + timedelta(seconds=tick * load.period_s)
            window = Window(tick, when, history.raw_kw.values, history.smoothed_kw.values, {})
            began_s = time.process_time()
            deciles_kw = learner.forecast(window).deciles_kw
            cpu_s, count = cpu_s + time.process_time() - began_s, count + 1
            points_kw[tick] = network.output.kw[0, KNOTS - 1]
            if tick in scored:
                aboard.append(deciles_kw)
                alone.append(alone_kw(network.output.kw, points_kw, load.kw[: tick + 1]))
        for row, forecasts_kw in zip(scores.values(), (aboard, alone), strict=True):
            row.append(load.scores(forecasts_kw))
    return Result(scores, 1000 * cpu_s / count, peak_mib())


def run_peer(model: str, loads: list[Load]) -> Result:
    """It keeps no state, so it runs at the scored origins only, one forecast at a time as it would aboard."""
    import torch
    from chronos import Chronos2Pipeline

    pipeline = Chronos2Pipeline.from_pretrained(model, device_map="cpu")

    def forecast(past_kw: Samples) -> Samples:
        context = torch.tensor(past_kw[-PEER_CONTEXT:], dtype=torch.float32)
        quantiles, _ = pipeline.predict_quantiles([context], HORIZON, quantile_levels=DECILES.tolist())
        return quantiles[0][0].numpy().T

    forecast(loads[0].kw)  # the first call sets up
    began_s = time.process_time()
    scores = [load.scores([forecast(load.kw[: tick + 1]) for tick in load.origins]) for load in loads]
    cpu_ms = 1000 * (time.process_time() - began_s) / sum(len(load.origins) for load in loads)
    return Result({model: scores}, cpu_ms, peak_mib())


def with_origins(name: str, start: datetime, period_s: float, kw: Samples, count: int) -> Load:
    whole = [tick for tick in range(WARM_UP - 1, len(kw) - HORIZON) if np.isfinite(kw[tick : tick + HORIZON + 1]).all()]
    if not whole:
        raise InputError(f"{name} has no {HORIZON + 1} samples without a gap after its first {WARM_UP}")
    return Load(name, start, period_s, kw, sorted({whole[int(at)] for at in np.linspace(0, len(whole) - 1, count)}))


def read_loads(folder: Path | None, origins: int) -> list[Load]:
    """The imports are here so that they do not count in a model's memory."""
    from emsd.sim.ship import Ship
    from emsd.sim.voyage import ITINERARIES
    from emsd.sources.log import read_log

    if folder is None:
        ships = {name: Ship(7, ITINERARIES[name]).record(10, ticks) for name, ticks in SIMULATED.items()}
        return [
            with_origins(f"simulated {name}", A_MONDAY, 10, ship["load_kw"], origins) for name, ship in ships.items()
        ]
    logs = {path.stem: read_log([path]) for path in sorted(folder.glob("*.csv"))}
    if not logs:
        raise InputError(f"{folder} has no .csv file")
    return [with_origins(name, log.start, log.period_s, log.load_kw, origins) for name, log in logs.items()]


def show(result: Result) -> None:
    cost = f"{result.cpu_ms:.2f} | {result.peak_mib:.0f}"
    for name, scores in result.scores.items():
        pinball, mae, cover = np.transpose(scores)
        means = np.exp(np.log(pinball).mean()), np.exp(np.log(mae).mean()), cover.mean()
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in (*pinball, *means))} | {cost} |", flush=True)
        cost = " | "


@click.command(help=__doc__)
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=[DEFAULT_MODEL], help="A name or a file. Repeat it for more.")
@click.option("--origins", type=click.IntRange(1), default=200, show_default=True, help="Forecasts scored per log.")
@click.option("--peer", is_flag=True, help=f"Run {PEER} too. It is fetched from Hugging Face (480 MB).")
def main(folder: Path | None, models: tuple[str, ...], origins: int, peer: bool) -> None:
    if peer and not find_spec("chronos"):
        raise click.UsageError("--peer needs its libraries: uv run --group peer benchmarks/forecast.py --peer")
    results = {}
    try:
        loads = read_loads(folder, origins)
        columns = ["Model", *(load.name for load in loads), "Pinball", "MAE", "cover80", "CPU ms", "MiB"]
        print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        for run, model in [(run_ours, model) for model in models] + [(run_peer, PEER)] * peer:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                results[model] = pool.submit(run, model, loads).result()
            show(results[model])
    except InputError as error:
        raise click.UsageError(str(error)) from error
    if peer and DEFAULT_MODEL in results:
        ours, theirs = results[DEFAULT_MODEL], results[PEER]
        cpu, memory = theirs.cpu_ms / ours.cpu_ms, theirs.peak_mib / ours.peak_mib
        print(f"\n{DEFAULT_MODEL} takes 1/{cpu:.0f} of the CPU of {PEER} and 1/{memory:.1f} of its memory.")
        sys.exit(cpu < CPU_TARGET or memory < MEMORY_TARGET)


if __name__ == "__main__":
    main()
