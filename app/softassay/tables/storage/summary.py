"""Statistics of columns, for a frame and for frames laid end to end."""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import polars as pl

from softassay.tables.columns import BOUND_ROLES, COMPANION_MARK, Column, Kind
from softassay.tables.table import Table

DTYPES: dict[Kind, pl.DataType] = {
    "number": pl.Float64(),
    "category": pl.String(),
    "time": pl.Datetime("us", "UTC"),
}


def describe(frame: pl.DataFrame) -> tuple[Column, ...]:
    """Return each column's kind and statistics."""
    companions: dict[str, dict[str, int]] = {}
    for cells in frame:
        owner, mark, role = cells.name.partition(COMPANION_MARK)
        if mark:
            companions.setdefault(owner, {})[role] = cells.count()
    columns = []
    for column in frame:
        if COMPANION_MARK in column.name:
            continue
        kind: Kind = (
            "number" if column.dtype.is_numeric() else "time" if column.dtype.is_temporal() else "category"
        )
        facts: dict[str, Any] = {"missing": column.null_count()}
        if counts := companions.get(column.name):
            facts["companions"] = tuple(counts)
            facts["censored"] = sum(counts.get(role, 0) for role in BOUND_ROLES.values())
        if kind != "category" and column.null_count() < len(column):
            facts |= {"min": column.min(), "max": column.max()}
            if kind == "number":
                huge = max(-facts["min"], facts["max"]) > 1e300
                facts["mean"] = (column / column.count()).sum() if huge else column.mean()
        columns.append(Column(name=column.name, kind=kind, **facts))
    return tuple(columns)


def time_of(columns: Sequence[Column]) -> Column | None:
    """Return the first column that holds any time: a log's clock."""
    return next((column for column in columns if column.kind == "time" and column.min), None)


def table_of(frame: pl.DataFrame, units: Mapping[str, str | None] | None = None) -> Table:
    """Wrap a frame whose columns already have a table's types. It may hold companions."""
    columns = (
        column.model_copy(update={"unit": (units or {}).get(column.name)}) for column in describe(frame)
    )
    return Table(tuple(columns), frame.height, frame.lazy())


def combined(pieces: Sequence[tuple[Sequence[Column], int]]) -> tuple[Column, ...]:
    """Return the statistics of several pieces, each given with its number of rows, matched by name."""
    rows = sum(count for _, count in pieces)
    found: dict[str, list[tuple[Column, int]]] = {}
    for columns, count in pieces:
        for column in columns:
            found.setdefault(column.name, []).append((column, count - column.missing))
    return tuple(_combined_column(each, rows) for each in found.values())


def _combined_column(pieces: list[tuple[Column, int]], rows: int) -> Column:
    filled = [(column, count) for column, count in pieces if count]
    total = sum(count for _, count in filled)
    ends: list[Any] = [end for column, _ in filled for end in (column.min, column.max) if end is not None]
    means = [(column.mean, count) for column, count in filled if column.mean is not None]
    gaps: Counter[str] = Counter()
    for column, _ in pieces:
        gaps.update(column.gaps)
    first = (filled or pieces)[0][0]
    return Column(
        name=first.name,
        kind=first.kind,
        unit=next((column.unit for column, _ in pieces if column.unit), None),
        missing=rows - total,
        min=min(ends, default=None),
        max=max(ends, default=None),
        mean=float(sum(Fraction(mean) * count for mean, count in means) / total) if means else None,
        gaps=dict(gaps),
        censored=sum(column.censored for column, _ in pieces),
        companions=tuple(dict.fromkeys(role for column, _ in pieces for role in column.companions)),
    )
