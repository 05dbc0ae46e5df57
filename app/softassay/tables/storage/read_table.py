"""A table that has been read into scratch files, but is not stored yet."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from softassay.tables.columns import Change, Column
from softassay.tables.options import Conventions
from softassay.tables.storage.parts import Part, recounted, scan, table_from, write_part
from softassay.tables.table import Table


@dataclass(frozen=True)
class ReadTable:
    """The parts, and what was decided on the way."""

    parts: list[Part]
    columns: tuple[Column, ...]
    notes: list[str]
    conventions: Conventions
    sparse: bool = False
    changes: tuple[Change, ...] = ()

    @property
    def rows(self) -> int:
        """The number of rows."""
        return sum(part.rows for part in self.parts)

    def table(self) -> Table:
        """Return the table, which can be used while the scratch files last."""
        table = table_from([part.path for part in self.parts], self.columns, self.rows, self.sparse)
        return replace(table, conventions=self.conventions)

    def mapped(
        self, change: Callable[[pl.DataFrame], pl.DataFrame], columns: tuple[Column, ...], note: str
    ) -> "ReadTable":
        """Return the table with each part changed. `columns` describe the result, but for its statistics."""
        parts = [
            write_part(change(scan([part.path], self.columns).collect()), part.path.parent, self.sparse)
            for part in self.parts
        ]
        return replace(self, parts=parts, columns=recounted(columns, parts), notes=[*self.notes, note])
