"""Find the names, the units and the first row of data among a file's first rows."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells import vocabulary
from softassay.tables.cells.meaning import read_cell
from softassay.tables.formats.grid import Grid, Row
from softassay.tables.options import ReadOptions
from softassay.wording import counted, listed, quoted

# In a spectrum of thousands of columns, the first tell as much as all.
_JUDGED_COLUMNS = 200
# A recorder describes its channels in about ten rows. More rows without numbers are readings that failed.
_MOST_HEADER_ROWS = 20


@dataclass(frozen=True)
class Header:
    """Names and units by position, "" where there is none; the header's own rows; the first rows of data."""

    names: list[str]
    units: list[str]
    first_line: int
    data: list[Row]
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_row_names: bool = False


def no_rows() -> InvalidInputError:
    """Return the refusal for a file without data."""
    return InvalidInputError(
        "The file has no rows of data. Check the period of the export.",
        "no_rows",
        Fix("header_row", say="If it has data, give {}."),
        Fix("sheet", say="In a workbook, check {}."),
    )


def find_header(grid: Grid, options: ReadOptions) -> Header:
    """Split the head into titles, header and data."""
    header_row = options.header_row
    if not grid.head:
        raise no_rows()
    if grid.names is not None:
        return Header(grid.names, [""] * len(grid.names), 1, grid.head)
    body = _Body(grid.head)
    if header_row and grid.head[0].line != header_row:
        raise InvalidInputError(
            f"{grid.place.capitalize()} {header_row} is empty.",
            "unclear_layout",
            Fix("header_row", say="Check {}."),
        )
    at = None if header_row == 0 else 0 if header_row else body.names_row()
    if at is None and header_row is None and len(grid.head) == 1:
        raise no_rows()
    if at is None:
        data = grid.head[0 if header_row == 0 else body.first_data_row() :]
        widths = [len(row.cells) for row in data]
        blank = [""] * max(widths, key=widths.count)
        notes = [*_above(grid, data[0]), "There is no header, so columns are named by their place."]
        return Header(blank, blank, data[0].line, data, notes=notes)
    return _with_unnamed_column(_header_at(grid, body, at, options.units_row), grid, options.unnamed_column)


def _header_at(grid: Grid, body: "_Body", at: int, units_row: int | None) -> Header:
    row = grid.head[at]
    names = [row.cells[0].removeprefix("# ").removeprefix("// "), *row.cells[1:]]
    if at and grid.head[at - 1].line == row.line - 1 and len(above := grid.head[at - 1].cells) == len(names):
        if sum(map(bool, above)) > 1:
            # Names that repeat, such as Time and Value under each tag, are told apart by the upper row.
            copies = Counter(names)
            groups: Iterable[str] = accumulate(above, lambda group, cell: cell or group)
            names = [
                f"{group} {name}".strip() if name and copies[name] > 1 else name
                for name, group in zip(names, groups, strict=True)
            ]
        # A name that is merged over two header rows stands in the upper one.
        names = [
            name or upper * (sum(map(bool, above)) > 1) for name, upper in zip(names, above, strict=True)
        ]
    end = at + 1
    while end < len(grid.head) and (
        body.holds_units(grid.head[end]) or body.continues_header(grid.head[end])
    ):
        end += 1
        if end - at > _MOST_HEADER_ROWS:
            break
    if end == len(grid.head):
        raise no_rows()
    units_at = _units_row(
        grid, [each for each in grid.head[at + 1 : end] if body.holds_units(each)], units_row
    )
    units = [_unit(cell) for cell in (units_at.cells if units_at else []) + [""] * len(names)][: len(names)]
    notes = _above(grid, row) + [
        f"{grid.place.capitalize()} {below.line} holds the units."
        if below is units_at
        else f"Passed over {grid.place} {below.line}, which is part of the header."
        for below in grid.head[at + 1 : end]
    ]
    data = [row for row in grid.head[end:] if not re.fullmatch(vocabulary.LOGGER_EVENT, row.cells[0])]
    return Header(names, units, grid.head[end].line, data, grid.head[at:end], notes)


def _units_row(grid: Grid, rows: list[Row], stated: int | None) -> Row | None:
    """Return the header's row of units. Two that disagree leave it open which the numbers are in."""
    if stated:
        return next((row for row in grid.head if row.line == stated), None)
    for upper, lower in pairwise(rows):
        for pair in zip(upper.cells, lower.cells, strict=False):
            if _unit(pair[0]) != _unit(pair[1]) and all(map(vocabulary.SURE_UNIT.fullmatch, pair)):
                raise InvalidInputError(
                    f"{grid.place.capitalize()}s {upper.line} and {lower.line} both hold units: "
                    f"{listed(pair)}.",
                    "unclear_unit",
                    Fix("units_row", upper.line, lower.line),
                )
    return max(
        rows, key=lambda row: sum(1 for _ in filter(vocabulary.SURE_UNIT.fullmatch, row.cells)), default=None
    )


def _with_unnamed_column(header: Header, grid: Grid, stated: str | None) -> Header:
    """Rows that all have a field more than the header lack a name. R writes its row names so."""
    width = len(header.names)
    rows = [row.cells for row in header.data if len(row.cells) > 1]
    is_short = rows and all(len(row) == width + 1 for row in rows) and any(row[-1] for row in rows)
    if not is_short or not header.names[-1]:
        return header
    if stated == "last":
        return replace(header, names=[*header.names, ""], units=[*header.units, ""])
    if not stated and not _are_row_names(header.names[0], rows, grid.separator):
        raise InvalidInputError(
            f"Line {header.first_line} has more fields than the header's {counted(width, 'name')}, and so "
            "has every other. If a cell holds the separator, put quotes round it.",
            "unclear_layout",
            Fix("unnamed_column", "first", "last", say="If a name is missing, give {}."),
        )
    note = "The header is one name short, so the first column is taken for the names of the rows."
    shifted = {"names": ["", *header.names], "units": ["", *header.units], "notes": [*header.notes, note]}
    return replace(header, has_row_names=True, **shifted)  # type: ignore[arg-type]


def _are_row_names(first_name: str, rows: list[list[str]], separator: str | None) -> bool:
    """Whether the first cells count the rows, though the first name is not that of a counter."""
    if vocabulary.BESIDE_RESULT_NAME.fullmatch(first_name) or vocabulary.TIME_NAME.fullmatch(first_name):
        return False
    # Decimal commas without quotes would also add a field to each row.
    may_be_split = separator == "," and not any("." in cell for row in rows for cell in row)
    return counts_rows([row[0] for row in rows]) and not may_be_split


def counts_rows(cells: list[str]) -> bool:
    """Whether these cells number their rows, from 0 or 1."""
    return len(cells) > 1 and any(cells == [str(n + first) for n in range(len(cells))] for first in (0, 1))


def _above(grid: Grid, first: Row) -> list[str]:
    titles = [row for row in grid.head if row.line < first.line]
    if not titles:
        return []
    start = next(cell for cell in titles[0].cells if cell)
    return [f"Passed over {counted(len(titles), grid.place)} above the table, starting with {quoted(start)}."]


def _unit(cell: str) -> str:
    unit = cell[1:-1].strip() if re.fullmatch(r"\(.*\)|\[.*\]", cell) else cell
    return "" if unit in ("-", "–") else unit


def _is_dashes(row: Row) -> bool:
    return len(row.cells) > 1 and set(row.cells) <= {"", "-"}


def _is_axis(row: Row, later: list[Row]) -> bool:
    """Whether a row of numbers runs one way, and stands apart from the rows below as their scale would."""

    def numbers(cells: list[str]) -> list[float]:
        return [
            value for cell in cells[1:_JUDGED_COLUMNS] if (value := read_cell(cell).value(".")) is not None
        ]

    axis, below = numbers(row.cells), [value for other in later for value in numbers(other.cells)]
    steps = [after - before for before, after in pairwise(axis)]
    if len(axis) < 3 or not below or len({step > 0 for step in steps}) > 1:
        return False
    # No row of readings goes up in so many even steps.
    if len(steps) >= 7 and steps[0] and all(math.isclose(step, steps[0], rel_tol=0.01) for step in steps):
        return True
    has_corner = not row.cells[0] and all(other.cells[0] for other in later)
    return len(set(axis)) == len(axis) and (has_corner or min(axis) > 10 * max(map(abs, below)))


class _Body:
    """What the rows of data look like, judged by the later rows of the head."""

    def __init__(self, head: list[Row]) -> None:
        self._head = head
        self._sorts = {
            row.line: [read_cell(cell).sort for cell in row.cells[:_JUDGED_COLUMNS]] for row in head
        }
        valued = [sorts for sorts in self._sorts.values() if {"number", "time", "clock"} & set(sorts)]
        later = valued[len(valued) // 2 :] or list(self._sorts.values())
        self._times: list[int] = []
        self._values: list[int] = []
        for index in range(max(map(len, later))):
            sorts = [row[index] for row in later if index < len(row)]
            values = sum(sort in ("number", "time", "clock") for sort in sorts)
            if values and values + sorts.count("status") >= sorts.count("word") + sorts.count("garbled"):
                self._values.append(index)
                if 2 * sorts.count("time") > values:
                    self._times.append(index)
        filled = sorted(len(row) - row.count("empty") for row in later)
        self._usual, self._width = filled[len(filled) // 2], max(map(len, later))

    def names_row(self) -> int | None:
        """Return the index of the row with the names, if there is one."""
        if not self._values:
            return next(at for at, row in enumerate(self._head) if self._filled(row) >= self._usual)
        first = self.first_data_row()
        labels = [at for at in range(first) if self._is_label(self._head[at])]
        if not labels:
            return first if self._has_odd_name(first) else None
        # Export details stand apart from the header, above an empty line.
        run = labels[-1:]
        for at in reversed(labels[:-1]):
            apart = self._head[run[0]].line - self._head[at].line > run[0] - at
            if apart and not all(self.holds_units(self._head[below], surely=True) for below in run):
                break
            run.insert(0, at)
        return max(run, key=lambda at: self._merit(self._head[at], at == run[0]))

    def first_data_row(self) -> int:
        """Return the index of the first row that is plainly data."""
        return next((at for at, row in enumerate(self._head) if self._is_data(row)), 0)

    def holds_units(self, row: Row, surely: bool = False) -> bool:
        """Tell a row of units from a row of status texts or, with `surely`, from names such as T and H."""
        cells = [
            row.cells[at]
            for at in self._values
            if at < len(row.cells) and row.cells[at] not in ("", "-", "1")
        ]
        if any(read_cell(cell).is_value for cell in cells):
            return False
        units = [cell for cell in cells if vocabulary.UNIT.fullmatch(cell) and read_cell(cell).is_text]
        if surely:
            return 2 * len(units) > len(cells) and not all(
                len(unit) == 1 and unit.isalpha() for unit in units
            )
        return bool(units) and 3 * len(units) >= len(cells)

    def continues_header(self, row: Row) -> bool:
        """Whether a row below the names describes the columns, or rules the header off."""
        if all(re.fullmatch("(:?[-=]{3,}:?)?", cell) for cell in row.cells):
            return True
        if _is_dashes(row):  # a row of units that has none
            return sum(map(_is_dashes, self._head)) == 1
        if self._times and self._count(row, self._times) == (0, len(self._times)):
            return True
        values, texts = self._count(row, self._values)
        if values or not texts:
            return False
        return bool(self._times) or len({row.cells[at] for at in self._values if at < len(row.cells)}) > 1

    def _count(self, row: Row, columns: list[int]) -> tuple[int, int]:
        cells = [read_cell(row.cells[at]) for at in columns if at < len(row.cells)]
        return sum(cell.is_value for cell in cells), sum(cell.is_text for cell in cells)

    def _filled(self, row: Row) -> int:
        return len(self._sorts[row.line]) - self._sorts[row.line].count("empty")

    def _is_full(self, row: Row) -> bool:
        return self._filled(row) >= max(min(2, self._usual), 0.6 * self._usual)

    def _is_data(self, row: Row) -> bool:
        sorts = self._sorts[row.line]
        if self._times:
            return self._is_full(row) and any(sorts[at : at + 1] == ["time"] for at in self._times)
        values, texts = self._count(row, self._values)
        fitting = sum(sorts[at : at + 1] == ["time"] for at in self._values) < values
        return self._is_full(row) and values > texts and fitting

    def _is_label(self, row: Row) -> bool:
        values, texts = self._count(row, self._values)
        if (
            self._times
            and self._count(row, self._times) == (0, len(self._times))
            and self._filled(row) >= self._usual
        ):
            return True
        # The corner above the times, or above row numbers, is often empty.
        if self._times == [0] and not row.cells[0] and self._filled(row) == self._width - 1 > 1:
            return True
        is_full = self._is_full(row) or (len(row.cells) == 2 and not row.cells[0])
        return is_full and texts > 0 and texts >= values

    def _merit(self, row: Row, is_first: bool) -> tuple[int, ...]:
        """Rank header rows: names are not units, are complete and differ, and call the time column time."""
        names_time = any(
            vocabulary.TIME_NAME.fullmatch(row.cells[at]) for at in self._times if at < len(row.cells)
        )
        is_detail = row.cells[0].endswith(":") or self._count(row, self._values)[0] > 0
        is_units = not is_first and not names_time and self.holds_units(row, surely=True)
        return (
            not is_units,
            min(self._filled(row), self._width),
            min(len(set(row.cells)), self._width),
            not is_detail,
            names_time,
            bool(vocabulary.TAG_NAME.fullmatch(row.cells[0])),
            not any(map(vocabulary.SURE_UNIT.fullmatch, row.cells)),
            -row.line if is_detail else row.line * bool(self._times),
        )

    def _has_odd_name(self, at: int) -> bool:
        """Whether a row of numbers, such as wavelengths, names the samples or has text where no other has."""
        row, later = self._head[at], self._head[at + 1 :]
        if vocabulary.SAMPLE_NAME.fullmatch(row.cells[0]) or _is_axis(row, later):
            return True
        return not self._count(row, self._times)[0] and any(
            self._count(row, [column])[1] and not any(self._count(other, [column])[1] for other in later)
            for column in self._values
        )
