"""A recorded log through the advisor and a plant that obeys it, beside the other ways of running that plant."""

import math
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

import numpy as np
from msgspec import Struct

from emsd.advice import Action, Advice, Hint, Status
from emsd.advisor import Advisor
from emsd.errors import InputError
from emsd.forecast.network import Network
from emsd.plant import Plant, signal_name
from emsd.quality import implausible
from emsd.replay.accuracy import Accuracy, ForecastTally
from emsd.replay.crew import Crew, shows_crew
from emsd.replay.foresight import Foresight
from emsd.replay.ledger import Ledger, Outcome
from emsd.sim.switchboard import Switchboard
from emsd.snapshot import Snapshot
from emsd.sources.log import Log, total
from emsd.window import Samples

COARSE_PERIOD_S = 15.0


class Policy(StrEnum):
    EMSD = "emsd"
    PMS = "PMS alone"
    CREW = "The crew"
    FORESIGHT = "Perfect foresight"


class Findings(Struct, frozen=True):
    """`statuses` counts each tick once, by its worst bus. Without gensets there are no `outcomes`."""

    model: str
    ticks: int
    period_s: float
    statuses: dict[Status, int]
    accuracy: Accuracy | None
    outcomes: dict[Policy, Outcome]

    @property
    def indicative(self) -> bool:
        """A coarse log misses short peaks, and the PMS's delays are shorter than its period."""
        return self.period_s > COARSE_PERIOD_S


def believed(load_kw: Samples, installed_kw: float) -> Samples:
    """Without the values that the core calls implausible: a logger's 65535 is no shortfall."""
    doubted = [kw for kw in np.unique(load_kw[~np.isnan(load_kw)]).data if implausible(kw, installed_kw)]
    return np.where(np.isin(load_kw, doubted), np.nan, load_kw) if doubted else load_kw


class Replay:
    """Go through `advices`; `findings` then has the figures."""

    def __init__(self, log: Log, plant: Plant, network: Network) -> None:
        if lacking := [name for name in network.drivers if signal_name("drivers", name) not in log.signals]:
            raise InputError(f"the model needs {', '.join(lacking)}; map each under `drivers` to a column of the log")
        self.log, self.plant, self.network = log, plant, network
        self.advisor = Advisor(plant, network, log.period_s)
        self.obeying = Switchboard(plant, log.period_s)
        self.pms = Switchboard.pms_alone(plant, log.period_s)
        self.crew = Crew(plant, log.period_s) if plant.gensets and shows_crew(plant, log.signals) else None
        self.ledgers = {policy: Ledger(plant, log.period_s) for policy in (Policy.EMSD, Policy.PMS) if plant.gensets}
        self.load_names = {section.name: signal_name(section.name, "load_kw") for section in plant.bus_sections}
        self.loads_kw = {
            section: believed(log.signals[name], plant.installed_kw) for section, name in self.load_names.items()
        }
        self.load_kw = total(list(self.loads_kw.values()))
        self.forecasts = ForecastTally(self.loads_kw)
        self.opening: tuple[str, ...] | None = None
        self.statuses = Counter[Status]()
        self.hints: list[tuple[int, Hint]] = []
        self.standing: set[tuple[Action, tuple[str, ...]]] = set()

    def advices(self) -> Iterator[Advice]:
        # The sets' own signals in the log are the crew's doing. The advisor gets those of the plant that obeys it.
        crews = {signal_name(g.name, key) for g in self.plant.gensets for key in ("online", "kw", "running")}
        for logged in self.log.snapshots():
            raw = {name: value for name, value in logged.signals.items() if name not in crews}
            sound = raw | self.believed_loads(logged.tick)
            loads = {name: raw[name] for name in self.load_names.values()}
            advice = self.advisor.step(Snapshot(logged.tick, logged.time, self.obeying.read(sound) | loads))
            if self.opening is None and not math.isnan(self.load_kw[logged.tick]):
                self.opening = tuple(self.obeying.online)
            if self.ledgers:
                self.pms.advance(sound)
                for policy, switchboard in (Policy.EMSD, self.obeying), (Policy.PMS, self.pms):
                    self.ledgers[policy].enter(switchboard.buses, switchboard.starting)
            if self.crew:
                self.crew.enter({**logged.signals, **sound})
            self.obeying.obey(advice)
            self.note(advice)
            yield advice

    def believed_loads(self, tick: int) -> dict[str, float | None]:
        loads = ((name, self.loads_kw[section].item(tick)) for section, name in self.load_names.items())
        return {name: None if math.isnan(kw) else kw for name, kw in loads}

    def note(self, advice: Advice) -> None:
        self.forecasts.enter(advice)
        self.statuses[max((bus.status for bus in advice.sections), key=list(Status).index)] += 1
        hints = {(bus.hint.action, bus.hint.gensets): bus.hint for bus in advice.sections if bus.hint.gensets}
        self.hints += [(advice.sequence, hint) for key, hint in hints.items() if key not in self.standing]
        self.standing = set(hints)

    def findings(self) -> Findings:
        if self.ledgers:
            self.ledgers[Policy.EMSD].starts, self.ledgers[Policy.PMS].starts = self.obeying.starts, self.pms.starts
            if self.crew:
                self.ledgers[Policy.CREW] = self.crew.ledger
            foresight = Foresight(self.plant, self.log.period_s, self.opening or ())
            self.ledgers[Policy.FORESIGHT] = foresight.ledger(self.log, self.load_kw)
        outcomes = {policy: ledger.outcome() for policy, ledger in self.ledgers.items()}
        statuses = {status: self.statuses[status] for status in Status}
        return Findings(
            self.network.name, self.log.ticks, self.log.period_s, statuses, self.forecasts.accuracy(), outcomes
        )
