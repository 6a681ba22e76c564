"""What an experiment is given, and what it gives back."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from msgspec import Struct

from emsd.errors import InputError
from emsd.outlook.hours import HOUR_S
from emsd.outlook.past import read_with_drivers
from emsd.plant import Plant
from emsd.sources.log import Log
from emsd.sources.log.choices import Choices
from emsd_tools.training.job import Track, silently


class Setting(Struct, frozen=True):
    """A `quick` run does too little work for its figures to mean anything."""

    folder: Path
    quick: bool = False
    track: Track = silently

    def read(self, name: str, target: str, drivers: Sequence[str] = ()) -> Log:
        log = read_with_drivers([self.folder / name], Choices(load=(target,)), Plant(), drivers)
        if log.period_s != HOUR_S:
            raise InputError(f"{self.folder / name} has a row every {log.period_s:g} s, and should have one an hour")
        return log


class Finding(Struct, frozen=True):
    """`text` is Markdown."""

    text: str
    figure: Figure

    def png(self) -> bytes:
        file = io.BytesIO()
        self.figure.savefig(file, format="png", dpi=90)
        return file.getvalue()


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in (header, ["---"] * len(header), *rows))
