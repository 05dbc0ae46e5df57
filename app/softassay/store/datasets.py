"""Datasets. Each is written a part at a time, is hidden until it is whole, and then keeps its rows.

The files that it was read from are stored like parts, at the positions from -1 downwards.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from softassay.errors import ConflictError, NotFoundError, UnavailableError
from softassay.schemas.audit import Author
from softassay.schemas.datasets import Dataset, Description
from softassay.schemas.pages import Page, Paging
from softassay.store import audit, models, schema
from softassay.store.database import Database
from softassay.store.pages import page_of
from softassay.wording import listed, quoted

# A live writer adds a part every few seconds at worst.
ABANDONED_AFTER = timedelta(minutes=2)

_datasets, _parts = schema.datasets, schema.dataset_parts
_IS_WHOLE = _datasets.c.description.is_not(None)


def get(connection: sa.Connection, dataset_id: str) -> Dataset:
    """Return a whole dataset."""
    row = connection.execute(_datasets.select().where(_datasets.c.id == dataset_id, _IS_WHOLE)).first()
    if row is None:
        raise _not_found(dataset_id)
    return _dataset(row)


def listing(connection: sa.Connection, paging: Paging) -> Page[Dataset]:
    """List datasets, newest first."""
    query = _datasets.select().where(_IS_WHOLE).order_by(_datasets.c.created.desc(), _datasets.c.id)
    return page_of(connection, query, paging, _dataset)


def part_sizes(connection: sa.Connection, dataset: Dataset) -> list[int]:
    """Return the number of rows in each part, by position."""
    query = (
        sa.select(_parts.c.rows)
        .where(_parts.c.dataset == dataset.id, _parts.c.position >= 0)
        .order_by(_parts.c.position)
    )
    sizes = list(connection.scalars(query))
    if sum(sizes) != dataset.rows:  # it is being deleted
        raise _not_found(dataset.id)
    return sizes


def part(connection: sa.Connection, dataset_id: str, position: int) -> bytes:
    """Return a part's Parquet."""
    query = sa.select(_parts.c.data).where(_parts.c.dataset == dataset_id, _parts.c.position == position)
    data: bytes | None = (
        connection.scalar(query) if connection.dialect.name == "sqlite" else _binary(connection, query)
    )
    if data is None:
        raise _not_found(dataset_id)
    return data


def file(connection: sa.Connection, dataset_id: str, number: int) -> bytes:
    """Return the file that has this place, from 0, in a dataset's `files`."""
    return part(connection, dataset_id, -1 - number)


def _binary(connection: sa.Connection, query: Any) -> Any:
    """Fetch one value in Postgres's binary format; as text, every byte would travel as two hex digits."""
    statement = query.compile(connection)
    driver: Any = connection.connection.driver_connection
    try:
        row = driver.execute(str(statement), statement.params, binary=True).fetchone()
    except driver.OperationalError as error:
        raise UnavailableError("The database is unavailable. Try again.") from error
    return row and row[0]


class Draft:
    """A dataset being written. Each step is a short transaction, so that other writers are not held up."""

    def __init__(self, database: Database, dataset_id: str) -> None:
        self._database = database
        self._id = dataset_id
        self._parts = 0

    def add(self, rows: int, data: bytes) -> None:
        """Append a part."""
        self._insert(self._parts, rows, data)
        self._parts += 1

    def keep_file(self, number: int, data: bytes) -> None:
        """Store the file that has this place in the description's `files`."""
        self._insert(-1 - number, 0, data)

    def _insert(self, position: int, rows: int, data: bytes) -> None:
        with self._database.write() as connection:
            self._update(connection)
            connection.execute(
                _parts.insert().values(dataset=self._id, position=position, rows=rows, data=data)
            )

    def finish(self, description: Description) -> Dataset:
        """Make the dataset visible."""
        with self._database.write() as connection:
            self._update(connection, description=description.model_dump(mode="json"))
            return get(connection, self._id)

    def _update(self, connection: sa.Connection, **values: Any) -> None:
        is_live = (_datasets.c.id == self._id) & (_datasets.c.touched > _cutoff())
        if not connection.execute(
            _datasets.update().where(is_live).values(touched=schema.now(), **values)
        ).rowcount:
            raise UnavailableError(
                "Storing the dataset stalled for too long and was given up. Send it again."
            )


@contextmanager
def drafting(database: Database, dataset_id: str | None = None) -> Iterator[Draft]:
    """Yield a new draft. An error removes it; `sweep` does so after a kill."""
    dataset_id = dataset_id or secrets.token_hex(6)
    _purge(database, dataset_id)
    with database.write() as connection:
        connection.execute(_datasets.insert().values(id=dataset_id))
    try:
        yield Draft(database, dataset_id)
    except BaseException:
        with suppress(UnavailableError):
            _purge(database, dataset_id)
        raise


def rename(database: Database, dataset_id: str, name: str) -> Dataset:
    """Give a dataset another name."""
    with database.write(models.LOCK) as connection:
        renamed = get(connection, dataset_id).model_copy(update={"name": name})
        description = renamed.model_dump(mode="json", exclude={"id", "created"})
        connection.execute(
            _datasets.update().where(_datasets.c.id == dataset_id).values(description=description)
        )
    return renamed


def delete(database: Database, author: Author | None, dataset_id: str) -> None:
    """Delete a dataset that no model version was fitted on. Without an author, the audit trail omits it."""
    versions = schema.versions.c
    with database.write(models.LOCK) as connection:
        dataset = get(connection, dataset_id)
        users = connection.execute(
            sa.select(versions.model, versions.number).where(versions.dataset == dataset_id)
        )
        if names := [f"{model} v{number}" for model, number in users]:
            raise ConflictError(f"The dataset is in use by {listed(names)}. Delete those versions first.")
        connection.execute(_datasets.update().where(_datasets.c.id == dataset_id).values(description=None))
        if author:
            audit.record(connection, author, "dataset_deleted", dataset=dataset_id, name=dataset.name)
    _purge(database, dataset_id)


def sweep(database: Database) -> None:
    """Remove what a killed process left half written or half deleted."""
    with database.read() as connection:
        dead = list(
            connection.scalars(sa.select(_datasets.c.id).where(~_IS_WHOLE, _datasets.c.touched < _cutoff()))
        )
    for dataset_id in dead:
        _purge(database, dataset_id)


def _purge(database: Database, dataset_id: str) -> None:
    """Remove a hidden dataset, a part at a time."""
    is_hidden = (_datasets.c.id == dataset_id) & ~_IS_WHOLE
    with database.read() as connection:
        if connection.scalar(sa.select(_datasets.c.id).where(is_hidden)) is None:
            return
        positions = list(
            connection.scalars(sa.select(_parts.c.position).where(_parts.c.dataset == dataset_id))
        )
    for position in positions:
        with database.write() as connection:
            connection.execute(
                _parts.delete().where(_parts.c.dataset == dataset_id, _parts.c.position == position)
            )
    with database.write() as connection:
        connection.execute(_datasets.delete().where(is_hidden))


def _cutoff() -> datetime:
    return schema.now() - ABANDONED_AFTER


def _dataset(row: Any) -> Dataset:
    return Dataset.model_validate({**row.description, "id": row.id, "created": row.created})


def _not_found(dataset_id: str) -> NotFoundError:
    return NotFoundError(f"There is no dataset {quoted(dataset_id)}.", "no_dataset")
