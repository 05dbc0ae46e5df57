"""Put a table's parts into the database, and clear away what killed uploads left."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from softassay.errors import ConflictError
from softassay.schemas.audit import Author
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
    database: Database,
    parts: Sequence[Part],
    description: Description,
    dataset_id: str | None = None,
    files: Sequence[Path] = (),
) -> Dataset:
    """Store a dataset, which appears only once it is whole. `files` holds those of the description."""
    with datasets.drafting(database, dataset_id) as draft:
        for part in parts:
            draft.add(part.rows, part.path.read_bytes())
        for number, file in enumerate(description.files):
            if file.kept:
                draft.keep_file(number, files[number].read_bytes())
        return draft.finish(description)


def retire(database: Database, author: Author, dataset: Dataset) -> None:
    """Delete a dataset that was corrected. One that a version was fitted on stays, under another name."""
    try:
        datasets.delete(database, author, dataset.id)
    except ConflictError:
        datasets.rename(database, dataset.id, f"{dataset.name[:175]} (before the correction)")


def sweep(database: Database) -> None:
    """Remove what killed uploads left in the temporary folder and the database."""
    sweep_scratch()
    datasets.sweep(database)
