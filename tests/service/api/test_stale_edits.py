"""An edit that carries the model's ETag is refused once someone else has made another."""

import pytest

from tests.service.api.test_feedback import post_assay
from tests.service.plant_data import body_of, fit


@pytest.fixture(scope="module")
def path(client):
    fit(client, "guarded")
    fit(client, "guarded")
    return "/models/guarded"


def seen(client, path):
    return {"If-Match": client.get(path).headers["etag"]}


@pytest.mark.parametrize(
    ("method", "route", "body"),
    [
        ("PUT", "/settings", {"tag_limits": {"CO": {"high": 500}}}),
        ("PUT", "/active", {"version": 2}),
        ("DELETE", "/active", None),
        ("PUT", "/bias", {}),
        ("DELETE", "/bias", None),
        ("DELETE", "/versions/2", None),
        ("PATCH", "/assays/1", {"value": 8.0}),
        ("DELETE", "/assays/1", None),
        ("DELETE", "/exclusions/1", None),
        ("DELETE", "", None),
    ],
)
def test_a_stale_edit_is_refused_and_changes_nothing(client, path, method, route, body):
    stale = seen(client, path)
    body_of(client.put(f"{path}/settings", json={"tag_limits": {"O2": {"high": 21}}}, headers=stale))
    trail = body_of(client.get("/audit?model=guarded"))

    refused = body_of(client.request(method, path + route, json=body, headers=stale), 412)

    assert (refused["code"], "local changed its settings" in refused["cause"]) == ("stale", True)
    assert body_of(client.get("/audit?model=guarded")) == trail


def test_a_new_assay_or_an_edit_of_another_model_makes_no_page_stale(client, path, name):
    headers = seen(client, path)
    post_assay(client, "guarded", 0, 8.5)
    fit(client, name)

    assert client.put(f"{path}/settings", json={}, headers=headers).status_code == 200
