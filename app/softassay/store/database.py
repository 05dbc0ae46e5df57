"""Connections and transactions that behave alike on SQLite and Postgres."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self
from weakref import WeakSet

import orjson
import sqlalchemy as sa
from sqlalchemy import exc

from softassay.errors import ConflictError, InvalidInputError, UnavailableError
from softassay.settings import Settings, file_url

_NO_PRIVILEGE = "42501"
# Seconds of silence before TCP asks whether the other end is still there, and between its questions.
_PROBE_AFTER, _PROBE_EVERY = 10, 5
# About SQLite's own threshold for a checkpoint. A reset cuts the file back to this, so a longer one is due.
_WAL_BYTES = 2**22


class Database:
    """The one database. Store functions take a connection from `read` or `write`, and never commit."""

    def __init__(self, url: str, timeout: float = 10.0) -> None:
        self._given = _parse(url)
        self.is_sqlite = self._given.get_backend_name() == "sqlite"
        self.url = self._given if self.is_sqlite else _with_defaults(self._given, timeout)
        self.refused_a_write = False
        self._copying = threading.Lock()
        self._timeout_ms = round(timeout * 1000)
        # A pooler hands one server connection to many clients, whose prepared statements would clash.
        self.connect_args: dict[str, Any] = (
            {"timeout": timeout, "factory": _SqliteConnection}
            if self.is_sqlite
            else {"prepare_threshold": None}
        )
        try:
            self.engine = sa.create_engine(
                self.url,
                connect_args=self.connect_args,
                # At a stricter level, whoever waited for a lock would not see what its holder wrote.
                isolation_level=None if self.is_sqlite else "READ COMMITTED",
                pool_pre_ping=not self.is_sqlite,
                pool_timeout=timeout,
                max_overflow=25,
                hide_parameters=True,
                json_serializer=_to_json,
                json_deserializer=_from_json,
            )
        except ModuleNotFoundError:
            raise InvalidInputError("Postgres needs its driver: install with the `postgres` extra.") from None
        if self.is_sqlite:
            _prepare_for_sqlite(Path(str(self.url.database)))
            self._reader = self.engine
        else:
            sa.event.listen(self.engine, "connect", self._configure_postgres)
            # An open transaction would cost two round trips, and hold up vacuuming during a long replay.
            self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")

    def __str__(self) -> str:
        if self.is_sqlite:
            return file_url(str(self.url.database))
        return self._given.difference_update_query(["password"]).render_as_string(hide_password=True)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Yield a connection for queries, each of which sees all that was committed before it."""
        with plain_errors(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def write(self, lock: str | None = None) -> Iterator[sa.Connection]:
        """Yield a transaction that commits at the end. Those that name one `lock` run one at a time."""
        try:
            with plain_errors(), self.engine.begin() as connection:
                self._lock(connection, lock)
                yield connection
        except UnavailableError:
            self.refused_a_write = True
            raise
        if self.is_sqlite:
            self._checkpoint()

    def _checkpoint(self) -> None:
        """Copy a long WAL into the file, while a second connection holds the write lock.

        SQLite's own checkpoints run beside writers. Up to 3.51.2, one that starts just as another connection
        resets the WAL can lose committed writes (the "WAL-reset bug"). Under the lock nothing can reset it.
        """
        # The write has committed, whatever happens here. The next one tries again.
        with suppress(OSError, UnavailableError):
            if Path(f"{self.url.database}-wal").stat().st_size > _WAL_BYTES and self._copying.acquire(False):
                try:
                    with self.read() as copier, self.read() as holder:
                        self._lock(holder, None)
                        copier.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
                finally:
                    self._copying.release()

    def _lock(self, connection: sa.Connection, lock: str | None) -> None:
        if self.is_sqlite:
            # A deferred transaction that reads and then writes fails at once instead of waiting.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(_opening(lock, self._timeout_ms))

    def _configure_postgres(self, connection: Any, _record: object) -> None:
        session = {
            "lock_timeout": self._timeout_ms,
            # Below 1, floats are rounded on their way here, and times with them.
            "extra_float_digits": 1,
            # A machine that loses power in the middle of a statement would keep its locks for two hours.
            "tcp_keepalives_idle": _PROBE_AFTER,
            "tcp_keepalives_interval": _PROBE_EVERY,
        }
        connection.execute("; ".join(f"SET {name} = {value}" for name, value in session.items()))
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


def _with_defaults(url: sa.URL, timeout: float) -> sa.URL:
    """Add what the URL leaves open. The job queue and `pg_dump` connect with the same URL."""
    defaults = {
        # On a database without an encoding, psycopg would return text as bytes.
        "client_encoding": "utf8",
        # These notice a server that is gone, where the system's own limits would take a quarter of an hour.
        "connect_timeout": max(2, round(timeout)),
        "keepalives_idle": _PROBE_AFTER,
        "keepalives_interval": _PROBE_EVERY,
        "tcp_user_timeout": 30_000,
    }
    return url.update_query_dict(
        {name: str(value) for name, value in defaults.items() if name not in url.query}
    )


@cache
def _opening(lock: str | None, timeout_ms: int) -> sa.Executable:
    """Return the first statement of a write on Postgres."""
    # The idle limit takes its locks away from a process that freezes in a transaction.
    # The other is set again, because behind a pooler this may not be the session that was configured.
    limits = {"idle_in_transaction_session_timeout": "30s", "lock_timeout": str(timeout_ms)}
    calls: list[Any] = [sa.func.set_config(name, value, True) for name, value in limits.items()]
    if lock is not None:
        calls.append(sa.func.pg_advisory_xact_lock(zlib.crc32(f"softassay {lock}".encode())))
    return sa.select(*calls)


def _prepare_for_sqlite(path: Path) -> None:
    if sqlite3.sqlite_version_info < (3, 35):  # RETURNING
        raise ConflictError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and softassay needs 3.35 or later. "
            "Use a Python with a newer one, or Postgres."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInputError(
            f"The folder {path.parent} cannot be made: {error.strerror}. Change SOFTASSAY_DATABASE_URL."
        ) from None


class _SqliteConnection(sqlite3.Connection):
    """Closes its cursors on a rollback, which is how it returns to the pool.

    A half-read cursor keeps its snapshot: the next user would read old rows, and the WAL could only grow.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def cursor(self, *args: Any, **kwargs: Any) -> Any:
        self._cursors.add(cursor := super().cursor(*args, **kwargs))
        return cursor

    def rollback(self) -> None:
        while self._cursors:
            with suppress(KeyError):  # the last one was collected meanwhile
                self._cursors.pop().close()
        super().rollback()


@sa.event.listens_for(sa.Engine, "connect")
def _configure_sqlite(connection: Any, _record: object) -> None:
    """Every engine gets this, since those of the job queue must not checkpoint either."""
    if isinstance(connection, sqlite3.Connection):
        for pragma in (
            "foreign_keys=ON",
            "synchronous=FULL",
            "wal_autocheckpoint=0",
            f"journal_size_limit={_WAL_BYTES}",
        ):
            connection.execute(f"PRAGMA {pragma}")


class _UnstorableError(InvalidInputError, exc.DontWrapMixin):
    """A value that the database cannot hold. SQLAlchemy lets it pass as it is."""

    @classmethod
    def because(cls, cause: object) -> Self:
        return cls(f"The database cannot hold this value: {cause}")


def _to_json(value: object) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError as error:  # half a surrogate pair, or an integer beyond 64 bits
        raise _UnstorableError.because(error) from error


def _from_json(stored: str | bytes | float) -> Any:
    """SQLite turns a document that is a bare number, such as the label 1, into a number."""
    return stored if isinstance(stored, int | float) else orjson.loads(stored)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise the driver's errors as ours, except those that only a fault in softassay can cause."""
    try:
        yield
    except (exc.DataError, UnicodeEncodeError) as error:
        raise _UnstorableError.because(_cause(error)) from error
    except (exc.IntegrityError, exc.ProgrammingError) as error:
        if getattr(error.orig, "sqlstate", None) != _NO_PRIVILEGE:
            raise
        raise UnavailableError(
            f"Postgres refuses this user ({_cause(error)}). Make it the owner of the database."
        ) from error
    except (exc.DBAPIError, exc.TimeoutError) as error:
        raise UnavailableError(f"The database is unavailable ({_cause(error)}). Try again.") from error


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]
