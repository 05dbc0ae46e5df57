import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from softassay.errors import ConflictError, InvalidInputError
from softassay.store import action_schema, live_schema, schema
from softassay.store.database import Database
from softassay.store.migrate import migrate
from tests.service.harness import Service


def test_migrations_build_exactly_the_schema(database):
    assert action_schema.events.metadata is live_schema.readings.metadata is schema.metadata

    def ours(name, kind, _parents):
        return kind != "table" or name in schema.metadata.tables

    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": ours})
        assert compare_metadata(context, schema.metadata) == []


def test_services_that_start_together_on_an_empty_database_all_come_up(tmp_path, database_url, running):
    services = [running(Service(tmp_path, database_url)) for _ in range(2)]
    assert [service.wait_until_up().client.get("/health").status_code for service in services] == [200, 200]


def test_a_database_from_a_newer_release_is_refused_untouched(database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        connection.exec_driver_sql("DROP TABLE audit")
    with pytest.raises(ConflictError, match="newer softassay"):
        migrate(database)
    with database.read() as connection:
        assert connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() == "9999"
        assert "audit" not in sa.inspect(connection).get_table_names()


@pytest.mark.parametrize("url", ["nonsense", "mysql://localhost/x", "sqlite://", "sqlite:///:memory:"])
def test_an_unusable_database_url_is_explained(url):
    with pytest.raises(InvalidInputError, match="sqlite:///path"):
        Database(url)


def test_a_password_is_never_shown():
    assert "secret" not in str(Database("postgresql://user:secret@localhost/x?password=secret"))
