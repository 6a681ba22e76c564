"""The files and sheets of one voyage, as one series for each signal."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from msgspec import structs

from emsd.errors import InputError
from emsd.plant import Plant
from emsd.sources.log.choices import Choices
from emsd.sources.log.clock import FEW_ROWS, Fault, are_among
from emsd.sources.log.columns import listed
from emsd.sources.log.dates import day_numbers
from emsd.sources.log.grid import Series
from emsd.sources.log.recording import Recording
from emsd.sources.log.tables import JournalTable, Table, open_tables


def recordings_in(tables: list[Table], plant: Plant, choices: Choices, notes: list[str]) -> list[Recording]:
    """Sheets that hold no log are passed over."""
    recordings, refusals = [], []
    for table in sorted(tables, key=lambda table: -len(table.head)):
        try:
            recordings.append(Recording(table, plant, choices))
        except InputError as refusal:
            refusals.append((table, refusal))
    if refusals and (not recordings or len(refusals[0][0].head) > len(recordings[0].layout.table.head)):
        hint = "; or choose a sheet with --sheet" if len(tables) > 1 else ""
        raise InputError(f"{refusals[0][1]}{hint}")
    notes += [f"Passed over {table.name}, which has no time and load." for table, _ in refusals]
    return recordings


def load_columns(recording: Recording) -> list[list[str]]:
    return [recording.mapping.picks[name].channel.bare_words for name in recording.mapping.load_names]


def check_same_load(first: Recording, other: Recording) -> None:
    if first.mapping.loads != other.mapping.loads or load_columns(first) != load_columns(other):
        one, two = (listed([r.mapping.picks[name].channel for name in r.mapping.load_names]) for r in (first, other))
        raise InputError(f"{first.name} has its load in {one}, and {other.name} in {two}; give --load or --sheet")


def check_no_clash(names: tuple[str, str], first: Series, second: Series) -> None:
    """Files may overlap, as exports of neighbouring weeks do, but then they agree."""
    shared = second.times <= first.times[-1]
    times, values = second.times[shared], second.values[shared]
    if shared.any() and np.count_nonzero(~are_among(times, values, first.times, first.values)) > FEW_ROWS:
        raise InputError(
            f"{names[0]} and {names[1]} have different loads for the same times; replay one at a time (--sheet picks "
            "a sheet), or give --time-zone if daylight saving ended between them"
        )


def joined(parts: Sequence[Series]) -> tuple[Series, int]:
    """The first row at each time, and the number of other rows."""
    times, values = parts[0].times, parts[0].values
    if len(parts) > 1:
        times, values = np.concatenate([part.times for part in parts]), np.concatenate([part.values for part in parts])
    if (times[1:] > times[:-1]).all():
        return Series(times, values), 0
    distinct, firsts = np.unique(times, return_index=True)
    return Series(distinct, values[firsts]), len(times) - len(distinct)


class Voyage:
    def __init__(self, paths: Sequence[Path], plant: Plant, choices: Choices) -> None:
        self.notes: list[str] = []
        recordings = []
        for path in paths:
            tables = open_tables(path, choices)
            if isinstance(journal := tables[0], JournalTable) and not plant.gensets and not plant.sections:
                plant = structs.replace(journal.plant, drivers=journal.plant.drivers | plant.drivers)
            recordings += recordings_in(tables, plant, choices, self.notes)
        self.plant, self.first = plant, recordings[0]
        for recording in recordings:
            check_same_load(self.first, recording)
            recording.read()
        self.notes += self.first.remarks()
        self.zoned = not any(
            recording.stamps["offset"].null_count() == len(recording.stamps) for recording in recordings
        )
        texts = list(dict.fromkeys(text for recording in recordings for text in recording.dates()))
        day_of = dict(zip(texts, day_numbers(self.first.name, texts, choices.day_first), strict=True))
        self.dated = any(day is not None for day in day_of.values())
        parts = [(recording.name, recording.series(day_of)) for recording in recordings]
        self.faults = sum((recording.faults for recording in recordings), Counter[Fault]())
        self.series = self.join(parts)

    def join(self, parts: list[tuple[str, dict[str, Series]]]) -> dict[str, Series]:
        mapping = self.first.mapping
        for load in mapping.load_names:
            if not any(np.isfinite(part[load].values).any() for _, part in parts if load in part):
                channel = mapping.picks[load].channel
                why = self.first.refusals.get(str(channel))
                raise InputError(f"{self.first.name}: found no numbers in {channel}{f': {why}' if why else ''}")
        load = mapping.load_names[0]
        parts = [(name, part) for name, part in parts if load in part and len(part[load].times)]
        parts.sort(key=lambda part: int(part[1][load].times[0]))
        for (name, part), (next_name, next_part) in pairwise(parts):
            check_no_clash((name, next_name), part[load], next_part[load])
        series = {}
        for name in dict.fromkeys(name for _, part in parts for name in part):
            series[name], repeated = joined([part.pop(name) for _, part in parts if name in part])
            self.faults[Fault.REPEATED] += repeated if name == load else 0
            self.faults[Fault.NOT_A_NUMBER] += int(np.isnan(series[name].values).sum()) * (name in mapping.load_names)
        return series
