import json
import struct
import uuid

import numpy as np
import pytest

from tests.service.live_plant import Plant
from tests.service.plant_data import INPUTS, body_of, fit, predict

# What tritonclient 2.76 sends, with no Content-Type, for two rows: INPUTS, and one that is mostly gaps.
TRITON_JSON = (
    b'{"id":"7","inputs":[{"name":"temp","shape":[2],"datatype":"FP64","data":[915.0,NaN]},'
    b'{"name":"O2","shape":[2],"datatype":"FP32","data":[8.0,NaN]},'
    b'{"name":"CO","shape":[2],"datatype":"INT32","data":[20,20]},'
    b'{"name":"line","shape":[2],"datatype":"BYTES","data":["A","\\u00C4"]}],'
    b'"outputs":[{"name":"value","parameters":{"binary_data":false}},'
    b'{"name":"quality","parameters":{"binary_data":false}}]}'
)
TRITON_BINARY = (
    b'{"id":"7","inputs":[{"name":"temp","shape":[2],"datatype":"FP64","parameters":{"binary_data_size":16}},'
    b'{"name":"O2","shape":[2],"datatype":"FP32","parameters":{"binary_data_size":8}},'
    b'{"name":"CO","shape":[2],"datatype":"INT32","parameters":{"binary_data_size":8}},'
    b'{"name":"line","shape":[2],"datatype":"BYTES","parameters":{"binary_data_size":11}}],'
    b'"parameters":{"binary_data_output":true}}'
    b"\x00\x00\x00\x00\x00\x98\x8c@\x00\x00\x00\x00\x00\x00\xf8\x7f\x00\x00\x00A\x00\x00\xc0\x7f"
    b"\x14\x00\x00\x00\x14\x00\x00\x00\x01\x00\x00\x00A\x02\x00\x00\x00\xc3\x84"
)
LENGTH = "Inference-Header-Content-Length"


@pytest.fixture(scope="module")
def model(client):
    return fit(client, f"m{uuid.uuid4().hex[:10]}", limit=100)["name"]


def tensor(name, *data, shape=None):
    kind = "BYTES" if isinstance(data[0], str) else "FP64"
    return {"name": name, "datatype": kind, "shape": shape or [len(data)], "data": data}


def by_tag(values):
    return [tensor(tag, value) for tag, value in values.items()]


def infer(client, path, inputs, **parameters):
    answer = body_of(
        client.post(f"/v2/models/{path}/infer", json={"inputs": inputs, "parameters": parameters})
    )
    return {each["name"]: each["data"] for each in answer["outputs"]}


def test_health_and_metadata(client, model):
    assert body_of(client.get("/v2/health/live")) == {"live": True}
    assert body_of(client.get("/v2/health/ready")) == {"live": True, "ready": True}
    assert body_of(client.get("/v2"))["extensions"] == ["binary_tensor_data"]
    for path in (model, f"{model}/versions/1"):
        assert body_of(client.get(f"/v2/models/{path}/ready")) == {"name": model, "ready": True}
        metadata = body_of(client.get(f"/v2/models/{path}"))
        kinds = [(each["name"], each["datatype"]) for each in metadata["inputs"]]
        assert kinds == [("temp", "FP64"), ("O2", "FP64"), ("CO", "FP64"), ("line", "BYTES")]
        assert [each["name"] for each in metadata["outputs"]] == list(infer(client, path, by_tag(INPUTS)))
    for path in ("absent/ready", f"{model}/versions/9/ready"):
        assert body_of(client.get(f"/v2/models/{path}"), 404)["error"]


def test_tritonclients_json_gives_what_predict_gives(client, model):
    answer = body_of(client.post(f"/v2/models/{model}/infer", content=TRITON_JSON))
    value = pytest.approx(predict(client, model)["value"], rel=1e-9)
    assert answer == {
        "model_name": model,
        "model_version": "1",
        "id": "7",
        "outputs": [
            {"name": "value", "datatype": "FP64", "shape": [2], "data": [value, None]},
            {"name": "quality", "datatype": "BYTES", "shape": [2], "data": ["good", "bad"]},
        ],
    }


def test_tritonclients_binary_tensors_give_what_predict_gives(client, model):
    response = client.post(f"/v2/models/{model}/infer", content=TRITON_BINARY, headers={LENGTH: "390"})
    at, blobs, expected = int(response.headers[LENGTH]), {}, predict(client, model)
    for output in json.loads(response.content[:at])["outputs"]:
        end = at + output["parameters"]["binary_data_size"]
        blobs[output["name"]], at = response.content[at:end], end
    assert at == len(response.content)
    for name in ("value", "lower", "upper"):
        assert struct.unpack("<2d", blobs[name]) == pytest.approx([expected[name], np.nan], nan_ok=True)
    assert blobs["quality"] == b"\4\0\0\0good\3\0\0\0bad"
    assert blobs["limit_status"] == b"\5\0\0\0below\13\0\0\0cannot_tell"
    assert b'{"code":"unseen_category","tags":["line"]' in blobs["reasons"]


def test_a_matrix_is_read_by_named_columns_or_by_a_pinned_versions_order(client, model):
    rows = [list((INPUTS | {"temp": 880.0 + at / 4}).values()) for at in range(300)]
    batch = client.post(
        "/predict", json={"model": model, "rows": [dict(zip(INPUTS, row, strict=True)) for row in rows]}
    )
    expected = [each["value"] for each in body_of(batch)["predictions"]]
    assert infer(client, f"{model}/versions/1", [tensor("x", *rows, shape=[300, 4])])["value"] == expected
    backwards = [tensor("x", *(cell for row in rows for cell in row[::-1]), shape=[300, 4])]
    for tags in ("line, CO, O2, temp", ["line", "CO", "O2", "temp"]):
        assert infer(client, model, backwards, tags=tags)["value"] == expected


def test_no_rows_give_no_estimates(client, model):
    empty = {"name": "temp", "datatype": "FP64", "shape": [0], "data": []}
    assert infer(client, model, [empty])["value"] == []


def test_a_classifier_answers_with_a_label_and_probabilities(client, name):
    fit(client, name, task="classification", limit=9.5)
    expected = predict(client, name)
    found = infer(client, name, [tensor(tag, value, None) for tag, value in INPUTS.items()])
    assert (found["value"], found["quality"][1]) == ([expected["value"], ""], "bad")
    assert found["limit_status"] == [expected["limit_status"], "cannot_tell"]
    labels = body_of(client.get(f"/v2/models/{name}"))["parameters"]["labels"]
    assert found["probabilities"] == pytest.approx([*map(expected["probabilities"].get, labels), None, None])


def test_a_model_of_window_means_must_be_told_what_the_inputs_are(client):
    plant = Plant(client)
    plant.send(range(-90, 0))
    inputs = by_tag(plant.row(-2))
    refusal = body_of(client.post(f"/v2/models/{plant.name}/infer", json={"inputs": inputs}), 422)
    assert "as=reading" in refusal["error"]
    before, found = plant.live(), infer(client, plant.name, inputs, **{"as": "reading"})
    assert plant.live()["time"] != before["time"]
    assert found["value"] == [plant.live()["value"]] != [None]
    assert infer(client, plant.name, [], **{"as": "reading"}) == found


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"inputs": []}, "is empty"),
        ({"inputs": [tensor("x", 1, 2, 3, 4, shape=[1, 4])]}, "Name each input after its tag"),
        ({"inputs": [tensor("x", 1, 2, 3, 4, shape=[2, 2])], "parameters": {"tags": "a,b,c,d"}}, "[rows, 4]"),
        (
            {"inputs": [tensor("x", [1], [2, 3, 4], shape=[2, 2])], "parameters": {"tags": "a,b"}},
            "a row that",
        ),
        ({"inputs": [tensor("temp", 1, 2), tensor("CO", 1)]}, "'CO' has the shape [1]"),
        ({"inputs": [tensor("temp", 1, 2, shape=[3])]}, "not 3 values"),
        ({"inputs": [tensor("temp", 1, shape=[2**31])]}, "A batch holds at most"),
        ({"inputs": [tensor("temp", 1), tensor("temp", 2)]}, "named twice"),
        ({"inputs": [tensor("temp", 1) | {"datatype": "FLOAT"}]}, "inputs.0.datatype"),
        ({"inputs": [tensor("temp", 1) | {"parameters": {"binary_data_size": 8}}]}, "add up to"),
        ({"inputs": [tensor("temp", 1)], "outputs": [{"name": "y"}]}, "There is no output 'y'"),
        ({"inputs": [tensor("temp", 1, 2)], "parameters": {"as": "reading"}}, "A reading is one row"),
    ],
)
def test_a_malformed_request_is_refused_with_an_error_member(client, model, request_, message):
    response = client.post(f"/v2/models/{model}/infer", json=request_)
    assert response.is_client_error
    assert message in response.json()["error"]


@pytest.mark.parametrize(
    ("body", "headers", "message"),
    [
        (TRITON_BINARY, {}, "not valid JSON"),
        (TRITON_BINARY, {LENGTH: "-1"}, "must be the length"),
        (TRITON_BINARY[:-1], {LENGTH: "390"}, "add up to"),
        (TRITON_BINARY[:-1] + b"\xff", {LENGTH: "390"}, "texts are UTF-8"),
        (TRITON_BINARY.replace(b"FP32", b"FP64"), {LENGTH: "390"}, "not 2 values of FP64"),
        (TRITON_JSON, {"Content-Encoding": "gzip"}, "Compressed"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_damaged_binary_data_is_refused(client, model, body, headers, message):
    assert (
        message
        in body_of(client.post(f"/v2/models/{model}/infer", content=body, headers=headers), 422)["error"]
    )
