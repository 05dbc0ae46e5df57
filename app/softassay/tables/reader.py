"""One file to a clean table, written as parts.

Kinds, decimal marks and the date order depend on every row, but memory holds only a batch. So the first rows
give a plan, and one pass converts by it while gathering evidence. Only a file that proves the plan wrong is
read again.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import get_args

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables import verdict
from softassay.tables.cells.meaning import read_cell
from softassay.tables.codes import Codes
from softassay.tables.columns import Column, Kind
from softassay.tables.formats.opening import open_grid
from softassay.tables.lab.basis import at_reference_oxygen, in_units
from softassay.tables.lab.teq import with_teq
from softassay.tables.layout.body import Body
from softassay.tables.layout.file_layout import FileLayout, find_layout
from softassay.tables.layout.header import find_header, no_rows
from softassay.tables.layout.long_layout import Pivot, Roles
from softassay.tables.layout.sideways import upright
from softassay.tables.layout.sources import ColumnSource
from softassay.tables.options import Conventions, ReadOptions, SizeLimits
from softassay.tables.storage.parts import Part, scan, write_part
from softassay.tables.storage.read_table import ReadTable
from softassay.tables.storage.summary import combined
from softassay.tables.survey import Context, ReadingPlan, Survey
from softassay.wording import counted

# Enough to show each column's kind, and too few to cost time.
_TRIAL_ROWS = 200
# A pass can correct the kinds, then the marks and the date order; one that still changes never settles.
_MOST_PASSES = 4
_Write = Callable[[pl.DataFrame], Part]


def read_file(
    path: Path,
    folder: Path,
    options: ReadOptions,
    limits: SizeLimits,
    earlier: Conventions,
    kinds: Mapping[str, Kind] | None = None,
    known: Sequence[Column] = (),
    excused: Collection[str] = (),
) -> ReadTable:
    """Read a file into parts in `folder`.

    `earlier`, `kinds` and `known` describe the log's earlier rows. The options may name columns that are
    `excused`, though this file lacks them.
    """
    grid = open_grid(path, folder, options, limits, earlier.encoding)
    limits.check_shape(1, max((len(row.cells) for row in grid.head), default=1) - 1)
    grid = upright(grid, options, limits)
    layout = find_layout(grid, find_header(grid, options), options, excused)
    limits.check_shape(1, layout.width)
    sources = (
        layout.sources if layout.roles else [_with_known_kind(each, kinds or {}) for each in layout.sources]
    )
    context = Context(grid, sources, options, earlier, layout.series)
    codes = Codes(folder, known, options, sparse=bool(layout.roles))
    # In a list of tags or congeners, a value can be judged only among those of its own tag.
    is_list = layout.roles or layout.analytes
    reading = _converted(context, layout, partial(write_part, folder=folder) if is_list else codes.write)
    if layout.roles:
        reading = _widened(reading, layout.roles, limits, codes)
    if not layout.analytes:
        parts, columns = codes.settled(reading.parts, reading.columns)
        reading = replace(reading, parts=parts, columns=columns, notes=reading.notes + codes.notes)
    reading = with_teq(reading, layout.analytes, options, limits)
    return in_units(at_reference_oxygen(reading, options), options.mass_unit, known)


def _with_known_kind(source: ColumnSource, kinds: Mapping[str, Kind]) -> ColumnSource:
    """Keep labels such as 1 and 2 as text where earlier rows had A and B."""
    is_label = not source.kind and kinds.get(source.name) == "category"
    return replace(source, kind="category") if is_label else source


def _converted(context: Context, layout: FileLayout, write: _Write) -> ReadTable:
    """Convert the rows as they stand in the file, and refuse what stays in doubt."""
    survey, body, parts = _settled(context, layout, write)
    for status in body.statuses.values():
        status.check()
    verdict.check(survey)
    columns = verdict.annotated(survey, combined([(part.columns, part.rows) for part in parts]))
    rows = sum(part.rows for part in parts)
    unused = {source.name for source in context.sources if not source.is_named}
    columns = tuple(each for each in columns if each.name not in unused or each.missing < rows or each.gaps)
    described = tuple(column for column in columns if not layout.roles or column.kind != "category")
    notes = [*context.grid.notes.values(), *layout.notes, *body.notes(), *verdict.notes(survey, described)]
    return ReadTable(parts, columns, notes, verdict.conventions(survey))


def _settled(context: Context, layout: FileLayout, write: _Write) -> tuple[Survey, Body, list[Part]]:
    survey = None
    for _ in range(_MOST_PASSES):
        body = Body(context.grid, layout, context.options)
        batches = _ahead(iter(body))
        if (first := next(batches, None)) is None:
            raise no_rows()
        before = survey or _trial(context, first)
        survey = Survey(context, before.revised(), before)
        parts = _written(map(survey.convert, chain([first], batches)), write)
        if survey.revised() == survey.plan:
            return survey, body, parts
        for part in parts:
            with suppress(OSError):  # Windows may still hold it; the folder goes later
                part.path.unlink()
    raise InvalidInputError(
        "Some columns mix numbers, times and text so evenly that their kind is unclear.",
        "unclear_kind",
        *(Fix(kind, say=f"Name the {kind} columns in {{}}.") for kind in get_args(Kind)),
    )


def _trial(context: Context, batch: pl.DataFrame) -> Survey:
    """Try the likeliest plan on rows from all over the first batch."""
    kinds: dict[str, Kind] = {
        source.key: source.kind or ("time" if source.holds_times else "number") for source in context.sources
    }
    has_commas = any(
        read_cell(text).proves == "," for source in context.sources for text in source.sample[:5]
    )
    mark = context.options.decimal or ("," if has_commas else ".")
    trial = Survey(context, ReadingPlan(kinds, dict.fromkeys(kinds, mark)))
    trial.convert(batch.gather_every(max(1, batch.height // _TRIAL_ROWS)))
    return trial


def _ahead(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Read each batch while the one before is being converted."""
    with ThreadPoolExecutor(1) as reader:
        pending = reader.submit(next, batches, None)
        while (batch := pending.result()) is not None:
            pending = reader.submit(next, batches, None)
            yield batch


def _written(frames: Iterable[pl.DataFrame], write: _Write) -> list[Part]:
    """Write each frame while the next is being converted."""
    parts: list[Future[Part]] = []
    with ThreadPoolExecutor(1) as writer:
        for frame in frames:
            if parts:
                parts[-1].result()
            parts.append(writer.submit(write, frame))
    return [part.result() for part in parts]


def _widened(long: ReadTable, roles: Roles, limits: SizeLimits, codes: Codes) -> ReadTable:
    if next(column.kind for column in long.columns if column.name == roles.time.name) != "time":
        raise InvalidInputError(
            f"Column {roles.time.name!r} must hold times.",
            "unclear_layout",
            Fix("layout", "wide", say="Correct it, or give {}."),
        )
    pivot = Pivot(scan([part.path for part in long.parts], long.columns), roles, limits)
    if not pivot.count:
        cause = f"No row has both a tag in {roles.tag.name!r} and a time."
        raise InvalidInputError(cause, "no_rows", Fix("layout", "wide", say="To keep the rows, give {}."))
    parts = _written(pivot.frames(), codes.write)
    columns = tuple(
        column.model_copy(update={"unit": pivot.units.get(column.name)})
        for column in combined([(part.columns, part.rows) for part in parts])
    )
    notes = [*long.notes, *pivot.notes]
    if lost := long.rows - pivot.count:
        notes.append(f"Left out {counted(lost, 'row')} without a tag or a time.")
    return ReadTable(parts, columns, notes, long.conventions, sparse=True)
