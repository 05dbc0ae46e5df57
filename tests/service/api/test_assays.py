import io
import zipfile

import pytest

from softassay_models import artifact
from tests.service.api.test_feedback import post_assay
from tests.service.live_plant import Plant, iso
from tests.service.plant_data import INPUTS, assay_csv, body_of, fit, predict, reasons, upload

DAY = 86400
FIRST = 1.6e9
# The delay of CO is 7.5 minutes, so its hour holds half of the first reading and half of the last.
CO_WEIGHTS = [0.5 / 60, *[1 / 60] * 59, 0.5 / 60]


def timed_csv(first=0, rows=30):
    head, *lines = assay_csv(60).split("\n")
    return "\n".join([f"time,{head}", *(f"{iso(FIRST + at * DAY)},{lines[at]}" for at in range(first, rows))])


def listed(client, name, **query):
    return body_of(client.get(f"/models/{name}/assays", params=query))["items"]


def learned(client, version):
    """Every result that a version was fitted on, also the first ones, which are never held out."""
    export = client.get(f"/models/{version['name']}/versions/{version['version']}/export").content
    held_out = artifact.loads(zipfile.ZipFile(io.BytesIO(export)).read("model.npz")).held_out
    return [*held_out.earlier, *held_out.target]


def actions(client, name):
    return [each["action"] for each in body_of(client.get("/audit", params={"model": name}))["items"]]


def test_a_slip_changes_nothing_but_the_quality_until_it_is_confirmed_or_withdrawn(client, name):
    fit(client, name)
    path, plain = f"/models/{name}", predict(client, name)["value"]
    body_of(client.put(f"{path}/bias", json={"gain": 1, "bound": 2}))
    assert post_assay(client, name, 0, -0.05, status=422)["code"] == "bad_result"
    slip = post_assay(client, name, 0, 1000 * plain)
    assert (slip["status"], "far from" in slip["reason"]) == ("held", True)
    estimate = predict(client, name)
    assert (estimate["value"], estimate["quality"], reasons(estimate)) == (
        plain,
        "uncertain",
        {"held_assay": []},
    )
    refit = fit(client, name)
    assert (refit["validation"]["rows"], refit["assays"]["unused"][0]["assay"]) == (60, slip["id"])
    assert body_of(client.get(f"{path}/feedback"))["assays"] == 0

    corrected = body_of(client.patch(f"{path}/assays/{slip['id']}", json={"value": plain + 0.1}))
    assert (corrected["status"], corrected["corrected_from"]) == ("accepted", 1000 * plain)
    assert predict(client, name)["quality"] == "good"
    assert post_assay(client, name, 0, 1000 * plain, status=200)["value"] == plain + 0.1

    peak = post_assay(client, name, 1, 10 * plain)
    assert client.delete(f"{path}/assays/{peak['id']}").status_code == 204
    assert predict(client, name)["value"] == pytest.approx(plain + 0.1)
    peak = post_assay(client, name, 1, 10 * plain)
    body_of(client.patch(f"{path}/assays/{peak['id']}", json={"status": "accepted"}))
    estimate = predict(client, name)
    assert (estimate["value"], "held_assay" in reasons(estimate)) == (pytest.approx(plain + 2), False)
    assert {"assay_held", "assay_corrected", "assay_confirmed"} <= set(actions(client, name))


def test_every_later_fit_follows_the_ledger(client, name):
    dataset = upload(client, timed_csv())
    results, path = learned(client, fit(client, name, dataset)), f"/models/{name}"
    sheet = listed(client, name)[::-1]
    assert [(each["value"], each["sheet"]) for each in sheet] == [(value, dataset) for value in results]

    assert client.patch(f"{path}/assays/{sheet[0]['id']}", json={"status": "excluded"}).status_code == 422
    assert body_of(client.delete(f"{path}/assays/{sheet[0]['id']}"), 409)["code"] == "in_first_sheet"
    body_of(client.patch(f"{path}/assays/{sheet[0]['id']}", json={"status": "excluded", "reason": "Leak"}))
    assert (
        body_of(client.patch(f"{path}/assays/{sheet[1]['id']}", json={"value": "<14"}))["reported"] == "<14"
    )
    days = {"start": iso(FIRST + 28.5 * DAY), "end": iso(FIRST + 30.5 * DAY), "reason": "Wrong filter"}
    period = body_of(client.post(f"{path}/exclusions", json=days), 201)
    late = [
        post_assay(
            client, name, 0, 8.5, start=iso(FIRST + day * DAY), end=iso(FIRST + day * DAY), inputs=inputs
        )
        for day, inputs in ((30, INPUTS), (70, INPUTS), (71, None))
    ]
    assert [each["status"] for each in late] == ["excluded", "accepted", "accepted"]
    assert len(listed(client, name, status="excluded")) == 3

    expected = [7, *results[2:29], 8.5]
    second = body_of(client.post(f"{path}/retrain?wait=100"), 201)
    assert learned(client, second) == expected
    assert (second["assays"]["added"], second["assays"]["corrected"]) == ([late[1]["id"]], [sheet[1]["id"]])
    unused = {each["assay"]: each["reason"] for each in second["assays"]["unused"]}
    assert list(unused) == [sheet[0]["id"], sheet[29]["id"], late[0]["id"], late[2]["id"]]
    assert ("Leak" in unused[sheet[0]["id"]], "No readings" in unused[late[2]["id"]]) == (True, True)

    # A later export lacks the first day, and holds the posted assay of day 70.
    again = f"{timed_csv(1)}\n{iso(FIRST + 70 * DAY)},915,8,20,A,8.5"
    assert learned(client, fit(client, name, upload(client, again))) == expected
    assert client.delete(f"{path}/exclusions/{period['id']}").status_code == 204
    assert learned(client, fit(client, name, dataset)) == [7, *results[2:], 8.5, 8.5]
    assert {"assay_excluded", "period_excluded", "period_restored"} <= set(actions(client, name))

    other = fit(client, name, dataset, target="CO")
    assert (other["validation"]["rows"], other["assays"]["added"]) == (30, [])


def test_a_sheet_sent_again_corrects_its_results_and_doubles_nothing(client, name):
    fit(client, name, upload(client, timed_csv()))

    def send(text):
        return body_of(client.post(f"/models/{name}/assays/sheet", json={"dataset": upload(client, text)}))

    lines = timed_csv(28, 35).split("\n")

    def with_result(at, result):
        lines[at] = f"{lines[at].rpartition(',')[0]},{result}"

    for at, result in ((4, ""), (5, 8000), (6, -3)):
        with_result(at, result)
    receipt = send("\n".join(lines))
    assert (len(receipt["added"]), receipt["unchanged"], len(receipt["held"])) == (3, 2, 1)
    assert [each["row"] for each in receipt["skipped"]] == [4, 6]
    assert receipt["added"][0]["inputs"]["temp"] == float(lines[3].split(",")[1])

    for at, result in ((1, 7.5), (4, "<13"), (5, 8)):
        with_result(at, result)
    receipt = send("\n".join(lines))
    assert [each["value"] for each in receipt["corrected"]] == [7.5, 8]
    assert ([each["reported"] for each in receipt["added"]], receipt["held"]) == (["<13"], [])
    assert len(listed(client, name)) == 34


@pytest.mark.parametrize(
    "change", [{"target": "CO"}, {"task": "classification"}, {"unit": None}, {"unit": "pg"}, {"limit": None}]
)
def test_a_promotion_keeps_the_number_s_meaning(client, name, change):
    dataset, meaning = upload(client, assay_csv(25)), {"unit": "ng", "limit": 8.5}
    fit(client, name, dataset, **meaning)
    fit(client, name, dataset, **meaning | change)
    path = f"/models/{name}/active"
    assert body_of(client.put(path, json={"version": 2, "reason": "Why not"}), 409)["code"] == "other_meaning"
    body_of(client.delete(path))
    body_of(client.put(path, json={"version": 2}))


def test_a_version_without_skill_replaces_one_with_skill_only_for_a_reason(client, name):
    fit(client, name)
    assert not fit(client, name, features=["O2"])["validation"]["skill"]
    path = f"/models/{name}/active"
    assert body_of(client.put(path, json={"version": 2, "reason": " "}), 409)["code"] == "reason_needed"
    body_of(client.put(path, json={"version": 2, "reason": "The other instruments are out for repair"}))


def test_a_copy_has_the_tag_limits_of_its_source(client, name):
    fit(client, name)
    body_of(client.put(f"/models/{name}/settings", json={"tag_limits": {"O2": {"high": 7.5}}}))
    export = client.get(f"/models/{name}/versions/1/export").content
    body_of(client.post(f"/models/{name}copy/import", content=export), 201)
    assert (
        reasons(predict(client, f"{name}copy"))
        == reasons(predict(client, name))
        == {"outside_limits": ["O2"]}
    )


def test_a_late_assay_gets_from_an_uploaded_log_the_row_that_aligning_gives(client):
    plant = Plant(client)
    path, log = f"/models/{plant.name}", plant.alignment["process"]
    period = {"start": iso(plant.times[2750]), "end": iso(plant.times[2810]), "inputs": None}
    assert post_assay(client, plant.name, 0, plant.truth(2810), **period)["inputs"] is None
    assert post_assay(client, plant.name, 0, 8.0, 422, log=upload(client, timed_csv()), **period)["code"]
    assay = post_assay(client, plant.name, 0, plant.truth(2810), 200, log=log, **period)
    assert assay["inputs"][plant.tag("CO")] == pytest.approx(plant.log["CO"][2742:2803] @ CO_WEIGHTS)

    lab = upload(client, f"end,dxn\n{iso(plant.times[2830])},{plant.truth(2830)}")
    [added] = body_of(client.post(f"{path}/assays/sheet", json={"dataset": lab, "log": log}))["added"]
    aligned = body_of(client.post("/datasets/align", json=plant.alignment | {"assays": lab}), 201)["id"]
    [row] = body_of(client.get(f"/datasets/{aligned}/rows"))["rows"]
    assert added["inputs"] == pytest.approx({tag: row[tag] for tag in added["inputs"]})
