"""kill -9 at seeded moments, while alarms are raised, sent and ended, and while accounts are worked out."""

import random
import time

import psutil
import pytest

from softassay.store import action_schema
from tests.service.accounts.test_late_readings import START, steady
from tests.service.harness import wait_for
from tests.service.live_plant import iso
from tests.service.receiver import Receiver
from tests.service.stack import HIGH, LOW, Stack


@pytest.mark.parametrize("kills", [2, pytest.param(100, marks=pytest.mark.slow)])
def test_each_excursion_is_one_event_and_one_message_of_each_type(client, start_service, database, kills):
    chance, seen = random.Random(kills), []
    services = [start_service("--no-fit-worker") for _ in range(2)]
    stack = Stack(client, services[0].client, alarms={"delay": "0.3s", "off": ["quality"]})

    def raised():
        """This list starts no check, so only the two processes' own loops race."""
        return services[0].client.get("/events").json()["items"]

    with Receiver() as receiver:
        receiver.subscribe(stack.client)
        for turn in range(kills):
            is_high, victim = turn % 2 == 0, chance.randrange(2)
            attempts = len(receiver.attempts)
            if turn % 4 == 0:  # this time the sender dies while it waits for the answer
                receiver.is_open.clear()
            stack.client = chance.choice(services).client
            stack.send(
                {tag: value + chance.random() / 10 for tag, value in (HIGH if is_high else LOW).items()}
            )
            # Within this time the reading is estimated, the delay runs, and the event is stored and sent.
            time.sleep(chance.uniform(0, 2))
            wait_for(lambda: receiver.is_open.is_set() or receiver.attempts[attempts:])  # noqa: B023
            for at in range(2) if turn % 4 in (0, 3) else [victim]:
                services[at].kill()
            receiver.is_open.set()
            for at, service in enumerate(services):
                if service.process.poll() is not None:
                    services[at] = start_service("--no-fit-worker")
            wait_for(lambda: any(each["end"] is None for each in raised()) == is_high)  # noqa: B023
            seen += [raised()[0]["id"]] if is_high else []

        # A message that was in a dead process's hands would come due by itself in a quarter of a minute.
        with database.write() as connection:
            connection.execute(action_schema.messages.update().values(due=0))
        wait_for(lambda: not services[0].client.get("/webhook").json()["waiting"])

    assert [(each["id"], each["ended_by"]) for each in reversed(raised())] == [(id, "return") for id in seen]
    messages = {each.headers["webhook-id"]: each.message for each in receiver.attempts}
    assert sorted((each["data"]["id"], each["type"]) for each in messages.values()) == [
        (id, kind) for id in seen for kind in ("alarm.ended", "alarm.raised")
    ]
    assert len(receiver.attempts) > len(messages)
    print(f"{kills} rounds: {len(seen)} events, {len(messages)} messages, {len(receiver.attempts)} attempts")


@pytest.mark.slow
def test_accounts_whose_work_is_killed_equal_those_whose_work_is_not(client, start_service):
    chance, span = random.Random(0), {"start": iso(START - 60 * 86400), "end": iso(START)}
    service = start_service("--no-fit-worker", accounts_seconds=0.1)
    killed, calm = Stack(client, service.client), Stack(client)
    for stack in (killed, calm):
        stack.send_at(steady(HIGH, START - 60 * 86400, 60 * 24))
    for _ in range(8):
        child = wait_for(service.working_children)[0]
        wait_for(lambda: killed.summary(**span, wait=1)["overall"]["covered_hours"])
        time.sleep(chance.uniform(0, 4))
        if not killed.summary(**span, wait=1)["overall"]["pending"]:
            break
        service.kill()
        psutil.wait_procs([child], 10)
        service = start_service("--no-fit-worker", accounts_seconds=0.1)
        killed.client = service.client
    found = killed.summary(**span, wait=100)
    assert found["overall"]["covered_hours"] == 60 * 24
    expected = calm.summary(**span, wait=100)["items"]
    for key in ("mean", "upper", "covered_hours", "hours_over_limit"):
        assert [each[key] for each in found["items"]] == pytest.approx([each[key] for each in expected])
