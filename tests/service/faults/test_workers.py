"""Two API processes and two workers, each in a folder of its own, on one database."""

import sys
import time
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import psutil
import pytest

from softassay.serving.live.retention import sweep
from softassay.settings import Settings
from softassay.store import schema
from softassay.store.database import Database
from tests.service.harness import Process, Service, fresh_database, is_gone, wait_for
from tests.service.live_plant import Plant, iso
from tests.service.plant_data import body_of, fit, predict, reaches, reasons, submit, upload

ROWS = 700


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        url = stack.enter_context(fresh_database(tmp_path_factory.mktemp("database")))
        apis = [Service(tmp_path_factory.mktemp("api"), url, "--no-fit-worker") for _ in range(2)]
        workers = [
            Process(tmp_path_factory.mktemp("worker"), url, "worker", takeover_seconds=3) for _ in range(2)
        ]
        database = Database(url)
        stack.callback(database.close)
        for process in (*apis, *workers):
            stack.callback(process.stop)
        wait_for(lambda: all("Waiting for fits" in worker.output for worker in workers))
        clients = [api.wait_until_up().client for api in apis]
        yield SimpleNamespace(clients=clients, workers=workers, database=database)


def holder(cluster, job):
    """The worker whose log says that it has started this job."""
    started = f'"fit started","job":"{job.rpartition("/")[2]}"'
    return wait_for(lambda: next((worker for worker in cluster.workers if started in worker.output), None))


def stored(cluster, job):
    with cluster.database.read() as connection:
        row = connection.execute(
            schema.versions.select().where(schema.versions.c.id == job.rpartition("/")[2])
        ).one()
        table = connection.execute(schema.lambda_rows.select().where(schema.lambda_rows.c.version == row.id))
        return row, table.all()


def test_a_frozen_worker_that_wakes_changes_nothing(cluster, name):
    job = submit(cluster.clients[0], ROWS, name=name)
    worker = holder(cluster, job)
    # SQLite cannot take its one write lock away from a frozen process, so freeze it while it holds none.
    with cluster.database.write():
        frozen = [worker.process, *worker.working_children()]
        for process in frozen:
            process.suspend()
    try:
        reaches(cluster.clients[1], job, "succeeded")
        before = stored(cluster, job)
    finally:
        for process in reversed(frozen):  # the worker ends its child as soon as it wakes
            process.resume()
    wait_for(lambda: f'"fit ended","job":"{before[0].id}"' in worker.output)
    assert before[0].starts == 2
    assert stored(cluster, job) == before


def test_a_fit_that_always_crashes_fails_alone(cluster, name):
    client = cluster.clients[0]
    job = submit(client, 3000, name=name)
    worker = holder(cluster, job)
    neighbour = submit(client, name=name)

    def has_ended():
        for child in worker.working_children():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        return client.get(job).json()["finished"]

    wait_for(has_ended)
    assert "crashed 3 times" in client.get(job).json()["error"]
    reaches(client, neighbour, "succeeded")


def test_each_worker_keeps_its_own_number_of_concurrent_fits(start_service, start_worker):
    client, workers = start_service("--no-fit-worker").client, []
    for most in (2, 1):
        workers.append(worker := start_worker(concurrent_fits=most))
        wait_for(lambda worker=worker: "Waiting for fits" in worker.output)
        # A frozen child keeps every fit waiting for it.
        (child,) = wait_for(worker.working_children)
        child.suspend()
    dataset = upload(client)
    for _ in range(4):
        body_of(client.post("/models", json={"dataset": dataset, "target": "dxn"}), 202)
    wait_for(lambda: client.get("/jobs?status=running").json()["total"] >= 3, 8)
    time.sleep(0.3)
    assert [worker.output.count('"fit started"') for worker in workers] == [2, 1]
    for worker in workers:
        for process in (*worker.working_children(), worker):
            process.kill()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It sets another process's memory limit")
def test_a_fit_that_exhausts_memory_fails_alone(start_service):
    service = start_service()
    fit(service.client, "m")
    job = submit(service.client, 3000, options={"preset": "paper"})
    reaches(service.client, job, "running")

    def has_ended():
        for child in service.working_children():
            with suppress(psutil.NoSuchProcess):
                child.rlimit(psutil.RLIMIT_AS, (2**20, psutil.RLIM_INFINITY))
        return service.client.get(job).json()["finished"]

    wait_for(has_ended)
    assert "memory" in service.client.get(job).json()["error"]
    assert predict(service.client, "m")["quality"] == "good"


def test_the_job_of_a_worker_that_dies_for_good_is_taken_over(cluster, name):
    job = submit(cluster.clients[0], ROWS, name=name)
    worker = holder(cluster, job)
    children = worker.working_children()
    worker.kill()
    reaches(cluster.clients[1], job, "succeeded")
    assert all(map(is_gone, children))
    first, second = (predict(client, name)["value"] for client in cluster.clients)
    assert first == second


def test_a_sensors_whole_life_is_seen_alike_by_processes_that_share_only_the_database(cluster):
    first, second = cluster.clients
    plant = Plant(first)
    sheet, path = plant.alignment["assays"], f"/models/{plant.name}"
    more = {"file": ("more.csv", f"time,dxn\n{iso(plant.times[-31])},{plant.truth(len(plant.times) - 31)}")}
    longer = body_of(second.post(f"/datasets/{sheet}/rows", files=more), 201)["id"]
    longer = body_of(first.post(f"/datasets/{longer}/correct?censored=limit"), 201)["id"]
    aligned = body_of(first.post("/datasets/align", json=plant.alignment | {"assays": longer}), 201)
    assert (
        fit(second, plant.name, aligned["id"])["validation"]["rows"]
        == plant.version["validation"]["rows"] + 1
    )

    # The source stopped ten minutes ago, and then comes back with what it had kept.
    plant.send(range(-200, -10), second)
    for client in cluster.clients:
        assert list(reasons(plant.live(client))) == ["no_readings"]
    plant.send(range(-10, 0), first)
    wait_for(lambda: plant.live(second)["value"] == plant.live(first)["value"] is not None)

    for days, status in ((90, 200), (1e-9, 409)):
        sweep(cluster.database, Settings(reading_retention_days=days))
        assert second.get(f"{path}/window", params={"end": iso(plant.end - 600)}).status_code == status

    assert first.delete(f"/datasets/{aligned['id']}").status_code == 409
    for gone in (f"{path}/active", path, f"/datasets/{aligned['id']}", f"/datasets/{longer}"):
        assert second.delete(gone).is_success
    assert first.get(f"/datasets/{longer}").status_code == 404
    wait_for(lambda: first.get(f"/predict?model={plant.name}").status_code == 404)
