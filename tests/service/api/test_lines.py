"""One model for several lines, and the map from the plant's tags to its own."""

import io
import time
import uuid

import numpy as np
import polars as pl
import pytest

from softassay.plant.board import assigned_blocks
from tests.service.harness import wait_for
from tests.service.live_plant import iso
from tests.service.plant_data import body_of, fit, reasons, upload


def table(tags):
    random = np.random.default_rng(0)
    rows = [(*random.uniform(0, 10, 2), line) for line in (1, 2) * 25]
    lines = [f"{a},{b},{line},{20 + a + 2 * b + 3 * line + random.normal(0, 0.1)}" for a, b, line in rows]
    return "\n".join([",".join([*tags, "line", "dxn"]), *lines])


class Sisters:
    def __init__(self, client, **fields):
        self.client, self.name = client, f"s{uuid.uuid4().hex[:8]}"
        self.a, self.b = f"{self.name}.a", f"{self.name}.b"
        self.version = fit(client, self.name, upload(client, table([self.a, self.b])), **fields)

    def send(self, values, **fields):
        assert self.client.post("/readings", json={"readings": [{"values": values, **fields}]}).is_success

    def live(self, name=None, **query):
        return body_of(self.client.get("/predict", params={"model": name or self.name, **query}))

    def sample(self, a, b, **fields):
        request = {"model": self.name, "inputs": {self.a: a, self.b: b}, **fields}
        return body_of(self.client.post("/predict", json=request))

    def configure(self, **settings):
        return self.client.put(f"/models/{self.name}/settings", json=settings)


@pytest.fixture
def sisters(client):
    return Sisters(client, line="line", limit=100)


def test_each_line_takes_its_own_readings_and_those_that_name_none(client, service, sisters):
    assert (sisters.version["lines"], sisters.version["features"]) == (["1", "2"], [sisters.a, sisters.b])
    sisters.send({sisters.a: 5})
    sisters.send({sisters.b: 2}, line=1)
    body = {"line": "2", "readings": [{"values": {sisters.b: 8}}]}
    assert client.post("/readings", json=body).is_success
    for line, b in (("1", 2), ("2", 8)):
        live = sisters.live(line=line)
        assert (live["line"], live["value"]) == (
            line,
            pytest.approx(sisters.sample(5, b, line=line)["value"]),
        )
        logged = body_of(client.get(f"/models/{sisters.name}/estimates?line={line}"))["items"]
        assert logged[-1]["value"] == live["value"]
        assert f'softassay_estimate{{line="{line}",model="{sisters.name}"}}' in client.get("/metrics").text
    assert [each["line"] for each in client.get("/sensors").json() if each["model"] == sisters.name] == [
        "1",
        "2",
    ]
    blocks = [each for each in assigned_blocks(service.services.database) if each.name == sisters.name]
    assert [each.line for each in blocks] == ["1", "2"]


def test_a_line_must_be_named_and_a_live_one_must_be_known(client, sisters):
    def code(**query):
        return body_of(client.get("/predict", params={"model": sisters.name, **query}), 422)["code"]

    assert (code(), code(line="3")) == ("line_needed", "unknown_line")
    body_of(sisters.configure(lines={"3": {"limit": 1, "tag_limits": {sisters.a: {"high": 4}}}}))
    sisters.send({sisters.a: 5, sisters.b: 5})
    assert (sisters.live(line="3")["limit"], sisters.live(line="1")["limit"]) == (1, 100)
    assert "outside_limits" in reasons(sisters.live(line="3"))
    assert "outside_limits" not in reasons(sisters.live(line="1"))


def test_rows_that_name_their_lines_get_one_answer_by_every_route(client, sisters):
    rows = [{sisters.a: 3.0, sisters.b: float(b), "line": line} for b, line in ((2, 2), (5, 1), (7, 2))]
    alone = [sisters.sample(3, row[sisters.b], line=row["line"])["value"] for row in rows]
    batch = body_of(client.post("/predict", json={"model": sisters.name, "rows": rows}))["predictions"]
    file = client.post(f"/predict/file?model={sisters.name}", content=pl.DataFrame(rows).write_csv())
    inputs = [
        {"name": tag, "datatype": "FP64", "shape": [3], "data": [row[tag] for row in rows]} for tag in rows[0]
    ]
    tensors = body_of(client.post(f"/v2/models/{sisters.name}/infer", json={"inputs": inputs}))["outputs"]
    assert [each["line"] for each in batch] == ["2", "1", "2"]
    assert [each["value"] for each in batch] == pytest.approx(alone)
    assert pl.read_csv(io.StringIO(file.text))["estimate"].to_list() == pytest.approx(alone)
    assert tensors[0]["data"] == pytest.approx(alone)
    clash = client.post("/predict", json={"model": sisters.name, "rows": rows, "line": "1"})
    assert body_of(clash, 422)["code"] == "unknown_line"


def test_a_renamed_and_recalibrated_tag_counts_from_its_date_on_its_line(sisters):
    new, now = f"{sisters.name}.new", time.time()
    source = {"input": sisters.b, "tag": new, "line": "2", "start": iso(now - 30), "scale": 0.01, "offset": 1}
    body_of(sisters.configure(tag_map=[source]))
    sisters.send({sisters.a: 5, sisters.b: 2, new: 100}, time=iso(now - 60))
    assert sisters.live(line="2")["value"] == pytest.approx(sisters.sample(5, 2, line="2")["value"])
    sisters.send({sisters.a: 5, sisters.b: 3, new: 600})
    assert sisters.live(line="2")["value"] == pytest.approx(sisters.sample(5, 7, line="2")["value"])
    assert sisters.live(line="1")["value"] == pytest.approx(sisters.sample(5, 3, line="1")["value"])
    sisters.send({sisters.a: 5, new: -9999})
    assert reasons(sisters.live(line="2"))["missing"] == [sisters.b]
    for typo in ({"input": "nothing"}, {"input": sisters.a, "line": "9"}, {"input": sisters.a, "scale": 0}):
        assert sisters.configure(tag_map=[typo]).status_code == 422


def test_a_copy_is_not_good_until_it_is_told_whose_tags_it_reads(client):
    first = Sisters(client, exclude=["line"])
    export = client.get(f"/models/{first.name}/versions/1/export").content
    copy, told = f"{first.name}-copy", f"{first.name}-told"
    assert first.name in body_of(client.post(f"/models/{copy}/import", content=export), 201)["notes"][-1]
    body_of(client.post(f"/models/{told}/import?reads_line=3", content=export), 201)
    first.send({first.a: 5, first.b: 5})
    assert (first.live()["quality"], list(reasons(first.live(copy)))) == ("good", ["unconfirmed_tags"])
    first.send({first.b: 7}, line="3")
    body_of(client.put(f"/models/{copy}/settings", json={"reads_line": "3"}))
    wait_for(lambda: first.live(copy)["quality"] == "good")
    assert (
        first.live(copy)["value"] == first.live(told)["value"] == pytest.approx(first.sample(5, 7)["value"])
    )
    assert first.live()["value"] == pytest.approx(first.sample(5, 5)["value"])

    body_of(client.post(f"/models/{told}/import?same_tags=true", content=export), 201)
    assert body_of(client.get(f"/models/{told}"))["settings"]["reads_line"] == "3"

    other = Sisters(client, exclude=["line"])
    assert body_of(client.post(f"/models/{other.name}/import", content=export), 409)["code"] == "whose_tags"
