"""Faults of the link and of the gensets, as a user names and times them."""

import math
import re
from collections.abc import Collection
from enum import StrEnum
from typing import Self

from msgspec import Struct

from emsd.errors import InputError
from emsd.sim import faults
from emsd.sim.faults import Fault

FORM = "NAME[:TARGET][@FROM[-TO]]"


class Breakdown(StrEnum):
    TRIP = "trip"
    JAM = "jam"


DESCRIPTIONS: dict[Fault | Breakdown, str] = {
    **faults.DESCRIPTIONS,  # type: ignore[dict-item]
    Breakdown.TRIP: "The named genset's breaker opens, and the set is unavailable",
    Breakdown.JAM: "When the named genset is started, it runs up and never connects",
}


class Mishap(Struct, frozen=True):
    """It is in force from tick `start` until just before tick `end`. The target is a device, a signal or a genset."""

    kind: Fault | Breakdown
    target: str | None = None
    start: int = 0
    end: float = math.inf

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([^:@]+)(?::([^@]+))?(?:@(\d{1,12})(?:-(\d{1,12}))?)?", text.strip())
        if not match:
            raise InputError(f"the fault {text!r} is not of the form {FORM}, such as silent@100-130 or trip:DG1@200")
        kinds = {kind.value: kind for kind in DESCRIPTIONS}
        name = match[1].lower().replace("_", "-")
        if name not in kinds:
            raise InputError(f"there is no fault {match[1]!r}; the choices are {', '.join(kinds)}")
        mishap = cls(kinds[name], match[2], int(match[3] or 0), int(match[4]) if match[4] else math.inf)
        if mishap.end <= mishap.start:
            raise InputError(f"the fault {text!r} must end at a later tick than it begins")
        return mishap

    def check_target(self, gensets: Collection[str], devices_and_signals: Collection[str]) -> None:
        on_genset = isinstance(self.kind, Breakdown)
        targets = gensets if on_genset else devices_and_signals
        if self.target not in targets and (on_genset or self.target):
            found = f"cannot hit {self.target!r}" if self.target else "needs a genset after a colon"
            raise InputError(f"the fault {self.kind} {found}; the choices are {', '.join(targets)}")
