"""CPU time and peak memory of reading and of replaying a simulated log.

uv run python benchmarks/replay.py [--days 1] [--read-only] [--model NAME]
"""

import csv
import os
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import click

EMSD = [sys.executable, "-c", "from emsd.cli import main; main()"]
READ = """
import sys, pathlib, emsd.config, emsd.sources.log as logs
logs.read_log([pathlib.Path(sys.argv[1])], plant=emsd.config.load_config(pathlib.Path(sys.argv[2])))
"""
GENSETS = ("DG1", "DG2", "DG3", "DG4")
PLAIN_PLANT = "gensets: [" + ", ".join(f"{{name: {name}, rated_kw: 1400}}" for name in GENSETS) + "]"


def measure(what: str, *command: str | Path) -> None:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{what} failed")
    click.echo(f"{what:44}{usage.ru_utime + usage.ru_stime:8.1f} s of CPU{usage.ru_maxrss / 1024:8.0f} MiB")


def with_crew(row: dict[str, str]) -> dict[str, str]:
    """A crew that keeps one set for each 1,000 kW."""
    load_kw = float(row["load_kw"])
    online = GENSETS[: int(load_kw // 1000) + 1]
    powers = {f"{name}.kw": f"{load_kw / len(online) * (name in online):.1f}" for name in GENSETS}
    return row | powers | {f"{name}.online": str(int(name in online)) for name in GENSETS}


def write_days(day: list[dict[str, str]], days: int, path: Path) -> None:
    """The same day again and again."""
    lines = "".join(",".join(row.values()) + "\n" for row in day)
    first = date.fromisoformat(day[0]["time"][:10])
    with path.open("w") as file:
        file.write(",".join(day[0]) + "\n")
        file.writelines(lines.replace(str(first), str(first + timedelta(number))) for number in range(days))


@click.command()
@click.option("--days", default=1, help="The log's length, at 10 s.")
@click.option("--read-only", is_flag=True, help="Leave the replays out.")
@click.option("--model", help="In place of the default.")
def main(days: int, read_only: bool, model: str | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulate = ["simulate", "--hours", "24", "--log", "day.csv", "--write-config", "ship.yaml"]
        subprocess.run([*EMSD, *simulate], cwd=folder, check=True, capture_output=True)
        day = list(csv.DictReader((folder / "day.csv").read_text().splitlines()))
        write_days([{key: row[key] for key in ("time", "load_kw")} for row in day], days, folder / "plain.csv")
        write_days(list(map(with_crew, day)), days, folder / "ship.csv")
        (folder / "plain.yaml").write_text(PLAIN_PLANT)
        outputs = ["--jsonl", os.devnull, "--report", folder / "report.html", *(["--model", model] if model else [])]
        for kind, what in ("plain", "the load alone"), ("ship", "every signal"):
            log, config = folder / f"{kind}.csv", folder / f"{kind}.yaml"
            measure(f"read {what}, {log.stat().st_size / 1e6:.1f} MB", sys.executable, "-c", READ, log, config)
            if not read_only:
                measure(
                    "  replay it, with JSON Lines and the report", *EMSD, "replay", log, "--config", config, *outputs
                )


if __name__ == "__main__":
    main()
