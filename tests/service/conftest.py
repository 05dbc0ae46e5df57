import uuid
from contextlib import ExitStack

import pytest

from softassay.schemas.audit import Author
from softassay.store import models
from softassay.store.database import Database
from softassay.store.migrate import migrate
from tests.service.harness import Hosted, Process, Service, fresh_database
from tests.service.plant_data import LASTING_MODEL


@pytest.fixture
def database_url(tmp_path):
    with fresh_database(tmp_path) as url:
        yield url


@pytest.fixture
def database(database_url):
    """A database of the test's own, built by the real migrations."""
    database = Database(database_url)
    migrate(database)
    yield database
    database.close()


_SHARED = []


@pytest.fixture(scope="module", autouse=True)
def _retired_afterwards():
    """The shared service would go on estimating each module's sensors every second."""
    yield
    for shared in _SHARED:
        with shared.services.database.write(models.LOCK) as connection:
            for each in models.in_service(connection):
                if each.name != LASTING_MODEL:
                    models.activate(connection, Author("test"), each.name, None)
        shared.services.sensors.refresh()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service in this process, without keys, that all tests share."""
    folder = tmp_path_factory.mktemp("service")
    with fresh_database(folder) as url, ExitStack() as stack:
        service = Hosted(folder, url)
        stack.callback(service.stop)
        _SHARED.append(service)
        stack.callback(_SHARED.clear)
        yield service


@pytest.fixture(scope="session")
def client(service):
    return service.client


@pytest.fixture
def second_api(service, tmp_path):
    """Start another API process on the shared service's database, with these settings."""
    with ExitStack() as stack:

        def start(**settings):
            second = Service(tmp_path, service.database_url, "--no-fit-worker", **settings)
            stack.callback(second.stop)
            return second.wait_until_up()

        yield start


@pytest.fixture
def name():
    """A model name that no other test uses."""
    return f"m{uuid.uuid4().hex[:10]}"


@pytest.fixture
def running(database_url):
    """Stops the processes handed to it before their database is dropped."""
    with ExitStack() as stack:
        yield lambda process: stack.callback(process.stop) and process


@pytest.fixture
def start_service(tmp_path, database_url, running):
    """Start a service on the test's own database: `start_service("--no-fit-worker", max_columns=3)`."""
    return lambda *flags, **settings: running(
        Service(tmp_path, database_url, *flags, **settings)
    ).wait_until_up()


@pytest.fixture
def start_worker(tmp_path, database_url, running):
    return lambda **settings: running(Process(tmp_path, database_url, "worker", **settings))
