import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import orjson
import pytest

from softassay.api.http import long_lists
from softassay.api.http.direct import as_json, as_objects
from softassay.api.http.long_lists import CutBody
from softassay.serving.estimate import Estimate, Estimates
from softassay.serving.live.recent import Recent
from softassay.serving.quality import reason
from tests.service.harness import PATIENCE
from tests.service.live_plant import iso
from tests.service.plant_data import INPUTS, body_of, predict, stock, upload

TEXTS = ["},{", '"},{"', "\\", '\\"', "}]", '"rows":[{', "],[", "ü", ""]


@pytest.mark.parametrize("seed", range(30))
def test_the_pieces_of_a_list_are_the_list_whatever_its_texts_hold(seed, monkeypatch):
    monkeypatch.setattr(long_lists, "_PIECE_BYTES", 70)
    chance = random.Random(seed)
    rows = [{chance.choice(TEXTS): chance.choice([1.5, None, *TEXTS]) for _ in range(3)} for _ in range(80)]
    fields = chance.sample([("rows", rows), ("model", "m"), ("version", 2)], 3)
    cut = CutBody(json.dumps(dict(fields), indent=chance.choice([None, 1])).encode(), "rows", 3)
    assert json.loads(cut.rest) == {"rows": [], "model": "m", "version": 2}
    assert [row for at in range(cut.pieces) for row in json.loads(cut.piece(at))] == rows
    assert cut.pieces > 10
    assert cut.most_items() >= 80


def test_columns_are_written_as_their_rows_are():
    doubt, now = (reason("missing", ["a,b"]),), datetime.now(UTC)
    rows = [
        Estimate("m", 1, value, "ng", 0.5, None, quality, why, now, probabilities=shares)
        for value, quality, why, shares in [
            (None, "bad", doubt, None),
            ("x, y", "good", (), {"x, y": 0.75, "z": 0.25}),
            (1e-7, "uncertain", doubt, {"z": 1.0}),
            (None, "bad", doubt, None),
        ]
    ]
    for some in (rows, rows[:1], rows[2:]):
        assert b"[" + as_objects(Estimates.of(*some), b"]") == as_json(some)


def test_a_fault_deep_in_a_back_fill_is_named_and_nothing_is_stored(client, name):
    stock(client, name)
    before = predict(client, name, **{"as": "reading"})
    right = [{"values": INPUTS | {"CO": 33}}] * 5000
    for wrong, place in ((INPUTS, "readings.5000.temp"), ({"time": 4e9, "values": {}}, "readings.5000.time")):
        assert place in body_of(client.post("/readings", json={"readings": [*right, wrong]}), 422)["detail"]
    assert body_of(client.get(f"/predict?model={name}")) == before
    assert client.post("/readings", json={"readings": right}).status_code == 204
    assert body_of(client.get(f"/predict?model={name}"))["value"] > before["value"] + 1


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/predict", {"model": "m", "rows": [0] * 1_200_000}),
        ("/predict", {"model": "m", "inputs": {"temp": [0] * 1_200_000}}),
        ("/readings", [{"values": INPUTS}] * 50_000),
        ("/readings", {"readings": [{"values": [0] * 1_200_000}]}),
        ("/v2/models/m/infer", {"readings": [INPUTS] * 30_000}),
    ],
    ids=["numbers as rows", "lists as inputs", "a bare list", "one huge reading", "no tensors"],
)
def test_a_large_body_of_another_shape_is_refused_without_being_parsed(client, path, body):
    assert body_of(client.post(path, content=orjson.dumps(body)), 413)["code"] == "too_large"


def test_a_poll_does_not_wait_for_a_back_fill(client, name, monkeypatch):
    stock(client, name)
    before = predict(client, name, **{"as": "reading"})
    inside, polled, insert = threading.Event(), threading.Event(), Recent.insert

    def held_up(recent, scans):
        inside.set()
        assert polled.wait(PATIENCE)
        insert(recent, scans)

    monkeypatch.setattr("softassay.serving.live.publish._OLDEST", PATIENCE)
    monkeypatch.setattr(Recent, "insert", held_up)
    with ThreadPoolExecutor(1) as thread:
        sent = thread.submit(client.post, "/readings", json={"readings": [{"values": INPUTS}] * 200})
        assert inside.wait(PATIENCE)
        during = body_of(client.get(f"/predict?model={name}"))
        polled.set()
    assert (during, sent.result().status_code) == (before, 204)


def test_no_route_that_takes_a_file_holds_it_to_the_limits_of_json(client, name):
    stock(client, name)
    rows = (f"{iso(1.6e9 + 60 * at)},{at % 7},{at % 5}" for at in range(11_000))
    log = "\n".join([f"time,{name}.a,{name}.b", *rows])
    dataset, answers = upload(client, log), {}
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        if "multipart/form-data" in methods.get("post", {}).get("requestBody", {}).get("content", ()):
            answers[path] = client.post(path.format(id=dataset, name=name), files={"file": ("log.csv", log)})
    assert 413 not in {answer.status_code for answer in answers.values()}
    assert body_of(answers["/readings/file"], 201)["readings"] == 11_000
