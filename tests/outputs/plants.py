"""Plants and advice for the outputs' tests. The advice comes from the real advisor."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from emsd.advisor import Advisor
from emsd.config import Config
from emsd.config.devices import Device
from emsd.forecast.models import DEFAULT_MODEL, load_model
from emsd.plant import Genset, Section, Tie
from emsd.signals import Signal
from emsd.snapshot import Snapshot

PERIOD_S = 10.0
DEPARTURE = datetime(2027, 1, 2, 10, 0, tzinfo=UTC)
SIGNAL = Signal("msb", address=0)
DEVICES = {"msb": Device("tcp://127.0.0.1:1")}


def one_section(names=("DG1", "DG2", "DG3"), **more):
    gensets = tuple(Genset(name, 450, online=SIGNAL) for name in names)
    return Config(stops=True, load_kw=SIGNAL, gensets=gensets, devices=DEVICES, **more)


def two_sections(**more):
    """Its sets alternate between the sides, so a set's slot differs from its place in the advice."""
    return Config(
        stops=True,
        gensets=tuple(Genset(f"DG{number}", 450, online=SIGNAL) for number in range(1, 5)),
        sections=(Section("port", ("DG1", "DG3"), SIGNAL), Section("stbd", ("DG2", "DG4"), SIGNAL)),
        ties=(Tie(("port", "stbd"), SIGNAL),),
        devices=DEVICES,
        **more,
    )


def largest_plant(**more):
    gensets = tuple(Genset(f"DG{number}", 450, online=SIGNAL) for number in range(1, 33))
    names = [genset.name for genset in gensets]
    sections = tuple(Section(f"bus{index + 1}", tuple(names[4 * index : 4 * index + 4]), SIGNAL) for index in range(8))
    return Config(stops=True, gensets=gensets, sections=sections, devices=DEVICES, **more)


class Watch:
    """Each call gives the next tick's snapshot and advice."""

    def __init__(self, config):
        self.config = config
        self.advisor = Advisor(config, load_model(DEFAULT_MODEL, PERIOD_S), PERIOD_S)
        self.tick = -1

    def read(self, *loads_kw, online=("DG1", "DG2"), tied=False):
        sections = self.config.bus_sections
        signals = {self.config.load_signals(section)[0]: kw for section, kw in zip(sections, loads_kw, strict=True)}
        signals |= {f"{genset.name}.online": float(genset.name in online) for genset in self.config.gensets}
        return self.step(signals | {f"{tie.name}.closed": float(tied) for tie in self.config.ties})

    def read_nothing(self):
        return self.step(dict.fromkeys(self.config.signals()))

    def step(self, signals):
        self.tick += 1
        snapshot = Snapshot(self.tick, DEPARTURE + timedelta(seconds=self.tick * PERIOD_S), signals)
        return snapshot, self.advisor.step(snapshot)


class Clock:
    def __init__(self):
        self.now_s = 1000.0

    def __call__(self):
        return self.now_s


def program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")
    return path or pytest.skip(f"{name} is not installed")
