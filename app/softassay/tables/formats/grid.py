"""A file of any format as rows of text cells, before names and kinds are known."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple

import polars as pl

from softassay.errors import InvalidInputError
from softassay.tables.cells.meaning import AMBIGUOUS

# In a batch, cells are in the columns "0", "1", … and this one says where each row is in the file.
LINE = "line"
# Room for the titles of any export, and enough rows below them to judge the columns by.
HEAD_ROWS = 150
# About 100 MB of text cells.
BATCH_CELLS = 5_000_000


class Row(NamedTuple):
    """A row's place in the file, and its cells without padding."""

    line: int
    cells: list[str]


@dataclass
class Grid:
    """The first rows, and a way to go through all rows from a given line on, as often as needed.

    `batches(first_line, width)` yields at least `width` columns. `place` is what a line is called in
    messages. A typed format has numbers of its own, which say nothing about the decimal mark of its text.
    """

    head: list[Row]
    batches: Callable[[int, int], Iterator[pl.DataFrame]]
    place: str = "line"
    names: list[str] | None = None
    typed: bool = False
    separator: str | None = None
    counts_from_1904: bool = False
    notes: dict[str, str] = field(default_factory=dict)


class Batches:
    """The rows of data. The first batch stays in memory, so a file that fits in it is parsed only once."""

    def __init__(self, grid: Grid, first_line: int, width: int) -> None:
        self._open = partial(grid.batches, first_line, width)
        self._rest: Iterator[pl.DataFrame] | None = self._open()
        self.first = next(self._rest, pl.DataFrame(schema=dict.fromkeys(map(str, range(width)), pl.String)))
        self._is_whole = False

    def __iter__(self) -> Iterator[pl.DataFrame]:
        rest, self._rest = self._rest, None
        yield self.first
        if not self._is_whole:
            self._is_whole = True
            for batch in rest or islice(self._open(), 1, None):
                self._is_whole = False
                yield batch


def head_of(rows: Iterable[tuple[int, Sequence[str | None]]], start: int = 0) -> list[Row]:
    """Return the first rows that hold anything, from line `start` on."""
    stripped = (Row(line, [(cell or "").strip() for cell in cells]) for line, cells in rows if line >= start)
    return list(islice((row for row in stripped if any(row.cells)), HEAD_ROWS))


def typed_grid(
    cells: pl.LazyFrame, rows: int, place: str, names: list[str] | None = None, start: int = 0
) -> Grid:
    """Wrap text cells that come from a typed format."""
    cells = cells.rename({name: str(index) for index, name in enumerate(cells.collect_schema())})
    step = max(1, BATCH_CELLS // max(1, len(cells.collect_schema())))

    def batches(first_line: int, _width: int) -> Iterator[pl.DataFrame]:
        for offset in range(max(first_line - 1, 0), rows, step):
            with damage_refused():
                batch = cells.slice(offset, step).collect()
            yield batch.with_row_index(LINE, offset + 1)

    top = cells.head(start + 10 * HEAD_ROWS).collect()
    return Grid(head_of(enumerate(top.iter_rows(), 1), start), batches, place, names, typed=True)


@contextmanager
def damage_refused() -> Iterator[None]:
    """Turn polars' failure to read a file, which a lazy scan can meet at any row, into a refusal."""
    try:
        yield
    except pl.exceptions.DuplicateError:
        raise InvalidInputError("Two columns of the file have the same name. Rename one.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        if zone := re.search("unable to parse time zone: ('[^']*')", str(error)):
            raise InvalidInputError(
                f"The file's times are in the zone {zone[1]}, which cannot be read. Write them in UTC, or in "
                "a zone such as Asia/Kolkata."
            ) from None
        raise InvalidInputError("The file is damaged or cut short. Write it again.") from None


def spelled(number: pl.Expr) -> pl.Expr:
    """Write a typed number as text that has one reading under either decimal mark."""
    return number.cast(pl.String).str.replace(f"^(-?{AMBIGUOUS})$", "${1}0")
