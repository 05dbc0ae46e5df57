"""Make datasets from files and from other datasets."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from softassay.errors import InvalidInputError
from softassay.schemas.alignment import AlignRequest
from softassay.schemas.datasets import Dataset, Description
from softassay.settings import Settings
from softassay.store import datasets
from softassay.store.database import Database, database_of
from softassay.store.dataset_rows import open_table, stored_parts
from softassay.tables.joining import read_files
from softassay.tables.options import Conventions, ReadOptions, SizeLimits
from softassay.tables.storage.parts import Part, write_part
from softassay.tables.storage.scratch import scratch_folder
from softassay.tables.storage.summary import combined
from softassay.wording import counted


def store_files(
    settings: Settings,
    files: Sequence[tuple[str, Path]],
    options: ReadOptions,
    name: str | None,
    extends: str | None,
    dataset_id: str | None,
) -> Dataset:
    """Read every file to its end before anything is written to the database."""
    if not files:
        raise InvalidInputError("The form holds no file. With curl, add -F file=@data.csv.")
    database = database_of(settings)
    base = _get(database, extends) if extends else None
    limits = SizeLimits(bytes=settings.max_upload_bytes, columns=settings.max_columns)
    earlier = base.conventions if base else Conventions(timezone=settings.timezone)
    with scratch_folder() as folder:
        with ExitStack() as stack:
            table = stack.enter_context(open_table(database, base.id)) if base else None
            reading = read_files(files, Path(folder), options, limits, earlier, table)
        description = Description(
            name=name or files[0][0] + f" and {len(files) - 1} more" * (len(files) > 1),
            rows=reading.rows,
            columns=reading.columns,
            notes=reading.notes,
            fingerprint=_fingerprint(reading.parts, base),
            conventions=reading.conventions,
            sparse=reading.sparse,
        )
        if base is None:
            return _store(database, dataset_id, _contents(reading.parts), description)
        parts = chain(stored_parts(database, base), _contents(reading.parts))
        return _store(database, dataset_id, parts, _extended(base, description, name))


def _extended(base: Dataset, added: Description, name: str | None) -> Description:
    notes = [f"Added {counted(added.rows, 'row')} to the {base.rows:,} of dataset {base.id}.", *added.notes]
    if base.window:
        notes.append("The dataset is aligned, so the new rows are taken as means over the same window.")
    changes = {
        "name": name or base.name,
        "rows": base.rows + added.rows,
        "columns": combined([(base.columns, base.rows), (added.columns, added.rows)]),
        "notes": notes,
        "sources": [base.id],
        "sparse": base.sparse or added.sparse,
        "window": base.window,
    }
    return added.model_copy(update=changes)


def store_aligned(database: Database, request: AlignRequest, dataset_id: str | None) -> Dataset:
    """Align two stored datasets."""
    from softassay.samples.alignment.aligning import align

    process, assays = _get(database, request.process), _get(database, request.assays)
    with scratch_folder() as folder:
        with open_table(database, process.id) as log, open_table(database, assays.id) as sheet:
            aligned = align(log, sheet, request)
            parts = [write_part(aligned.table.frame.collect(), Path(folder))]
        description = Description(
            name=f"{assays.name} aligned with {process.name}",
            rows=aligned.table.rows,
            columns=aligned.table.columns,
            notes=aligned.notes,
            fingerprint=_fingerprint(parts),
            sources=[process.id, assays.id],
            conventions=assays.conventions,
            window=aligned.window,
            skipped=aligned.skipped,
        )
        return _store(database, dataset_id, _contents(parts), description)


def _get(database: Database, dataset_id: str) -> Dataset:
    with database.read() as connection:
        return datasets.get(connection, dataset_id)


def _contents(parts: Sequence[Part]) -> Iterable[tuple[int, bytes]]:
    return ((part.rows, part.path.read_bytes()) for part in parts)


def _fingerprint(parts: Sequence[Part], base: Dataset | None = None) -> str:
    digests = [base.fingerprint if base else "", *(part.digest for part in parts)]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def _store(
    database: Database, dataset_id: str | None, parts: Iterable[tuple[int, bytes]], description: Description
) -> Dataset:
    with datasets.drafting(database, dataset_id) as draft:
        for rows, data in parts:
            draft.add(rows, data)
        return draft.finish(description)
