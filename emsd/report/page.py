"""The report: one HTML file that needs no network. It holds every sample, and thins them only to draw."""

import base64
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from emsd.replay import Findings, Policy, Replay
from emsd.replay.ledger import Ledger
from emsd.report import wording
from emsd.sources.log import Log
from emsd.window import DECILES, Samples

MISSING = 0xFFFF
MOST_HINTS = 50_000


def packed_load(load_kw: Samples) -> dict[str, Any]:
    """Sixteen bits a sample, so that a year at 10 s takes 8 MB."""
    known = load_kw[np.isfinite(load_kw)]
    low_kw, high_kw = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    step_kw = (high_kw - low_kw) / (MISSING - 1) or 1.0
    codes = np.nan_to_num(np.rint((load_kw - low_kw) / step_kw), nan=MISSING).astype("<u2")
    return {"low": low_kw, "step": step_kw, "codes": base64.b64encode(codes.tobytes()).decode()}


def changes(values: np.ndarray[Any, Any]) -> dict[str, list[float]]:
    ticks = np.append(0, np.flatnonzero(np.diff(values)) + 1)
    return {"ticks": ticks.tolist(), "values": values[ticks].astype(float).round(3).tolist()}


def clock(log: Log) -> dict[str, list[float]]:
    """The time of tick 0 in ms, as it seems from each stretch of the log; it changes where the log leaves the beat."""
    period_us = log.period_s * 1e6
    lag = np.rint((log.times_us - log.times_us[0]) / period_us - np.arange(log.ticks))
    return changes((log.times_us[0] + lag * period_us) / 1000)


def trace(policy: Policy, ledger: Ledger) -> dict[str, Any]:
    return {
        "name": policy,
        "capacity": changes(np.asarray(ledger.capacity_kw)),
        "short": changes(np.asarray(ledger.short)),
    }


def chart_data(replay: Replay, findings: Findings) -> dict[str, Any]:
    accuracy = findings.accuracy
    return {
        "periodMs": replay.log.period_s * 1000,
        "clock": clock(replay.log),
        "load": packed_load(replay.load_kw),
        "policies": [trace(policy, ledger) for policy, ledger in replay.ledgers.items()],
        "hints": [(tick, hint.action, hint.text) for tick, hint in replay.hints[:MOST_HINTS]],
        "accuracy": accuracy
        and {
            "error": accuracy.error_kw,
            "lastValueError": accuracy.last_value_error_kw,
            "deciles": DECILES.tolist(),
            "below": accuracy.below_decile,
        },
    }


def script(package: str, path: str) -> Markup:
    return Markup(files(package).joinpath(path).read_text(encoding="utf-8"))


def render(replay: Replay, findings: Findings, names: Sequence[str]) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("emsd.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    log, plant = replay.log, replay.plant
    return pages.get_template("page.html").render(
        title=names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more",
        extent=wording.extent(log),
        findings=findings,
        plant=plant,
        measures=wording.MEASURES,
        worse=bool(findings.outcomes) and wording.COST.excess(findings) > 0,
        verdicts=list(wording.verdicts(findings)),
        caveats=list(wording.caveats(findings, plant)),
        forecast_verdict=wording.forecast_verdict(findings),
        chosen=log.chosen,
        faults=[*log.fault_notes, *wording.status_notes(findings)],
        hints_left_out=max(0, len(replay.hints) - MOST_HINTS),
        data=chart_data(replay, findings),
        plotly=script("plotly", "package_data/plotly.min.js"),
        charts=script("emsd.report", "charts.js"),
        version=version("emsd"),
    )
