"""Uploaded files to a stored dataset. Every file is read to its end before anything is stored."""

from collections.abc import Sequence
from pathlib import Path

from softassay.datasets.storing import fingerprint, load, store
from softassay.errors import InvalidInputError
from softassay.schemas.datasets import Dataset, Description
from softassay.settings import Settings
from softassay.store.database import database_of
from softassay.store.dataset_rows import copied_parts
from softassay.tables.joining import read_files
from softassay.tables.options import Conventions, ReadOptions, SizeLimits
from softassay.tables.reader import ReadTable
from softassay.tables.storage.parts import read_part
from softassay.tables.storage.scratch import scratch_folder
from softassay.tables.storage.summary import combined
from softassay.wording import counted


def store_files(
    settings: Settings,
    files: Sequence[tuple[str, Path]],
    options: ReadOptions | None = None,
    name: str | None = None,
    extends: str | None = None,
    dataset_id: str | None = None,
) -> Dataset:
    """Store named files as one dataset, after the rows of the dataset `extends` if one is given."""
    if not files:
        raise InvalidInputError("The form holds no file.", "no_file")
    database = database_of(settings)
    base = load(database, extends) if extends else None
    limits = SizeLimits(bytes=settings.max_upload_bytes, columns=settings.max_columns)
    with scratch_folder() as scratch:
        folder = Path(scratch)
        held = ReadTable([], (), [], Conventions(timezone=settings.timezone))
        if base:
            parts = [
                read_part(path, base.columns, base.sparse) for path in copied_parts(database, base, folder)
            ]
            held = ReadTable(parts, base.columns, [], base.conventions, base.sparse)
        added = read_files(
            files, folder, options or ReadOptions(), limits, held.conventions, held.table() if base else None
        )
        notes = (
            [f"Added {counted(added.rows, 'row')} to the {base.rows:,} of dataset {base.id}."] if base else []
        )
        if base and base.window:
            notes.append("The dataset is aligned, so the new rows are taken as means over the same window.")
        others = f" and {len(files) - 1} more" if len(files) > 1 else ""
        description = Description(
            name=name or (base.name if base else files[0][0] + others),
            rows=held.rows + added.rows,
            columns=combined([(held.columns, held.rows), (added.columns, added.rows)]),
            notes=notes + added.notes,
            fingerprint=fingerprint(held.parts + added.parts),
            sources=[base.id] if base else [],
            conventions=added.conventions,
            sparse=held.sparse or added.sparse,
            window=base.window if base else None,
        )
        return store(database, held.parts + added.parts, description, dataset_id)
