"""A dataset's rows as assays. They stay in the dataset; the ledger stores only changes to them."""

from collections import Counter
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import polars as pl

from softassay.schemas.datasets import Dataset
from softassay.signals.values import as_text
from softassay.store import datasets
from softassay.store.database import Database
from softassay.store.dataset_rows import open_table
from softassay.tables.columns import BOUND_ROLES, companion_name
from softassay.tables.table import Table
from softassay_models.samples import Label

# Releases up to schema 0003 retrained on a copy of the dataset, with the posted assays marked in this column.
POSTED_COLUMN = "feedback assay"


class SheetRow(NamedTuple):
    """`id` is made from the line and the end of sampling, so every dataset gives an assay the same one."""

    id: str
    row: int
    start: datetime | None
    end: datetime | None
    value: Label
    reported: str | None
    line: str


def assayed(table: Table, target: str) -> pl.LazyFrame:
    """Return the sheet's own rows that have a result, with their companions."""
    frame = table.stored.fill_nan(None) if table.sparse else table.stored
    frame = frame.filter(pl.selectors.by_name(target).is_not_null())
    if any(column.name == POSTED_COLUMN for column in table.columns):
        return frame.filter(pl.col(POSTED_COLUMN).is_null())
    return frame


def clocks_of(dataset: Dataset) -> tuple[str, str] | None:
    """Return the columns with the start and the end of sampling. An aligned dataset begins with them."""
    clocks = [each for each in dataset.columns if each.kind == "time" and each.missing < dataset.rows]
    if dataset.window:
        return clocks[0].name, clocks[1].name
    fullest = min(clocks, key=lambda column: column.missing, default=None)
    return (fullest.name, fullest.name) if fullest else None


def line_column_of(dataset: Dataset, named: str | None) -> str | None:
    """Return the column of lines: the one that a fit `named`, or else the one that aligned the dataset."""
    return named or (dataset.window.line if dataset.window else None)


def rows_of(
    frame: pl.LazyFrame, target: str, clocks: tuple[str, str] | None, line_column: str | None
) -> list[SheetRow]:
    """Describe each row of a frame."""
    bounds = {sign: companion_name(target, role) for sign, role in BOUND_ROLES.items()}
    names = {target, line_column or target, *(clocks or ()), *bounds.values()}
    wanted = pl.selectors.by_name(names, require_all=False)
    rows, seen = [], Counter[str]()
    for at, cells in enumerate(frame.select(wanted).collect().iter_rows(named=True)):
        start, end = (cells[clocks[0]], cells[clocks[1]]) if clocks else (None, None)
        line = as_text(cells[line_column]) if line_column else ""
        name = f"{end:%Y%m%dT%H%M%SZ}{_suffix(line)}" if end else f"row{at + 1}"
        seen[name] += 1
        limits = (f"{sign}{cells[each]:.12g}" for sign, each in bounds.items() if cells.get(each) is not None)
        unique = name if seen[name] == 1 else f"{name}-{seen[name]}"
        rows.append(SheetRow(unique, at, start, end, cells[target], next(limits, None), line))
    return rows


def _suffix(line: str) -> str:
    """An id stands in addresses and commands, so it takes only a short and plain name as it is."""
    line = line.casefold()
    is_plain = line.isascii() and line.isalnum() and len(line) <= 12
    return line and f"_{line if is_plain else format(crc32(line.encode()), 'x')}"


@lru_cache(maxsize=8)
def first_sheet(database: Database, dataset_id: str, target: str, line_column: str | None) -> list[SheetRow]:
    """Return the assays of a stored dataset, which never changes."""
    with database.read() as connection:
        dataset = datasets.get(connection, dataset_id)
    with open_table(database, dataset_id) as table:
        return rows_of(
            assayed(table, target), target, clocks_of(dataset), line_column_of(dataset, line_column)
        )
