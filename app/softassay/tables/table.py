"""A clean table."""

from dataclasses import dataclass, field, replace

import polars as pl

from softassay.tables.columns import Column, companion_name
from softassay.tables.options import Conventions


@dataclass(frozen=True)
class Table:
    """Numbers are finite Float64, categories String and times Datetime("us", "UTC"); a gap is null.

    `stored` holds the columns and their companions. In a sparse table it has NaN where a row holds no reading
    of a tag: unlike a gap, that ends no hold.
    """

    columns: tuple[Column, ...]
    rows: int
    stored: pl.LazyFrame
    sparse: bool = False
    conventions: Conventions = field(default_factory=Conventions)

    @property
    def log(self) -> pl.LazyFrame:
        """The columns as they are stored, without their companions."""
        return self.stored.select(pl.selectors.by_name([column.name for column in self.columns]))

    @property
    def frame(self) -> pl.LazyFrame:
        """The columns, with null wherever there is no value."""
        return self.log.fill_nan(None) if self.sparse else self.log

    def companion(self, column: str, role: str) -> pl.Series:
        """Return a companion's cells, which are all null if the column has none in this role."""
        if not any(each.name == column and role in each.companions for each in self.columns):
            return pl.repeat(None, self.rows, dtype=pl.Float64, eager=True)
        return self.stored.select(pl.selectors.by_name(companion_name(column, role))).collect().to_series()

    def rows_between(self, start: int, stop: int) -> "Table":
        """Return some of the rows. The columns' statistics stay those of the whole."""
        return replace(self, rows=stop - start, stored=self.stored.slice(start, stop - start))
