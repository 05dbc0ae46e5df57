import pytest

from softassay.alarms import webhook
from softassay.api.http.access import role_for
from tests.service.harness import wait_for
from tests.service.plant_data import body_of
from tests.service.receiver import Receiver
from tests.service.stack import HIGH, LOW, Stack


@pytest.fixture
def receiver(client):
    with Receiver() as receiver:
        receiver.subscribe(client)
        yield receiver
        assert body_of(client.delete("/webhook"))["url"] is None


def state(client):
    return body_of(client.get("/webhook"))


def test_an_alarms_messages_are_signed_retried_and_in_order(client, receiver):
    stack = Stack(client)
    receiver.statuses = [503]
    stack.send(HIGH)
    [event] = stack.events()
    client.post(f"{stack.path}/events/{event['id']}/acknowledge")
    stack.send(LOW)
    wait_for(lambda: "alarm.ended" in [each.message["type"] for each in receiver.about(stack.name)])

    delivered = [each for each in receiver.about(stack.name) if each.status == 204]
    kinds = [each.message["type"] for each in delivered]
    assert kinds == ["alarm.raised", "alarm.acknowledged", "alarm.ended"]
    assert [delivered[0].message["data"], delivered[2].message["data"]] == [event, *stack.events()]
    assert all(map(receiver.is_signed, receiver.attempts))
    assert not receiver.is_signed(delivered[0], delivered[1].body)
    refused = receiver.attempts[0]
    again = wait_for(lambda: [each for each in receiver.attempts[1:] if each.body == refused.body])
    assert [each.headers["webhook-id"] for each in again] == [refused.headers["webhook-id"]]


def test_a_redirect_is_not_followed_and_an_old_message_is_given_up(client, receiver, monkeypatch):
    monkeypatch.setattr(webhook, "_GIVE_UP_AFTER", 0)
    receiver.statuses = [307] * 100
    body_of(client.post("/webhook/test"), 202)
    wait_for(lambda: state(client)["given_up"] and not state(client)["waiting"])
    assert "307, a redirect" in state(client)["last_error"]
    assert {each.path for each in receiver.attempts} == {"/hook?token=hush"}


def test_a_receiver_that_hangs_holds_up_nothing(client, receiver, monkeypatch):
    stack = Stack(client)
    receiver.is_open.clear()
    client.post("/webhook/test")
    wait_for(lambda: receiver.attempts)
    stack.send(HIGH)
    assert len(stack.events()) == 1
    assert body_of(client.get("/predict", params={"model": stack.name}))["limit_status"] == "above"
    assert state(client)["waiting"] >= 2
    receiver.is_open.set()
    wait_for(lambda: receiver.about(stack.name))

    monkeypatch.setattr(webhook, "ANSWER_SECONDS", 0.2)
    receiver.is_open.clear()
    client.post("/webhook/test")
    wait_for(lambda: "no answer in 0.2 s" in (state(client)["last_error"] or ""))


def test_only_an_admin_sees_the_address_and_the_secret_is_shown_once(client, receiver):
    assert {role_for(method, "/webhook") for method in ("GET", "HEAD", "PUT", "DELETE")} == {"admin"}
    assert (state(client)["url"], state(client)["secret"]) == (receiver.url, None)
    trail = client.get("/audit").text
    assert "webhook_set" in trail
    assert "hush" not in trail
    assert receiver.secret not in trail
    for wrong in ("file:///nowhere", "no address", "http://"):
        assert client.put("/webhook", json={"url": wrong}).status_code == 422


def test_without_a_webhook_nothing_waits(client):
    stack = Stack(client)
    stack.send(HIGH)
    assert stack.events()
    assert (state(client)["waiting"], client.post("/webhook/test").status_code) == (0, 409)
