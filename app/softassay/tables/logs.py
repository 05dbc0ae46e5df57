"""A stored table as a log: one row for each time, each value valid from its stamp on, and its holes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import polars as pl
from polars.selectors import by_name

from softassay.errors import Fix, InvalidInputError
from softassay.signals.durations import format_duration
from softassay.tables.cells import vocabulary
from softassay.tables.repeats import disagreeing, mixed_rows, telling_column
from softassay.tables.table import Table
from softassay.wording import counted

# An hour that the clocks repeat, or a few corrected rows, stay below this share of a log.
_RARE_SHARE = 0.02
# A hole is much longer than a logger's restart, and than a slow tag's silence.
_HOLE_STEPS, _SHORTEST_HOLE = 20, timedelta(hours=6)
# Rows that lie further apart, or are fewer, are a lab's and have no holes.
_LONGEST_STEP, _FEWEST_ROWS = timedelta(hours=2), 20


def as_log(table: Table, clock: str, apart: Sequence[str] = ()) -> tuple[Table, list[str]]:
    """Return the rows as readings, by the options that they were uploaded with, and notes on that.

    Rows that differ in a column of `apart` are known to belong to different series.
    """
    log, notes = _one_series(table, clock, apart)
    if table.conventions.stamp == "end" and (step := _usual_step(_times(log, clock))):
        log = replace(log, stored=log.stored.with_columns(by_name(clock) - step))
        notes.append(f"Each value covers the {format_duration(step.total_seconds())} before its stamp.")
    # What has been settled must not be settled again.
    return replace(log, conventions=table.conventions.model_copy(update={"stamp": "start"})), notes


def _one_series(table: Table, clock: str, apart: Sequence[str]) -> tuple[Table, list[str]]:
    """Refuse a log of several units or tags, and settle other rows of one time."""
    repeats = table.conventions.repeats
    keys = [clock, *apart]
    others = [each.name for each in table.columns if each.name not in keys and each.kind != "time"]
    log = table.log.filter(by_name(clock).is_not_null())
    _check_not_interleaved(log, clock, [] if apart or repeats else others)
    rows = disagreeing(log, keys, others) if others else pl.DataFrame()
    if not rows.height:
        return table, []
    if not repeats and (name := telling_column(rows, keys, others)):
        raise mixed_rows(
            name,
            rows[name],
            "The log has rows that share a time and disagree.",
            _by_line(name),
            Fix("layout", "long", say="If these are tags, correct the upload with {}.")
            if rows[name].dtype == pl.String
            else Fix("time", name, say="If these are times of day, correct the upload with {}."),
        )
    count = table.rows - log.select(pl.struct(by_name(keys)).n_unique()).collect().item()
    said = (
        f"The log has {counted(count, 'row')} with the time of another, and they disagree at "
        f"{rows[clock][0]:%Y-%m-%d %H:%M} UTC."
    )
    if repeats == "mean":
        numbers = [each.name for each in table.columns if each.kind == "number" and each.name not in keys]
        texts = [each.name for each in table.columns if each.name not in (*keys, *numbers)]
        # Columns are collected one by one, and must come in the same order each time.
        groups = log.group_by(by_name(keys), maintain_order=True)
        means = groups.agg(by_name(numbers).fill_nan(None).mean(), by_name(texts).last())
        return replace(table, stored=means, rows=table.rows - count), [f"{said} Their mean counts."]
    if not repeats and count > max(1, _RARE_SHARE * table.rows):
        raise InvalidInputError(
            f"{said} No column tells them apart. Check the upload's times.",
            "mixed_rows",
            Fix("repeats", "mean", "last", say="If they are readings of one plant, correct it with {}."),
        )
    return table, [f"{said} The later row counts."]


def _check_not_interleaved(log: pl.LazyFrame, clock: str, names: Sequence[str]) -> None:
    """Two units may be logged at times of their own, so that no rows clash."""
    for name in filter(vocabulary.PLACE_NAME.fullmatch, names):
        cells = log.select(by_name(clock, name)).collect().fill_nan(None).drop_nulls().sort(clock)[name]
        # One plant changes over now and then; two take turns.
        if (cells != cells.shift()).sum() > max(2 * cells.n_unique(), len(cells) / 10):
            one = Fix("repeats", "last", say="If they are one plant's, correct the upload with {}.")
            raise mixed_rows(name, cells, "The log has rows of more than one unit.", _by_line(name), one)


def _by_line(name: str) -> Fix:
    return Fix("line", name, say="To fit sister lines that the lab sheet names too, give {}.")


def holes(table: Table, clock: str) -> list[tuple[datetime, datetime]]:
    """Return the start and end of each long stretch without a row."""
    return holes_in(_times(table, clock))


def holes_in(times: pl.Series) -> list[tuple[datetime, datetime]]:
    """Return the same from sorted times."""
    step = _usual_step(times)
    if len(times) < _FEWEST_ROWS or step is None or step > _LONGEST_STEP:
        return []
    ends = (times.diff() > max(_HOLE_STEPS * step, _SHORTEST_HOLE)).arg_true()
    return list(zip(times.gather(ends - 1), times.gather(ends), strict=True))


def _times(table: Table, clock: str) -> pl.Series:
    return table.log.select(by_name(clock)).collect().to_series().drop_nulls().sort()


def _usual_step(times: pl.Series) -> timedelta | None:
    steps = times.diff()
    step: Any = steps.filter(steps > timedelta(0)).quantile(0.5, "lower")
    return step  # type: ignore[no-any-return]
