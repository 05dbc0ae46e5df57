"""A stored dataset as a page of rows, a series or CSV. Memory holds one part at a time."""

import io

import polars as pl

from softassay.errors import InvalidInputError
from softassay.samples.checks import find_column
from softassay.schemas.dataset_views import Rows, Series
from softassay.schemas.datasets import Dataset
from softassay.settings import Settings
from softassay.store.database import database_of
from softassay.store.dataset_rows import part_tables
from softassay.tables.logs import holes_in
from softassay.tables.output.csv_files import write_names, write_rows
from softassay.tables.output.thinning import peaks


def rows(settings: Settings, dataset: Dataset, offset: int, limit: int) -> Rows:
    """Return a page of rows."""
    tables = part_tables(database_of(settings), dataset, offset, offset + limit)
    found = [row for table in tables for row in table.frame.collect().to_dicts()]
    return Rows(rows=found, total=dataset.rows, offset=offset, limit=limit)


def series(settings: Settings, dataset: Dataset, name: str, points: int) -> Series:
    """Return a column in order of time, with at most `points` points."""
    column = find_column(dataset.columns, name, "column")
    if column.kind != "number":
        raise InvalidInputError(f"Column {column.name!r} is a {column.kind}. Choose a column of numbers.")
    time = next((each.name for each in dataset.columns if each.kind == "time"), None)
    wanted = {"y": pl.col(column.name)} | ({"x": pl.col(time)} if time else {})
    frame = pl.concat(
        table.log.select(**wanted).collect()
        for table in part_tables(database_of(settings), dataset, 0, dataset.rows)
    )
    frame = frame.drop_nulls("x").sort("x", maintain_order=True) if time else frame.with_row_index("x", 1)
    frame = frame.drop_nans("y")
    # A gap in each hole keeps the line from being drawn across it. The longest get one first.
    found = (
        sorted(holes_in(frame["x"]), key=lambda hole: hole[0] - hole[1])[: (points - 4) // 2] if time else []
    )
    kept = frame[peaks(frame["y"].to_numpy(), points - len(found))]
    if found:
        breaks = pl.DataFrame(
            {"y": None, "x": [start + (end - start) / 2 for start, end in found]}, kept.schema
        )
        kept = pl.concat([kept, breaks]).sort("x", maintain_order=True)
    x, y = kept["x"].to_list(), kept["y"].to_list()
    return Series(column=column.name, unit=column.unit, time=time, total=frame.height, x=x, y=y)


def csv_rows(settings: Settings, dataset: Dataset, start: int, stop: int, units: bool) -> bytes:
    """Return rows as CSV in which no text runs as a formula. Times are in UTC. `units` get the second row."""
    data = io.BytesIO()
    for table in part_tables(database_of(settings), dataset, start, stop):
        if start == data.tell() == 0:
            below = [column.unit or "" for column in dataset.columns if units]
            write_names(data, [column.name for column in dataset.columns], table.frame, below)
            if any(below):
                write_rows(
                    data, pl.DataFrame([[unit or None for unit in below]], orient="row").cast(pl.String)
                )
        write_rows(data, table.frame.collect())
    return data.getvalue()
