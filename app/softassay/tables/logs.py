"""A stored table as a log: one row for each time, each value valid from its stamp on, and its holes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Literal

import polars as pl
from polars.selectors import by_name

from softassay.errors import Fix, InvalidInputError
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


def picked(table: Table, name: str, cell: str) -> Table:
    """Return the rows that have this cell in a column. Of the statistics, only `missing` follows."""
    stored = table.stored.filter(
        by_name(name).cast(pl.String).str.strip_suffix(".0") == cell.removesuffix(".0")
    )
    kept = replace(table, stored=stored, rows=stored.select(pl.len()).collect().item())
    missing = kept.frame.null_count().collect(engine="streaming").row(0)
    columns = tuple(
        each.model_copy(update={"missing": n}) for each, n in zip(table.columns, missing, strict=True)
    )
    return replace(kept, columns=columns)


def one_series(
    table: Table, clock: str, repeats: Literal["last", "mean"] | None = None, apart: Sequence[str] = ()
) -> tuple[Table, list[str]]:
    """Refuse a log of several units or tags, and settle other rows of one time. Return it, with notes.

    Rows that differ in a column of `apart` are known to belong to different series.
    """
    keys = [clock, *apart]
    others = [each.name for each in table.columns if each.name not in keys and each.kind != "time"]
    log = table.log.filter(by_name(clock).is_not_null())
    _check_not_interleaved(log, clock, [] if apart else others)
    rows = disagreeing(log, keys, others) if others else pl.DataFrame()
    if not rows.height:
        return table, []
    if not repeats and (name := telling_column(rows, keys, others)):
        raise mixed_rows(
            name,
            rows[name],
            "The log has rows that share a time and disagree.",
            _by_line(name),
            Fix("layout", "long", say="If these are tags, correct the upload with {}."),
            Fix("time", name, say="If they are times of day, correct it with {}."),
        )
    count = table.rows - log.select(pl.struct(by_name(keys)).n_unique()).collect().item()
    said = (
        f"The log has {counted(count, 'row')} with the time of another, and they disagree at "
        f"{rows[clock][0]:%Y-%m-%d %H:%M} UTC."
    )
    if repeats == "mean":
        numbers = [each.name for each in table.columns if each.kind == "number" and each.name not in keys]
        texts = [each.name for each in table.columns if each.name not in (*keys, *numbers)]
        means = log.group_by(by_name(keys)).agg(by_name(numbers).fill_nan(None).mean(), by_name(texts).last())
        return replace(table, stored=means, rows=table.rows - count), [f"{said} Their mean counts."]
    if not repeats and count > _RARE_SHARE * table.rows:
        raise InvalidInputError(
            f"{said} No column tells them apart. Check the upload's times.",
            "mixed_rows",
            Fix("repeats", "mean", "last", say="If they are readings of one plant, give {}."),
        )
    return table, [f"{said} The later row counts."]


def _check_not_interleaved(log: pl.LazyFrame, clock: str, names: Sequence[str]) -> None:
    """Two units may be logged at times of their own, so that no rows clash."""
    for name in filter(vocabulary.PLACE_NAME.fullmatch, names):
        cells = log.select(by_name(clock, name)).collect().fill_nan(None).drop_nulls().sort(clock)[name]
        # One plant changes over now and then; two take turns.
        if (cells != cells.shift()).sum() > max(2 * cells.n_unique(), len(cells) / 10):
            raise mixed_rows(name, cells, "The log has rows of more than one unit.", _by_line(name))


def _by_line(name: str) -> Fix:
    return Fix("line", name, say="If these are sister lines, give {} to fit them together.")


def from_starts(table: Table, clock: str) -> tuple[Table, timedelta]:
    """Move each stamp from the end of the time that its values cover to the start, by the usual step."""
    step = _usual_step(_times(table, clock)) or timedelta(0)
    return replace(table, stored=table.stored.with_columns(by_name(clock) - step)), step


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
