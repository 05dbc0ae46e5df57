"""Read one line's log a few tags at a time, in time order, so that a year of it never sits in memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.samples.frames import pick, seconds
from softassay.samples.tag_values import positions
from softassay.signals.codes import Extent
from softassay.signals.durations import LONGEST, format_duration
from softassay.signals.log import Log
from softassay.signals.records import TagRhythm
from softassay.signals.rhythm import frozen_after, is_sparse, rhythm
from softassay.signals.tag_map import Feed, spliced
from softassay.signals.values import Categories
from softassay.signals.window import Averages, Rule, RunningTest, integrate
from softassay.tables.table import Table
from softassay_models.arrays import Mask, Matrix, Vector

# Fewer rows show no rhythm, so a log that has no more before the last assay is looked at further on.
_FEWEST_ROWS = 100


class Trace(NamedTuple):
    """One tag over all rows of the log. A gap is NaN; a row that is not `present` says nothing."""

    readings: Vector
    present: Mask

    def counted(self, sparse: bool) -> Mask:
        """Mark the rows that count as readings. A sparse tag's empty cells do not."""
        return self.present & ~np.isnan(self.readings) if sparse else self.present


@dataclass(frozen=True)
class Source:
    """Where a model's tag stands in the log, and its states if it holds texts."""

    feeds: tuple[Feed, ...]
    states: tuple[str, ...] | None


class ProcessLog:
    """A process table in time order. Rhythms are learned `until` the last assay, for windows of `length`."""

    def __init__(self, table: Table, clock: str, length: float, until: float) -> None:
        self._table, self._length = table, length
        times = seconds(pick(table, [clock]).collect().to_series())
        order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
        self._order = slice(None) if np.array_equal(order, np.arange(len(times))) else order
        self.times = times[self._order]
        self._seen = slice(max(int(self.times.searchsorted(until, "right")), _FEWEST_ROWS))
        self._rhythm = rhythm(self.times[self._seen], length)
        self.gate: tuple[RunningTest, Log] | None = None
        self._runs: Mask = np.ones(len(self.times), dtype=bool)

    def require(self, test: RunningTest, readings: Log) -> None:
        """Count only the times at which the one column of these readings passes the test."""
        self.gate = test._replace(column=1), readings
        self._runs = test.is_met(readings.at(0, self.times).values)

    def runs_at(self, times: Vector) -> Mask:
        """Mark those of the rows' times at which the plant ran."""
        return self._runs if len(times) == len(self.times) else self._runs[self.times.searchsorted(times)]

    def traces(self, sources: Sequence[Source], width: int) -> Iterator[Trace]:
        """Yield each of these tags, reading `width` of them at a time."""
        logged = {column.name for column in self._table.columns}
        for first in range(0, len(sources), width):
            some = sources[first : first + width]
            names = logged & {feed.tag for each in some for feed in each.feeds}
            cells = pick(self._table, names, log=True).collect().to_dict()
            for source in some:
                yield self._spliced(source, cells)

    def _spliced(self, source: Source, cells: Mapping[str, pl.Series]) -> Trace:
        traces = [self._trace(cells.get(feed.tag), source.states) for feed in source.feeds]
        if source.feeds == (Feed(source.feeds[0].tag),):
            return traces[0]
        readings, present = (np.column_stack(each) for each in zip(*traces, strict=True))
        return Trace(*spliced(source.feeds, self.times, readings, present))

    def _trace(self, cells: pl.Series | None, states: tuple[str, ...] | None) -> Trace:
        if cells is None:
            return Trace(np.full(len(self.times), np.nan), np.zeros(len(self.times), dtype=bool))
        readings = (positions(cells, Categories(states)) if states else cells.to_numpy())[self._order]
        present = known = ~np.isnan(readings)
        if nulls := cells.null_count():
            all_gaps = nulls == len(cells) - np.count_nonzero(known)
            present = np.ones_like(known) if all_gaps else known | cells.is_null().to_numpy()[self._order]
        return Trace(readings, present)

    def rhythm_of(self, trace: Trace, states: tuple[str, ...] | None) -> TagRhythm | None:
        """Learn how a tag behaves. One without any reading shows nothing."""
        if not (known := ~np.isnan(trace.readings)).any():
            return None
        seen = self._seen if np.count_nonzero(known[self._seen]) >= _FEWEST_ROWS else slice(None)
        readings, known, present = trace.readings[seen], known[seen], trace.present[seen]
        if sparse := is_sparse(known if present.all() else known[present]):
            present = known
        step, hold = self._rhythm if present.all() else rhythm(self.times[seen][present], self._length)
        counted = known & self._runs[seen]
        rest = None if states else frozen_after(readings if counted.all() else readings[counted], step)
        return TagRhythm(
            hold=format_duration(min(hold, LONGEST)),
            frozen_after=rest and format_duration(min(rest, LONGEST)),
            sparse=sparse,
            states=states,
            codes=None if states else Extent.of(readings if known.all() else readings[known]).nearest_codes(),
        )

    def gated(self, readings: Log, rule: Rule) -> tuple[Log, Averages]:
        """Lay out the average of a log's one column over the times at which the plant ran."""
        if self.gate is None:
            return readings, Averages.of([0], [rule])
        return readings.beside(self.gate[1]), Averages.of([0], [rule], self.gate[0])


def sums(log: Log, average: Averages, spans: Sequence[tuple[Vector, Vector]]) -> list[Matrix]:
    """Return the ∫ of one average and the seconds known (2 × periods), for each pair of starts and ends.

    The log is summed once between all their edges, however much the periods overlap.
    """
    edges = np.unique(np.concatenate([each for span in spans for each in span]))
    pieces = np.pad(integrate(log, average, edges[:-1], edges[1:])[[0, 2]], ((0, 0), (0, 1)))
    bounds = (edges.searchsorted(np.column_stack(span).ravel()) for span in spans)
    return [np.add.reduceat(pieces, each, axis=1)[:, ::2] for each in bounds]


def check_one_clock(table: Table, clock: str) -> None:
    """Refuse a time column beside each tag, unless they all agree: the tags would get another's times."""
    runs = [list(run) for _, run in groupby(table.columns, lambda column: column.kind == "time")]
    clocks = [[column.name for column in run] for run in runs if run[0].kind == "time"]
    if not 1 < len(clocks) <= len(runs) - len(clocks):
        return
    for other in (names[0] for names in clocks if clock not in names):
        own, theirs = pick(table, [clock, other]).collect()
        if (theirs.is_not_null() & theirs.ne_missing(own)).any():
            raise InvalidInputError(
                f"The tags have time columns of their own, and {other!r} differs from {clock!r}. Export "
                "them at common times, or in the long layout (tag, time, value).",
                "unclear_time",
                Fix(
                    "category",
                    other,
                    say="If it is not the time of any readings, correct the upload with {}.",
                ),
            )
