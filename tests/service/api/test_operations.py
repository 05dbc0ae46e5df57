import orjson
from prometheus_client.parser import text_string_to_metric_families

from tests.service.harness import wait_for
from tests.service.plant_data import INPUTS, fit, predict


def sample(client, metric, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    found = (each for family in families for each in family.samples if each.name == f"softassay_{metric}")
    return next((each.value for each in found if labels.items() <= each.labels.items()), None)


def test_metrics_show_quality_data_age_latency_and_the_queue(client, name):
    fit(client, name)
    client.post("/predict", json={"model": name, "rows": [INPUTS, INPUTS, {}]})
    assert sample(client, "estimates_total", model=name, quality="good") == 2
    assert sample(client, "estimates_total", model=name, quality="bad") == 1
    predict(client, name, **{"as": "reading"})
    assert sample(client, "live_quality", model=name, quality="good") == 1
    assert 0 <= sample(client, "data_age_seconds", model=name) < 100
    assert sample(client, "request_seconds_count", route="/predict", method="POST", status="200") >= 2
    assert sample(client, "request_seconds_count", route="/models", method="POST", status="201") >= 1
    assert sample(client, "jobs", status="queued") is not None


def test_a_request_is_logged_as_json_under_its_id(service):
    identity = service.client.delete("/models/absent").headers["x-request-id"]
    [line] = wait_for(lambda: [line for line in service.output.splitlines() if f'"{identity}"' in line])
    expected = {"request_id": identity, "route": "/models/{name}", "status": 404, "actor": "local"}
    assert expected.items() <= orjson.loads(line).items()
