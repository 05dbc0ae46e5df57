"""What the drivers and the server's own settings would otherwise do differently."""

import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from softassay import settings
from softassay.errors import ConflictError, InvalidInputError, UnavailableError
from softassay.schemas.audit import Author
from softassay.schemas.models import Fitted, Outcome, Recipe
from softassay.schemas.pages import Paging
from softassay.store import audit, jobs, models, registers, schema, versions
from softassay.store.database import Database
from softassay.store.migrate import migrate
from softassay.store.pages import page_of
from softassay_models.ensemble.pool import Candidate
from tests.service.harness import POSTGRES_URL, wait_for

on_postgres = pytest.mark.skipif(not POSTGRES_URL, reason="It needs a Postgres server")
AUTHOR = Author("test")


def with_option(url, option):
    """The database, as on a server that its owner has configured with `option`."""
    return closing(Database(f"{url}{'&' if '?' in url else '?'}options=-c{option}"))


def scalar(database, query):
    with database.read() as connection:
        return connection.exec_driver_sql(query).scalar()


def test_a_query_that_an_error_cut_short_does_not_hide_later_writes(database, database_url):
    with database.write() as connection:
        for _ in range(3):
            audit.record(connection, AUTHOR, "before")
    with pytest.raises(ZeroDivisionError) as held, database.read() as connection:
        page_of(connection, schema.audit.select(), Paging(), lambda _row: 1 / 0)
    with closing(Database(database_url)) as other, other.write() as connection:
        audit.record(connection, AUTHOR, "after")
    assert scalar(database, "SELECT count(*) FROM audit") == 4
    del held  # its traceback has kept the cursor alive until here


def test_a_nul_in_a_tag_neither_stops_the_registers_nor_loses_a_fit_s_error(database):
    recipe = Recipe(target="dxn", method="pls-ols", task="classification")
    outcome = Outcome(features=["O\0"], labels=["low", "high"])
    with database.write() as connection:
        first, second = (versions.add(connection, AUTHOR, "m", None, recipe, "fit") for _ in range(2))
        versions.complete(connection, first.job, Fitted(outcome, (Candidate(1.0, 1, ()),), b""))
        assert [block.classes for block in registers.assign(connection)] == [("low", "high")]
        jobs.fail(connection, second.job, InvalidInputError("O\0 is constant."))
        assert jobs.get(connection, second.job).error == r"O\x00 is constant."


def test_a_value_that_no_driver_can_send_is_the_caller_s_error(database):
    half_a_pair = "\ud800"
    for actor, detail in ((half_a_pair, 1), ("test", half_a_pair), ("test", 2**70)):
        with pytest.raises(InvalidInputError, match="cannot hold"), database.write() as connection:
            audit.record(connection, Author(actor), "noted", detail=detail)


def test_the_default_file_may_lie_in_a_folder_of_any_name(tmp_path, monkeypatch):
    folder = tmp_path / "Jörg 100%25"
    monkeypatch.setattr(settings, "user_data_path", lambda *_, **__: folder)
    with closing(Database(settings.sqlite_url())) as database:
        migrate(database)
        assert "Jörg" in str(database)
        assert Database(str(database)).url == database.url
    assert [path.name for path in tmp_path.iterdir()] == [folder.name]
    assert (folder / "softassay.db").exists()


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInputError, match="SOFTASSAY_DATABASE_URL"):
        Database(f"sqlite:///{tmp_path / 'file' / 'folder' / 'x.db'}")


def test_a_sqlite_without_returning_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ConflictError, match=r"3\.35"):
        Database(f"sqlite:///{tmp_path / 'x.db'}")


def test_a_limit_in_the_url_comes_before_ours():
    query = Database("postgresql://localhost/x?connect_timeout=60").url.query
    assert (query["connect_timeout"], query["keepalives_idle"]) == ("60", "10")


@on_postgres
def test_a_writer_that_waited_for_a_lock_sees_what_its_holder_wrote(database, database_url):
    def count(database):
        with database.write("audit") as connection:
            return audit.revision(connection)

    waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = "
    strict = with_option(database_url, "default_transaction_isolation=serializable")
    with strict as other, ThreadPoolExecutor(1) as thread:
        with database.write("audit") as connection:
            audit.record(connection, AUTHOR, "first")
            counted = thread.submit(count, other)
            wait_for(lambda: scalar(database, f"{waiting} 'advisory'"))
        assert counted.result() == 1


@on_postgres
def test_a_long_read_holds_no_transaction_open(database):
    with database.read() as connection:
        pid = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        assert scalar(database, f"SELECT state FROM pg_stat_activity WHERE pid = {pid}") == "idle"


@on_postgres
def test_times_keep_their_microseconds_on_a_server_that_rounds_floats(database_url):
    with with_option(database_url, "extra_float_digits=0") as database:
        assert scalar(database, "SELECT 1700000000.123456::float8") == 1700000000.123456


@on_postgres
def test_no_statement_is_left_prepared_for_a_pooler_s_next_client(database):
    for _ in range(10):
        with database.write() as connection:
            models.next_number(connection, "m")
    assert scalar(database, "SELECT count(*) FROM pg_prepared_statements") == 0


@on_postgres
def test_any_text_is_stored_whatever_encoding_the_connection_would_default_to(database_url, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "SQL_ASCII")
    with closing(Database(database_url)) as database:
        migrate(database)
        with database.write() as connection:
            audit.record(connection, Author("炉"), "noted", unit="µg")
            [entry] = audit.entries(connection, Paging()).items
    monkeypatch.undo()
    assert (entry.actor, entry.details) == ("炉", {"unit": "µg"})


@on_postgres
def test_a_user_who_may_not_create_tables_is_told_so(database_url):
    role = f"softassay_test_{uuid.uuid4().hex}"
    with closing(Database(database_url)) as owner:
        with owner.write() as connection:
            connection.execute(sa.text(f"CREATE ROLE {role}"))
        try:
            refusal = pytest.raises(UnavailableError, match=r"permission denied.*owner")
            with with_option(database_url, f"role={role}") as database, refusal:
                migrate(database)
        finally:
            with owner.write() as connection:
                connection.execute(sa.text(f"DROP ROLE {role}"))


def test_sqlite_checkpoints_only_while_no_one_can_write_and_its_wal_stays_short(tmp_path):
    path, blocked = tmp_path / "wal.db", []
    database = Database(f"sqlite:///{path}")
    migrate(database)

    @sa.event.listens_for(database.engine, "after_cursor_execute")
    def try_to_write(_connection, _cursor, statement, *_):
        if "wal_checkpoint" in statement:
            with (
                closing(sqlite3.connect(path, timeout=0)) as other,
                pytest.raises(sqlite3.Error, match="locked"),
            ):
                other.execute("BEGIN IMMEDIATE")
            blocked.append(statement)

    for number in range(20):
        with database.write() as connection:
            connection.exec_driver_sql(f"CREATE TABLE t{number} AS SELECT randomblob(1000000)")
        assert (tmp_path / "wal.db-wal").stat().st_size < 6_000_000
    assert 3 <= len(blocked) <= 6
    # The job queue makes engines of its own.
    with sa.create_engine(database.url, poolclass=sa.NullPool).connect() as connection:
        assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
    database.close()
