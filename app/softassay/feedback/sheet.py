"""A dataset's rows as assays. They stay in the dataset; the ledger stores only changes to them."""

from collections import Counter
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from softassay.schemas.datasets import Dataset
from softassay.store import datasets
from softassay.store.database import Database
from softassay.store.dataset_rows import open_table
from softassay.tables.columns import BOUND_ROLES, companion_name
from softassay.tables.table import Table
from softassay_models.samples import Label

# Releases up to schema 0003 retrained on a copy of the dataset, with the posted assays marked in this column.
POSTED_COLUMN = "feedback assay"


class SheetRow(NamedTuple):
    """`id` is made from the end of sampling, so it is the same in every dataset that holds the assay."""

    id: str
    row: int
    start: datetime | None
    end: datetime | None
    value: Label
    reported: str | None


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


def rows_of(frame: pl.LazyFrame, target: str, clocks: tuple[str, str] | None) -> list[SheetRow]:
    """Describe each row of a frame."""
    bounds = {sign: companion_name(target, role) for sign, role in BOUND_ROLES.items()}
    wanted = pl.selectors.by_name({target, *(clocks or ()), *bounds.values()}, require_all=False)
    rows, seen = [], Counter[str]()
    for at, cells in enumerate(frame.select(wanted).collect().iter_rows(named=True)):
        start, end = (cells[clocks[0]], cells[clocks[1]]) if clocks else (None, None)
        name = f"{end:%Y%m%dT%H%M%SZ}" if end else f"row{at + 1}"
        seen[name] += 1
        limits = (f"{sign}{cells[each]:.12g}" for sign, each in bounds.items() if cells.get(each) is not None)
        unique = name if seen[name] == 1 else f"{name}-{seen[name]}"
        rows.append(SheetRow(unique, at, start, end, cells[target], next(limits, None)))
    return rows


@lru_cache(maxsize=8)
def first_sheet(database: Database, dataset_id: str, target: str) -> list[SheetRow]:
    """Return the assays of a stored dataset, which never changes."""
    with database.read() as connection:
        clocks = clocks_of(datasets.get(connection, dataset_id))
    with open_table(database, dataset_id) as table:
        return rows_of(assayed(table, target), target, clocks)
