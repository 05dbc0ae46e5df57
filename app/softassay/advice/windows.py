"""The windows that stand for a plant's running: from a log, from stored readings, or a table's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import sqlalchemy as sa

from softassay.samples.frames import pick, seconds
from softassay.samples.tag_values import tag_values
from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.replay import means_over, named
from softassay.serving.live.sources import ReadingSource
from softassay.serving.live.watch import FULL_COVERAGE
from softassay.serving.served import Served
from softassay.signals.values import InputReader
from softassay.store import readings
from softassay.tables.table import Table
from softassay_models.advice.design import MOST_WINDOWS
from softassay_models.arrays import Indices, Mask, Matrix, Vector

# Unpacking so many stored readings takes some seconds. A dense feed is sampled, down to these windows.
_MOST_READINGS, _FEWEST_WINDOWS = 400_000, 48
_FEWEST_OPEN = 250  # rows to pick from, in a large table of which nearly all have a result
# A tag is steady if its median is so many median deviations above zero. At a quarter of that it has stopped.
_STEADY, _STOPPED = 6.0, 0.25


@dataclass(frozen=True)
class Windows:
    """`values` is windows × tags. A time that is unknown is NaN. An assay may be put in the `open` ones.

    For a table's rows, `rows` numbers them from 1, and for others it is 0.
    """

    values: Matrix
    starts: Vector
    ends: Vector
    rows: Indices
    open: Mask

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def of_periods(cls, values: Matrix, starts: Vector, ends: Vector) -> Self:
        """Describe periods of a log."""
        return cls(values, starts, ends, np.zeros(len(values), np.intp), np.ones(len(values), bool))

    def only(self, kept: Mask) -> Self:
        """Return some of the windows."""
        return replace(self, **{name: column[kept] for name, column in vars(self).items()})

    def overlapping(self, start: float, end: float) -> Mask:
        """Mark the windows that share more than a moment with this period."""
        return np.asarray(np.minimum(self.ends, end) - np.maximum(self.starts, start) > 1e-3)


def some_of(count: int, most: int = MOST_WINDOWS) -> Indices:
    """Draw at random and always alike, as every k-th window could lock on to a daily cycle."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def starts_in(times: Vector, length: float) -> Vector:
    """Lay windows end to end over a log with these sorted times. Each begins with a reading."""
    first = np.unique((times - times[0] + 1e-5) // length, return_index=True)[1]
    return times[first[some_of(len(first))]]


def stored_starts(connection: sa.Connection, length: float) -> Vector:
    """Spread windows over the stored readings. Each begins with one."""
    first, last = readings.first_time(connection, -np.inf), readings.time_back(connection, np.inf, 0)
    if first is None or last is None:
        return np.zeros(0)
    page_began = readings.time_back(connection, last, readings.PAGE)
    each_holds = 1.0 if page_began is None else readings.PAGE * length / max(last - page_began, 1e-3)
    most = int(np.clip(_MOST_READINGS / max(each_holds, 1.0), _FEWEST_WINDOWS, MOST_WINDOWS))
    step = max(length, (last - first) / MOST_WINDOWS, 1.0)
    while True:
        starts = [first]
        while (start := readings.first_time(connection, starts[-1] + step)) is not None:
            starts.append(start)
        # Long silences, as after one reading of last year, leave room for finer steps.
        finer = max(length, step * len(starts) / MOST_WINDOWS, 1.0)
        if finer > step / 2:
            return np.array(starts)[some_of(len(starts), most)]
        step = finer


def averaged(source: ReadingSource, served: Served, starts: Vector) -> Windows:
    """Return the version's inputs for the windows that start then, if the plant ran through them."""
    window = served.window.model_copy(update={"memory": False})
    needs = ReadingsNeeded(window, served.reader.names, served.settings.tag_limits, line=served.feed)
    kept, rows = [], []
    for start in starts.tolist():
        found = means_over(source, needs, start, start + window.length)
        if found and np.median(found[0].coverage) >= FULL_COVERAGE:
            kept.append(start)
            rows.append(named(needs, found[0]))
    return Windows.of_periods(served.reader.read(rows), np.array(kept), np.array(kept) + window.length)


def table_rows(
    table: Table, reader: InputReader, clocks: Sequence[str], rows: Indices, is_open: Mask
) -> Windows:
    """Return these rows as windows. `clocks` names the columns of their start and their end, or none."""
    rows, unassayed = rows[some_of(len(rows))], rows[is_open[rows]]
    if np.count_nonzero(is_open[rows]) < min(len(unassayed), _FEWEST_OPEN):
        rows = np.union1d(rows, unassayed[some_of(len(unassayed), _FEWEST_OPEN)])
    present = {column.name for column in table.columns}
    names = dict.fromkeys(name for name in (*reader.names, *clocks) if name in present)
    frame = pick(table, names).gather(rows).collect()
    starts, ends = [seconds(frame[name]) for name in clocks] or np.full((2, len(rows)), np.nan)
    return Windows(tag_values(frame, reader), starts, ends, rows + 1, is_open[rows])


def stood_still(values: Matrix) -> Mask:
    """Mark the windows in which a third of the steady tags, such as loads and temperatures, had collapsed."""
    values = values[:, ~np.isnan(values).all(axis=0)]
    usual = np.nanmedian(values, axis=0)
    steady = usual > _STEADY * np.nanmedian(np.abs(values - usual), axis=0)
    collapsed = np.count_nonzero(steady & (values < _STOPPED * usual), axis=1)
    return np.asarray(collapsed >= max(np.count_nonzero(steady) / 3, 3))
