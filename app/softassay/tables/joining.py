"""Several files, or a stored table and new files, as one log."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from softassay.errors import Fix, InvalidInputError, SoftassayError
from softassay.tables.columns import Kind
from softassay.tables.merging import merged
from softassay.tables.options import ReadOptions, SizeLimits
from softassay.tables.reader import read_file
from softassay.tables.storage.read_table import ReadTable
from softassay.tables.storage.summary import time_of
from softassay.wording import listed, quoted

# Exports of one plant's tags are about as dense as each other. A lab's rows lie much further apart.
_STEPS_APART = 3


def read_files(
    files: Sequence[tuple[str, Path]],
    folder: Path,
    options: ReadOptions,
    limits: SizeLimits,
    held: ReadTable,
    excused: Collection[str] = (),
) -> ReadTable:
    """Return the `held` rows and those of the named files, with columns matched by name.

    The options may name columns that are `excused`, though a file lacks them.
    """
    whole, first_new = held, len(held.parts)
    notes: dict[str, list[str]] = {}
    starts: list[datetime | float | None] = []
    for name, path in files:
        kinds: dict[str, Kind] = {each.name: each.kind for each in whole.columns if each.missing < whole.rows}
        try:
            reading = read_file(
                path, folder, options, limits, whole.conventions, kinds, whole.columns, excused
            )
            if whole.parts:
                # Files that are chosen together by mistake are of two lines, or a log and its lab sheet.
                is_meant = bool(options.combine or held.parts)
                matched = _matched(reading, whole, kinds, options, is_meant)
                whole = merged(whole, matched, may_revise=is_meant)
            else:
                whole = reading
            limits.check_shape(whole.rows, len(whole.columns))
        except SoftassayError as error:
            raise error.within(f"{quoted(name)}: ") if len(files) > 1 else error from None
        for note in whole.notes:
            notes.setdefault(note, []).append(name)
        time = time_of(reading.columns)
        starts += [time.min if time else None] * (len(whole.parts) - first_new - len(starts))
    parts = whole.parts
    # The rows of `changes` are counted as the parts stand.
    if None not in starts and not whole.changes:
        order = sorted(range(len(starts)), key=starts.__getitem__)  # type: ignore[arg-type]
        parts = parts[:first_new] + [parts[first_new + at] for at in order]
    said = [note if len(names) == len(files) else f"{listed(names)}: {note}" for note, names in notes.items()]
    return replace(whole, parts=parts, notes=said)


def _matched(
    reading: ReadTable, held: ReadTable, kinds: dict[str, Kind], options: ReadOptions, is_meant: bool
) -> ReadTable:
    """Refuse columns that cannot continue the held ones, and note those that come or go."""
    before = {column.name: column for column in held.columns}
    new = [column.name for column in reading.columns if column.name not in before]
    absent = sorted(before.keys() - {column.name for column in reading.columns})
    time = time_of(held.columns)
    lookalikes = {name.casefold() for name in new} & {name.casefold() for name in absent}
    if len(new) == len(reading.columns) or (time and time.name in absent) or lookalikes:
        others = f" and {listed(new)} are new" if new else ""
        raise InvalidInputError(
            f"The columns do not match the earlier rows: {listed(absent)} are missing{others}. Give them the "
            "same names or, if these are a log and a lab sheet, upload each alone and align them.",
            "other_columns",
        )
    is_unlike = (new and absent) if is_meant else (new or absent)
    if is_unlike and not options.combine and _differ_in_pace(reading, held):
        raise InvalidInputError(
            f"The files differ in their intervals, and only one has {listed([*new, *absent])}. If the two "
            "are a log and a lab sheet, upload each alone and align them.",
            "other_columns",
            Fix("combine", "true", say="If both are logs, give {}."),
        )
    _check_basis(reading, held)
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
                "in the earlier rows. Convert it, or spell the units alike.",
                "other_columns",
            )
    notes = [f"New columns, with gaps in the earlier rows: {listed(new)}."] if new else []
    notes += [f"Absent columns, read as gaps: {listed(absent)}."] if absent else []
    return replace(reading, notes=reading.notes + notes)


def _differ_in_pace(one: ReadTable, other: ReadTable) -> bool:
    steps = []
    for each in (one, other):
        if (time := time_of(each.columns)) is None:
            return False
        times = each.table().frame.select(time.name).collect().to_series().drop_nulls().unique().sort()
        steps.append(times.diff().dt.total_seconds(fractional=True).median())
    if None in steps:  # a single row beside a log
        return steps != [None, None]
    return bool(max(steps) >= _STEPS_APART * min(steps))  # type: ignore[type-var, operator]


def _check_basis(reading: ReadTable, held: ReadTable) -> None:
    for option in ("teq", "oxygen_reference"):
        if (earlier := getattr(held.conventions, option)) != getattr(reading.conventions, option):
            say = "Leave out {}, or correct the whole dataset." if earlier is None else "Give {}."
            raise InvalidInputError(
                "These results would be on another basis than the earlier ones.",
                "other_columns",
                Fix(option, *([] if earlier is None else [earlier]), say=say),
            )
