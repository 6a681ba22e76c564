"""`emsd-tools risk`."""

import io
from pathlib import Path

import click

from emsd.commands._number import Number
from emsd_tools.extras import require
from emsd_tools.output import make_folder, write_whole

CARD = """\
# risk

The planner's risk network. From a bus's own past it estimates when the load will next pass a limit, and how badly.

| | |
| --- | --- |
| Trained on | {cases:,} moments of {plants:,} random simulated plants; no real log |
| Weights | {weights:,} |
| Log loss on held-out simulated plants | {loss:.3f}, against {base_loss:.3f} for the base rates |
| Rebuilt by | `emsd-tools risk --out firmware_models/emsd_models` |
"""


@click.command()
@click.option("--out", type=Path, required=True, metavar="FOLDER", help="firmware_models/emsd_models replaces it.")
@click.option("--effort", type=Number(0.001, 4), default=1, help="Scales the data; 1 is shipped.")
def risk(out: Path, effort: float) -> None:
    """Rebuild the planner's risk network from simulated loads: risk.npz and its card."""
    require("train")
    make_folder(out)
    import numpy as np

    from emsd.schedule.risk import WEIGHTS_FILE
    from emsd_tools.risk.training import PLANTS, fit, simulate
    from emsd_tools.training.job import progress_bars

    plants = round(effort * PLANTS)
    with progress_bars() as track:
        fitted = fit(simulate(plants, track), track)
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **fitted.weights)
    weights = sum(array.size for array in fitted.weights.values())
    card = CARD.format(cases=fitted.cases, plants=plants, weights=weights, loss=fitted.loss, base_loss=fitted.base_loss)
    write_whole(out / WEIGHTS_FILE, packed.getvalue())
    write_whole((out / WEIGHTS_FILE).with_suffix(".md"), card.encode())
    click.echo(f"Wrote {out / WEIGHTS_FILE} and its card")
