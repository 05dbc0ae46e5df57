"""A copy of the whole database as it stood at one instant, made by the database's own means."""

import os
import shutil
import subprocess
from pathlib import Path

import sqlalchemy as sa

from softassay.errors import ConflictError, UnavailableError
from softassay.settings import Settings
from softassay.store.database import database_of


def write_backup(settings: Settings, path: Path) -> None:
    """Write a SQLite file, or a `pg_dump` archive. Each reads one snapshot and holds up no writer."""
    database = database_of(settings)
    if database.is_sqlite:
        with database.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
    else:
        _dump(database.url, path, settings.database_timeout)


def _dump(url: sa.URL, path: Path, timeout: float) -> None:
    from psycopg.conninfo import make_conninfo

    if (program := shutil.which("pg_dump")) is None:
        raise ConflictError(
            "A backup of Postgres needs `pg_dump` on the service's PATH. Install the Postgres client "
            "tools there, or run `pg_dump --format=custom` on the database's machine."
        )
    parameters = url.translate_connect_args(username="user", database="dbname")
    parameters |= {name: ",".join(values) for name, values in url.normalized_query.items()}
    # Any user of the machine can read a process's arguments, but not its environment.
    secret = {"PGPASSWORD": str(parameters.pop("password"))} if "password" in parameters else {}
    target = make_conninfo(**parameters)
    options = [
        "--format=custom",
        "--compress=1",
        "--no-password",
        f"--lock-wait-timeout={timeout * 1000:.0f}",
    ]
    done = subprocess.run(
        [program, *options, f"--file={path}", f"--dbname={target}"],
        env=os.environ | secret,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise UnavailableError(f"No backup was made. {' '.join(done.stderr.split())[:1000]}")
