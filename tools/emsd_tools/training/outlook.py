"""What the two day-ahead kinds share: their header, and with `--outlook` their hourly logs and their rival."""

import numpy as np
from msgspec import structs

from emsd.forecast.header import Header
from emsd.forecast.kinds import KINDS
from emsd.forecast.model_file import Model
from emsd.outlook.forecaster import beats, yesterday_kw
from emsd.outlook.hours import HOUR_S
from emsd.outlook.past import hours_of
from emsd.plant import signal_name
from emsd.sources.log import Log
from emsd.sources.log.stamps import SECOND
from emsd.window import HORIZON
from emsd_tools.training.cases import cases
from emsd_tools.training.job import HOLD_OUT, VALIDATE, Job

MOST_JUDGED = 200


def by_the_hour(log: Log, drivers: tuple[str, ...]) -> Log:
    hours = hours_of(log, drivers)
    times_us = (round(hours.start.timestamp()) + HOUR_S * np.arange(len(hours))) * SECOND
    signals = {signal_name("drivers", name): values for name, values in hours.drivers.items()}
    return structs.replace(log, times_us=times_us, period_s=HOUR_S, load_kw=hours.mean_kw, signals=signals)


def header_for(job: Job, look_back: int) -> Header:
    horizon, drivers = job.options.get("outlook", HORIZON), job.options.get("driver", ())
    return Header(kind=job.kind, period_s=job.period_s, look_back=look_back, horizon=horizon, drivers=drivers)


def with_card(header: Header, job: Job, training: str) -> Header:
    """`fitted` lets `emsd outlook` judge the model on other hours than those that it has learned."""
    first = min(log.start for log in job.logs.values())
    last = max(log.time(round(VALIDATE[1] * log.ticks) - 1) for log in job.logs.values() if log.ticks)
    return structs.replace(header, card={"training": training, "fitted": [first.isoformat(), last.isoformat()]})


def against_yesterday(model: Model, job: Job) -> str:
    """A line for the card."""
    unseen = cases(job, model.header, HOLD_OUT, MOST_JUDGED, fewest=1)
    kind, errors_kw = KINDS[model.header.kind], []
    for at, future_kw in enumerate(unseen.future_kw):
        forecast_kw = kind.forward(model.weights, **{name: unseen.inputs[name][at, None] for name in kind.inputs})
        errors_kw.append(np.abs(np.median(forecast_kw["forecast_kw"][0], axis=0) - future_kw))
    error_kw = np.mean(errors_kw)
    rival_kw = np.abs(yesterday_kw(unseen.inputs["raw_kw"], model.header.horizon) - unseen.future_kw).mean()
    verdict = "beats" if beats(error_kw, rival_kw) else "does NOT beat"
    figures = f"{error_kw:,.1f} kW against {rival_kw:,.1f} kW"
    return f"- It {verdict} yesterday's profile on {len(unseen)} held-out forecasts: {figures}."
