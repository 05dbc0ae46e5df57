import time

import pytest

from softassay.alarms.annunciator import Annunciator
from softassay.api.http.access import role_for
from softassay.serving.live import Live
from softassay.serving.sensors import Sensors
from softassay.store import events
from tests.service.api.test_lines import Sisters
from tests.service.harness import wait_for
from tests.service.live_plant import iso
from tests.service.plant_data import body_of
from tests.service.stack import HIGH, LOW, Stack


@pytest.fixture
def stack(client):
    return Stack(client)


def other_process(service):
    """What another API process would hold, without its background loops."""
    database = service.services.database
    live = Live(database, Sensors(database), service.services.settings)
    return Annunciator(database, live), live


def test_a_model_with_a_limit_alarms_with_nothing_set_up(client, stack):
    stack.send(LOW)
    assert stack.events() == []
    stack.send(HIGH)
    # This list waits for nothing, so the service has raised it unasked.
    wait_for(lambda: stack.name in {each["model"] for each in client.get("/events").json()["items"]})
    peak = HIGH | {"b": 9.0}
    for values in (peak, HIGH):
        stack.send(values)
        [event] = stack.events(active=True)
    assert (event["kind"], event["level"], event["unit"], event["tags"][0]) == ("limit", 40, "ng/Nm3", "b")
    assert event["peak"] == pytest.approx(stack.sample(peak)["value"])

    stack.send(LOW)
    [ended] = stack.events()
    assert ended == event | {"end": ended["end"], "ended_by": "return"}
    assert ended["start"] < ended["peak_time"] < ended["end"]
    assert stack.events(active=True) == stack.events(kind="warning") == []
    assert stack.events(start=iso(time.time() + 1)) == stack.events(end=iso(time.time() - 600)) == []


def test_the_first_acknowledgement_stands_and_ends_nothing(client, stack):
    stack.send(HIGH)
    path = f"{stack.path}/events/{stack.events(acknowledged=False)[0]['id']}/acknowledge"
    first = body_of(client.post(path, json={"note": "Feeder cleared"}))
    assert (first["acknowledged"]["note"], first["end"]) == ("Feeder cleared", None)
    assert [body_of(client.post(path))] == [first] == stack.events(acknowledged=True)
    assert stack.events(acknowledged=False) == []
    assert body_of(client.post(path.replace(stack.name, "other")), 404)["code"] == "no_event"
    assert role_for("POST", path) == "plant"


def test_an_alarm_goes_on_through_a_promotion_and_ends_with_the_service(client, stack):
    stack.send(HIGH)
    before = stack.events()
    stack.add_version()
    body_of(client.put(f"{stack.path}/active", json={"version": 2}))
    assert stack.events() == before != []
    body_of(client.delete(f"{stack.path}/active"))
    assert [each["ended_by"] for each in stack.events()] == ["out_of_service"]
    assert client.delete(stack.path).status_code == 204


def test_a_delay_is_kept_in_the_store_and_quality_has_its_own(service, stack):
    stack.configure(alarms={"warning": 28, "delay": "1h", "quality_delay": "0s"})
    stack.send(LOW)
    assert stack.events() == []
    waited = iso(time.time())
    stack.configure(alarms={"warning": 28, "quality_delay": "0s"})
    stack.send(LOW | {"b": None})
    [lost] = stack.events(kind="quality")
    assert (lost["tags"], lost["reasons"]) == (["b"], ["missing", "too_much_missing"])
    stack.send(LOW)
    [warning] = stack.events(active=True)
    assert warning["start"] < waited < warning["raised"]


def test_a_held_assay_alarms_until_it_is_dealt_with(client, stack):
    period = {"start": iso(time.time() - 7200), "end": iso(time.time() - 3600)}
    assay = body_of(client.post(f"{stack.path}/assays", json={**period, "value": 29000, "inputs": LOW}), 201)
    assert [(each["kind"], each["end"]) for each in stack.events()] == [("held_assay", None)]
    assert client.delete(f"{stack.path}/assays/{assay['id']}").is_success
    assert [each["ended_by"] for each in stack.events()] == ["return"]


def test_each_line_alarms_on_its_own_limit(client):
    sisters = Sisters(client, line="line", limit=100)
    body_of(sisters.configure(lines={"2": {"limit": 30}}))
    sisters.send({sisters.a: 5, sisters.b: 5})
    path = f"/models/{sisters.name}/events"
    assert [(each["line"], each["level"]) for each in body_of(client.get(path))["items"]] == [("2", 30)]
    assert body_of(client.get(path, params={"line": "1"}))["total"] == 0


def test_a_process_that_lags_undoes_nothing(service, stack):
    annunciator, live = other_process(service)
    stack.send(LOW)
    live.afresh([stack.name])
    stack.send(HIGH)
    before = stack.events()
    assert live.answers[stack.name].estimate.value < 40
    annunciator.check()
    assert stack.events() == before != []


def test_a_process_that_is_overtaken_raises_nothing_twice(service, stack, monkeypatch):
    annunciator, live = other_process(service)
    afresh = live.afresh

    def overtaken(names):
        stack.send(HIGH)
        answers = afresh(names)
        stack.events()
        stack.send(LOW)
        stack.events()
        return answers

    monkeypatch.setattr(live, "afresh", overtaken)
    annunciator.check(also=[stack.name])
    with service.services.database.read() as connection:
        assert stack.name not in {each.model for each in events.lasting(connection).alarms}
    assert len(stack.events()) == 1


def test_alarm_settings_are_checked_and_guarded_against_a_stale_page(client, stack):
    seen = {"If-Match": client.get(stack.path).headers["ETag"]}
    stack.configure(alarms={"warning": 35})
    assert client.put(f"{stack.path}/settings", json={"alarms": {}}, headers=seen).status_code == 412
    for wrong in ({"deadband": -1}, {"delay": 5}, {"off": ["all"]}, {"limit": 3}):
        assert client.put(f"{stack.path}/settings", json={"alarms": wrong}).status_code == 422
    assert body_of(client.get(stack.path))["settings"]["alarms"]["warning"] == 35
