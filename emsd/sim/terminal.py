"""The advice as a running table in the terminal."""

import click

from emsd.advice import Action, Advice, SectionAdvice
from emsd.snapshot import Snapshot

TICKS_PER_ROW = 6
COLOURS = {Action.START: "yellow", Action.STOP: "green", Action.NONE: "red"}
ROW = "{:>8}  {:>7}  {:>17}  {:>17}  {:<15}  {}"
HEADER = ROW.format("elapsed", "load kW", "in 1 min", "in 5 min", "online", "hint")


def ahead(section: SectionAdvice, steps: int) -> str:
    forecast, step = section.forecast, steps - 1
    return f"{forecast.p50[step]:.0f} ({forecast.p10[step]:.0f}-{forecast.p90[step]:.0f})" if forecast else "-"


class HintTable:
    """One row a minute for a ship with one bus and a period of 10 s, and one whenever the hint changes."""

    def __init__(self) -> None:
        self._shown: tuple[Action, tuple[str, ...]] | None = None

    def publish(self, snapshot: Snapshot, advice: Advice) -> None:
        (section,) = advice.sections
        hint = section.hint
        if self._shown is None:
            click.echo("A simulated ship. Forecasts are the median in kW, with the range from p10 to p90.")
            click.secho(HEADER, bold=True)
        if (hint.action, hint.gensets) != self._shown or advice.sequence % TICKS_PER_ROW == 0:
            self._shown = hint.action, hint.gensets
            minutes, sixths = divmod(advice.sequence, TICKS_PER_ROW)
            elapsed = f"{minutes // 60}:{minutes % 60:02}:{sixths}0"
            load = "-" if section.load_kw is None else f"{section.load_kw:.0f}"
            row = ROW.format(elapsed, load, ahead(section, 6), ahead(section, 30), " ".join(section.online), hint.text)
            click.secho(row, fg=COLOURS.get(hint.action))
