"""kill -9 at seeded moments, under uploads, fits, promotions and readings."""

import itertools
import random
import threading
import time
from contextlib import suppress

import httpx
import psutil
import pytest
import sqlalchemy as sa

from softassay.store import live_schema, schema
from softassay_models import artifact
from tests.service.harness import free_port, wait_for
from tests.service.plant_data import INPUTS, assay_csv, fit, predict, upload


class Traffic:
    """Keeps each kind of write going, and remembers what the service acknowledged."""

    def __init__(self, url, dataset):
        self.client = httpx.Client(base_url=url, timeout=60, trust_env=False)
        self.dataset, self.began = dataset, int(time.time()) - 86400
        self.datasets, self.jobs, self.promotions, self.readings, self.surprises = [], [], [], [], []
        self.stopping = threading.Event()
        kinds = self.upload, self.fit, self.promote, self.read
        self.threads = [threading.Thread(target=self.repeat, args=[kind], daemon=True) for kind in kinds]
        for thread in self.threads:
            thread.start()

    def repeat(self, write):
        for count in itertools.count():
            if self.stopping.wait(0.15):
                return
            try:
                write(count)
            except httpx.TransportError:
                pass
            except httpx.HTTPStatusError as error:
                if error.response.status_code not in (429, 503):
                    self.surprises.append(error.response.text)

    def upload(self, count):
        answer = self.client.post("/datasets", content=assay_csv(500, seed=count)).raise_for_status()
        self.datasets.append(answer.json()["id"])

    def fit(self, _count):
        request = {"name": "m", "dataset": self.dataset, "target": "dxn", "options": {"preset": "paper"}}
        self.jobs.append(self.client.post("/models", json=request).raise_for_status().json()["job"])

    def promote(self, count):
        other = 3 - self.client.get("/models/m").raise_for_status().json()["active_version"]
        self.client.put("/models/m/active", json={"version": other, "reason": str(count)}).raise_for_status()
        self.promotions.append(str(count))

    def read(self, count):
        reading = {"time": self.began + count, "values": INPUTS}
        self.client.post("/readings", json={"readings": [reading]}).raise_for_status()
        self.readings.append(reading["time"])

    def stop(self):
        self.stopping.set()
        for thread in self.threads:
            thread.join()
        self.client.close()


@pytest.mark.parametrize("kills", [3, pytest.param(100, marks=pytest.mark.slow)])
def test_nothing_acknowledged_is_lost_and_every_model_is_whole(start_service, start_worker, database, kills):
    port, chance = free_port(), random.Random(kills)
    starters = {
        "server": lambda: start_service("--no-fit-worker", port=port, max_queued_jobs=2),
        "worker": lambda: start_worker(takeover_seconds=2),
    }
    processes = {"worker": starters["worker"](), "server": starters["server"]()}
    dataset = upload(processes["server"].client)
    fit(processes["server"].client, "m", dataset)
    processes["server"].client.post("/models/m/versions", json={"from_version": 1, "lambda": 1})

    traffic = Traffic(processes["server"].url, dataset)
    wait_for(lambda: traffic.datasets and traffic.jobs and traffic.promotions and traffic.readings)
    victims = list(itertools.islice(itertools.cycle(["server", "worker", "fit"]), kills))
    chance.shuffle(victims)
    for victim in victims:
        time.sleep(chance.uniform(0.2, 2.5))
        if victim == "fit":
            with suppress(psutil.NoSuchProcess):
                wait_for(processes["worker"].working_children)[0].kill()
        else:
            processes[victim].kill()
            processes[victim] = starters[victim]()
    traffic.stop()

    client = processes["server"].client
    wait_for(
        lambda: not any(client.get(f"/jobs?status={each}").json()["total"] for each in ("queued", "running"))
    )
    assert traffic.surprises == []
    assert {client.get(f"/datasets/{each}").json()["rows"] for each in traffic.datasets} == {500}
    with database.read() as connection:
        versions = {row.id: row for row in connection.execute(schema.versions.select())}
        tables = sa.select(schema.lambda_rows.c.version, sa.func.count()).group_by(
            schema.lambda_rows.c.version
        )
        table_rows = dict(connection.execute(tables).all())
        assert set(traffic.promotions) <= set(connection.scalars(sa.select(schema.audit.c.reason)))
        assert set(traffic.readings) <= set(connection.scalars(sa.select(live_schema.readings.c.time)))
    assert set(traffic.jobs) <= set(versions)
    for row in versions.values():
        if row.status == "succeeded":
            assert table_rows[row.id] == len(artifact.loads(row.artifact).pool.candidates)
        else:
            assert (row.status, row.artifact, table_rows.get(row.id)) == ("failed", None, None)
            assert "crashed 3 times" in row.error
    assert predict(client, "m")["quality"] == "good"
    failed = sum(row.status == "failed" for row in versions.values())
    done = {kind: len(getattr(traffic, kind)) for kind in ("datasets", "jobs", "promotions", "readings")}
    print(f"{kills} kills; acknowledged {done}; {failed} fits gave up")
