"""A clean table."""

from dataclasses import dataclass

import polars as pl

from softassay.tables.columns import Column


@dataclass(frozen=True)
class Table:
    """Numbers are finite Float64, categories String and times Datetime("us", "UTC"); a gap is null."""

    columns: tuple[Column, ...]
    rows: int
    frame: pl.LazyFrame
    sparse: pl.LazyFrame | None = None

    @property
    def log(self) -> pl.LazyFrame:
        """The frame, with NaN where a row holds no reading of a tag: unlike a gap, that ends no hold."""
        return self.frame if self.sparse is None else self.sparse

    def rows_between(self, start: int, stop: int) -> "Table":
        """Return some of the rows. The columns' statistics stay those of the whole."""
        sparse = None if self.sparse is None else self.sparse.slice(start, stop - start)
        return Table(self.columns, stop - start, self.frame.slice(start, stop - start), sparse)
