"""Join a process log and a lab sheet into one row of window means for each assay."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from softassay.errors import InvalidInputError, TooLargeError
from softassay.samples.alignment.assay_sheet import MOST_MEANS, AssaySheet
from softassay.samples.alignment.averaging import Averager, Periods
from softassay.samples.alignment.line_logs import LineLogs, LoggedTag
from softassay.samples.checks import find_column, find_time_column, unfit
from softassay.samples.frames import pick
from softassay.samples.lines import line_names
from softassay.samples.long_assays import live_window
from softassay.schemas.alignment import AlignRequest, Skipped
from softassay.signals.durations import format_duration, moment
from softassay.signals.records import Window
from softassay.signals.values import distinct_states
from softassay.tables.columns import Column
from softassay.tables.logs import as_log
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
    clock = find_time_column(process.columns, request.time, "time", "the process log")
    lines = _logged_lines(process, request)
    process, notes = as_log(process, clock, [request.line] if lines and request.line else [])
    sheet = AssaySheet(assays, request, lines)
    plan = _plan(request, sheet, lines)
    logs = LineLogs(process, clock, plan, sheet.ends.max(), request.max_hold)
    _check_names(logs, request)
    periods = Periods(sheet.starts, sheet.ends, sheet.lines, logs.lines, plan.length)
    _check_size(logs, periods)
    averager, window, left_out = _averaged(logs, periods, plan, request.target)

    coverage, runs = np.array(averager.coverage), averager.running_shares()
    typical = periods.by_assay(np.median(coverage, axis=0))
    _skip_uncovered(sheet, logs, typical, None if runs is None else periods.by_assay(runs), window)
    frame = sheet.joined(averager.rows().get_columns(), periods.by_assay(coverage.mean(axis=0)))
    units = {column.name: column.unit for column in (*assays.columns, *logs.columns) if column.unit}
    table = table_of(frame, units={name: unit for name, unit in units.items() if name in frame.columns})
    notes += [f"Left out, as {reason}: {listed(names)}." for reason, names in left_out.items()]
    return Aligned(table, window, sheet.skipped(), notes + _notes(window, sheet, periods, request))


def relearned(
    window: Window,
    process: Table,
    clock: str | None,
    assays: tuple[Vector, Vector, Sequence[str]],
    known: int,
) -> tuple[Window, pl.DataFrame | None]:
    """Return an aligned dataset's window as the first `known` of its assays alone would have made it.

    `assays` are their starts, ends and lines. Where that changes the means, also return all the rows.
    """
    starts, ends, lines = assays
    clock = find_time_column(process.columns, clock, "clock", "the log")
    process, _ = as_log(process, clock, [each.name for each in process.columns if each.name == window.line])
    logs = LineLogs(process, clock, window, ends[known - 1], window.given_hold)
    logs.columns = [column for column in logs.columns if column.name in window.tags]

    def averaged(count: int) -> tuple[Averager, Window]:
        periods = Periods(starts[:count], ends[:count], lines[:count], logs.lines, window.length)
        return _averaged(logs, periods, window, None)[:2]

    earlier = averaged(known)[1]
    return earlier, None if _rules(earlier) == _rules(window) else averaged(len(ends))[0].rows()


def _rules(window: Window) -> list[object]:
    rhythms = filter(None, [*window.tags.values(), window.running_habit])
    return [(each.hold, each.frozen_after, each.sparse) for each in rhythms]


def _logged_lines(process: Table, request: AlignRequest) -> tuple[str, ...]:
    """List the log's lines. A log that has each line's tags side by side has none, and needs a tag map."""
    has_column = any(column.name == request.line for column in process.columns)
    if not request.line or (not has_column and any(each.line for each in request.tag_map)):
        return ()
    column = find_column(process.columns, request.line, "line", "the process log")
    if column.kind == "time" or column.name == request.target or column.missing == process.rows:
        raise unfit(f"{column.name!r} names no lines.", "line", "Give the column of lines as {}.")
    return line_names(pick(process, [column.name]).unique().collect().to_series())


def _plan(request: AlignRequest, sheet: AssaySheet, lines: Sequence[str]) -> Window:
    """Return the window as far as the request and the lab sheet decide it."""
    length = request.live_window or live_window(sheet.ends - sheet.starts)
    mapped = filter(None, (*sheet.lines, *(each.line for each in request.tag_map)))
    asked = {name: getattr(request, name) for name in ("running", "line", "tag_map", "derived", "flow")}
    return Window(
        length=format_duration(length),
        delays={tag: format_duration(delay) for tag, delay in request.delays.items()},
        max_hold=format_duration(length),
        given_hold=request.max_hold and format_duration(request.max_hold),
        min_coverage=request.min_coverage,
        tags={},
        lines=list(lines or distinct_states(sorted(mapped))) if request.line else [],
        **asked,
    )


def _check_names(logs: LineLogs, request: AlignRequest) -> None:
    """Refuse a wrong name or formula before the log is read."""
    for name in request.derived.keys() & {
        request.target,
        request.line,
        *(each.name for each in logs.columns),
    }:
        raise unfit(f"{name!r} is the name of a column already.", "derived", "Use another name in {}.")
    if request.derived:
        logs.formulas()
    tags = [*logs.columns, *(Column(name=name, kind="number") for name in request.derived)]
    for tag in request.delays:
        find_column(tags, tag, "delays", "the process log's set of tags")
    if request.flow and find_column(tags, request.flow, "flow", "the process log").kind != "number":
        raise unfit(f"{request.flow!r} holds texts.", "flow", "Give the flue gas flow as {}.")


def _averaged(
    logs: LineLogs, periods: Periods, plan: Window, target: str | None
) -> tuple[Averager, Window, dict[str, list[str]]]:
    """Average the log's tags and then the derived ones. Also return the tags left out, by the reason."""
    averager, delays, left_out = Averager(logs, periods, plan), dict(plan.delays), dict[str, list[str]]()
    for tag in logs.tags([column.name for column in logs.columns]):
        if reason := _why_left_out(tag, target):
            left_out.setdefault(reason, []).append(tag.name)
        else:
            averager.add(tag, delays.get(tag.name, 0.0))
    if not averager.rhythms:
        raise InvalidInputError("The process log has no tag to average. Upload it with its tag columns.")
    # Serving reads the formulas with the tags that were kept, so they must hold with those.
    kept = plan.model_copy(update={"tags": averager.rhythms, "running": logs.running})
    kept.running_formula()
    for name, term in kept.formulas().items():
        if len(shared := {delays.get(tag, 0.0) for tag in term.tags}) == 1:
            delays.setdefault(name, shared.pop())
        averager.add(logs.derived(name, term), delays.get(name, 0.0))
    if plan.flow and plan.flow not in averager.rhythms:
        raise unfit(f"{plan.flow!r} is no tag that can be averaged.", "flow", "Correct {}.")
    delays = {tag: delay for tag, delay in delays.items() if delay and tag in averager.rhythms}
    return averager, averager.learned().model_copy(update={"delays": delays}), left_out


def _range(start: float, end: float) -> str:
    return f"{moment(start):%Y-%m-%d %H:%M} UTC to {moment(end):%Y-%m-%d %H:%M} UTC"


def _why_left_out(tag: LoggedTag, target: str | None) -> str | None:
    if tag.name == target:
        return "it has the target's name"
    if len(tag.rhythm.states or ()) > MOST_STATES:
        return f"it holds more than {MOST_STATES} different texts"
    return "it counts the rows" if tag.counts_rows else None


def _notes(window: Window, sheet: AssaySheet, periods: Periods, request: AlignRequest) -> list[str]:
    notes, length = [], format_duration(window.length)
    if request.max_hold is None:
        hold = format_duration(window.max_hold)
        notes.append(f"A reading of a typical tag holds for up to {hold}, unless you give another hold.")
    if long := np.count_nonzero(periods.is_long):
        weighted = f"weighted by {window.flow!r}" if window.flow else "weighted by running time alone"
        notes.append(
            f"Live estimates will use a window of {length}. Each of the {long} long assays counts as the "
            f"mean of such windows, {weighted}."
        )
    elif np.ptp(sheet.ends - sheet.starts) > 1 and not request.live_window:
        notes.append(f"Live estimates will use the assays' median window, {length}.")
    return notes + sheet.notes


def _check_size(logs: LineLogs, periods: Periods) -> None:
    tags, count = len(logs.columns), len(periods.starts)
    rows = sum(
        int((log.times.searchsorted(periods.ends[own]) - log.times.searchsorted(periods.starts[own])).sum())
        for log, own in zip(logs.logs, periods.by_line, strict=True)
    )
    if count * tags > MOST_MEANS or rows * tags > MOST_READINGS:
        raise TooLargeError(
            f"{count:,} windows × {tags:,} tags, over {rows:,} rows in all, is past the limit of "
            f"{MOST_MEANS:,} means from {MOST_READINGS:,} readings. Use a shorter window or fewer assays."
        )


def _skip_uncovered(
    sheet: AssaySheet, logs: LineLogs, coverage: Vector, runs: Vector | None, window: Window
) -> None:
    """Skip the assays whose window the typical tag covers too thinly."""
    times = np.sort(np.concatenate([log.times for log in logs.logs]), kind="stable")
    logged, running, least = _range(times[0], times[-1]), window.running, window.min_coverage
    outside = (sheet.ends <= times[0]) | (sheet.starts > times[-1])
    thin = (coverage < least - 1e-9) | (coverage == 0)
    if (outside & thin).all():
        raise InvalidInputError(
            f"No assay overlaps the process log. The log runs from {logged}, and the assays from "
            f"{_range(sheet.starts.min(), sheet.ends.max())}. "
            "Check both uploads' date order and time zone."
        )
    has_rows = times.searchsorted(sheet.ends) > times.searchsorted(sheet.starts)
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
