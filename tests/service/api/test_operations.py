import io
import zipfile

import orjson
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service.harness import wait_for
from tests.service.plant_data import INPUTS, assay_csv, body_of, exported, fit, predict, stock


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


def test_the_estimate_and_its_bounds_are_gauges_unless_it_is_bad_or_a_label(client, name):
    def gauges(model):
        return [sample(client, f"estimate{part}", model=model) for part in ("", "_lower", "_upper")]

    stock(client, name)
    stock(client, f"{name}c", task="classification", limit=9)
    live = predict(client, name, **{"as": "reading"})
    assert predict(client, f"{name}c", **{"as": "reading"})["value"] == "under"
    assert gauges(name) == pytest.approx([live["value"], live["lower"], live["upper"]])
    assert gauges(f"{name}c") == [None] * 3
    assert predict(client, name, dict.fromkeys(INPUTS), **{"as": "reading"})["quality"] == "bad"
    assert gauges(name) == [None] * 3


def test_an_export_may_be_larger_than_any_other_body(second_api, client, name):
    padded = io.BytesIO(exported(client))
    with zipfile.ZipFile(padded, "a") as archive:
        archive.writestr("padding", bytes(200_000))
    small = second_api(max_request_bytes=100_000).client
    assert body_of(small.post(f"/models/{name}/import", content=padded.getvalue()), 201)["active"]


def test_a_file_of_estimates_is_of_the_one_kind_that_the_api_document_names(client, name):
    stock(client, name)
    documented = client.get("/openapi.json").json()["paths"]["/predict/file"]["post"]["responses"]["200"]
    answer = client.post(f"/predict/file?model={name}", content=assay_csv(3))
    assert list(documented["content"]) == [answer.headers["content-type"].partition(";")[0]] == ["text/csv"]


def test_a_client_generator_finds_one_name_for_each_record_and_operation(client):
    document = client.get("/openapi.json").json()
    titles = [each.get("title", name) for name, each in document["components"]["schemas"].items()]
    operations = [each["operationId"] for methods in document["paths"].values() for each in methods.values()]
    assert (len(set(titles)), len(set(operations))) == (len(titles), len(operations))


def test_no_route_works_through_a_flood_of_wrong_values(client, name):
    stock(client, name)
    flood = orjson.dumps({"features": [{}] * 30_000})
    tried = 0
    for pattern, methods in client.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            takes_rows = pattern in ("/predict", "/readings") or pattern.endswith("/infer")
            if "application/json" in operation.get("requestBody", {}).get("content", ()) and not takes_rows:
                path = pattern.format(name=name, number=1, id=1)
                assert body_of(client.request(method, path, content=flood), 413)["code"] == "too_large"
                tried += 1
    assert tried > 7
    tensor = {"name": "temp", "datatype": "FP64", "shape": [1], "data": [{}] * 1000}
    assert (
        len(body_of(client.post(f"/v2/models/{name}/infer", json={"inputs": [tensor] * 9}), 422)["errors"])
        < 9
    )
    assert client.post(f"/v2/models/{name}/infer", json={"inputs": [{}] * 100_001}).status_code == 413
