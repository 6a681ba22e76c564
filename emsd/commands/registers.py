"""`emsd registers`."""

import csv
import sys
from pathlib import Path

import click


@click.command()
@click.option("--config", "path", type=click.Path(path_type=Path), help="List only this plant's slots, by name.")
def registers(path: Path | None) -> None:
    """Print the Modbus output's register map as CSV. Addresses are zero-based."""
    from emsd.config import load_config
    from emsd.journal.export import as_text
    from emsd.outputs.registers import GENSET_SLOTS, SECTION_SLOTS, Row, register_rows

    sections, gensets = [""] * SECTION_SLOTS, [""] * GENSET_SLOTS
    if path:
        plant = load_config(path)
        sections = [section.name for section in plant.bus_sections]
        gensets = [genset.name for genset in plant.gensets]
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(Row._fields)
    table.writerows(row._replace(part=as_text(row.part)) for row in register_rows(sections, gensets))
