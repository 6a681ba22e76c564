"""Saying again what the daemon said, from its checkpoints and snapshots."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from emsd.advice import Advice
from emsd.advisor import Advisor
from emsd.forecast.models import load_model
from emsd.journal.format import Said, Setup
from emsd.plant import Plant
from emsd.snapshot import Snapshot
from emsd.sources.journal import Journal
from emsd.state import StateError


class Repeated(Struct, frozen=True):
    """`identical` holds the forecasts to their last digit too, which takes the same build and kind of CPU."""

    snapshot: Snapshot
    advice: Advice
    period_s: float
    plant: Plant
    same_hints: bool
    identical: bool


def repeat(journal: Journal, model: str | None = None) -> Iterator[Repeated]:
    """Each run with its own plant, period and model. `model` stands in for the recorded file of the same name."""
    checkpoints = {(point.run.id, point.next_id): point for point in journal.checkpoints if point.kept}
    run = None
    for entry in journal.entries():
        setup = entry.run.setup
        if entry.run is not run:
            run, advisor = entry.run, _advisor(setup, model)
        if checkpoint := checkpoints.get((entry.run.id, entry.id)):
            # Without this checkpoint the advisor's own state is the best guess, and the comparison tells how good.
            own_state = advisor.save()
            try:
                advisor.restore(journal.state(checkpoint))
            except StateError:
                advisor.restore(own_state)
        advice = advisor.step(entry.snapshot)
        said = Said.of(advice)
        yield Repeated(
            entry.snapshot, advice, setup.period_s, setup.plant, said.hints == entry.said.hints, said == entry.said
        )


def _advisor(setup: Setup, model: str | None) -> Advisor:
    moved = model is not None and Path(model).name == Path(setup.model).name
    return Advisor(setup.plant, load_model(model if model and moved else setup.model, setup.period_s), setup.period_s)
