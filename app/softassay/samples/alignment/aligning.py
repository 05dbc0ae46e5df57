"""Join a process log and a lab sheet into one row of window means for each assay."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from softassay.errors import InvalidInputError, TooLargeError
from softassay.samples.alignment.assay_sheet import MOST_MEANS, AssaySheet
from softassay.samples.alignment.delays import FEWEST_ASSAYS, DelaySearch
from softassay.samples.alignment.process_log import ProcessLog, Trace
from softassay.samples.checks import find_column, list_names
from softassay.samples.leaks import is_row_counter
from softassay.schemas.alignment import AlignRequest, Skipped
from softassay.signals.durations import format_duration, moment
from softassay.signals.records import Running, TagRhythm, Window
from softassay.tables.storage.summary import table_of
from softassay.tables.table import Table
from softassay_models.arrays import Vector

MOST_STATES = 20
MOST_READINGS = 5_000_000_000


@dataclass(frozen=True)
class Aligned:
    """The new table, the window that made it, the assays that are not in it, and what was decided."""

    table: Table
    window: Window
    skipped: list[Skipped]
    notes: list[str]


def align(process: Table, assays: Table, request: AlignRequest) -> Aligned:
    """Average each tag over each assay's sampling window."""
    for tag in request.delays:
        if find_column(process.columns, tag, "delays", "the process log").kind == "time":
            raise InvalidInputError(f"`delays`: {tag!r} holds times. Name a process tag.")
    sheet = AssaySheet(assays, request)
    length = float(np.median(sheet.ends - sheet.starts))
    log = ProcessLog(process, request.time, length, request.max_hold)
    columns = [each for each in process.columns if each.kind != "time" and each.missing < process.rows]
    _check_size(log, sheet, len(columns), request)
    running, gate = log.require(request.running) if request.running else (None, None)
    averager = _Averager(log, sheet, request, length, len(columns))
    for trace in log.traces(columns):
        averager.add(trace)
    if not averager.habits:
        raise InvalidInputError("The process log has no tag to average. Upload it with its tag columns.")

    runs = (
        None
        if gate is None
        else log.means(log.log_of(gate, *sheet.spans), gate.habit.hold, *sheet.spans).coverage
    )
    coverage = np.array(averager.coverage)
    _skip_uncovered(sheet, log, np.median(coverage, axis=0), runs, running, request.min_coverage)
    window = Window(
        length=format_duration(length),
        delays={tag: format_duration(delay) for tag, delay in averager.delays.items()},
        max_hold=format_duration(float(np.median([habit.hold for habit in averager.habits.values()]))),
        min_coverage=request.min_coverage,
        running=running,
        running_habit=gate and gate.habit,
        tags=averager.habits,
    )
    frame = sheet.joined(averager.means, coverage.mean(axis=0))
    units = {column.name: column.unit for column in (*assays.columns, *columns) if column.unit}
    table = table_of(frame, units={name: unit for name, unit in units.items() if name in frame.columns})
    return Aligned(table, window, sheet.skipped(), averager.notes(window))


def _range(start: float, end: float) -> str:
    return f"{moment(start):%Y-%m-%d %H:%M} to {moment(end):%Y-%m-%d %H:%M} UTC"


class _Averager:
    """Collects the tags' means, one tag at a time."""

    def __init__(
        self, log: ProcessLog, sheet: AssaySheet, request: AlignRequest, length: float, tags: int
    ) -> None:
        self._log, self._sheet, self._request = log, sheet, request
        self._search = DelaySearch(sheet.numbers(), request.max_delay or max(length, 7200.0), tags)
        self.means: list[pl.Series] = []
        self.coverage: list[Vector] = []
        self.habits: dict[str, TagRhythm] = {}
        self.delays: dict[str, float] = {}
        self._left_out: dict[str, list[str]] = {}

    def add(self, trace: Trace) -> None:
        name, habit, least = trace.column.name, trace.habit, self._request.min_coverage
        if reason := self._why_not(trace):
            self._left_out.setdefault(reason, []).append(name)
            return
        (starts, ends), delay = self._sheet.spans, self._request.delays.get(name, 0.0)
        searching = self._request.suggest_delays and name not in self._request.delays and not habit.states
        reach = 2 * self._search.longest + trace.step if searching else delay
        log = self._log.log_of(trace, starts - reach, ends - delay)

        def means_at(delay: float) -> Vector:
            return self._log.means(log, habit.hold, starts - delay, ends - delay).where_covered(least)

        if searching:
            delay = round(self._search.suggest(means_at, trace.step), 3)
        found = [
            self._log.means(log, habit.hold, starts - delay, ends - delay, state)
            for state in habit.states or [None]
        ]
        cells = pl.Series(name, found[0].where_covered(least), nan_to_null=True)
        if habit.states:
            prevailing = pl.Series(name, habit.states)[np.argmax([each.values for each in found], axis=0)]
            cells = prevailing.set(cells.is_null(), None)
        self.means.append(cells)
        self.coverage.append(found[0].coverage)
        self.habits[name] = habit
        if delay:
            self.delays[name] = delay

    def _why_not(self, trace: Trace) -> str | None:
        if trace.column.name == self._request.target:
            return "it has the target's name"
        if len(trace.habit.states or ()) > MOST_STATES:
            return f"it holds more than {MOST_STATES} different texts"
        return "it counts the rows" if is_row_counter(trace.column.name, trace.readings) else None

    def notes(self, window: Window) -> list[str]:
        notes = [f"Left out, as {reason}: {list_names(names)}." for reason, names in self._left_out.items()]
        if self._request.max_hold is None:
            hold = format_duration(window.max_hold)
            notes.append(f"A reading of a typical tag holds for up to {hold}; `max_hold` overrides this.")
        lengths = self._sheet.ends - self._sheet.starts
        if np.ptp(lengths) > 1:
            notes.append(
                f"Live estimates will use the assays' median window, {format_duration(window.length)}."
            )
        if len(lengths) > 1 and (self._sheet.ends % 86400 == 0).all():
            notes.append(
                "Every window ends at midnight UTC. If the lab sheet gives only dates, that is the start of "
                "the day: name the column as `start`, or add the times of sampling."
            )
        if self._request.suggest_delays:
            new = [tag for tag in self.delays if tag not in self._request.delays]
            found = ", ".join(f"{tag!r} {format_duration(self.delays[tag])}" for tag in new)
            if len(lengths) < FEWEST_ASSAYS:
                notes.append(f"Suggesting delays takes at least {FEWEST_ASSAYS} assays.")
            else:
                notes.append(f"Delays found and applied: {found}." if new else "No tag shows a clear delay.")
        return notes


def _check_size(log: ProcessLog, sheet: AssaySheet, tags: int, request: AlignRequest) -> None:
    rows = int((log.times.searchsorted(sheet.ends) - log.times.searchsorted(sheet.starts)).sum())
    passes = 25 if request.suggest_delays else 1
    if len(sheet.rows) * tags > MOST_MEANS or rows * tags * passes > MOST_READINGS:
        raise TooLargeError(
            f"{len(sheet.rows):,} assays × {tags:,} tags, over {rows:,} rows in all, is past the limit of "
            f"{MOST_MEANS:,} means from {MOST_READINGS // passes:,} readings. Use a shorter window or fewer "
            "assays."
        )


def _skip_uncovered(
    sheet: AssaySheet,
    log: ProcessLog,
    coverage: Vector,
    runs: Vector | None,
    running: Running | None,
    least: float,
) -> None:
    """Skip the assays whose window the typical tag covers too thinly."""
    logged = _range(log.times[0], log.times[-1])
    outside = (sheet.ends <= log.times[0]) | (sheet.starts > log.times[-1])
    thin = (coverage < least - 1e-9) | (coverage == 0)
    if (outside & thin).all():
        raise InvalidInputError(
            f"No assay overlaps the process log. The log runs from {logged}, and the assays from "
            f"{_range(sheet.starts.min(), sheet.ends.max())}. "
            "Check both uploads' `date_order` and `timezone`."
        )
    has_rows = log.times.searchsorted(sheet.ends) > log.times.searchsorted(sheet.starts)
    for place in np.flatnonzero(thin):
        if outside[place]:
            reason = f"It lies outside the process log, which runs from {logged}."
        elif runs is not None and has_rows[place] and runs[place] < max(least, 1e-9):
            reason = (
                f"The log shows the plant running ({running}) for only {runs[place]:.0%} of its window; "
                f"`min_coverage` asks for {least:.0%}."
            )
        else:
            reason = (
                f"Readings cover only {coverage[place]:.0%} of its window; "
                f"`min_coverage` asks for {least:.0%}. If the log records only changes, raise `max_hold`."
            )
        sheet.reasons[int(sheet.rows[place])] = reason
    if thin.all():
        raise sheet.nothing_left()
