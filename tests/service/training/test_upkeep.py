from softassay.training import upkeep
from tests.service.api.test_feedback import post_assay
from tests.service.harness import wait_for
from tests.service.plant_data import INPUTS, body_of, fit, predict, stock, truth


def catch_up(service):
    """Do what the worker does once the ledger has been quiet for long enough, and wait for the fits."""
    upkeep.answer_changes(service.services.database, service.services.fits, quiet_seconds=0)
    states = ({"status": status} for status in ("queued", "running"))
    for state in states:
        wait_for(lambda state=state: not service.client.get("/jobs", params=state).json()["total"])
    service.services.live.verdicts.refresh()
    service.services.sensors.refresh()


def post_true(client, name, hour, **fields):
    inputs = INPUTS | {"temp": 880.0 + 7 * hour}
    return post_assay(client, name, hour, truth(**inputs), inputs=inputs, **fields)


def versions(client, name):
    return body_of(client.get(f"/models/{name}/versions"))["items"]


def test_a_burst_of_assays_makes_one_version_which_serves_until_a_rollback(service, client, name):
    fit(client, name, upkeep="auto")
    path = f"/models/{name}"
    post_assay(client, name, 9, 8000.0)
    post_assay(client, name, 8, 8.0, inputs=None)
    catch_up(service)
    assert len(versions(client, name)) == 1

    added = [post_true(client, name, hour)["id"] for hour in range(3)]
    catch_up(service)
    catch_up(service)
    second, _ = versions(client, name)
    assert (second["origin"], second["updates"], second["assays"]["added"]) == ("upkeep", 1, added)
    assert (predict(client, name)["version"], predict(client, name)["quality"]) == (2, "uncertain")
    assert body_of(client.get(f"{path}/feedback"))["assays"] == 3
    trail = body_of(client.get("/audit", params={"model": name}))["items"][0]
    assert (trail["action"], trail["actor"], trail["version"]) == ("promoted", "softassay", 2)

    body_of(client.put(f"{path}/settings", json={"tag_limits": {"O2": {"high": 21}}}))
    assert body_of(client.get(path))["settings"]["upkeep"] == "auto"
    back = body_of(client.put(f"{path}/active", json={"version": 1}))
    assert (back["settings"]["upkeep"], "ends automatic upkeep" in back["notes"][0]) == ("fixed", True)
    post_true(client, name, 4)
    catch_up(service)
    assert len(versions(client, name)) == 2

    assert body_of(client.put(f"{path}/settings", json={"upkeep": "auto"}))["settings"]["tag_limits"]
    catch_up(service)
    assert (versions(client, name)[0]["active"], versions(client, name)[0]["validation"]["rows"]) == (
        True,
        64,
    )


def test_old_automatic_versions_are_deleted(service, client, name, monkeypatch):
    monkeypatch.setattr(upkeep, "KEPT_VERSIONS", 2)
    fit(client, name, upkeep="auto")
    for hour in range(4):
        post_true(client, name, hour)
        catch_up(service)
    assert [each["version"] for each in versions(client, name)] == [5, 4, 1]


def test_an_update_that_has_lost_its_skill_stays_out_of_service(service, client, name):
    fit(client, name, upkeep="auto")
    rows = body_of(client.get(f"/models/{name}/assays"))["items"]
    for row, other in zip(rows, reversed(rows), strict=True):
        body_of(client.patch(f"/models/{name}/assays/{row['id']}", json={"value": other["value"]}))
    catch_up(service)
    second, first = versions(client, name)
    assert (second["validation"]["skill"], first["active"]) == (False, True)
    assert body_of(client.get("/audit", params={"model": name}))["items"][0]["action"] == "promotion_refused"


def test_an_imported_version_cannot_be_kept_up(client, name):
    stock(client, name)
    refusal = body_of(client.put(f"/models/{name}/settings", json={"upkeep": "auto"}), 409)
    assert refusal["code"] == "no_training_rows"
