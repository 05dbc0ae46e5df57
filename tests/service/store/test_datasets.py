from datetime import timedelta

import pytest
import sqlalchemy as sa

from softassay.errors import NotFoundError, UnavailableError
from softassay.store import datasets, schema


def stored(database):
    with database.read() as connection:
        tables = (schema.datasets, schema.dataset_parts)
        return [connection.scalar(sa.select(sa.func.count()).select_from(table)) for table in tables]


def test_a_draft_is_hidden_and_an_error_removes_it(database):
    def write():
        with datasets.drafting(database, "log") as draft:
            draft.add(1, b"rows")
            with database.read() as connection:
                datasets.get(connection, "log")

    with pytest.raises(NotFoundError):
        write()
    assert stored(database) == [0, 0]


def test_the_sweep_spares_a_live_draft_and_removes_an_abandoned_one(database, monkeypatch):
    with datasets.drafting(database) as draft:
        draft.add(1, b"rows")
        datasets.sweep(database)
        assert stored(database) == [1, 1]
        monkeypatch.setattr(datasets, "ABANDONED_AFTER", timedelta(0))
        datasets.sweep(database)
        assert stored(database) == [0, 0]
        with pytest.raises(UnavailableError, match="stalled"):
            draft.add(1, b"more")
