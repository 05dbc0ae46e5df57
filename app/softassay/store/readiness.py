"""Whether the database takes writes."""

import os

import sqlalchemy as sa

from softassay.store import schema
from softassay.store.database import Database

_TRIAL_BYTES = 2**20


def check_writable(database: Database) -> None:
    """Raise `UnavailableError` if the database is away, locked, read-only or known to be full."""
    with database.write() as connection:
        connection.execute(schema.dataset_parts.delete().where(sa.false()))
    if not database.refused_a_write:
        return
    # Only real bytes show that a full disk has room again. The unfinished dataset is never visible.
    trial = f"trial-{os.urandom(8).hex()}"
    with database.write() as connection:
        connection.execute(schema.datasets.insert().values(id=trial))
        part = {"dataset": trial, "position": 0, "rows": 0, "data": os.urandom(_TRIAL_BYTES)}
        connection.execute(schema.dataset_parts.insert().values(part))
    with database.write() as connection:
        connection.execute(schema.datasets.delete().where(schema.datasets.c.id == trial))
    database.refused_a_write = False
