"""The accounts and the log of estimates as CSV files, which a child process writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import polars as pl

from softassay.accounts.periods import MOST_PERIODS
from softassay.accounts.summary import Statement, summarise
from softassay.schemas.accounts import PeriodAccount
from softassay.schemas.pages import Paging
from softassay.settings import Settings
from softassay.store import history, versions
from softassay.store.database import database_of
from softassay.store.history import LogQuery
from softassay.tables.output.csv_files import write_names, write_rows
from softassay.wording import reasons_cell

_TIMES = ("published", "time")
_LOG_COLUMNS = (*_TIMES, "version", "value", "lower", "upper", "bias", "quality", "reasons", "recomputed")


def write_accounts(settings: Settings, asked: Statement, path: Path) -> None:
    """Write a row for each period, with its times on the plant's clocks. What is not known stays empty."""
    with database_of(settings).read() as connection:
        periods = summarise(connection, asked, Paging(0, 2 * MOST_PERIODS)).items
    rows = [
        each.model_dump(mode="json") | {"versions": " ".join(map(str, each.versions)) or None}
        for each in periods
    ]
    frame = pl.DataFrame(rows, list(PeriodAccount.model_fields), infer_schema_length=None)
    with path.open("wb") as file:
        write_names(file, frame.columns, frame.lazy())
        write_rows(file, frame)


def write_log(settings: Settings, asked: LogQuery, path: Path) -> None:
    """Write a row for each estimate, oldest first."""
    with path.open("wb") as file, database_of(settings).read() as connection:
        # The byte-order mark comes first, and only tags and labels can call for one.
        version = versions.get(connection, asked.model, versions.latest_finished(connection, asked.model))
        write_names(file, _LOG_COLUMNS, pl.LazyFrame(), [*version.features, *map(str, version.labels or ())])
        for rows in history.pages(connection, asked):
            _write_estimates(file, rows)


def _write_estimates(file: IO[bytes], rows: Sequence[Any]) -> None:
    cells: dict[str, Any] = dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))
    if any(label is not None for label in cells["label"]):
        values = (row.value if row.label is None else row.label for row in rows)
        cells["value"] = [None if value is None else str(value) for value in values]
    cells["reasons"] = [reasons_cell(each.items()) if each else None for each in cells["reasons"]]
    cells["recomputed"] = [until is not None for until in cells["until"]]
    frame = pl.DataFrame({name: list(cells[name]) for name in _LOG_COLUMNS})
    write_rows(
        file, frame.with_columns((pl.col(_TIMES) * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us")))
    )
