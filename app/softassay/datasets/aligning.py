"""A process log and a lab sheet, both stored, to a stored training set."""

from pathlib import Path

from softassay.datasets.storing import fingerprint, load, store
from softassay.errors import Fix, InvalidInputError
from softassay.schemas.alignment import AlignRequest
from softassay.schemas.datasets import Dataset, Description
from softassay.settings import Settings
from softassay.store.database import database_of
from softassay.store.dataset_rows import open_table
from softassay.tables.storage.parts import write_part
from softassay.tables.storage.scratch import scratch_folder


def store_aligned(settings: Settings, request: AlignRequest, dataset_id: str | None = None) -> Dataset:
    """Store a row of window means for each assay."""
    from softassay.samples.alignment.aligning import align  # loads scipy, which the API process does without

    database = database_of(settings)
    process, assays = load(database, request.process), load(database, request.assays)
    if process.id in assays.ancestors or assays.id in process.ancestors:
        raise InvalidInputError(
            "One of the two is a copy of the other, with more rows.",
            "invalid_input",
            Fix("assays", say="Give the lab's sheet as {}, or the log itself if it holds the results."),
        )
    with scratch_folder() as folder:
        with open_table(database, process.id) as log, open_table(database, assays.id) as sheet:
            aligned = align(log, sheet, request)
            parts = [write_part(aligned.table.stored.collect(), Path(folder))]
        description = Description(
            name=f"{assays.name} aligned with {process.name}",
            rows=aligned.table.rows,
            columns=aligned.table.columns,
            notes=aligned.notes,
            fingerprint=fingerprint(parts),
            sources=[process.id, assays.id],
            conventions=assays.conventions,
            window=aligned.window,
            skipped=aligned.skipped,
        )
        return store(database, parts, description, dataset_id)
