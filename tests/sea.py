"""A plant under the advisor, for tests that tell what happens at sea."""

from datetime import UTC, datetime, timedelta

import numpy as np

from emsd.advice import Action
from emsd.advisor import Advisor
from emsd.forecast.models import DEFAULT_MODEL, load_model
from emsd.plant import Genset, Plant
from emsd.signals import Signal
from emsd.sim.switchboard import Switchboard
from emsd.snapshot import Snapshot

MAPPED = Signal(column="any")
MIDNIGHT = datetime(2027, 1, 1, tzinfo=UTC)


def gensets(*rated_kw, **keys):
    return tuple(Genset(f"DG{number}", kw, **keys) for number, kw in enumerate(rated_kw, 1))


def plant(*rated_kw, **keys):
    return Plant(gensets=gensets(*rated_kw), **keys)


class Vessel:
    """Its switchboard obeys the hints, unless `obeys` is false. `said` has every advice."""

    def __init__(self, plant, period_s=10, obeys=True, model=DEFAULT_MODEL):
        self.period_s, self.obeys = period_s, obeys
        self.advisor = Advisor(plant, load_model(model, period_s), period_s)
        self.board = Switchboard(plant, period_s)
        self.rng = np.random.default_rng(0)
        self.said = []

    def tick(self, signals, wrong=None):
        """`wrong` replaces what the switchboard would report."""
        number = len(self.said)
        readings = self.board.read(signals) | (wrong or {})
        advice = self.advisor.step(Snapshot(number, MIDNIGHT + timedelta(seconds=number * self.period_s), readings))
        if self.obeys:
            self.board.obey(advice)
        self.said.append(advice)
        return advice.sections[0]

    def sail(self, load_kw, minutes, signals=None, wrong=None):
        """Returns the first bus's advice, tick by tick. `load_kw` is a level, or one for each section's name."""
        loads = {f"{at}.load_kw": kw for at, kw in load_kw.items()} if type(load_kw) is dict else {"load_kw": load_kw}
        return [
            self.tick({name: kw * self.rng.normal(1, 0.005) for name, kw in loads.items()} | (signals or {}), wrong)
            for _ in range(max(1, round(minutes * 60 / self.period_s)))
        ]

    def put_online(self, *names):
        self.board.online |= dict.fromkeys(names, 0)

    @property
    def online(self):
        return sorted(self.board.online)


def hinted(advices, action):
    """The sets named for an action, in the order in which they first were."""
    return list(dict.fromkeys(name for bus in advices if bus.hint.action is action for name in bus.hint.gensets))


def starts(advices):
    return hinted(advices, Action.START)


def stops(advices):
    return hinted(advices, Action.STOP)


def reasons(advices):
    return {bus.hint.reason for bus in advices}
