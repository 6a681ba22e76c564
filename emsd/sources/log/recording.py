"""Reads the picked channels of one table, and puts them in the order of time."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import reduce

import numpy as np
import polars as pl
from msgspec import structs
from numpy.typing import NDArray

from emsd.errors import InputError
from emsd.plant import Plant
from emsd.signals import Role, Signal
from emsd.sources.log.channels import Channels, is_bad
from emsd.sources.log.choices import Choices
from emsd.sources.log.clock import NEAR_STEPS, Fault, Times, mend
from emsd.sources.log.columns import listed
from emsd.sources.log.grid import Series, own_step_us
from emsd.sources.log.layout import Layout
from emsd.sources.log.mapping import Mapping, Pick
from emsd.sources.log.numbers import FLAGS, KILOWATTS, NumberReader, plain, plain_cells
from emsd.sources.log.stamps import SECOND, instants
from emsd.sources.log.tables import Table, check_rows
from emsd.sources.log.time_columns import TimeColumns
from emsd.window import Samples

Mask = NDArray[np.bool_]


class Gathered:
    """A channel's rows so far. One growing buffer goes back to the system when freed, and many small ones do not."""

    def __init__(self, role: Role) -> None:
        self.is_flag, self.kind = role is Role.FLAG, np.float16 if role is Role.FLAG else np.float64
        self._present, self._values = bytearray(), bytearray()

    def add(self, present: Mask, values: Samples) -> None:
        self._present += present.tobytes()
        self._values += (np.sign(abs(values)) if self.is_flag else values).astype(self.kind).tobytes()

    @property
    def present(self) -> Mask:
        return np.frombuffer(self._present, dtype=bool)

    @property
    def values(self) -> Samples:
        """One for each row that is `present`."""
        return np.frombuffer(self._values, dtype=self.kind)


class Recording:
    """Making one only looks at the table. `read` goes through it, and `series` follows once the dates are known."""

    def __init__(self, table: Table, plant: Plant, choices: Choices) -> None:
        self.name, self.choices, self.layout = table.name, choices, Layout(table)
        self.time = TimeColumns(self.layout.columns, choices.time)
        self.channels = Channels(self.layout, self.time.columns, choices)
        self.mapping = Mapping(self.channels, plant, choices)
        if both := [pick for pick in self.mapping.picks.values() if pick.channel in self.time.columns]:
            raise InputError(f"{self.name}: {both[0].channel} holds the time; choose another with --load or --time")
        cells = (cell for column in self.layout.columns.every if column.numeric for cell in column.sample)
        self.numbers = NumberReader(self.name, cells, table.separator in (",", None), choices.decimal_comma)
        self.faults = Counter[Fault]()
        self.refusals: dict[str, str | None] = {}  # the first for each channel
        self.highest: dict[Pick, float] = {}  # of each status word
        self.stamps = pl.DataFrame()
        self.gathered = {name: Gathered(pick.role) for name, pick in self.mapping.picks.items()}

    def batches(self) -> Iterator[pl.DataFrame]:
        """Plain cells, without the rows that are empty, damaged or about other tags."""
        picked = [pick.channel for pick in self.mapping.picks.values()]
        holders = [column for channel in picked for column in self.channels.holders(channel) if column]
        rows = 0
        for cells in self.layout.batches([*self.time.columns, *self.channels.labels, *holders], self.channels.tags):
            check_rows(self.name, rows := rows + len(cells))
            self.faults[Fault.DAMAGED] += cells.to_series().null_count()
            batch = pl.DataFrame(list(map(plain_cells, cells))).filter(pl.any_horizontal(pl.all() != ""))
            self.check_headers(batch)
            if self.channels.tags:
                batch = batch.filter(pl.any_horizontal(self.channels.rows_of(channel, batch) for channel in picked))
            if len(batch):
                yield batch

    def check_headers(self, batch: pl.DataFrame) -> None:
        """Files that were pasted together repeat their header, and it must be the same one."""
        every = self.layout.columns.every
        names = {str(column.place): plain(column.name) for column in every if column.names}
        first_time = str(self.time.columns[0].place)
        for row in batch.filter(pl.col(first_time).is_in(list(names.values()))).unique().iter_rows(named=True):
            for place, cell in row.items():
                column = every[int(place)]
                if column.names and re.search(r"[^\W\d]", cell) and plain(cell) not in map(plain, column.names):
                    raise InputError(
                        f"{self.name}: a later header has {cell!r} in place of {column}; split the file there, "
                        "and name both parts"
                    )

    def read(self) -> None:
        stamps = []
        for batch in self.batches():
            stamps.append(self.time.read(batch, self.numbers).cast({"date": pl.Categorical}))
            if labels := [str(column.place) for column in self.channels.labels]:
                stamps[-1] = stamps[-1].with_columns(
                    labels=batch.select(labels).hash_rows().cast(pl.UInt32, wrap_numerical=True)
                )
            for name, pick in self.mapping.picks.items():
                present = self.channels.rows_of(pick.channel, batch)
                self.gathered[name].add(present.to_numpy(), self.values_of(pick, batch.filter(present)))
        if not stamps:
            raise InputError(f"{self.name}: found no rows with a time and a number")
        self.stamps = pl.concat(stamps)

    def values_of(self, pick: Pick, batch: pl.DataFrame) -> Samples:
        column, units, quality = self.channels.holders(pick.channel)
        cells = batch[str(column.place)]
        numbers = self.numbers.read(str(pick.channel), cells)
        value = numbers["value"]
        if pick.role is not Role.POWER:
            value = value.fill_null(cells.replace_strict(FLAGS, default=None, return_dtype=pl.Float64))
        values: Samples = value.to_numpy(writable=True)
        factors = np.ones(len(values))
        if pick.kilowatts is not None and self.choices.unit:
            factors *= pick.kilowatts
        elif pick.kilowatts is not None:
            # `55 %` or `404 err` is no power. A column of units may well have blanks and dashes.
            values[numbers["unit"].is_in(list(KILOWATTS)).not_().fill_null(False).to_numpy()] = np.nan
            typed = numbers["unit"].fill_null(batch[str(units.place)]) if units else numbers["unit"]
            factors *= typed.replace_strict(KILOWATTS, default=pick.kilowatts, return_dtype=pl.Float64).to_numpy()
        values = (
            self.decoded(pick, pick.signal, values, factors)
            if pick.signal
            else (pl.Series(values) * factors).to_numpy()
        )
        if (factors != 1).any():  # so that 0.1107 MW is 110.7 kW, as a log in kW would give it
            values = pl.Series(values).round_sig_figs(12).to_numpy()
        values = np.where(np.isfinite(values), values, np.nan)
        if quality:
            bad = is_bad(quality, batch[str(quality.place)]).to_numpy()
            self.faults[Fault.BAD_QUALITY] += int(bad.sum())
            values[bad] = np.nan
        return values

    def decoded(self, pick: Pick, signal: Signal, raw: Samples, factors: Samples) -> Samples:
        """As a register is: `no_value` has raw numbers, while `offset`, `min` and `max` are in kW."""
        if signal.bit:
            self.highest[pick] = np.fmax.reduce(raw, initial=self.highest.get(pick, 0))
        values = np.empty(len(raw))
        for factor in np.unique(factors).tolist():
            in_kw = structs.replace(signal, scale=signal.scale * factor)
            distinct, places = np.unique(raw[factors == factor], return_inverse=True)
            values[factors == factor] = np.array(list(map(in_kw.value, distinct.tolist())), dtype=float)[places]
            for row in np.flatnonzero(np.isnan(values) & ~np.isnan(raw) & (factors == factor))[:1]:
                self.refusals.setdefault(str(pick.channel), in_kw.refusal(raw.item(row)))
        self.faults[Fault.REFUSED] += int(np.count_nonzero(np.isnan(values) & ~np.isnan(raw)))
        return values

    def remarks(self) -> Iterator[str]:
        yield from (f"In {channel}, {why}." for channel, why in self.refusals.items())
        for pick in (pick for pick, highest in self.highest.items() if highest == 1):
            yield f"{pick} holds only 0 and 1, so its `bit` is never set. If it is the flag itself, leave `bit` out."

    def dates(self) -> list[str]:
        return [text for text in self.stamps["date"].drop_nulls().unique(maintain_order=True).to_list() if text]

    def series(self, day_of: dict[str, int | None]) -> dict[str, Series]:
        stamps = instants(self.stamps, day_of, self.choices.time_zone)
        labels, self.stamps = self.stamps.get_column("labels", default=None), pl.DataFrame()
        timed, times = stamps.is_not_null().to_numpy(), stamps.fill_null(0).to_numpy()
        self.faults[Fault.NO_TIME] += stamps.null_count()
        if stamps.null_count() * 2 > len(stamps):
            raise InputError(f"{self.name}: most rows have no readable time in {self.time}; choose another with --time")
        present = {name: gathered.present for name, gathered in self.gathered.items()}
        load = self.mapping.load_names[0]
        step_us = own_step_us(np.sort(times[timed & present[load]])) or SECOND
        if labels is not None:
            self.check_one_series(times[timed], labels.filter(timed), step_us)
        series: dict[str, Series] = {}
        for names in self.sharing_a_clock(present):
            series |= self.ordered({name: present[name] for name in names}, timed, times, step_us)
        return series

    def check_one_series(self, times: Times, labels: pl.Series, step_us: float) -> None:
        """Two ships or meters, one below the other, must not pass for one whose clock was set back."""
        steps = np.diff(times)
        forward = 1 if np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) else -1
        turns = (np.flatnonzero(forward * steps < -NEAR_STEPS * step_us) + 1).tolist()
        if not turns or len(turns) * 10 > len(times) or any(labels[row] == labels[row - 1] for row in turns):
            return
        first, second, *_ = np.split(times, turns[:2])
        if second.min() < first.max() and first.min() < second.max():
            raise InputError(
                f"{self.name}: its times begin again after {turns[0]:,} rows, under another name; "
                f"say with --tags which of {listed(self.channels.labels)} tells the series apart"
            )

    def sharing_a_clock(self, present: dict[str, Mask]) -> list[list[str]]:
        """The rows are in one order of time, unless the file lists one tag after the other."""
        names = [*self.mapping.load_names, *(name for name in present if name not in self.mapping.load_names)]
        in_blocks = self.channels.tags and np.count_nonzero(np.diff(present[names[0]])) <= 2
        return [[name] for name in names] if in_blocks else [names]

    def ordered(self, present: dict[str, Mask], timed: Mask, times: Times, step_us: float) -> dict[str, Series]:
        rows = np.flatnonzero(timed & reduce(np.logical_or, present.values()) if self.channels.tags else timed)
        if not len(rows):
            return {}
        witness = np.zeros(len(times))
        for name in reversed(present):
            witness[present[name]] = self.gathered[name].values
        kept, mended = mend(times[rows], witness[rows], step_us, self.faults)
        rows, series = rows[kept], {}
        del kept
        for name, has in present.items():
            witness = np.full(len(times), np.nan, dtype=self.gathered[name].kind)
            witness[has] = self.gathered.pop(name).values
            own = has[rows] if self.channels.tags or has_its_own_pace(has) else None
            series[name] = Series(mended, witness[rows]) if own is None else Series(mended[own], witness[rows[own]])
        return series


def has_its_own_pace(present: Mask) -> bool:
    """In a table of channels logged at different times, an empty cell is not a missing sample."""
    neighbours = np.count_nonzero(present[1:] & present[:-1])
    return bool(neighbours * 2 < np.count_nonzero(present) < 0.6 * len(present))
