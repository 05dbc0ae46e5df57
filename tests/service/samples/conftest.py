from datetime import UTC, datetime, timedelta

import polars as pl
import polars.selectors as cs
import pytest

from softassay.tables.storage.summary import table_of


@pytest.fixture(scope="session")
def table():
    """Build a Table from {name: cells}."""

    def build(cells):
        frame = pl.DataFrame(cells, strict=False).with_columns(cs.numeric().cast(pl.Float64).fill_nan(None))
        return table_of(frame)

    return build


@pytest.fixture(scope="session")
def at():
    """Minutes after midnight on 1 March 2025, as times."""
    return lambda *minutes: [datetime(2025, 3, 1, tzinfo=UTC) + timedelta(minutes=float(m)) for m in minutes]
