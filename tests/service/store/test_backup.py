import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from softassay.errors import ConflictError, UnavailableError
from softassay.settings import Settings
from softassay.store import live_schema, schema
from softassay.store.backup import write_backup
from softassay.store.database import Database
from tests.service.harness import POSTGRES_URL, free_port, wait_for
from tests.service.plant_data import INPUTS, body_of, fit, predict, truth

MANUAL = Path(__file__).parents[3] / "docs" / "backup.md"
BATCH = 7


def restore(backup, url):
    """Follow the manual."""
    if not POSTGRES_URL:
        shutil.copy(backup, sa.make_url(url).database)
        return
    [flags] = re.findall(r"^pg_restore (.*) --dbname", MANUAL.read_text(encoding="utf-8"), re.MULTILINE)
    subprocess.run(["pg_restore", *flags.split(), "--dbname", url, backup], check=True)


def rows_in(url, query):
    with closing(Database(url)) as database, database.read() as connection:
        return list(connection.scalars(query))


@contextmanager
def writing(client, tag):
    """Post batches of readings meanwhile. Yield a list that grows with each one acknowledged."""
    acknowledged, stop = [], threading.Event()

    def write():
        while len(acknowledged) < 5000 and not stop.wait(0.002):
            client.post("/readings", json={"readings": [{"values": {tag: 1}}] * BATCH}).raise_for_status()
            acknowledged.append(BATCH)

    with ThreadPoolExecutor(1) as threads:
        writer = threads.submit(write)
        try:
            wait_for(lambda: len(acknowledged) > 2 or writer.done())
            yield acknowledged
        finally:
            stop.set()
        writer.result()


def test_a_backup_under_load_restores_whole_and_its_fits_in_flight_finish(
    service, client, name, tmp_path, database_url, start_service
):
    version = fit(client, name)
    readings, versions = live_schema.readings.c, schema.versions.c
    since = rows_in(service.database_url, sa.select(sa.func.max(readings.id)))[0] or 0
    request = {"name": name, "target": "dxn", "dataset": version["dataset"], "options": {"preset": "paper"}}
    with writing(client, name) as acknowledged, ExitStack() as frozen:
        # With the service's children frozen, the first fit stays running and the second queued.
        for child in service.working_children():
            child.suspend()
            frozen.callback(child.resume)
        jobs = [body_of(client.post("/models", json=request), 202)["job"] for _ in range(2)]
        wait_for(lambda: client.get(f"/jobs/{jobs[0]}").json()["status"] != "queued")
        before = sum(acknowledged)
        write_backup(Settings(database_url=service.database_url), tmp_path / "backup")

    restore(tmp_path / "backup", database_url)
    stored = len(rows_in(database_url, sa.select(readings.id).where(readings.id > since)))
    assert before <= stored <= sum(acknowledged)
    assert stored % BATCH == 0
    statuses = sa.select(versions.status).where(versions.model == name).order_by(versions.number)
    assert rows_in(database_url, statuses) == ["succeeded", "running", "queued"]
    restored = start_service(takeover_seconds=2).client
    assert predict(restored, name) | {"time": 0} == predict(client, name) | {"time": 0}
    rows = f"/datasets/{version['dataset']}/csv"
    assert restored.get(rows).content == client.get(rows).content
    for number, job in enumerate(jobs, 2):
        wait_for(lambda job=job: restored.get(f"/jobs/{job}").json()["status"] not in ("queued", "running"))
        assert predict(restored, name, version=number)["value"] == pytest.approx(truth(**INPUTS), abs=0.2)
    assert fit(restored, name, version["dataset"])["version"] == 4
    assert restored.post("/readings", json={"readings": [{"values": INPUTS}]}).status_code == 204


def test_without_pg_dump_the_refusal_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConflictError, match="client tools"):
        write_backup(Settings(database_url="postgresql://127.0.0.1/none"), tmp_path / "backup")


@pytest.mark.skipif(not shutil.which("pg_dump"), reason="needs pg_dump")
def test_a_failed_dump_is_an_error_and_its_password_is_in_no_argument_or_message(tmp_path, monkeypatch):
    calls, really_run = [], subprocess.run

    def spy(arguments, **options):
        calls.append((" ".join(arguments), options["env"]["PGPASSWORD"]))
        return really_run(arguments, **options)

    monkeypatch.setattr(subprocess, "run", spy)
    url = f"postgresql://plant:top%20secret@127.0.0.1:{free_port()}/none"
    with pytest.raises(UnavailableError, match="No backup was made") as refusal:
        write_backup(Settings(database_url=url), tmp_path / "backup")
    [(arguments, password)] = calls
    assert password == "top secret"
    assert "secret" not in arguments + str(refusal.value)
