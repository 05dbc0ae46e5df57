"""Where readings of the past come from: the store, or a process log."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import polars as pl
import sqlalchemy as sa

from softassay.samples.checks import find_time_column
from softassay.samples.frames import pick, seconds
from softassay.samples.lines import of_line
from softassay.samples.tag_values import positions
from softassay.serving.live.readings import Channels, Scans
from softassay.serving.served import Served
from softassay.store import readings
from softassay.tables.logs import as_log
from softassay.tables.table import Table

_CELLS_AT_ONCE = 1_000_000


class ReadingSource(Protocol):
    """Readings that can be gone through in time order."""

    def between(self, channels: Channels, start: float, end: float) -> Iterator[Scans]:
        """Yield the readings with `start` < time <= `end`, some at a time."""


class StoredReadings:
    """The readings that were sent to the service."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def between(self, channels: Channels, start: float, end: float) -> Iterator[Scans]:
        """Yield a page of the store at a time."""
        for page in readings.between(self._connection, start, end):
            yield from channels.in_parts(page)


class LoggedReadings:
    """A table's rows, as if each had been sent at its time. Only one out of order is held in memory whole.

    If the table has the `line_column` of the sensor that it is for, only that line's rows count.
    """

    def __init__(self, table: Table, clock: str | None, served: Served | None = None) -> None:
        clock = find_time_column(table.columns, clock, "clock", "the log")
        lines = [each.name for each in table.columns if served and each.name == served.line_column]
        table, _ = as_log(table, clock, lines)
        if served and lines:
            table = of_line(table, lines[0], served.line)
        tags = [column.name for column in table.columns if column.kind != "time"]
        self._log = pick(table, [clock, *tags], log=True)
        self.times = seconds(pick(table, [clock]).collect().to_series())
        if not (np.diff(self.times) >= 0).all():
            order = np.argsort(self.times, kind="stable")[: np.count_nonzero(~np.isnan(self.times))]
            self.times, self._log = self.times[order], self._log.collect()[order].lazy()
        self._places = {tag: at for at, tag in enumerate(tags, 1)}
        self._block: tuple[object, int, Scans] | None = None

    def between(self, channels: Channels, start: float, end: float) -> Iterator[Scans]:
        """Yield from a block of rows at a time, and keep the block for the next call."""
        size = max(1, _CELLS_AT_ONCE // len(channels.tags))
        first, last = self.times.searchsorted([start, end], "right").tolist()
        while first < last:
            offset = first - first % size
            if self._block is None or self._block[:2] != (channels.columns, offset):
                self._block = channels.columns, offset, self._read(channels, offset, size)
            rows = slice(first - offset, last - offset)
            yield channels.cleaned(Scans._make(each[rows] for each in self._block[2]))
            first = offset + size

    def _read(self, channels: Channels, offset: int, size: int) -> Scans:
        times = self.times[offset : offset + size]
        logged = {at: self._places[tag] for at, tag in enumerate(channels.tags) if tag in self._places}
        frame = self._log.slice(offset, size).select(
            pl.nth(place).alias(str(at)) for at, place in logged.items()
        )
        values = np.full((len(times), len(channels.tags)), np.nan)
        present = np.zeros(values.shape, dtype=bool)
        for at, cells in zip(logged, frame.collect(), strict=True):
            # In a log, NaN says that the row holds no reading of the tag, and null that it holds a gap.
            present[:, at] = cells.is_not_nan().fill_null(True).to_numpy() if cells.dtype.is_float() else True
            states = channels.states.get(at)
            values[:, at] = (
                positions(cells, states) if states else cells.cast(pl.Float64, strict=False).to_numpy()
            )
        return Scans(times, times, values, present)
