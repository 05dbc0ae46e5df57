"""Bring a database up to this release."""

import time
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS

from softassay.errors import ConflictError, UnavailableError
from softassay.store.database import Database, plain_errors

_WAL_TRIES = 50


def alembic_config() -> Config:
    """Return Alembic's configuration, which points at the installed migrations."""
    config = Config()
    config.set_main_option("script_location", str(files("softassay_migrations")).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """Upgrade our tables and the job queue's. Processes that start together take turns."""
    config = alembic_config()
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with database.write(lock="migrations") as connection:
        current = MigrationContext.configure(connection).get_current_revision()
        if current is not None and current not in known:
            raise ConflictError(
                f"The database {database} was written by a newer softassay (schema {current}) and is "
                "left untouched. Upgrade softassay, or restore a backup made by this release."
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    if database.is_sqlite:
        _use_wal(database)
    with plain_errors():
        DBOS.migrate(database.url.render_as_string(hide_password=False))


def _use_wal(database: Database) -> None:
    # SQLite refuses this switch at once, without its usual wait, while another process is writing.
    for tries_left in reversed(range(_WAL_TRIES)):
        try:
            with database.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            return
        except UnavailableError:
            if not tries_left:
                raise
            time.sleep(0.1)
