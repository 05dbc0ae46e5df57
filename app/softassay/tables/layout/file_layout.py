"""Which of a file's columns become the table's, and what the others say about them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import get_args

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells import vocabulary
from softassay.tables.cells.congeners import are_congeners, congener
from softassay.tables.cells.time_formats import ZONE
from softassay.tables.columns import Kind
from softassay.tables.formats.grid import Batches, Grid
from softassay.tables.layout.header import Header, counts_rows
from softassay.tables.layout.long_layout import Roles, find_roles
from softassay.tables.layout.qualifiers import with_flags, with_limits, with_units
from softassay.tables.layout.sources import ColumnSource, tidy, unique_names
from softassay.tables.layout.statuses import with_statuses
from softassay.tables.layout.time_columns import with_times
from softassay.tables.options import ReadOptions
from softassay.wording import listed, quoted

_ZONE_TITLE = re.compile(
    r"(?i:time ?zone|zeitzone|times (?:are )?in)[\s:=]+(\S.{0,60})"
    rf"|(?i:\btimes?)\D{{1,20}}?({ZONE.pattern})"
)


@dataclass(frozen=True)
class FileLayout:
    """The table's columns, how many fields a row may have, and the rows.

    `roles` are those of a long table, `analytes` the column that lists congeners, and `where` picks rows.
    """

    header: Header
    sources: list[ColumnSource]
    width: int
    batches: Batches
    where: pl.Expr | None
    roles: Roles | None
    analytes: str | None
    notes: list[str]

    @property
    def series(self) -> list[ColumnSource]:
        """The columns of tags and lines, each of which has a clock of its own."""
        return [*([self.roles.tag] if self.roles else []), *(each for each in self.sources if each.is_place)]


def find_layout(grid: Grid, header: Header, options: ReadOptions, excused: Collection[str]) -> FileLayout:
    """Name the columns, and attach times of day, flags, statuses and units to those that they complete.

    An option may name a column that is `excused`, though this file lacks it.
    """
    notes = list(header.notes)
    width = _width(grid, header)
    given = [tidy(name) for name in header.names[:width]]
    names = unique_names(given, notes)
    _check_names(options, names, excused)
    where = _where(options.where, names)
    batches = Batches(grid, header.first_line, width)
    first = batches.first if where is None else batches.first.filter(where)
    sources = []
    for index, name in enumerate(names):
        sample = [row.cells[index] for row in header.data if index < len(row.cells) and row.cells[index]]
        unit = header.units[index] or _unit_in(name)
        sources.append(
            ColumnSource(
                index, name, unit, sample, first[str(index)], bool(given[index]), _kind(name, options)
            )
        )
    if any(given) and not given[0] and len(sources) > 1 and counts_rows(sources[0].sample):
        notes.append("Left out the first column, which has no name and numbers the rows.")
        del sources[0]
    elif header.has_row_names and sources[0].mostly("number") and not sources[0].kind:
        sources[0] = replace(sources[0], kind="category")
    sources = _with_zones(with_times(sources, grid, options, notes), grid, header)
    sources = with_limits(with_flags(sources, [row.cells for row in header.data], notes))
    analytes = next((each.name for each in sources if options.teq != "none" and _lists_congeners(each)), None)
    roles = None if analytes else find_roles(sources, options, notes)
    if roles:
        sources = roles.sources
    elif options.layout != "wide":
        sources = with_statuses(sources, options)
        sources = sources if analytes else with_units(sources, notes)
    return FileLayout(header, sources, width, batches, where, roles, analytes, notes)


def _width(grid: Grid, header: Header) -> int:
    """Count the fields. A separator that ends the header makes no column, unless rows fill it in step."""
    width = len(header.names)
    fits = all(len(row.cells) <= width for row in header.data)
    while width > 1 and not header.names[width - 1] and not grid.typed:
        if (fits or not header.rows) and any(any(row.cells[width - 1 : width]) for row in header.data):
            break
        width -= 1
    return width if header.rows or width == len(header.names) else len(header.names)


def _check_names(options: ReadOptions, names: list[str], excused: Collection[str]) -> None:
    for kind in get_args(Kind):
        if unknown := [name for name in getattr(options, kind) if name not in names and name not in excused]:
            raise InvalidInputError(
                f"The file has no column {listed(unknown)}. Its columns are {listed(names, 30)}.",
                "unclear_kind",
                Fix(kind, say="Check {}."),
            )


def _where(conditions: list[str], names: list[str]) -> pl.Expr | None:
    """Return the test for rows such as `Unit ID=B1`. Two conditions on one column allow either."""
    allowed: dict[str, list[str]] = {}
    for condition in conditions:
        name = max((name for name in names if condition.startswith(f"{name}=")), key=len, default=None)
        if name is None:
            raise InvalidInputError(
                f"{quoted(condition)} names none of the columns {listed(names, 30)}.",
                "unclear_layout",
                Fix("where", say="Write {} as COLUMN=CELL."),
            )
        allowed.setdefault(str(names.index(name)), []).append(condition[len(name) + 1 :].strip())
    tests = [pl.col(key).str.strip_chars().fill_null("").is_in(cells) for key, cells in allowed.items()]
    return pl.all_horizontal(tests) if tests else None


def _unit_in(name: str) -> str | None:
    match = re.search(r"\[([^][]+)\]$|\(([^()]+)\)$", name)
    inner = match and (match[1] or match[2]).strip()
    return inner if inner and len(inner) > (inner != "%") and vocabulary.UNIT.fullmatch(inner) else None


def _kind(name: str, options: ReadOptions) -> Kind | None:
    kinds: tuple[Kind, ...] = get_args(Kind)
    return next((kind for kind in kinds if name in getattr(options, kind)), None)


def _with_zones(sources: list[ColumnSource], grid: Grid, header: Header) -> list[ColumnSource]:
    """Give each time column the words that name its zone: in its header, a column of zones, or a title."""
    above = header.rows[0].line if header.rows else header.first_line
    titles = (" ".join(row.cells) for row in grid.head if row.line < above)
    for_all = [", ".join(each.levels) for each in sources if _holds_zones(each)]
    for_all += [match[1] or match[2] for title in titles if (match := _ZONE_TITLE.search(title))]
    zoned = []
    for source in sources:
        if source.holds_times:
            own = [text for each in source.inputs for text in (each.name, header.units[each.index])]
            found = [source.zone or "", *(match[0] for text in own if (match := ZONE.search(text))), *for_all]
            source = replace(source, zone=next(filter(None, map(str.strip, found)), None))
        zoned.append(source)
    return zoned


def _holds_zones(source: ColumnSource) -> bool:
    if vocabulary.ZONE_NAME.fullmatch(source.name):
        return True
    return not source.kind and bool(source.sample) and all(map(ZONE.fullmatch, source.sample))


def _lists_congeners(source: ColumnSource) -> bool:
    return not source.mostly("number") and any(map(congener, source.sample)) and are_congeners(source.levels)
