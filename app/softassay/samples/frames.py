"""Reach a lazy table's columns by their exact names."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from softassay.tables.table import Table
from softassay_models.arrays import Vector


def pick(table: Table, names: Iterable[str], *, log: bool = False) -> pl.LazyFrame:
    """Select by position, because polars would read a tag named "*" or "^a$" as a pattern."""
    frame = table.stored if log or not table.sparse else table.stored.fill_nan(None)
    positions = {name: position for position, name in enumerate(frame.collect_schema())}
    return frame.select(pl.nth(positions[name]) for name in names)


def seconds(times: pl.Series) -> Vector:
    """UTC seconds, with NaN for a gap."""
    return np.asarray(times.dt.epoch("us").to_numpy() / 1e6)
