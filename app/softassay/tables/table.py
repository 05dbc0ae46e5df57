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
