from contextlib import closing

import pytest
import sqlalchemy as sa

from softassay.errors import SoftassayError
from softassay.schemas.audit import Author
from softassay.schemas.models import Fitted, Outcome, Recipe
from softassay.store import jobs, models, schema, versions
from softassay.store.database import Database
from softassay_models.ensemble.pool import Candidate
from tests.service.harness import is_gone, wait_for
from tests.service.plant_data import INPUTS, assay_csv, body_of, fit, predict, reaches, submit, truth, upload


@pytest.mark.slow
def test_after_kill_9_during_a_fit_a_restart_finishes_it_and_answers_as_before(start_service, database):
    service = start_service()
    fit(service.client, "old", upload(service.client, assay_csv(25)), options={})
    before = predict(service.client, "old")
    job = submit(service.client, rows=900)
    reaches(service.client, job, "running")
    children = wait_for(service.working_children)
    service.kill()
    wait_for(lambda: all(map(is_gone, children)))
    with database.read() as connection:
        row = connection.execute(schema.versions.select().where(schema.versions.c.model == "m")).one()
        assert (row.status, row.artifact, row.outcome) == ("running", None, None)
        table = schema.lambda_rows.select().where(schema.lambda_rows.c.version == row.id)
        assert connection.execute(table).all() == []

    client = start_service(takeover_seconds=2).client
    assert predict(client, "old") | {"time": 0} == before | {"time": 0}
    reaches(client, job, "succeeded")
    assert predict(client, "m")["value"] == pytest.approx(truth(**INPUTS), abs=0.1)
    assert len(client.get("/models/m/versions/1/lambda-metrics").json()["rows"]) == 12


def test_the_queue_keeps_no_row_of_a_fit_that_has_ended(service, name):
    job = fit(service.client, name)["job"]

    def rows_left():
        with database.read() as connection:
            prefix = "" if database.is_sqlite else "dbos."
            return [
                row
                for table in ("workflow_status", "workflow_input", "workflow_output", "operation_outputs")
                for row in connection.execute(
                    sa.text(f"SELECT 1 FROM {prefix}{table} WHERE workflow_uuid = :job"), {"job": job}
                )
            ]

    with closing(Database(service.database_url)) as database:
        wait_for(lambda: not rows_left(), 20)
    assert service.client.get(f"/jobs/{job}").json()["status"] == "succeeded"


def test_a_separate_worker_runs_the_queue_but_not_what_was_cancelled(start_service, start_worker):
    client = start_service("--no-fit-worker", max_queued_jobs=2).client
    cancelled, wanted = submit(client), submit(client)
    full = client.post("/models", json={"name": "m", "dataset": upload(client), "target": "dxn"})
    assert "limit" in body_of(full, 429)["detail"]
    assert client.delete("/models/m").status_code == 409
    assert body_of(client.delete(cancelled))["status"] == "cancelled"
    start_worker()
    reaches(client, wanted, "succeeded")
    assert client.get(cancelled).json()["started"] is None
    assert predict(client, "m")["version"] == 2
    assert client.delete(wanted).status_code == 409


@pytest.mark.slow
def test_a_fit_that_the_queue_gave_up_fails_and_the_next_version_serves(
    start_service, start_worker, database
):
    client = start_service("--no-fit-worker").client
    dropped = submit(client)
    with database.write() as connection:
        table = "workflow_status" if database.is_sqlite else "dbos.workflow_status"
        connection.execute(sa.text(f"UPDATE {table} SET status = 'ERROR'"))
    wanted = submit(client)
    start_worker()
    reaches(client, dropped, "failed")
    reaches(client, wanted, "succeeded")
    assert predict(client, "m")["version"] == 2


@pytest.mark.parametrize(
    "end",
    [
        lambda connection, job: jobs.fail(connection, job, SoftassayError("No.")),
        lambda connection, job: jobs.cancel(connection, Author("test"), job),
    ],
)
def test_a_version_that_waited_for_an_earlier_fit_serves_when_that_one_gives_up(database, end):
    recipe = Recipe(target="dxn", method="pls-ols", task="regression")
    with database.write() as connection:
        first, *later = [versions.add(connection, Author("test"), "m", None, recipe, "fit") for _ in range(3)]
        for version in later:
            versions.complete(connection, version.job, Fitted(Outcome(), (Candidate(1.0, 1, ()),), b""))
        assert models.get(connection, "m").active_version is None
        end(connection, first.job)
        assert models.get(connection, "m").active_version == 2


def test_cancelling_a_running_fit_ends_its_process_and_frees_the_worker(service, name):
    job = submit(service.client, rows=3000, name=name)
    reaches(service.client, job, "running")
    children = service.process.children()
    service.client.delete(job)
    wait_for(lambda: any(map(is_gone, children)))
    assert fit(service.client, name)["active"]
    assert service.client.get(job).json()["status"] == "cancelled"


def test_a_version_that_cannot_load_leaves_the_old_one_serving(service, client, name):
    fit(client, name)
    assert predict(client, name)["version"] == 1  # it is loaded, which otherwise takes a moment
    second = body_of(client.post(f"/models/{name}/versions", json={"from_version": 1, "lambda": 1}), 201)
    with closing(Database(service.database_url)) as database, database.write() as connection:
        connection.execute(
            schema.versions.update().where(schema.versions.c.id == second["job"]).values(artifact=b"junk")
        )
    refusal = body_of(client.put(f"/models/{name}/active", json={"version": 2}), 409)
    assert "cannot be loaded" in refusal["detail"]
    with closing(Database(service.database_url)) as database, database.write() as connection:
        connection.execute(
            sa.update(schema.models).where(schema.models.c.name == name).values(active_version=2)
        )
        connection.execute(schema.audit.insert().values(actor="elsewhere", action="promoted", details={}))
    wait_for(lambda: "softassay_unloadable_models 1.0" in client.get("/metrics").text)
    assert (predict(client, name)["version"], predict(client, name)["quality"]) == (1, "good")
    body_of(client.put(f"/models/{name}/active", json={"version": 1}))


@pytest.mark.slow
def test_a_damaged_version_does_not_keep_the_service_or_other_models_from_starting(start_service, database):
    service = start_service()
    for name in ("a", "b"):
        fit(service.client, name)
    service.stop()
    with database.write() as connection:
        connection.execute(
            schema.versions.update().where(schema.versions.c.model == "a").values(outcome={"tags": 1})
        )
    client = start_service("--no-fit-worker").client
    assert predict(client, "b")["quality"] == "good"
    assert "cannot be loaded" in body_of(client.get("/predict?model=a"), 503)["detail"]


def test_a_promotion_reaches_another_api_process_with_no_failed_request(client, second_api, name):
    here, there = client, second_api().client
    fit(here, name)
    assert predict(there, name)["version"] == 1
    here.post(f"/models/{name}/versions", json={"from_version": 1, "lambda": 1})
    for number in (2, 1):
        here.put(f"/models/{name}/active", json={"version": number})
        wait_for(lambda number=number: predict(there, name)["version"] == number)
