"""A stored dataset's rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from softassay.schemas.datasets import Dataset
from softassay.store import datasets
from softassay.store.database import Database
from softassay.tables.storage.parts import table_from
from softassay.tables.storage.scratch import scratch_folder
from softassay.tables.table import Table


@contextmanager
def open_table(database: Database, dataset_id: str) -> Iterator[Table]:
    """Yield the whole table. Its parts wait in scratch files, so memory holds only what is selected."""
    with database.read() as connection:
        dataset = datasets.get(connection, dataset_id)
    with scratch_folder() as folder:
        paths = copied_parts(database, dataset, Path(folder))
        table = table_from(paths, dataset.columns, dataset.rows, dataset.sparse)
        yield replace(table, conventions=dataset.conventions)


def copied_parts(database: Database, dataset: Dataset, folder: Path) -> list[Path]:
    """Copy each part into a file of this folder."""
    with database.read() as connection:
        count = len(datasets.part_sizes(connection, dataset))
    paths = [folder / f"{dataset.id}-{position}.parquet" for position in range(count)]
    for position, path in enumerate(paths):
        with database.read() as connection:
            path.write_bytes(datasets.part(connection, dataset.id, position))
    return paths


def part_tables(database: Database, dataset: Dataset, start: int, stop: int) -> Iterator[Table]:
    """Yield the rows from `start` up to `stop`, a part at a time."""
    with database.read() as connection:
        sizes = datasets.part_sizes(connection, dataset)
    first = 0
    for position, rows in enumerate(sizes):
        low, high = max(start - first, 0), min(stop - first, rows)
        first += rows
        if low < high:
            with database.read() as connection:
                data = datasets.part(connection, dataset.id, position)
            yield table_from([data], dataset.columns, rows, dataset.sparse).rows_between(low, high)
