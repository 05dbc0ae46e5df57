import asyncio
import json
import re

import pytest

from softassay.api.http.access import Access, is_loopback
from softassay.errors import UnauthenticatedError
from softassay.server.run import first_key
from tests.service.harness import command, wait_for

OPEN = {"/health", "/ready", "/v2/health/live", "/v2/health/ready"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "plant.example"}, 403),
        ({"Host": "127.0.0.1.plant.example"}, 403),
        ({"Origin": "https://plant.example"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"X-Forwarded-For": "192.0.2.7"}, 403),
    ],
)
def test_without_keys_foreign_sites_are_refused(client, headers, status):
    assert client.get("/models", headers=headers).status_code == status


def test_beyond_loopback_a_key_is_needed_and_the_first_is_made_once(database):
    assert [is_loopback(host) for host in ("127.0.0.1", "::1", "localhost", "0.0.0.0", "")] == [1, 1, 1, 0, 0]
    access = Access(database, "0.0.0.0")
    with pytest.raises(UnauthenticatedError):
        asyncio.run(access.admit("GET", "/models", {b"host": b"localhost"}))
    headers = {b"authorization": f"Bearer {first_key(database)}".encode()}
    assert asyncio.run(access.admit("DELETE", "/models/m", headers)).startswith("admin (")
    assert first_key(database) is None


def test_every_route_holds_each_role_to_its_rights_and_no_key_is_logged_or_stored(start_service, database):
    service = start_service("--no-fit-worker", log_level="debug")
    client, url = service.client, service.database_url
    keys = {
        role: command("keys", "create", "--role", role, database_url=url).stdout.strip()
        for role in ("read", "plant", "admin")
    }
    paths = client.get("/openapi.json").json()["paths"]
    assert len(paths) > 20
    for pattern, methods in paths.items():
        path = re.sub(r"\{\w+\}", "1", pattern)
        for method in methods:
            is_question = path.endswith(("/what-if", "/advice"))
            if is_question or (method == "get" and path not in ("/backup", "/webhook")):
                allowed = {"read", "plant", "admin"}
            elif path in ("/predict", "/predict/file", "/readings", "/readings/file") or path.endswith(
                ("/infer", "/acknowledge")
            ):
                allowed = {"plant", "admin"}
            else:
                allowed = {"admin"}
            statuses = {
                role: client.request(method, path, headers=bearer(key)).status_code
                for role, key in keys.items()
            }
            assert {role for role, status in statuses.items() if status != 403} == allowed, (method, path)
            assert not {401, 500} & set(statuses.values()), (method, path)
            for headers in ({}, bearer("wrong")):
                status = client.request(method, path, headers=headers).status_code
                assert status == (200 if path in OPEN else 401), (method, path)
    assert client.get("/docs").status_code == 200

    client.get(f"/models/{keys['admin']}?key={keys['admin']}", headers=bearer(keys["admin"]))
    listed = command("keys", "list", "--json", database_url=url).stdout
    with database.read() as connection:
        stored = str(
            [connection.exec_driver_sql(f"SELECT * FROM {table}").all() for table in ("keys", "audit")]
        )
    assert not any(key in service.output + listed + stored for key in keys.values())

    for key in json.loads(listed):
        assert command("keys", "revoke", key["id"], database_url=url).returncode == 0
    wait_for(lambda: client.get("/models", headers=bearer(keys["admin"])).status_code == 401)
    assert client.get("/models").status_code == 401
