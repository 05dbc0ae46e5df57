"""Put a table's parts into the database, and clear away what killed uploads left."""

import hashlib
from collections.abc import Sequence

from softassay.schemas.datasets import Dataset, Description
from softassay.store import datasets
from softassay.store.database import Database
from softassay.tables.storage.parts import Part
from softassay.tables.storage.scratch import sweep_scratch


def load(database: Database, dataset_id: str) -> Dataset:
    """Return a stored dataset's description."""
    with database.read() as connection:
        return datasets.get(connection, dataset_id)


def fingerprint(parts: Sequence[Part]) -> str:
    """Return the SHA-256 that stands for these rows."""
    return hashlib.sha256("".join(part.digest for part in parts).encode()).hexdigest()


def store(
    database: Database, parts: Sequence[Part], description: Description, dataset_id: str | None = None
) -> Dataset:
    """Store a dataset, which appears only once it is whole."""
    with datasets.drafting(database, dataset_id) as draft:
        for part in parts:
            draft.add(part.rows, part.path.read_bytes())
        return draft.finish(description)


def sweep(database: Database) -> None:
    """Remove what killed uploads left in the temporary folder and the database."""
    sweep_scratch()
    datasets.sweep(database)
