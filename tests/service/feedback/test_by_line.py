"""Each line has its own assays, bias and record, and one version learns from them all."""

import numpy as np
import pytest

from tests.service.api.test_assays import listed
from tests.service.live_plant import iso
from tests.service.plant_data import body_of, fit, predict, reasons, upload
from tests.service.training.test_upkeep import catch_up

DAY, FIRST = 86400, 1.6e9
INPUTS = {"a": 5.0, "b": 5.0}


def truth(a, b, line):
    return 20 + a + 2 * b + (0.5 if line == 2 else 0)


def sheet(days, column="line"):
    """Both lines are sampled at the same times."""
    rows = [f"time,a,b,{column},dxn"]
    for day in days:
        random = np.random.default_rng(day)
        for line in (1, 2):
            a, b = random.uniform(0, 10, 2)
            rows.append(
                f"{iso(FIRST + day * DAY)},{a},{b},{line},{truth(a, b, line) + random.normal(0, 0.3)}"
            )
    return "\n".join(rows)


@pytest.fixture(scope="module")
def dataset(client):
    return upload(client, sheet(range(25)))


def post(client, name, day, value, status=201, **fields):
    when = iso(FIRST + day * DAY)
    assay = {"start": when, "end": when, "value": value, "inputs": INPUTS} | fields
    return body_of(client.post(f"/models/{name}/assays", json=assay), status)


def test_one_line_s_assays_leave_its_sister_s_estimates_alone(client, dataset, name):
    fit(client, name, dataset, line="line")
    path = f"/models/{name}"

    def both():
        return [predict(client, name, INPUTS, line=line) for line in "12"]

    one, two = both()
    assert post(client, name, 30, 35.0, 422)["code"] == "line_needed"
    assert body_of(client.put(f"{path}/bias", json={}), 422)["code"] == "line_needed"
    body_of(client.put(f"{path}/bias", json={"line": 1, "gain": 0.5, "bound": 1}))
    post(client, name, 30, one["value"] + 0.2, line="1")
    slip = post(client, name, 30, 35000.0, line=2)
    assert (slip["status"], slip["line"]) == ("held", "2")
    assert [each["value"] for each in both()] == pytest.approx([one["value"] + 0.1, two["value"]])
    assert ["held_assay" in reasons(each) for each in both()] == [False, True]

    body_of(client.patch(f"{path}/assays/{slip['id']}", json={"value": two["value"] + 8}))
    assert ["contradicted" in reasons(each) for each in both()] == [False, True]
    feedback = [body_of(client.get(f"{path}/feedback", params={"line": line})) for line in "12"]
    assert [(each["assays"], each["bias"]["enabled"]) for each in feedback] == [(1, True), (1, False)]
    assert [each["mean_residual"] for each in feedback] == pytest.approx([0.2, 8])


def test_every_fit_follows_the_ledger_line_by_line(service, client, dataset, name):
    fit(client, name, dataset, line="line", upkeep="auto")
    path = f"/models/{name}"
    assert [each["id"][-2:] for each in listed(client, name)[:2]] == ["_2", "_1"]
    period = {"start": iso(FIRST), "end": iso(FIRST + 2.5 * DAY), "reason": "Leak", "line": "1"}
    body_of(client.post(f"{path}/exclusions", json=period), 201)

    def send(text, status=200, **fields):
        asked = {"dataset": upload(client, text), **fields}
        return body_of(client.post(f"{path}/assays/sheet", json=asked), status)

    renamed = sheet(range(24, 27), "Ofen")
    assert send(renamed, 422, line="1")["fields"][0]["field"] == "line_column"
    receipt = send(renamed, line_column="Ofen")
    assert ([each["line"] for each in receipt["added"]], receipt["unchanged"]) == (list("1122"), 2)
    body_of(client.put(f"{path}/settings", json={"lines": {"Neu": {}}}))
    assert post(client, name, 30, 35.0, line="neu")["line"] == "Neu"
    assert [len(listed(client, name, line=line)) for line in ("1", "2", "Neu")] == [27, 27, 1]

    catch_up(service)
    second = body_of(client.get(f"{path}/versions/2"))
    assert (second["active"], second["preparation"]["lines"]) == (True, {"1": 24, "2": 27, "Neu": 1})


def test_a_backtest_scores_each_line_beside_its_own_results(client, dataset):
    asked = {"dataset": dataset, "target": "dxn", "line": "line", "first": 46, "lab_delay": "1h"}
    test = body_of(client.post("/backtests?wait=100", json=asked | {"options": {"preset": "paper"}}), 201)
    results = [float(row.rpartition(",")[2]) for row in sheet(range(25)).split("\n")[1:]]
    for at, line in enumerate("12"):
        path = f"/backtests/{test['id']}/rows?line={line}"
        last, auto = (body_of(client.get(f"{path}&policy={name}"))["items"] for name in ("last", "auto"))
        assert [row["value"] for row in last] == results[44 + at : 48 : 2]
        errors = np.subtract(results[46 + at :: 2], [row["value"] for row in auto])
        assert test["lines"][line]["auto"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
