"""Connections and transactions that behave alike on SQLite and Postgres."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy import exc

from softassay.errors import InvalidInputError, UnavailableError
from softassay.settings import Settings


class Database:
    """The one database. Store functions take a connection from `read` or `write`, and never commit."""

    def __init__(self, url: str, timeout: float = 10.0) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.refused_a_write = False
        self._timeout_ms = round(timeout * 1000)
        self.connect_args = {"timeout": timeout} if self.is_sqlite else _postgres_limits(timeout)
        try:
            self.engine = sa.create_engine(
                self.url,
                connect_args=self.connect_args,
                pool_pre_ping=not self.is_sqlite,
                pool_timeout=timeout,
                max_overflow=25,
                hide_parameters=True,
                json_serializer=lambda value: orjson.dumps(value).decode(),
                json_deserializer=orjson.loads,
            )
        except ModuleNotFoundError:
            raise InvalidInputError("Postgres needs its driver: install with the `postgres` extra.") from None
        if self.is_sqlite:
            Path(str(self.url.database)).parent.mkdir(parents=True, exist_ok=True)
        sa.event.listen(
            self.engine, "connect", _configure_sqlite if self.is_sqlite else self._configure_postgres
        )

    def __str__(self) -> str:
        return self.url.difference_update_query(["password"]).render_as_string(hide_password=True)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Yield a connection for queries."""
        with _plain_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, lock: str | None = None) -> Iterator[sa.Connection]:
        """Yield a transaction that commits at the end. Those that name one `lock` run one at a time."""
        try:
            with _plain_errors(), self.engine.begin() as connection:
                self._lock(connection, lock)
                yield connection
        except UnavailableError:
            self.refused_a_write = True
            raise

    def _lock(self, connection: sa.Connection, lock: str | None) -> None:
        if self.is_sqlite:
            # A deferred transaction that reads and then writes fails at once instead of waiting.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        # The idle limit takes its locks away from a process that freezes in a transaction.
        calls: list[Any] = [sa.func.set_config("idle_in_transaction_session_timeout", "30s", True)]
        if lock is not None:
            calls.append(sa.func.pg_advisory_xact_lock(zlib.crc32(f"softassay {lock}".encode())))
        connection.execute(sa.select(*calls))

    def _configure_postgres(self, connection: Any, _record: object) -> None:
        connection.execute(f"SET lock_timeout = {self._timeout_ms}")
        connection.commit()

    def close(self) -> None:
        """Close every pooled connection."""
        self.engine.dispose()


@cache
def database_of(settings: Settings) -> Database:
    """Return this process's database for these settings; a child process reaches the store through it."""
    return Database(settings.database_url, settings.database_timeout)


def _parse(text: str) -> sa.URL:
    forms = "Use sqlite:///path/to/file.db or postgresql://user:password@host/name."
    try:
        url = sa.make_url(text)
    except (exc.ArgumentError, ValueError):
        raise InvalidInputError(f"SOFTASSAY_DATABASE_URL is not a database URL. {forms}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InvalidInputError(f"SOFTASSAY_DATABASE_URL must name a SQLite file or Postgres. {forms}")
    return url.set(database=str(Path(str(url.database)).expanduser().absolute()))


def _postgres_limits(timeout: float) -> dict[str, Any]:
    """Notice a server that is gone, where the system's own TCP limits would take a quarter of an hour."""
    return {
        "connect_timeout": max(2, round(timeout)),
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
    }


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute(f"PRAGMA journal_size_limit={2**26}")


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except exc.DataError as error:
        raise InvalidInputError(f"The database cannot hold this value: {_cause(error)}") from error
    except (exc.IntegrityError, exc.ProgrammingError):
        raise
    except (exc.DBAPIError, exc.TimeoutError) as error:
        raise UnavailableError(f"The database is unavailable ({_cause(error)}). Try again.") from error


def _cause(error: exc.SQLAlchemyError) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]
