import math
import time

import pytest

from tests.service.live_plant import Plant, iso
from tests.service.plant_data import INPUTS, assay_csv, body_of, fit, predict


def post_assay(client, name, hour, value, status=201, **fields):
    start = 1.7e9 + 3600 * hour
    assay = {"start": iso(start), "end": iso(start + 3600), "value": value, "inputs": INPUTS} | fields
    return body_of(client.post(f"/models/{name}/assays", json=assay), status)


def test_an_assay_stands_beside_what_was_published(client):
    plant = Plant(client)
    plant.send(range(-90, 0))
    live, start = plant.live(), time.time()
    assay = post_assay(client, plant.name, 0, 9.0, start=iso(start), end=iso(start + 5), inputs=None)
    assert assay["published"]["value"] == pytest.approx(live["value"])
    assert assay["residual"] == pytest.approx(9 - live["value"])
    assert (assay["estimate"]["basis"], assay["covered"]) == ("published_mean", False)


def test_a_bias_that_the_floor_cuts_short_is_logged_as_what_it_took_away(client):
    plant = Plant(client)
    plant.send(range(-90, 0))
    plain = plant.live()["value"]
    body_of(client.put(f"/models/{plant.name}/bias", json={"gain": 1, "bound": 100}))
    aligned = body_of(client.get(f"/datasets/{plant.dataset}/rows?limit=100"))["rows"]
    dirty = max(aligned, key=lambda row: row["dxn"])
    post_assay(client, plant.name, 0, 0.0, inputs=dirty, confirmed=True)
    assert body_of(client.get(f"/models/{plant.name}/feedback"))["bias"]["value"] < -plain
    assert plant.live()["value"] == 0
    logged = body_of(client.get(f"/models/{plant.name}/estimates"))["items"][-1]
    assert (logged["value"], logged["bias"]) == (0, pytest.approx(-plain))


def test_the_bias_is_off_by_default_bounded_applied_once_reversible_and_stays_with_its_version(client, name):
    first = fit(client, name)
    plain, path = predict(client, name)["value"], f"/models/{name}"

    def bias():
        return pytest.approx(predict(client, name)["value"] - plain, abs=1e-9)

    post_assay(client, name, 0, plain + 1)
    assert bias() == 0
    body_of(client.put(f"{path}/bias", json={"gain": 0.5, "bound": 2}))
    post_assay(client, name, 0, plain + 1, status=200)
    assert bias() == 0.5
    post_assay(client, name, 1, plain + 1)
    assert bias() == 0.75
    wild = post_assay(client, name, 2, plain + 100, confirmed=True)
    assert bias() == 2
    assert body_of(client.get(f"{path}/feedback"))["cusum"]["direction"] == "above"
    assert client.delete(f"{path}/assays/{wild['id']}").status_code == 204
    assert bias() == 0.75
    body_of(client.post(f"{path}/versions", json={"from_version": 1, "lambda": first["lambda"]}), 201)
    for version, expected, note in ((2, 0, "ends the bias update"), (1, 0.75, "of its own")):
        assert note in body_of(client.put(f"{path}/active", json={"version": version}))["notes"][0]
        assert bias() == expected
    body_of(client.delete(f"{path}/bias"))
    assert bias() == 0


def test_retraining_takes_the_assays_once_and_the_candidate_is_compared_by_replay(client):
    plant = Plant(client)
    path = f"/models/{plant.name}"
    assert "no new assay" in body_of(client.post(f"{path}/retrain"), 409)["detail"]
    plant.log["CO"] = plant.log["CO"] + 0.5
    plant.send(range(2000, len(plant.times)))
    for at in range(2210, 2800, 100):
        period = {"start": iso(plant.times[at - 60]), "end": iso(plant.times[at]), "inputs": None}
        assay = post_assay(client, plant.name, 0, plant.truth(at), **period)
        assert (assay["published"], assay["estimate"]["basis"]) == (None, "replayed")
        running = plant.log["temp"][at - 60 : at][plant.log["steam"][at - 60 : at] > 20]
        assert assay["inputs"][plant.tag("temp")] == pytest.approx(running.mean())
    post_assay(client, plant.name, 0, 7.0, inputs=None)
    rows = plant.version["preparation"]["rows_used"] + 6

    second = body_of(client.post(f"{path}/retrain?wait=100"), 201)
    assert (second["active"], second["preparation"]["rows_used"]) == (False, rows)
    assert (second["features"], second["window"]) == (plant.version["features"], plant.version["window"])
    rivals = body_of(client.get(f"{path}/compare", params={"candidate": 2, "start": iso(plant.times[2000])}))
    assert (rivals["assays"], rivals["active"]["held_out"], rivals["candidate"]["held_out"]) == (6, 0, 6)
    for side in ("active", "candidate"):
        assert 0.6 < rivals[side]["good"] < 0.97
        assert rivals[side]["reasons"]["not_running"] == pytest.approx(18 / 880, abs=0.005)
        assert rivals[side]["rmse"] < 0.4

    body_of(client.put(f"{path}/active", json={"version": 2}))
    client.delete(f"{path}/assays/{assay['id']}")
    assert body_of(client.post(f"{path}/retrain?wait=100"), 201)["preparation"]["rows_used"] == rows - 1


def test_input_drift_names_the_tag_that_moved(client):
    plant = Plant(client)
    # A small swing, so that the mean does not depend on where the clock cuts the windows.
    plant.log["CO"] = plant.log["CO"] / 4 + 45
    plant.send(range(1500, len(plant.times)))
    drifts = body_of(client.get(f"/models/{plant.name}/feedback"))["input_drift"]
    assert [each["tag"] for each in drifts if each["drifted"]] == [plant.tag("CO")]
    assert drifts[0]["mean"] == pytest.approx(plant.log["CO"][1500:].mean(), abs=0.3)


def test_a_limit_classifier_is_judged_on_the_side_of_the_limit(client, name):
    fit(client, name, task="classification", limit=7.5)
    assert [post_assay(client, name, hour, value)["covered"] for hour, value in enumerate([9, "<2"])] == [
        True,
        False,
    ]
    assert body_of(client.get(f"/models/{name}/feedback"))["coverage"] == 0.5
    assert client.put(f"/models/{name}/bias", json={}).status_code == 409
    assert body_of(client.post(f"/models/{name}/retrain?wait=100"), 201)["preparation"]["rows_used"] == 62
    for wrong in (
        {"value": "high"},
        {"value": True},
        {"end": iso(1e9)},
        {"end": iso(1e10)},
        {"inputs": {"x": 1}},
    ):
        assert post_assay(client, name, **{"hour": 5, "value": 1.0, "status": 422} | wrong)["detail"]


def test_an_assay_that_happens_to_equal_a_training_result_is_not_taken_for_it(client, name):
    fit(client, name)
    path = f"/models/{name}"
    twin = body_of(client.get(f"{path}/versions/1/held-out"))["items"][0]["measured"]
    residuals = [post_assay(client, name, 0, twin)["residual"], post_assay(client, name, 1, 8.5)["residual"]]
    body_of(client.post(f"{path}/retrain?wait=100"), 201)
    own = body_of(client.get(f"{path}/compare?candidate=1"))["active"]
    assert (own["held_out"], own["rmse"]) == (0, pytest.approx(math.hypot(*residuals) / math.sqrt(2)))
    rivals = body_of(client.get(f"{path}/compare?candidate=2"))
    assert (rivals["assays"], rivals["candidate"]["held_out"]) == (1, 1)


def test_retraining_learns_a_new_category_from_the_assays(client, name):
    fit(client, name)
    for hour in range(3):
        post_assay(client, name, hour, 12.0 + hour, inputs=INPUTS | {"line": "C", "temp": 900.0 + 9 * hour})
    tags = body_of(client.post(f"/models/{name}/retrain?wait=100"), 201)["tags"]
    assert [tag["categories"] for tag in tags if tag["name"] == "line"] == [["A", "B", "C"]]


def test_retraining_takes_an_assay_s_means_with_the_delays_of_the_version_retrained(client):
    plant = Plant(client)
    path, CO, at = f"/models/{plant.name}", plant.tag("CO"), 2810
    plant.send(range(2600, len(plant.times)))
    period = {"start": iso(plant.times[at - 60]), "end": iso(plant.times[at]), "inputs": None}
    post_assay(client, plant.name, 0, plant.truth(at), **period)
    slower = body_of(client.post("/datasets/align", json=plant.alignment | {"delays": {CO: "40m"}}), 201)
    fit(client, plant.name, slower["id"], limit=100)
    body_of(client.put(f"{path}/active", json={"version": 2}))
    before, after = (
        next(
            each["mean"] * version["validation"]["rows"]
            for each in version["statistics"]
            if each["name"] == CO
        )
        for version in (
            fit(client, f"{plant.name}x", slower["id"]),
            body_of(client.post(f"{path}/retrain?wait=100"), 201),
        )
    )
    assert after - before == pytest.approx(plant.log["CO"][at - 100 : at - 40].mean())


def test_a_result_is_read_as_the_model_s_first_sheet_was(client, name):
    dataset = body_of(client.post("/datasets?censored=limit", content=assay_csv()), 201)["id"]
    fit(client, name, dataset)
    results = [post_assay(client, name, hour, value)["value"] for hour, value in enumerate(["<6", ">9,5"])]
    assert results == [6, 9.5]
    assert "code for no value" in post_assay(client, name, 2, -9999, status=422)["detail"]
