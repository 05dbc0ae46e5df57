"""The database is locked, restarts or runs out of disk. Each test has a database of its own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.service.harness import POSTGRES_URL, Service, free_port, wait_for
from tests.service.plant_data import INPUTS, assay_csv, fit, predict, reaches, submit

READING = {"readings": [{"values": INPUTS | {f"tag{at}": at / 7 for at in range(2000)}}]}
needs_root = pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="It mounts a small disk")


def rides_out(service, outage):
    client = service.client
    fit(client, "m")
    before = predict(client, "m")["value"]
    job = submit(client, 500)
    with outage():
        refused = wait_for(lambda: (answer := client.post("/readings", json=READING)).is_error and answer)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
        assert client.post("/datasets", content=assay_csv(20_000)).status_code == 503
        assert (client.get("/health").status_code, client.get("/ready").status_code) == (200, 503)
        assert predict(client, "m")["value"] == before
    wait_for(lambda: client.get("/ready").is_success)
    assert client.post("/readings", json=READING).status_code == 204
    reaches(client, job, "succeeded")
    assert fit(client, "m")["version"] == 3
    assert '"status":500' not in service.output


def test_a_locked_database(start_service, database):
    @contextmanager
    def locked():
        with database.write() as connection:
            if not database.is_sqlite:
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                connection.exec_driver_sql(
                    "LOCK datasets, dataset_parts, readings, versions IN EXCLUSIVE MODE"
                )
            yield

    rides_out(start_service(database_timeout=1), locked)


@pytest.fixture
def disk():
    """A file system of 200 MB."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m,mode=1777", "tmpfs", folder], check=True)
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def postgres(disk):
    """A Postgres server on that disk: its URL, and a function that runs pg_ctl on it."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not POSTGRES_URL or not programs:
        pytest.skip("It needs POSTGRES_URL and Debian's Postgres programs")
    port = free_port()

    def control(*arguments):
        command = [programs / "pg_ctl", "--pgdata", disk / "data", "--silent", *arguments]
        subprocess.run(command, user="postgres", cwd=disk, check=True, stdout=subprocess.DEVNULL)

    def start():
        control("start", "-o", f"-p {port} -k {disk} -c listen_addresses=127.0.0.1")

    control("initdb", "-o", "--auth trust")
    start()
    yield (
        f"postgresql://postgres@127.0.0.1:{port}/postgres",
        start,
        lambda: control("stop", "-m", "immediate"),
    )
    control("stop", "-m", "immediate")


@contextmanager
def serving(folder, url):
    service = Service(folder, url, database_timeout=2)
    try:
        yield service.wait_until_up()
    finally:
        service.stop()


@contextmanager
def filled(disk):
    with suppress(OSError), (disk / "filler").open("wb") as filler:
        filler.write(bytes(shutil.disk_usage(disk).free + 2**20))
    yield
    (disk / "filler").unlink()


@pytest.mark.slow
@needs_root
def test_a_full_disk_under_sqlite(tmp_path, disk):
    with serving(tmp_path, f"sqlite:///{disk / 'own.db'}") as service:
        rides_out(service, lambda: filled(disk))


@pytest.mark.slow
@needs_root
def test_a_full_disk_under_postgres(tmp_path, disk, postgres):
    with serving(tmp_path, postgres[0]) as service:
        rides_out(service, lambda: filled(disk))


@pytest.mark.slow
@needs_root
def test_postgres_crashes_and_restarts(tmp_path, postgres):
    url, start, stop = postgres

    @contextmanager
    def away():
        stop()
        try:
            yield
        finally:
            start()

    with serving(tmp_path, url) as service:
        rides_out(service, away)
