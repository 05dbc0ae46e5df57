import http.client
import json
import shutil
import time

import httpx
import pytest

from benchmarks.load import Call, hammer
from tests.service.harness import wait_for
from tests.service.plant_data import INPUTS, assay_csv, fit


def test_sigterm_lets_a_request_in_flight_finish(start_service):
    service = start_service("--no-fit-worker")
    body = assay_csv().encode()
    connection = http.client.HTTPConnection("127.0.0.1", service.port)
    headers = {"Content-Length": str(len(body)), "Expect": "100-continue"}
    connection.request("POST", "/datasets", body[:100], headers)
    assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")  # so it is in flight
    service.process.terminate()

    def refuses_connections():
        try:
            return not httpx.get(f"{service.url}/health", trust_env=False)
        except httpx.TransportError:
            return True

    wait_for(refuses_connections)
    connection.send(body[100:])
    answer = connection.getresponse()
    assert (answer.status, json.load(answer)["rows"]) == (201, 60)
    connection.close()
    assert service.process.wait(60) == 0


def test_a_slow_poller_keeps_its_one_connection(service):
    connection = http.client.HTTPConnection("127.0.0.1", service.port)
    connection.connect()
    connection.auto_open = False
    for pause in (0, 5.5):
        time.sleep(pause)
        connection.request("GET", "/health")
        assert json.load(connection.getresponse()) == {"status": "alive"}
    connection.close()


def test_answers_without_a_body_arrive_and_leave_the_connection_usable(service):
    connection = http.client.HTTPConnection("127.0.0.1", service.port, timeout=10)
    for method, path, body, status in [
        ("HEAD", "/static/swagger-ui.css", None, 200),
        ("POST", "/readings", '{"readings": []}', 204),
        ("GET", "/health", None, 200),
    ]:
        connection.request(method, path, body)
        answer = connection.getresponse()
        assert (answer.status, bool(answer.read())) == (status, method == "GET")
    connection.close()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("wrk"), reason="wrk is not installed")
def test_a_million_polls_leave_memory_flat(start_service):
    service = start_service()
    fit(service.client, "m")
    service.client.post("/readings", json={"readings": [{"values": INPUTS}]})
    calls = [
        Call(f"{service.url}/predict?model=m"),
        Call(f"{service.url}/predict", {"model": "m", "inputs": INPUTS}),
    ]

    def poll():
        return sum(hammer(call, 5).rate * 5 for call in calls)

    poll()
    before, polls = service.process.memory_info().rss, 0
    for _ in range(100):
        if (polls := polls + poll()) >= 1_000_000:
            break
    growth = (service.process.memory_info().rss - before) / 2**20
    print(f"{polls:,.0f} polls; {before / 2**20:.0f} MB grew by {growth:.1f} MB")
    assert polls >= 1_000_000
    assert growth < 5
