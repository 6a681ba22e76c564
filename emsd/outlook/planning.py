"""From the next hours' load to the outlook."""

from datetime import timedelta

from emsd.advice import six_digits
from emsd.config.outlook import OutlookSettings
from emsd.outlook.forecaster import YESTERDAY, DayAhead, beats
from emsd.outlook.needs import Needs, unavailable
from emsd.outlook.report import Hour, Outlook, Record, ServiceWindow
from emsd.plant import Plant
from emsd.snapshot import Readings


def plan(day: DayAhead, plant: Plant, settings: OutlookSettings, readings: Readings) -> Outlook:
    """`readings` are the latest, and tell which sets are available."""
    needs, peaks_kw = Needs(plant, readings, settings.modes), [six_digits(kw) for kw in day.peaks_kw]
    times = [day.start + timedelta(hours=step) for step in range(len(peaks_kw) + 1)]
    beats_yesterday, text = verdict(day.model, record := day.record)
    return Outlook(
        model=day.model,
        text=text,
        beats_yesterday=beats_yesterday,
        record=Record(
            record.forecasts, record.unseen, six_digits(record.error_kw), six_digits(record.yesterday_error_kw)
        ),
        modes=needs.bus.rules.modes,
        unavailable=unavailable(plant, readings),
        hours=[
            Hour(
                time=times[step],
                deciles_kw=[six_digits(kw) for kw in day.deciles_kw[:, step]],
                peak_kw=peak_kw,
                gensets=needs.lineup(peak_kw),
                short=bool(plant.gensets) and not needs.carry(needs.sets, peak_kw),
            )
            for step, peak_kw in enumerate(peaks_kw)
        ],
        service_windows=[
            ServiceWindow(name, times[first], times[end])
            for name, first, end in needs.spare(peaks_kw, settings.service_h)
        ],
    )


def verdict(model: str, record: Record) -> tuple[bool | None, str]:
    """Whether the model beats yesterday's profile, and the same in words."""
    error = f"off by {record.error_kw:,.1f} kW on average over its last {record.forecasts} forecasts"
    against = f"{error}, against {record.yesterday_error_kw:,.1f} kW"
    if model == YESTERDAY:
        return None, f"This is yesterday's profile, which was {error}."
    if not beats(record.error_kw, record.yesterday_error_kw):
        return False, f"{model} does not beat yesterday's profile: it was {against}."
    if not record.unseen:
        return None, f"{model} was trained on these very hours, so its record and its range flatter it: {against}."
    return True, f"{model} beats yesterday's profile: it was {against}."
