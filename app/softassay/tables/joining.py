"""Several files, or a stored table and new files, as one log."""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl

from softassay.errors import Fix, InvalidInputError, SoftassayError
from softassay.tables.columns import Column, Kind
from softassay.tables.options import Conventions, ReadOptions, SizeLimits
from softassay.tables.reader import ReadTable, read_file
from softassay.tables.storage.parts import Part, recounted, scan, write_part
from softassay.tables.storage.summary import combined
from softassay.tables.table import Table
from softassay.wording import counted, listed, quoted


def read_files(
    files: Sequence[tuple[str, Path]],
    folder: Path,
    options: ReadOptions,
    limits: SizeLimits,
    earlier: Conventions,
    base: Table | None = None,
) -> ReadTable:
    """Read named files, matching their columns by name, and return the rows that `base` lacks."""
    tables = [base] if base else []
    readings: list[ReadTable] = []
    notes: dict[str, list[str]] = {}
    known, rows = (base.columns, base.rows) if base else ((), 0)
    for name, path in files:
        kinds: dict[str, Kind] = {column.name: column.kind for column in known if column.missing < rows}
        try:
            reading = read_file(path, folder, options, limits, earlier, kinds, known)
            if tables:
                reading = _without_repeats(_matched(reading, known, kinds), tables)
            limits.check_shape(
                rows + reading.rows, len({column.name for column in (*known, *reading.columns)})
            )
        except SoftassayError as error:
            raise error.within(f"{quoted(name)}: ") if len(files) > 1 else error from None
        for note in reading.notes:
            notes.setdefault(note, []).append(name)
        earlier = reading.conventions
        if reading.rows:
            tables.append(reading.table())
            readings.append(reading)
            known, rows = combined([(known, rows), (reading.columns, reading.rows)]), rows + reading.rows
    if not readings:
        raise InvalidInputError("The dataset already holds every one of these rows. Send newer ones.")
    starts = [time.min for reading in readings if (time := _time_of(reading.columns))]
    if len(starts) == len(readings):
        readings = [reading for _, reading in sorted(zip(starts, readings, strict=True), key=itemgetter(0))]
    return ReadTable(
        [part for reading in readings for part in reading.parts],
        combined([(reading.columns, reading.rows) for reading in readings]),
        [note if len(names) == len(files) else f"{listed(names)}: {note}" for note, names in notes.items()],
        earlier,
        any(reading.sparse for reading in readings),
    )


def _time_of(columns: Sequence[Column]) -> Column | None:
    return next((column for column in columns if column.kind == "time" and column.min), None)


def _matched(reading: ReadTable, known: Sequence[Column], kinds: dict[str, Kind]) -> ReadTable:
    """Refuse columns that cannot continue the known ones, and note those that come or go."""
    before = {column.name: column for column in known}
    new = [column.name for column in reading.columns if column.name not in before]
    absent = list(before.keys() - {column.name for column in reading.columns})
    time = _time_of(known)
    lookalikes = {name.casefold() for name in new} & {name.casefold() for name in absent}
    if len(new) == len(reading.columns) or (time and time.name in absent) or lookalikes:
        raise InvalidInputError(
            f"The columns do not match the earlier rows: {listed(sorted(absent))} are missing"
            + f" and {listed(new)} are new" * bool(new)
            + ". Give them the same names."
        )
    for column in reading.columns:
        if column.missing < reading.rows and kinds.get(column.name, column.kind) != column.kind:
            raise InvalidInputError(
                f"Column {quoted(column.name)} is a {column.kind} here, but a {kinds[column.name]} in the "
                "earlier rows.",
                "other_columns",
                Fix(kinds[column.name], column.name, say="Correct it, or give {}."),
            )
        unit = before[column.name].unit if column.name in before else None
        if unit and column.unit and unit != column.unit:
            raise InvalidInputError(
                f"Column {quoted(column.name)} is in {quoted(column.unit)} here, but in {quoted(unit)} "
                "in the earlier rows. Convert it, or spell the units alike."
            )
    notes = [f"New columns, with gaps in the earlier rows: {listed(new)}."] * bool(new)
    notes += [f"Absent columns, read as gaps: {listed(sorted(absent))}."] * bool(absent)
    return replace(reading, notes=reading.notes + notes)


def _without_repeats(reading: ReadTable, tables: Sequence[Table]) -> ReadTable:
    """Drop rows that are already held: exports overlap at midnight, and a lab sheet is sent whole again."""
    parts, clashes = [], 0
    for part in reading.parts:
        kept, count = _new_rows(part, reading, tables)
        clashes += count
        parts += [kept] if kept else []
    rows = sum(part.rows for part in parts)
    notes = [f"Left out {counted(reading.rows - rows, 'row')} that the earlier rows already hold."] * (
        rows < reading.rows
    )
    if clashes:
        notes.append(f"Kept {counted(clashes, 'row')} with the time of an earlier row but other values.")
    columns = recounted(reading.columns, parts) if parts else ()
    return replace(reading, parts=parts, columns=columns, notes=reading.notes + notes)


def _new_rows(part: Part, reading: ReadTable, tables: Sequence[Table]) -> tuple[Part | None, int]:
    """Return the part without repeated rows, and how many of the others share a time with an earlier row."""
    time = _time_of(part.columns)
    frame, clashes = None, 0
    for table in tables:
        theirs = {column.name: column for column in table.columns}
        if time and time.name in theirs and _are_apart(time, theirs[time.name]):
            continue
        shared = [
            each.name
            for each in reading.columns
            if each.name in theirs and each.kind == theirs[each.name].kind
        ]
        near = table.log
        if time and time.name in shared:
            near = near.filter(pl.col(time.name).is_between(time.min, time.max).fill_null(True))
        # With only a time in common, these are other tags and not the same rows.
        if set(shared) <= {time and time.name}:
            continue
        frame = scan([part.path], reading.columns).collect() if frame is None else frame
        row = pl.struct(shared).hash()
        frame = frame.filter(~row.is_in(near.select(row).collect(engine="streaming").to_series().implode()))
        if time and time.name in shared:
            clashes += int(
                frame[time.name].is_in(near.select(time.name).collect().to_series().implode()).sum()
            )
    if frame is None or frame.height == part.rows:
        return part, clashes
    return (write_part(frame, part.path.parent, reading.sparse) if frame.height else None), clashes


def _are_apart(one: Column, other: Column) -> bool:
    """Whether no time of one column can be in the other."""
    ends: list[Any] = [one.min, one.max, other.min, other.max]
    if None in ends or one.kind != other.kind or (one.missing and other.missing):
        return False
    return bool(ends[1] < ends[2] or ends[3] < ends[0])
