"""A ferry that lies idle at night and sails less on Sundays, by the hour."""

from datetime import UTC, datetime, timedelta

import numpy as np
from click.testing import CliRunner

from emsd.cli import main
from emsd.forecast.header import Header
from emsd.forecast.model_file import Model, encode
from emsd.outlook.hours import Hours
from emsd.plant import Genset, Plant
from emsd.signals import Signal
from emsd.sources.log import Log
from emsd_tools.training.cases import cut, usable_ends
from emsd_tools.training.icoa_svr import fit, tabulate

MONDAY = datetime(2027, 1, 4, tzinfo=UTC)
PLANT = Plant(gensets=tuple(Genset(f"DG{number}", 450, available=Signal(column="a")) for number in (1, 2, 3)))


def load_kw(hours, sunday_kw=500, noise_kw=10, seed=0):
    """300 kW from 20:00 to 06:00, and else 1,000 kW."""
    hour = np.arange(hours)
    sailing_kw = np.where(hour // 24 % 7 == 6, sunday_kw, 1000)
    noise = np.random.default_rng(seed).normal(0, noise_kw, hours)
    return np.where((hour % 24 >= 6) & (hour % 24 < 20), sailing_kw, 300) + noise


def hours_of(mean_kw, swing_kw=0, **drivers):
    return Hours(MONDAY, mean_kw, mean_kw + swing_kw, drivers)


def log_of(kw, period_s=3600, **drivers):
    times_us = (round(MONDAY.timestamp()) + period_s * np.arange(len(kw))) * 10**6
    return Log(times_us, period_s, kw, {f"drivers.{name}": values for name, values in drivers.items()})


def write_log(path, period_s=3600, start=MONDAY, **columns):
    rows = [
        ",".join([(start + timedelta(seconds=period_s * tick)).isoformat(), *(f"{value:.2f}" for value in values)])
        for tick, values in enumerate(zip(*columns.values(), strict=True))
    ]
    path.write_text("\n".join([",".join(["time", *columns]), *rows]).replace("nan", ""))
    return path


def write_model(path, card=None, period_s=3600, **drivers):
    """An SVR that knows of Sundays, fitted without a search."""
    header = Header(kind="icoa-svr", period_s=period_s, look_back=192, horizon=24, drivers=(*drivers,), card=card or {})
    log = log_of(load_kw(1000, seed=9), **{name: np.resize(values, 1000) for name, values in drivers.items()})
    table = tabulate(cut(log, header, usable_ends(log, header, 0, 1000)), 3600, 600)
    path.write_bytes(encode(Model(header, fit(table, np.array([1.0, -0.7])))))
    return str(path)


def run(*arguments, command=main):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
