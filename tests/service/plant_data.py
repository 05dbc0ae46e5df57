"""A small made-up plant, and the calls that most service tests start with."""

import uuid
from functools import cache

import numpy as np

from tests.service.harness import wait_for

# The one model that stays in service from one test module to the next.
LASTING_MODEL = "command-line"
INPUTS = {"temp": 915.0, "O2": 8.0, "CO": 20.0, "line": "A"}


def truth(temp, O2, CO, line):
    return 5 + (960 - temp) / 30 + CO / 10 + (1.5 if line == "B" else 0)


def assay_csv(rows=60, seed=0, noise=0.05):
    """CSV text whose `dxn` follows `truth`, with temp from 870 to 960. O2 does not matter."""
    random = np.random.default_rng(seed)
    lines = ["temp,O2,CO,line,dxn"]
    for _ in range(rows):
        row = (
            random.uniform(870, 960),
            random.uniform(6, 10),
            random.uniform(5, 35),
            random.choice(["A", "B"]),
        )
        lines.append(",".join(map(str, (*row, truth(*row) + random.normal(0, noise)))))
    return "\n".join(lines)


def body_of(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def upload(client, text=None):
    return body_of(client.post("/datasets", files={"file": ("assays.csv", text or assay_csv())}), 201)["id"]


def fit(client, name, dataset=None, **fields):
    """Fit a version, with the paper's quick preset unless `options` says otherwise, and return it."""
    request = {
        "name": name,
        "dataset": dataset or upload(client),
        "target": "dxn",
        "options": {"preset": "paper"},
    }
    return body_of(client.post("/models?wait=100", json=request | fields), 201)


@cache
def exported(client, **fields):
    """The export of a version that is fitted once for all tests."""
    name = fit(client, f"stock{uuid.uuid4().hex[:10]}", **fields)["name"]
    return client.get(f"/models/{name}/versions/1/export").content


def stock(client, name, **fields):
    """Give `name` a version like that of `fit`, but quickly. It has no dataset, so it cannot be refitted."""
    return body_of(
        client.post(f"/models/{name}/import?same_tags=true", content=exported(client, **fields)), 201
    )


def predict(client, name, inputs=INPUTS, **fields):
    return body_of(client.post("/predict", json={"model": name, "inputs": inputs, **fields}))


def reasons(estimate):
    return {reason["code"]: reason["tags"] for reason in estimate["reasons"]}


def submit(client, rows=60, **fields):
    """Queue a fit of the model `m`, and return the job's path."""
    request = {
        "name": "m",
        "dataset": upload(client, assay_csv(rows)),
        "target": "dxn",
        "options": {"preset": "paper"},
    }
    return f"/jobs/{body_of(client.post('/models', json=request | fields), 202)['job']}"


def reaches(client, job, status):
    wait_for(lambda: client.get(job).json()["status"] not in {"queued", "running"} - {status})
    assert client.get(job).json()["status"] == status
