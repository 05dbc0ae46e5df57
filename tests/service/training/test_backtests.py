import csv

import numpy as np
import pytest

from tests.service.live_plant import Plant, iso
from tests.service.plant_data import body_of, fit, upload
from tests.service.training.test_upkeep import catch_up

POLICIES = ("fixed", "bias", "auto")
RECIPE = {"target": "dxn", "options": {}, "limit": 100}
# The assays are hourly, so each result arrives after the next sample is taken.
PACE = {"first": 42, "lab_delay": "90m"}


def backtest(client, dataset, status=201, **fields):
    return body_of(
        client.post("/backtests?wait=100", json={"dataset": dataset} | RECIPE | PACE | fields), status
    )


def rows(client, test, policy):
    return body_of(client.get(f"/backtests/{test['id']}/rows", params={"policy": policy}))["items"]


def records(client, dataset):
    return list(csv.reader(client.get(f"/datasets/{dataset}/csv").text.splitlines()))


def uploaded(client, table):
    return upload(client, "\n".join(map(",".join, table)))


def aligned(plant, **sources):
    return body_of(plant.client.post("/datasets/align", json=plant.alignment | sources), 201)["id"]


@pytest.fixture(scope="module")
def plant(client):
    """Its temperature is once frozen for 40 minutes, which only a tag that never rests is suspected of."""
    plant = Plant(client)
    log = records(client, plant.alignment["process"])
    plant.log["temp"][1210:1250] = 930.0
    for line in log[1211:1251]:
        line[1] = "930"
    plant.alignment["process"] = uploaded(client, [[cell or "Bad" for cell in line] for line in log])
    plant.dataset = aligned(plant)
    return plant


@pytest.fixture(scope="module")
def replayed(plant):
    return backtest(plant.client, plant.dataset)


def test_the_figures_are_those_of_the_rows(client, plant, replayed):
    results = np.array([float(value) for _, value in records(client, plant.alignment["assays"])[1:]])
    assert (replayed["status"], replayed["scored"]) == ("succeeded", 5)
    assert [row["value"] for row in rows(client, replayed, "last")] == pytest.approx(results[40:-2])
    assert rows(client, replayed, "mean")[0]["value"] == pytest.approx(results[:41].mean())
    for name, figures in (replayed["policies"] | replayed["baselines"]).items():
        errors = results[42:] - [row["value"] for row in rows(client, replayed, name)]
        assert figures["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert replayed["policies"][replayed["recommended"]]["rmse"] < replayed["baselines"]["mean"]["rmse"] / 3
    assert body_of(client.get(f"/jobs/{replayed['id']}"))["progress"] == 1


def test_spoiling_what_was_not_yet_known_moves_no_earlier_estimate(client, plant, replayed):
    """The third scored assay ends two hours before the log. By then the results up to the first had come."""
    log, lab = (records(client, plant.alignment[source]) for source in ("process", "assays"))
    for at, line in enumerate(log[-120:]):  # rests of half an hour make that seem the tag's habit
        line[1] = str(940 + at // 30)
    for line in lab[-4:]:
        line[1] = str(float(line[1]) + 1)
    spoiled = backtest(client, aligned(plant, process=uploaded(client, log), assays=uploaded(client, lab)))
    for name in (*POLICIES, "last", "mean", "pls"):
        before, after = (
            [(row["value"], row["lower"], row["upper"], row["quality"]) for row in rows(client, test, name)]
            for test in (replayed, spoiled)
        )
        assert before[:3] == after[:3]
        assert before[4] != after[4]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_backtest_gives_what_the_live_service_gives(service, client, plant, replayed, name, policy):
    head, *lab = records(client, plant.alignment["assays"])
    first = aligned(plant, assays=uploaded(client, [head, *lab[:41]]))
    fit(client, name, first, **RECIPE, upkeep="auto" if policy == "auto" else "fixed")
    if policy == "bias":
        body_of(client.put(f"/models/{name}/bias", json={}))
    plant.send(range(len(plant.times)))
    for at, (_, value) in enumerate(lab[41:45], 41):
        end = plant.times[120 + 60 * at]
        assay = {"start": iso(end - 3600), "end": iso(end), "value": float(value)}
        body_of(client.post(f"/models/{name}/assays", json=assay), 201)
        catch_up(service)
    live, expected = (
        body_of(client.get("/predict", params={"model": name})),
        rows(client, replayed, policy)[-1],
    )
    assert (live["version"], live["quality"]) == (5 if policy == "auto" else 1, expected["quality"])
    for figure in ("value", "lower", "upper"):
        assert live[figure] == pytest.approx(expected[figure], rel=1e-7)


def test_a_backtest_follows_the_ledger_of_the_model_that_it_names(client, plant):
    latest = body_of(client.get(f"/models/{plant.name}/assays"))["items"][0]["id"]
    body_of(
        client.patch(f"/models/{plant.name}/assays/{latest}", json={"status": "excluded", "reason": "Leak"})
    )
    assert backtest(client, plant.dataset, name=plant.name, first=45)["scored"] == 1


def test_a_classifier_is_scored_by_its_labels(client, plant):
    test = backtest(client, plant.dataset, task="classification", limit=8.5, first=45, options={})
    labels = [(row["assay"], row["value"]) for row in rows(client, test, "auto")]
    assert test["policies"]["auto"]["accuracy"] == np.mean([lab == own for lab, own in labels])
    assert {label for pair in labels for label in pair} <= {"over", "under"}


def test_what_cannot_be_replayed_is_refused_with_its_cause(client, plant):
    assert "no column of times" in backtest(client, upload(client), 422)["detail"]
    assert "from 1 to 46" in backtest(client, plant.dataset, 422, first=47)["detail"]
    assert "Did you mean" in backtest(client, plant.dataset, 422, target="dxm")["detail"]
    late = backtest(client, plant.dataset, 422, lab_delay="3d")
    assert (late["code"], [each["field"] for each in late["fields"]]) == (
        "cannot_backtest",
        ["first", "lab_delay"],
    )
    [failed, *_] = body_of(client.get("/backtests", params={"dataset": plant.dataset}))["items"]
    assert client.get(f"/backtests/{failed['id']}/rows").status_code == 409
    assert client.delete(f"/backtests/{failed['id']}").status_code == 204
    assert client.get(f"/backtests/{failed['id']}").status_code == 404
