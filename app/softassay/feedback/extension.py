"""Append assays to a training table."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from softassay.schemas.assays import Assay
from softassay.schemas.datasets import Dataset, Description
from softassay.schemas.models import Version
from softassay.store import datasets
from softassay.store.database import Database
from softassay.store.dataset_rows import open_table
from softassay.tables.storage.parts import write_part
from softassay.tables.storage.scratch import scratch_folder
from softassay.tables.storage.summary import table_of


def store_extended(
    database: Database,
    base: Dataset,
    version: Version,
    assays: Sequence[Assay],
    marker: str,
    notes: list[str],
) -> Dataset:
    """Store the base's own rows that have a target, then a row for each assay with its id in `marker`."""
    with open_table(database, base.id) as table:
        place = table.frame.collect_schema().names().index(version.target)
        frame = table.frame.filter(pl.nth(place).is_not_null()).collect()
    if marker in frame.columns:
        frame = frame.filter(pl.col(marker).is_null()).drop(marker)

    clocks = [column.name for column in base.columns if column.kind == "time"]
    # An aligned dataset begins with the start and the end of sampling.
    ends = dict(zip(clocks, ("start", "end"), strict=False)) if base.window else dict.fromkeys(clocks, "end")
    known = set(zip(*(frame[name] for name in (*ends, version.target)), strict=True)) if ends else set()
    rows = []
    for assay in assays:
        times = {name: getattr(assay, side) for name, side in ends.items()}
        if (*times.values(), assay.value) not in known:
            rows.append((assay.inputs or {}) | times | {version.target: assay.value, marker: assay.id})
    schema = {**frame.schema, marker: pl.Float64()}
    added = [
        pl.Series(name, [row.get(name) for row in rows], kind, strict=False) for name, kind in schema.items()
    ]
    frame = pl.concat([frame, pl.DataFrame(added)], how="diagonal")

    with scratch_folder() as folder, datasets.drafting(database) as draft:
        part = write_part(frame, Path(folder))
        draft.add(part.rows, part.path.read_bytes())
        description = Description(
            name=f"{version.name} v{version.version} with lab feedback",
            rows=len(frame),
            columns=table_of(frame, {column.name: column.unit for column in base.columns}).columns,
            notes=[f"{len(rows)} of the rows are assays from lab feedback.", *notes],
            fingerprint=part.digest,
            sources=[base.id],
            conventions=base.conventions,
            window=base.window,
        )
        return draft.finish(description)


def marked_assays(database: Database, dataset_id: str, marker: str) -> set[int]:
    """Return the ids of the assays that `store_extended` put into a dataset."""
    with open_table(database, dataset_id) as table:
        if all(column.name != marker for column in table.columns):
            return set()
        return set(map(int, table.frame.select(marker).collect().to_series().drop_nulls()))
