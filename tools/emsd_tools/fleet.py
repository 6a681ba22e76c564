"""A back-test: every ship's logs replayed by every model."""

import csv
import glob
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import TextIO

from msgspec import Struct, structs

from emsd.config import Config, load_config
from emsd.config.consistency import repeated
from emsd.errors import InputError
from emsd.forecast.models import DEFAULT_MODEL, load_model
from emsd.journal.export import as_text
from emsd.plant import Name
from emsd.replay import Findings, Policy, Replay
from emsd.replay.ledger import Outcome
from emsd.sources.log import read_log
from emsd.sources.log.choices import Choices
from emsd_tools.extras import require

CONNECT_S = 10


class Ship(Choices, frozen=True, kw_only=True):
    """`logs` are files or patterns, and make one voyage."""

    name: Name
    logs: Path | tuple[Path, ...]
    config: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.logs:
            raise ValueError("`logs` is empty")

    def files(self, folder: Path) -> list[Path]:
        """`folder` is the fleet file's. Its own name is no pattern, and nor is the name of a file that exists."""
        files = []
        for path in self.logs if isinstance(self.logs, tuple) else (self.logs,):
            pattern = path.relative_to(folder) if path.is_relative_to(folder) else path
            matches = [] if path.exists() else sorted(glob.glob(str(pattern), root_dir=folder))  # noqa: PTH207
            files += [folder / match for match in matches] or [path]
        return files


class Fleet(Struct, frozen=True):
    ships: tuple[Ship, ...]
    models: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.ships:
            raise ValueError("`ships` is empty")
        for name in repeated(ship.name for ship in self.ships):
            raise ValueError(f"ships: the name {name!r} is used twice")


class Job(Struct, frozen=True):
    """Without a `model`, the configuration's."""

    ship: Ship
    files: list[Path]
    model: str | None


class Result(Struct, frozen=True):
    ship: str
    model: str
    findings: Findings | None = None
    error: str = ""


def jobs_of(fleet: Fleet, folder: Path, models: Sequence[str]) -> list[Job]:
    """With whole paths, which a worker in another folder can follow. `models` overrides the fleet's."""
    names, base = (models, Path.cwd()) if models else (fleet.models, folder)
    chosen: list[str | None] = [str(base / name) if Path(name).suffix else name for name in dict.fromkeys(names)]
    return [Job(ship, ship.files(folder), model) for ship in fleet.ships for model in chosen or [None]]


def run_job(job: Job) -> Result:
    """One ship's bad file does not cost the fleet its results."""
    model = job.model or DEFAULT_MODEL
    try:
        config = load_config(job.ship.config) if job.ship.config else Config()
        model = job.model or config.model or DEFAULT_MODEL
        log = read_log(job.files, job.ship, config, config.period_s)
        replay = Replay(log, config, load_model(model, log.period_s))
        for _ in replay.advices():
            pass
        return Result(job.ship.name, Path(model).name, replay.findings())
    except InputError as error:
        return Result(job.ship.name, Path(model).name, error=str(error))


@contextmanager
def workers(count: int | None, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        with ProcessPoolExecutor(count, get_context("spawn")) as pool:  # polars' threads do not survive a fork
            yield pool
        return
    require("fleet")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_S)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"--dask: no scheduler answers at {scheduler}: {error}") from error
    with client:
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]


def figures(result: Result) -> dict[str, object]:
    row: dict[str, object] = {"ship": as_text(result.ship), "model": as_text(result.model)}
    if findings := result.findings:
        row |= {"periods": findings.ticks, "period_s": findings.period_s, "indicative": findings.indicative}
        if findings.accuracy:
            row |= {"error_ratio": findings.accuracy.error_ratio, "within_band": findings.accuracy.within_band}
        for policy, outcome in findings.outcomes.items():
            row |= {f"{policy.name.lower()}_{key}": value for key, value in structs.asdict(outcome).items()}
    row = {key: round(value, 4) if isinstance(value, float) else value for key, value in row.items()}
    return row | {"error": as_text(result.error)}


def write_csv(results: Sequence[Result], file: TextIO) -> None:
    outcomes = [f"{policy.name.lower()}_{key}" for policy in Policy for key in Outcome.__struct_fields__]
    columns = ["ship", "model", "periods", "period_s", "indicative", "error_ratio", "within_band", *outcomes, "error"]
    table = csv.DictWriter(file, columns, lineterminator="\n")
    table.writeheader()
    table.writerows(map(figures, results))
