"""The same rows, sick ones too, get one answer by every route."""

import json
import time

import numpy as np
import pytest

from tests.service.plant_data import assay_csv, body_of, fit, predict, reasons, truth, upload

SICK = [None, "I/O Timeout", -9999.0, 3.4028235e38, 32767.0]
STRANGE = {"temp": [750.0, 1400.0], "O2": [25.0, 0.01], "CO": [0.002, 70.0], "line": ["C", "b", " a ", None]}


@pytest.fixture
def model(client, name):
    """Readings are shared by every model, so this one's tags have a prefix of their own."""
    header, _, rows = assay_csv().partition("\n")
    header = ",".join(f"{name}_{tag}" if tag in STRANGE else tag for tag in header.split(","))
    fit(client, name, upload(client, f"{header}\n{rows}"), limit=9)
    body_of(client.put(f"/models/{name}/settings", json={"tag_limits": {f"{name}_O2": {"high": 21}}}))
    return name


def random_rows(model, count=40):
    random = np.random.default_rng(0)
    for _ in range(count):
        row = {"temp": random.uniform(880, 950), "O2": random.uniform(6, 10), "CO": random.uniform(8, 30)}
        row["line"] = "AB"[random.integers(2)]
        result = truth(**row)
        for tag, strange in STRANGE.items():
            if random.random() < 0.2:
                choices = strange if tag == "line" else SICK + strange
                row[tag] = choices[random.integers(len(choices))]
        yield {f"{model}_{tag}": value for tag, value in row.items()}, result


def as_csv(rows, results):
    cells = ([*row.values(), result] for row, result in zip(rows, results, strict=True))
    lines = [[*rows[0], "dxn"], *cells]
    return "\n".join(",".join("" if cell is None else str(cell) for cell in line) for line in lines)


def gist(estimate):
    return estimate["quality"], estimate["limit_status"], reasons(estimate)


def by_v2(client, model, rows):
    inputs = [
        {"name": tag, "datatype": "BYTES", "shape": [len(rows)], "data": [row[tag] for row in rows]}
        for tag in rows[0]
    ]
    outputs = body_of(client.post(f"/v2/models/{model}/infer", json={"inputs": inputs}))["outputs"]
    columns = {each["name"]: each["data"] for each in outputs}
    columns["reasons"] = list(map(json.loads, columns["reasons"]))
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def test_every_route_gives_the_same_estimates(client, model):
    rows, results = zip(*random_rows(model), strict=True)
    expected = [predict(client, model, row) for row in rows]
    assert {each["quality"] for each in expected} == {"good", "uncertain", "bad"}
    file = client.post(
        f"/predict/file?model={model}", content=as_csv(rows, results), headers={"Accept": "application/json"}
    )
    routes = {
        "batch": body_of(client.post("/predict", json={"model": model, "rows": rows}))["predictions"],
        "file": body_of(file)["predictions"],
        "v2": by_v2(client, model, rows),
        "reading": [time.sleep(1e-3) or predict(client, model, row, **{"as": "reading"}) for row in rows],
    }
    for route, found in routes.items():
        assert list(map(gist, found)) == list(map(gist, expected)), route
        for field in ("value", "lower", "upper"):
            assert [each[field] for each in found] == pytest.approx([each[field] for each in expected]), route

    valued = [at for at, each in enumerate(expected) if each["value"] is not None]
    dataset = upload(client, as_csv([rows[at] for at in valued], [results[at] for at in valued]))
    score = body_of(client.post(f"/models/{model}/versions/1/score", json={"dataset": dataset}))
    errors = np.array([results[at] - expected[at]["value"] for at in valued])
    assert score["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


@pytest.mark.parametrize("units", ["°F,%,ppm,,ng", "°C,%,ppm,,pg"])
def test_a_score_refuses_another_unit(client, name, units):
    header, _, rows = assay_csv().partition("\n")
    fit(client, name, upload(client, f"{header}\n°C,%,ppm,,ng\n{rows}"))
    other = upload(client, f"{header}\n{units}\n{rows}")
    refusal = body_of(client.post(f"/models/{name}/versions/1/score", json={"dataset": other}), 422)
    assert refusal["code"] == "tags_differ"
