"""The database, for the few commands that go straight to it."""

from typing import TYPE_CHECKING

from softassay.cli.terminal import remark

if TYPE_CHECKING:
    from softassay.store.database import Database


def opened() -> "Database":
    """Open the database and name it: without the service's SOFTASSAY_DATABASE_URL it is another one."""
    from softassay.settings import load_settings
    from softassay.store.database import database_of
    from softassay.store.migrate import migrate

    database = database_of(load_settings())
    remark(f"Database: {database}")
    migrate(database)
    return database
