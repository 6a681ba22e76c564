"""An hourly network's forecast, judged and calibrated by what it would have said in the last two weeks."""

import math
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from emsd.errors import InputError
from emsd.forecast.gaps import held
from emsd.forecast.header import Header
from emsd.forecast.models import PERIOD_TOLERANCE, read_network
from emsd.forecast.trained import Trained
from emsd.outlook import MOST_HOURS
from emsd.outlook.hours import DAY_H, HOUR_S, Hours
from emsd.outlook.report import Record
from emsd.plant import Plant
from emsd.window import DECILES, Samples, Window

YESTERDAY = "yesterday"
JUDGED_H = 14 * DAY_H
FEWEST_JUDGED = DAY_H
LEAST_READ_SHARE = 0.75


class DayAhead(Struct, frozen=True):
    """`deciles_kw[decile, hour]` are of each hour's mean from `start` on. `peaks_kw` are what the sets must carry."""

    model: str
    start: datetime
    deciles_kw: Samples
    peaks_kw: Samples
    record: Record


class Card(Struct, frozen=True):
    """What the outlook reads of a model's card: the first and the last hour that it was fitted to."""

    fitted: tuple[datetime, datetime] | None = None


def yesterday_kw(load_kw: Samples, horizon: int) -> Samples:
    """The last day of `load_kw[..., hour]`, repeated."""
    return load_kw[..., np.arange(horizon) % DAY_H - DAY_H]


def beats(error_kw: float, yesterday_error_kw: float) -> bool:
    """By a margin, since a model that has learned nothing repeats yesterday to within rounding."""
    return error_kw < 0.99 * yesterday_error_kw


def load_network(name_or_file: str, horizon: int | None) -> Trained:
    if name_or_file == YESTERDAY:
        header = Header(kind=YESTERDAY, period_s=HOUR_S, look_back=DAY_H, horizon=horizon or DAY_H)

        def repeat(raw_kw: Samples) -> dict[str, Samples]:
            return {"forecast_kw": yesterday_kw(raw_kw, header.horizon)[:, None]}

        return Trained(YESTERDAY, YESTERDAY, header, ("raw_kw",), repeat)
    remedy = "train one with `emsd-tools train --outlook HOURS`"
    if not Path(name_or_file).suffix:
        raise InputError(f"the outlook's model is {name_or_file!r}, and should be {YESTERDAY} or a file: {remedy}")
    network = read_network(Path(name_or_file))
    header = network.header
    if not math.isclose(header.period_s or 0, HOUR_S, rel_tol=PERIOD_TOLERANCE) or header.horizon > MOST_HOURS:
        raise InputError(f"{name_or_file} is no model of the next day's hours: {remedy}")
    if horizon and horizon > header.horizon:
        raise InputError(f"{name_or_file} forecasts {header.horizon} hours, not {horizon}: {remedy}")
    return network


class Forecaster:
    """Without `horizon`, it looks as far ahead as the model can."""

    def __init__(self, name_or_file: str, horizon: int | None = None) -> None:
        self.network = load_network(name_or_file, horizon)
        self.horizon = horizon or self.network.header.horizon
        self.look_back = max(self.network.look_back, DAY_H)
        self.needed_h = self.look_back + self.horizon + FEWEST_JUDGED - 1
        self.used_h = self.look_back + self.horizon + JUDGED_H - 1
        try:
            self.fitted = msgspec.convert(self.network.header.card, Card).fitted
        except msgspec.ValidationError as error:
            raise InputError(f"{name_or_file} cannot be used as a model: its card is wrong: {error}") from error

    def check_drivers(self, plant: Plant) -> None:
        if lacking := [name for name in self.network.drivers if name not in plant.drivers]:
            raise InputError(f"the outlook's model needs {', '.join(lacking)}, which `drivers` does not map")

    def forecast(self, hours: Hours) -> DayAhead:
        origins, unseen = self._origins(hours)
        load_kw = mended(hours.mean_kw)
        forecasts_kw = np.array([self._forecast(hours, load_kw, origin) for origin in [*origins, len(hours) - 1]])
        if not np.isfinite(forecasts_kw).all():
            raise InputError(f"the model {self.network.name} gives no finite forecast of this load")
        truths_kw = hours.mean_kw[np.add.outer(origins, np.arange(1, self.horizon + 1))]
        errors_kw = np.abs(truths_kw - np.median(forecasts_kw[:-1], axis=1))
        yesterdays_kw = [yesterday_kw(load_kw[: origin + 1], self.horizon) for origin in origins]
        yesterday_error_kw = float(np.nanmean(np.abs(truths_kw - yesterdays_kw)))
        deciles_kw = calibrated(forecasts_kw, errors_kw)
        if np.nanmin(hours.mean_kw) >= 0:
            deciles_kw = np.maximum(deciles_kw, 0)
        # The sets have to carry the hour's highest load, not its mean.
        swing_kw = np.nanquantile((hours.peak_kw - hours.mean_kw)[-JUDGED_H:], DECILES[-1])
        record = Record(len(origins), unseen, float(np.nanmean(errors_kw)), yesterday_error_kw)
        return DayAhead(self.network.name, hours.time(len(hours)), deciles_kw, deciles_kw[-1] + swing_kw, record)

    def _forecast(self, hours: Hours, load_kw: Samples, origin: int) -> Samples:
        past = np.s_[origin + 1 - self.look_back : origin + 1]
        drivers = {name: values[past] for name, values in hours.drivers.items()}
        window = Window(origin, hours.time(origin), load_kw[past], load_kw[past], drivers)
        with np.errstate(all="ignore"):
            return np.sort(self.network.forecast(window).kw[:, : self.horizon], axis=0)

    def _origins(self, hours: Hours) -> tuple[list[int], bool]:
        """The past hours to judge the model from, and whether all that followed them was new to it."""
        read, last = np.isfinite(hours.mean_kw), len(hours) - 1
        first = max(int(read.argmax()) if read.any() else len(hours), len(hours) - self.used_h)
        if len(hours) - first < self.needed_h:
            raise InputError(
                f"an outlook by {self.network.name} needs {self.needed_h} hours of history "
                f"({math.ceil(self.needed_h / DAY_H)} days), and has {len(hours) - first}"
            )

        def mostly_read(end: int, length: int) -> bool:
            return bool(read[end + 1 - length : end + 1].mean() >= LEAST_READ_SHARE)

        for length in (self.look_back, DAY_H):
            if not mostly_read(last, length):
                raise InputError(
                    f"an outlook needs the load of {math.ceil(LEAST_READ_SHARE * length)} of the last {length} hours, "
                    f"and has {read[-length:].sum()}"
                )
        origins = [
            origin
            for origin in range(first + self.look_back - 1, len(hours) - self.horizon)
            if mostly_read(origin, self.look_back) and mostly_read(origin + self.horizon, self.horizon)
        ]
        if len(origins) < FEWEST_JUDGED:
            raise InputError(
                f"the history has too many gaps to judge the model by: an outlook needs {self.needed_h} hours in a row"
            )
        unseen = [
            origin for origin in origins if self._is_new(hours.time(origin + 1), hours.time(origin + self.horizon))
        ]
        return (unseen, True) if len(unseen) >= FEWEST_JUDGED else (origins, False)

    def _is_new(self, first: datetime, last: datetime) -> bool:
        return self.fitted is None or last < self.fitted[0] or first > self.fitted[1]


def mended(load_kw: Samples) -> Samples:
    """A missing hour takes the same hour of the day before, or else the hour before it."""
    load_kw = load_kw.copy()
    for hour in DAY_H + np.flatnonzero(np.isnan(load_kw[DAY_H:])):
        load_kw[hour] = load_kw[hour - DAY_H]
    return held(load_kw, len(load_kw))


def calibrated(forecasts_kw: Samples, errors_kw: Samples) -> Samples:
    """The last of `forecasts_kw[origin, level, hour]` as deciles, as wide as the errors of the others call for.

    A model's own deciles are stretched about their median. A point forecast gets its errors, mirrored.
    """
    latest_kw, middle_kw = forecasts_kw[-1], np.median(forecasts_kw[-1], axis=0)
    widths_kw = (forecasts_kw[:-1, -1] - forecasts_kw[:-1, 0]) / 2
    if widths_kw.min() > 0:
        stretch = np.nanquantile(errors_kw / widths_kw, DECILES[-1] - DECILES[0])
        return np.asarray(middle_kw + stretch * (latest_kw - middle_kw))
    sizes_kw = np.nanquantile(errors_kw, np.abs(2 * DECILES - 1), axis=0)
    return np.asarray(middle_kw + np.sign(DECILES - 0.5)[:, None] * sizes_kw)
