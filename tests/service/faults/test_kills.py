"""kill -9 at seeded moments, under uploads, fits, promotions, readings, assays, upkeep and backtests."""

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
from tests.service.live_plant import iso
from tests.service.plant_data import INPUTS, assay_csv, body_of, fit, predict, truth, upload

KINDS = "datasets", "jobs", "backtests", "assays", "promotions", "readings"
PAPER = {"target": "dxn", "options": {"preset": "paper"}}
BACKTEST = PAPER | {"first": 58, "lab_delay": "0s"}


class Traffic:
    """Keeps each kind of write going, and remembers what the service acknowledged."""

    def __init__(self, url, dataset):
        self.client = httpx.Client(base_url=url, timeout=60, trust_env=False)
        self.dataset, self.began = dataset, int(time.time()) - 86400
        self.datasets, self.jobs, self.promotions, self.readings, self.surprises = [], [], [], [], []
        self.assays, self.backtests = [], []
        self.stopping = threading.Event()
        pauses = {self.upload: 0.3, self.queue: 0.15, self.promote: 0.15, self.read: 0.15, self.assay: 1}
        self.threads = [
            threading.Thread(target=self.repeat, args=each, daemon=True) for each in pauses.items()
        ]
        for thread in self.threads:
            thread.start()

    def repeat(self, write, pause):
        for count in itertools.count():
            if self.stopping.wait(pause):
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

    def queue(self, _count):
        """The queue is nearly always full, so fits and backtests take turns."""
        if len(self.backtests) < len(self.jobs):
            answer = self.client.post("/backtests", json=BACKTEST | {"dataset": self.dataset})
            self.backtests.append(answer.raise_for_status().json()["id"])
        else:
            answer = self.client.post("/models", json=PAPER | {"name": "m", "dataset": self.dataset})
            self.jobs.append(answer.raise_for_status().json()["job"])

    def assay(self, count):
        inputs = INPUTS | {"temp": 880.0 + count * 37 % 70, "CO": 10.0 + count * 7 % 20}
        period = {"start": iso(1.7e9 + 3600 * count), "end": iso(1.7e9 + 3600 * (count + 1))}
        answer = self.client.post(
            "/models/kept/assays", json=period | {"value": truth(**inputs), "inputs": inputs}
        )
        self.assays.append(answer.raise_for_status().json()["id"])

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


def has_given_up(job):
    return job["status"] == "failed" and "crashed 3 times" in job["error"]


def is_kept_up(client, assays):
    """Whether the last automatic version has learned these assays and serves, or was killed three times."""
    last = body_of(client.get("/models/kept/versions"))["items"][0]
    if last["status"] != "succeeded":
        return has_given_up(last)
    return last["active"] and set(assays) <= set((last["assays"] or {}).get("added", ()))


ROUNDS = [(3, 0), *(pytest.param(50, seed, marks=pytest.mark.slow) for seed in range(1, 21))]


@pytest.mark.parametrize(("kills", "seed"), ROUNDS)
def test_nothing_acknowledged_is_lost_and_every_model_is_whole(
    start_service, start_worker, database, kills, seed
):
    port, chance = free_port(), random.Random(seed)
    starters = {
        "server": lambda: start_service("--no-fit-worker", port=port, max_queued_jobs=3),
        "worker": lambda: start_worker(takeover_seconds=2, upkeep_quiet_seconds=0),
    }
    processes = {"worker": starters["worker"](), "server": starters["server"]()}
    times = ["time", *(iso(1.6e9 + 86400 * day) for day in range(60))]
    rows = map(",".join, zip(times, assay_csv().splitlines(), strict=True))
    dataset = upload(processes["server"].client, "\n".join(rows))
    fit(processes["server"].client, "m", dataset)
    processes["server"].client.post("/models/m/versions", json={"from_version": 1, "lambda": 1})
    fit(processes["server"].client, "kept", dataset, upkeep="auto")

    traffic = Traffic(processes["server"].url, dataset)
    wait_for(lambda: traffic.surprises or all(getattr(traffic, kind) for kind in KINDS))
    assert traffic.surprises == []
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
    wait_for(lambda: is_kept_up(client, traffic.assays))
    wait_for(
        lambda: not any(client.get(f"/jobs?status={each}").json()["total"] for each in ("queued", "running"))
    )
    assert traffic.surprises == []
    assert {client.get(f"/datasets/{each}").json()["rows"] for each in traffic.datasets} == {500}
    # The list of jobs holds only fits.
    wait_for(lambda: all(client.get(f"/jobs/{each}").json()["finished"] for each in traffic.backtests))
    backtests = [body_of(client.get(f"/backtests/{each}")) for each in traffic.backtests]
    calm = body_of(client.post("/backtests?wait=100", json=BACKTEST | {"dataset": dataset}), 201)
    for each in backtests:
        assert has_given_up(each) or each["policies"] == calm["policies"], each
    with database.read() as connection:
        assert set(traffic.assays) <= set(connection.scalars(sa.select(live_schema.assays.c.id)))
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
    failed = sum(row.status == "failed" for row in versions.values()) + sum(map(has_given_up, backtests))
    done = {kind: len(getattr(traffic, kind)) for kind in KINDS}
    updates = max(row.number for row in versions.values() if row.model == "kept") - 1
    print(f"{kills} kills; acknowledged {done}; {updates} automatic versions; {failed} jobs gave up")
