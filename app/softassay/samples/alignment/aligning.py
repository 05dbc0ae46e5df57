"""Join a process log and a lab sheet into one row of window means for each assay."""

from dataclasses import dataclass

import numpy as np

from softassay.errors import InvalidInputError, TooLargeError
from softassay.samples.alignment.assay_sheet import MOST_MEANS, AssaySheet
from softassay.samples.alignment.averaging import Averager
from softassay.samples.alignment.process_log import ProcessLog, Trace
from softassay.samples.checks import find_column, unfit
from softassay.samples.leaks import is_row_counter
from softassay.schemas.alignment import AlignRequest, Skipped
from softassay.signals.durations import format_duration, moment
from softassay.signals.records import Running, Window
from softassay.signals.window import Rule
from softassay.tables.storage.summary import table_of
from softassay.tables.table import Table
from softassay.wording import listed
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
            raise unfit(f"{tag!r} holds times.", "delays", "Name a process tag in {}.")
    sheet = AssaySheet(assays, request)
    length = float(np.median(sheet.ends - sheet.starts))
    log = ProcessLog(process, request.time, length, request.max_hold)
    columns = [each for each in process.columns if each.kind != "time" and each.missing < process.rows]
    _check_size(log, sheet, len(columns))
    running, gate = log.require(request.running) if request.running else (None, None)

    averager = Averager(log, sheet.starts, sheet.ends, length, request.min_coverage)
    left_out: dict[str, list[str]] = {}
    for trace in log.traces(columns):
        if reason := _why_left_out(trace, request.target):
            left_out.setdefault(reason, []).append(trace.column.name)
        else:
            averager.add(trace, request.delays.get(trace.column.name, 0.0))
    if not averager.rhythms:
        raise InvalidInputError("The process log has no tag to average. Upload it with its tag columns.")
    runs = None
    if gate:
        [(_, seconds)] = log.sums(log.log_of(gate), Rule(gate.rhythm.hold), [sheet.spans])
        runs = seconds / (sheet.ends - sheet.starts)
    coverage = np.array(averager.coverage)
    _skip_uncovered(sheet, log, np.median(coverage, axis=0), runs, running, request.min_coverage)
    window = Window(
        length=format_duration(length),
        delays={
            tag: format_duration(delay)
            for tag, delay in request.delays.items()
            if delay and tag in averager.rhythms
        },
        max_hold=format_duration(float(np.median([each.hold for each in averager.rhythms.values()]))),
        min_coverage=request.min_coverage,
        running=running,
        running_habit=gate and gate.rhythm,
        tags={},
        memory=averager.memory,
    )
    frame = sheet.joined(averager.means, coverage.mean(axis=0))
    units = {column.name: column.unit for column in (*assays.columns, *columns) if column.unit}
    table = table_of(frame, units={name: unit for name, unit in units.items() if name in frame.columns})
    notes = [f"Left out, as {reason}: {listed(names)}." for reason, names in left_out.items()]
    return Aligned(table, averager.learned(window), sheet.skipped(), notes + _notes(window, sheet, request))


def _range(start: float, end: float) -> str:
    return f"{moment(start):%Y-%m-%d %H:%M} to {moment(end):%Y-%m-%d %H:%M} UTC"


def _why_left_out(trace: Trace, target: str) -> str | None:
    if trace.column.name == target:
        return "it has the target's name"
    if len(trace.rhythm.states or ()) > MOST_STATES:
        return f"it holds more than {MOST_STATES} different texts"
    return "it counts the rows" if is_row_counter(trace.column.name, trace.readings) else None


def _notes(window: Window, sheet: AssaySheet, request: AlignRequest) -> list[str]:
    notes = []
    if request.max_hold is None:
        hold = format_duration(window.max_hold)
        notes.append(f"A reading of a typical tag holds for up to {hold}, unless you give another hold.")
    if np.ptp(sheet.ends - sheet.starts) > 1:
        notes.append(f"Live estimates will use the assays' median window, {format_duration(window.length)}.")
    if len(sheet.ends) > 1 and (sheet.ends % 86400 == 0).all():
        notes.append(
            "Every window ends at midnight UTC. If the lab sheet gives only dates, that is the start of "
            "the day: name the column as `start`, or add the times of sampling."
        )
    return notes


def _check_size(log: ProcessLog, sheet: AssaySheet, tags: int) -> None:
    rows = int((log.times.searchsorted(sheet.ends) - log.times.searchsorted(sheet.starts)).sum())
    if len(sheet.rows) * tags > MOST_MEANS or rows * tags > MOST_READINGS:
        raise TooLargeError(
            f"{len(sheet.rows):,} assays × {tags:,} tags, over {rows:,} rows in all, is past the limit of "
            f"{MOST_MEANS:,} means from {MOST_READINGS:,} readings. Use a shorter window or fewer assays."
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
            "Check both uploads' date order and time zone."
        )
    has_rows = log.times.searchsorted(sheet.ends) > log.times.searchsorted(sheet.starts)
    for place in np.flatnonzero(thin):
        if outside[place]:
            reason = f"It lies outside the process log, which runs from {logged}."
        elif runs is not None and has_rows[place] and runs[place] < max(least, 1e-9):
            reason = (
                f"The log shows the plant running ({running}) for only {runs[place]:.0%} of its window; "
                f"{least:.0%} is needed."
            )
        else:
            reason = (
                f"Readings cover only {coverage[place]:.0%} of its window; "
                f"{least:.0%} is needed. If the log records only changes, give a longer hold."
            )
        sheet.reasons[int(sheet.rows[place])] = reason
    if thin.all():
        raise sheet.nothing_left()
