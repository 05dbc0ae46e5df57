"""Read a process table a few tags at a time, in time order, so that a year of it never sits in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import polars as pl

from softassay.errors import InvalidInputError
from softassay.samples.checks import find_column, find_time_column, list_names
from softassay.samples.frames import pick, seconds
from softassay.signals.codes import Extent
from softassay.signals.durations import format_duration
from softassay.signals.records import Running, TagRhythm
from softassay.signals.rhythm import frozen_after, is_sparse, rhythm
from softassay.signals.window import Averages, Log, Means, RunningTest, text_code, window_means
from softassay.tables.columns import Column
from softassay.tables.table import Table
from softassay_models.arrays import Mask, Vector

_CELLS_AT_ONCE = 12_000_000


@dataclass(frozen=True)
class Trace:
    """One tag over all rows of the log. A gap is NaN; a row that is not `present` says nothing."""

    column: Column
    readings: Vector
    present: Mask
    step: float
    habit: TagRhythm


class ProcessLog:
    """A process table with its time order and its running condition."""

    def __init__(self, table: Table, time: str | None, length: float, max_hold: float | None) -> None:
        self._table, self._length, self._max_hold = table, length, max_hold
        clock = find_time_column(table.columns, time, "time", "the process log")
        _check_one_clock(table, clock)
        times = seconds(pick(table, [clock]).collect().to_series())
        order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
        self._order = slice(None) if np.array_equal(order, np.arange(len(times))) else order
        self.times = times[self._order]
        self._rhythm = rhythm(self.times, length)
        self._gate: RunningTest | None = None
        self._gate_trace: Trace | None = None
        self._runs: Mask = np.ones(len(self.times), dtype=bool)

    def require(self, running: Running) -> tuple[Running, Trace]:
        """Count only the times that meet the condition. Returns it with a value of the tag's own kind."""
        column = find_column(self._table.columns, running.tag, "running", "the process log")
        if column.kind == "time" or (column.kind == "number" and isinstance(running.value, str)):
            raise InvalidInputError(
                f"`running`: {column.name!r} holds {column.kind}s. Compare a number tag with a number that "
                "has a decimal point and no unit, or a text tag with one of its texts."
            )
        trace = next(self.traces([column]))
        if (states := trace.habit.states) is not None:
            text = running.value if isinstance(running.value, str) else f"{running.value:g}"
            if running.operator not in ("==", "!=") or text not in states:
                raise InvalidInputError(
                    f"`running`: {column.name!r} holds text. Use == or != with one of {list_names(states)}."
                )
            running = running.model_copy(update={"value": text})
        self._gate, self._gate_trace = RunningTest(running, 1, trace.habit.hold), trace
        self._runs = self._gate.is_met(
            Log.of(self.times, trace.readings[:, None], trace.present[:, None]).values[:, 0]
        )
        return running, trace

    def traces(self, columns: Sequence[Column]) -> Iterator[Trace]:
        """Each of these tags, with its habit."""
        width = max(1, _CELLS_AT_ONCE // max(self._table.rows, 1))
        for first in range(0, len(columns), width):
            some = columns[first : first + width]
            frame = pick(self._table, [column.name for column in some], log=True).collect()
            for column, cells in zip(some, frame, strict=True):
                yield self._trace(column, cells)

    def _trace(self, column: Column, cells: pl.Series) -> Trace:
        states = None
        if column.kind == "category":
            states = tuple(cells.drop_nulls().unique().sort())
            codes = [text_code(state) for state in states]
            cells = cells.replace_strict(states, codes, default=None, return_dtype=pl.Float64)
        readings = cells.to_numpy()[self._order]
        known = ~np.isnan(readings)
        present = known
        if nulls := cells.null_count():
            all_gaps = nulls == len(cells) - np.count_nonzero(known)
            present = np.ones_like(known) if all_gaps else known | cells.is_null().to_numpy()[self._order]
        if sparse := is_sparse(known if present.all() else known[present]):
            present = known
        step, hold = self._rhythm if present.all() else rhythm(self.times[present], self._length)
        counted = known & self._runs
        rest = None if states else frozen_after(readings if counted.all() else readings[counted], step)
        habit = TagRhythm(
            hold=format_duration(self._max_hold or hold),
            frozen_after=rest and format_duration(rest),
            sparse=sparse,
            states=states,
            codes=None if states else Extent.of(readings if known.all() else readings[known]).nearest_codes(),
        )
        return Trace(column, readings, present, step, habit)

    def log_of(self, trace: Trace, starts: Vector, ends: Vector) -> Log:
        """The rows that matter to these windows: the tag as column 0, any running condition's as column 1."""
        both = [trace] if self._gate_trace is None else [trace, self._gate_trace]
        first = self.times.searchsorted(starts - max(each.habit.hold for each in both))
        last = self.times.searchsorted(ends, "right")
        # The starts are sorted, so this cuts off what an earlier window has taken already.
        first[1:] = np.maximum(first[1:], np.maximum.accumulate(last)[:-1])
        counts = np.maximum(last - first, 0)
        rows = np.repeat(first - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        readings = np.array([each.readings[rows] for each in both])
        return Log.of(self.times[rows], readings.T, np.array([each.present[rows] for each in both]).T)

    def means(self, log: Log, hold: float, starts: Vector, ends: Vector, state: str | None = None) -> Means:
        """The means of column 0 over these windows, or the share of each that it spends in a state."""
        code = np.nan if state is None else text_code(state)
        lane = Averages(np.array([0]), np.array([hold]), np.array([code]), self._gate)
        return window_means(log, lane.take(np.zeros(len(starts), dtype=np.intp)), starts, ends)


def _check_one_clock(table: Table, clock: str) -> None:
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
                "them at common times, or in the long layout (tag, time, value). If "
                f"{other!r} is not the time of any readings, upload the log with `category={other}`."
            )
