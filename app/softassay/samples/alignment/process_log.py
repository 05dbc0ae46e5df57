"""Read a process table a few tags at a time, in time order, so that a year of it never sits in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import polars as pl

from softassay.errors import InvalidInputError
from softassay.samples.checks import find_column, find_time_column, unfit
from softassay.samples.frames import pick, seconds
from softassay.samples.tag_values import positions
from softassay.signals.codes import Extent
from softassay.signals.durations import format_duration
from softassay.signals.log import Log
from softassay.signals.records import Running, TagRhythm, Window
from softassay.signals.rhythm import frozen_after, is_sparse, rhythm
from softassay.signals.values import UNSEEN, Categories, distinct_states
from softassay.signals.window import Averages, Rule, RunningTest, integrate
from softassay.tables.columns import Column
from softassay.tables.table import Table
from softassay.wording import listed
from softassay_models.arrays import Mask, Matrix, Vector

_CELLS_AT_ONCE = 12_000_000


@dataclass(frozen=True)
class Trace:
    """One tag over all rows of the log. A gap is NaN; a row that is not `present` says nothing."""

    column: Column
    readings: Vector
    present: Mask
    rhythm: TagRhythm


class ProcessLog:
    """A process table in time order, with its running condition. A `known` window gives the tags' rhythms."""

    def __init__(
        self,
        table: Table,
        time: str | None,
        length: float,
        max_hold: float | None,
        known: Window | None = None,
    ) -> None:
        self._known = known
        self._table, self._length, self._max_hold = table, length, max_hold
        clock = find_time_column(table.columns, time, "time", "the process log")
        _check_one_clock(table, clock)
        times = seconds(pick(table, [clock]).collect().to_series())
        order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
        self._order = slice(None) if np.array_equal(order, np.arange(len(times))) else order
        self.times = times[self._order]
        self._rhythm = rhythm(self.times, length)
        self._test: RunningTest | None = None
        self.gate: Trace | None = None
        self._gate_log: Log | None = None
        self.runs: Mask = np.ones(len(self.times), dtype=bool)

    def require(self, running: Running) -> tuple[Running, Trace]:
        """Count only the times that meet the condition. Returns it with a value of the tag's own kind."""
        column = find_column(self._table.columns, running.tag, "running", "the process log")
        if column.kind == "time" or (column.kind == "number" and isinstance(running.value, str)):
            say = (
                "In {}, compare a number tag with a number such as 20.5, or a text tag with one of its texts."
            )
            raise unfit(f"{column.name!r} holds {column.kind}s.", "running", say)
        trace = next(self.traces([column]))
        if (states := trace.rhythm.states) is not None:
            text = running.value if isinstance(running.value, str) else f"{running.value:g}"
            if running.operator not in ("==", "!=") or Categories(states).position(text) == UNSEEN:
                cause = f"{column.name!r} holds the texts {listed(states)}."
                raise unfit(cause, "running", "In {}, use == or != with one of them.")
            running = running.model_copy(update={"value": text})
        self._test = RunningTest.of(running, states, 1, trace.rhythm.hold)
        self.gate, self._gate_log = trace, self.log_of(trace)
        self.runs = self._test.is_met(self._gate_log.at(0, self.times).values)
        return running, trace

    def runs_at(self, times: Vector) -> Mask:
        """Mark those of the rows' times at which the plant ran."""
        return self.runs if len(times) == len(self.times) else self.runs[self.times.searchsorted(times)]

    def traces(self, columns: Sequence[Column]) -> Iterator[Trace]:
        """Each of these tags, with its rhythm."""
        width = max(1, _CELLS_AT_ONCE // max(self._table.rows, 1))
        for first in range(0, len(columns), width):
            some = columns[first : first + width]
            frame = pick(self._table, [column.name for column in some], log=True).collect()
            for column, cells in zip(some, frame, strict=True):
                yield self._trace(column, cells)

    def _trace(self, column: Column, cells: pl.Series) -> Trace:
        states = (
            distinct_states(cells.drop_nulls().unique().sort().to_list())
            if column.kind == "category"
            else None
        )
        readings = (positions(cells, Categories(states)) if states else cells.to_numpy())[self._order]
        known = ~np.isnan(readings)
        present = known
        if nulls := cells.null_count():
            all_gaps = nulls == len(cells) - np.count_nonzero(known)
            present = np.ones_like(known) if all_gaps else known | cells.is_null().to_numpy()[self._order]
        if sparse := is_sparse(known if present.all() else known[present]):
            present = known
        if self._known and column.name in self._known.tags:
            return Trace(column, readings, present, self._known.tags[column.name])
        step, hold = self._rhythm if present.all() else rhythm(self.times[present], self._length)
        counted = known & self.runs
        rest = None if states else frozen_after(readings if counted.all() else readings[counted], step)
        learned = TagRhythm(
            hold=format_duration(self._max_hold or hold),
            frozen_after=rest and format_duration(rest),
            sparse=sparse,
            states=states,
            codes=None if states else Extent.of(readings if known.all() else readings[known]).nearest_codes(),
        )
        return Trace(column, readings, present, learned)

    def log_of(self, trace: Trace) -> Log:
        """Return the tag as column 0 of a log, with the running condition's tag as column 1."""
        log = Log.of(self.times, trace.readings[:, None], trace.present[:, None])
        return log if self._gate_log is None else log.beside(self._gate_log)

    def sums(
        self, log: Log, rule: Rule, spans: Sequence[tuple[Vector, Vector]], gated: bool = True
    ) -> list[Matrix]:
        """Return ∫ column 0 and the seconds known (2 × periods), for each pair of starts and ends.

        The log is summed once between all their edges, however much the periods overlap.
        """
        edges = np.unique(np.concatenate([each for span in spans for each in span]))
        averages = Averages.of([0], [rule], self._test if gated else None)
        pieces = np.pad(integrate(log, averages, edges[:-1], edges[1:])[[0, 2]], ((0, 0), (0, 1)))
        bounds = (edges.searchsorted(np.column_stack(span).ravel()) for span in spans)
        return [np.add.reduceat(pieces, each, axis=1)[:, ::2] for each in bounds]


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
