"""Uploaded files to a stored dataset: a new one, an extension or a correction.

Every file is read to its end before anything is stored.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from softassay.datasets.storing import fingerprint, load, store
from softassay.errors import InvalidInputError
from softassay.schemas.datasets import Dataset, Description, SourceFile
from softassay.settings import Settings
from softassay.signals.durations import format_duration
from softassay.store import datasets
from softassay.store.database import Database, database_of
from softassay.store.dataset_rows import copied_parts
from softassay.tables.joining import read_files
from softassay.tables.logs import holes
from softassay.tables.options import MEGABYTE, Conventions, ReadOptions, SizeLimits
from softassay.tables.storage.parts import read_part
from softassay.tables.storage.read_table import ReadTable
from softassay.tables.storage.scratch import scratch_folder
from softassay.tables.storage.summary import time_of
from softassay.tables.times.zones import on_wall_clock
from softassay.wording import counted, listed

Files = Sequence[tuple[str, Path]]

# Lab sheets and most monthly exports are smaller. A larger file would take more room than all its rows do.
KEPT_BYTES = 20 * MEGABYTE
# Earlier rows settle these only where a later file leaves them open, and one file's mishap is not the next's.
_NOT_INHERITED = ("decimal", "date_order", "encoding", "swapped_dates", "combine")
# Stands for the rows of a dataset that was stored without a list of its files.
_UNLISTED = SourceFile(name="its first files", upload=0, options={}, kept=False)


def store_files(
    settings: Settings,
    files: Files,
    options: ReadOptions | None = None,
    name: str | None = None,
    dataset_id: str | None = None,
) -> Dataset:
    """Store named files as a new dataset."""
    options = options or ReadOptions()
    listing = _listed(files, options, 1)
    with scratch_folder() as folder:
        table = read_files(files, Path(folder), options, _limits(settings), _no_rows(settings))
        others = f" and {len(files) - 1} more" if len(files) > 1 else ""
        description = _described(table, name or files[0][0] + others, files=listing)
        return store(database_of(settings), table.parts, description, dataset_id, [path for _, path in files])


def extend(
    settings: Settings,
    base_id: str,
    files: Files,
    options: ReadOptions,
    reset: Collection[str],
    name: str | None,
) -> Dataset:
    """Store a dataset with the rows of another and of these files, which are read like its last ones."""
    database = database_of(settings)
    base = load(database, base_id)
    earlier = base.files or [_UNLISTED]
    inherited = ReadOptions(**earlier[-1].options)
    options = options.over(inherited, [*_NOT_INHERITED, *reset])
    listing = _listed(files, options, earlier[-1].upload + 1)
    with scratch_folder() as scratch:
        folder = Path(scratch)
        parts = [read_part(path, base.columns, base.sparse) for path in copied_parts(database, base, folder)]
        held = ReadTable(parts, base.columns, [], base.conventions, base.sparse)
        table = read_files(files, folder, options, _limits(settings), held, _named(base))
        if table.parts == held.parts:
            raise InvalidInputError("The dataset already holds every one of these rows. Send newer ones.")
        notes = [f"Added {counted(table.rows - base.rows, 'row')} to the {base.rows:,} of dataset {base.id}."]
        if base.window:
            notes.append("The dataset is aligned, so the new rows are taken as means over the same window.")
        description = _described(
            replace(table, notes=notes + table.notes),
            name or base.name,
            sources=[base.id],
            ancestors=[*(base.ancestors or ([] if base.window else base.sources)), base.id],
            files=[*earlier, *listing],
            window=base.window,
        )
        paths = [*_kept_files(database, base, earlier, folder), *(path for _, path in files)]
        return store(database, table.parts, description, files=paths)


def correct(
    settings: Settings,
    old: Dataset,
    files: Files,
    options: ReadOptions,
    reset: Collection[str],
    name: str | None,
) -> Dataset:
    """Store what all of a dataset's files give with other options. `files` are those that were not kept."""
    if old.window:
        raise InvalidInputError(
            "The dataset is aligned. Correct its log or its lab sheet, and align them again."
        )
    database = database_of(settings)
    with scratch_folder() as scratch:
        folder = Path(scratch)
        originals = _originals(database, old, files, folder)
        table, notes, listing = _no_rows(settings), [], []
        for upload, group in groupby(originals, lambda each: each[0].upload):
            entries = list(group)
            own = options.over(ReadOptions(**entries[0][0].options), reset)
            named = [(file.name, path) for file, path in entries]
            table = read_files(named, folder, own, _limits(settings), table, _named(old))
            notes += table.notes
            listing += _listed(named, own, upload)
        notes.append(
            "This corrects an earlier reading. Whatever was aligned or fitted from that is unchanged."
        )
        table = replace(table, notes=list(dict.fromkeys(notes)))
        description = _described(
            table, name or old.name, sources=old.sources, ancestors=old.ancestors, files=listing
        )
        return store(database, table.parts, description, files=[path for _, path in originals])


def _originals(
    database: Database, dataset: Dataset, sent: Files, folder: Path
) -> list[tuple[SourceFile, Path]]:
    """Return each of a dataset's files, from the database or from among those sent again under its name."""
    listing, spare = dataset.files or [_UNLISTED], list(sent)
    wanted = [file.name for file in listing if not file.kept]
    originals, absent = [], []
    for file, path in zip(listing, _kept_files(database, dataset, listing, folder), strict=True):
        if file.kept:
            originals.append((file, path))
            continue
        if file == _UNLISTED:
            found = [each for each in spare if all(each[0] != other.name for other in listing)]
        else:
            found = [each for each in spare if each[0] == file.name or len(wanted) == len(sent) == 1][:1]
        spare = [each for each in spare if each not in found]
        originals += [(file.model_copy(update={"name": name}), path) for name, path in found]
        absent += [] if found else [file.name]
    if absent:
        raise InvalidInputError(f"Send {listed(absent)} again: the dataset holds no copy.", "files_needed")
    if strangers := {name for name, _ in spare} - {file.name for file in listing}:
        raise InvalidInputError(f"The dataset was not read from {listed(sorted(strangers))}.", "files_needed")
    return originals


def _kept_files(
    database: Database, dataset: Dataset, listing: Sequence[SourceFile], folder: Path
) -> list[Path]:
    """Return a path for each file, at which those that were kept now lie."""
    paths = [folder / f"kept-{number}" for number in range(len(listing))]
    for number, file in enumerate(listing):
        if file.kept:
            with database.read() as connection:
                paths[number].write_bytes(datasets.file(connection, dataset.id, number))
    return paths


def _listed(files: Files, options: ReadOptions, upload: int) -> list[SourceFile]:
    if not files:
        raise InvalidInputError("The form holds no file.", "no_file")
    given = options.model_dump(exclude_defaults=True)
    return [
        SourceFile(name=name, upload=upload, options=given, kept=path.stat().st_size <= KEPT_BYTES)
        for name, path in files
    ]


def _named(dataset: Dataset) -> set[str]:
    """Return the columns that some file of the dataset has, though another may not."""
    stated = {
        name
        for file in dataset.files
        for kind in ("number", "category", "time")
        for name in file.options.get(kind, ())
    }
    return stated | {column.name for column in dataset.columns}


def _limits(settings: Settings) -> SizeLimits:
    return SizeLimits(bytes=settings.max_upload_bytes, columns=settings.max_columns)


def _no_rows(settings: Settings) -> ReadTable:
    return ReadTable([], (), [], Conventions(timezone=settings.timezone))


def _described(table: ReadTable, name: str, **more: Any) -> Description:
    return Description(
        name=name,
        rows=table.rows,
        columns=table.columns,
        notes=table.notes + _on_holes(table),
        fingerprint=fingerprint(table.parts),
        changes=list(table.changes),
        conventions=table.conventions,
        sparse=table.sparse,
        **more,
    )


def _on_holes(table: ReadTable) -> list[str]:
    time = time_of(table.columns)
    if not (found := holes(table.table(), time.name) if time else []):
        return []
    longest = max(found, key=lambda hole: hole[1] - hole[0])
    start, end = on_wall_clock(pl.Series(longest), table.conventions.timezone)
    hours = round((longest[1] - longest[0]).total_seconds() / 3600)
    return [
        f"The log has {counted(len(found), 'hole')} without any row. The longest lasts "
        f"{format_duration(3600 * hours)}, from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}."
    ]
