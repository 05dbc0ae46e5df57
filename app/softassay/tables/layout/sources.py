"""Where each of the table's columns comes from in the file, and under which name."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import polars as pl

from softassay.tables.cells import vocabulary
from softassay.tables.cells.meaning import read_cell
from softassay.tables.columns import COMPANION_MARK, Kind
from softassay.wording import listed

Rewrite = Callable[[pl.Expr], pl.Expr]

# Room for 17 congeners with their sums and the PCBs. A column of statuses or units has far fewer texts.
MOST_LEVELS = 100


@dataclass(frozen=True)
class ColumnSource:
    """A column of the file, with the columns that complete it.

    `sample` holds its first cells, and `cells` those of the first batch as they are written. A time of day
    takes its day from `date`. A result takes its `<` from `flag`, and the number for n.d. from `limit`.
    """

    index: int
    name: str
    unit: str | None
    sample: list[str]
    cells: pl.Series = field(compare=False)
    is_named: bool
    kind: Kind | None = None
    rewrite: Rewrite | None = None
    zone: str | None = None
    date: "ColumnSource | None" = None
    flag: "ColumnSource | None" = None
    limit: "ColumnSource | None" = None
    units: "ColumnSource | None" = None
    statuses: tuple["ColumnSource", ...] = ()

    @property
    def key(self) -> str:
        """The column's name in a batch."""
        return str(self.index)

    @property
    def inputs(self) -> list["ColumnSource"]:
        """The columns of the file that make this one."""
        return [each for each in (self.date, self, self.flag, self.limit, self.units, *self.statuses) if each]

    @property
    def holds_times(self) -> bool:
        """Whether the first rows show it to be a time column."""
        return bool(self.date) or self.mostly("time")

    @property
    def is_place(self) -> bool:
        """Whether it says which of several lines or boilers a row is about."""
        is_named = vocabulary.PLACE_NAME.fullmatch(self.name) and 1 < len(self.levels) < MOST_LEVELS
        return bool(is_named) and not any(map(vocabulary.SURE_UNIT.fullmatch, self.levels))

    @cached_property
    def levels(self) -> list[str]:
        """The first different texts."""
        texts = self.cells.drop_nulls().unique(maintain_order=True).head(MOST_LEVELS).str.strip_chars()
        return list(dict.fromkeys(filter(None, texts)))

    def mostly(self, sort: str) -> bool:
        """Whether nine in ten of the first cells that say anything are of this sort."""
        return bool(self._sorts) and self._sorts.count(sort) >= 0.9 * len(self._sorts)

    def rewritten(self, rewrite: Rewrite) -> "ColumnSource":
        """Return the column with its cells put into a form that is understood."""
        sample = pl.DataFrame({self.key: self.sample}, {self.key: pl.String}).select(
            rewrite(pl.col(self.key))
        )
        return replace(self, rewrite=rewrite, sample=sample.to_series().to_list())

    @cached_property
    def _sorts(self) -> list[str]:
        sorts = (cell.sort for cell in map(read_cell, self.sample) if cell.sort not in ("status", "word"))
        return list(islice(sorts, 20))


def tidy(name: str) -> str:
    """Remove padding, line breaks and invisible characters, and the guard that our own downloads add."""
    name = re.sub(r"^'(?=[-+=@])", "", re.sub(r"\s*[\r\n\t]\s*", " ", name))
    visible = "".join(character for character in name if unicodedata.category(character) not in ("Cc", "Cf"))
    return unicodedata.normalize("NFC", visible).replace("\xa0", " ").strip()


def unique_names(given: list[str], notes: list[str]) -> list[str]:
    """Return a distinct name for each column, and note those that had to change."""
    taken, names, renamed = set(given), dict[str, None](), []
    copies: dict[str, int] = {}
    for index, name in enumerate(given, 1):
        # polars would take these for patterns.
        usable = f"({name})" if name == "*" or (name.startswith("^") and name.endswith("$")) else name
        usable = usable.replace(COMPANION_MARK, " ")
        stem = new = usable or f"column_{index}"
        while new in names or (new != name and new in taken):
            copies[stem] = copies.get(stem, 1) + 1
            new = f"{stem}_{copies[stem]}"
        names[new] = None
        if name and new != name:
            renamed.append(new)
    if renamed:
        notes.append(f"Repeated or reserved names became {listed(renamed)}.")
    return list(names)
