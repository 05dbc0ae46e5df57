"""What the API runs in child processes. Each function imports polars only when it is called."""

from collections.abc import Sequence
from pathlib import Path

from softassay.schemas.alignment import AlignRequest
from softassay.schemas.dataset_views import Rows, Series
from softassay.schemas.datasets import Dataset
from softassay.settings import Settings
from softassay.store import datasets
from softassay.store.database import Database, database_of
from softassay.tables.options import ReadOptions
from softassay.tables.storage.scratch import sweep_scratch


def store_files(
    settings: Settings,
    files: Sequence[tuple[str, Path]],
    options: ReadOptions | None = None,
    name: str | None = None,
    extends: str | None = None,
    dataset_id: str | None = None,
) -> Dataset:
    """Store named files as one dataset, after the rows of the dataset `extends` if one is given."""
    from softassay.datasets import writing

    return writing.store_files(settings, files, options or ReadOptions(), name, extends, dataset_id)


def store_aligned(settings: Settings, request: AlignRequest, dataset_id: str | None = None) -> Dataset:
    """Store a row of window means for each assay."""
    from softassay.datasets import writing

    return writing.store_aligned(database_of(settings), request, dataset_id)


def rows(settings: Settings, dataset: Dataset, offset: int, limit: int) -> Rows:
    """Return a page of rows."""
    from softassay.datasets import views

    return views.rows(database_of(settings), dataset, offset, limit)


def series(settings: Settings, dataset: Dataset, column: str, points: int) -> Series:
    """Return a column, thinned for a plot."""
    from softassay.datasets import views

    return views.series(database_of(settings), dataset, column, points)


def csv_rows(settings: Settings, dataset: Dataset, start: int, stop: int) -> bytes:
    """Return rows as CSV, with the header if they are the first."""
    from softassay.datasets import views

    return views.csv_rows(database_of(settings), dataset, start, stop)


def sweep(database: Database) -> None:
    """Remove what killed uploads left in the temporary folder and the database. This needs no child."""
    sweep_scratch()
    datasets.sweep(database)
