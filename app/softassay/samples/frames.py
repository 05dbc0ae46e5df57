"""Reach a lazy table's columns by their exact names."""

from collections.abc import Iterable

import polars as pl

from softassay.tables.table import Table


def pick(table: Table, names: Iterable[str]) -> pl.LazyFrame:
    """Select by position, because polars would read a tag named "*" or "^a$" as a pattern."""
    positions = {name: position for position, name in enumerate(table.frame.collect_schema())}
    return table.frame.select(pl.nth(positions[name]) for name in names)
