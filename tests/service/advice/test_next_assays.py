import time
from datetime import datetime
from itertools import pairwise

import numpy as np
import pytest

from tests.service.live_plant import iso
from tests.service.plant_data import assay_csv, body_of, fit, upload

HOUR, START = 3600, 1_700_000_000 // 3600 * 3600


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


class TwoLoads:
    """Ten days at ten minutes. Every assay is at full load; a day is at low load, and half a day a stop."""

    def __init__(self, client):
        random, self.times = np.random.default_rng(0), START + 600.0 * np.arange(1440)
        hours = np.arange(1440) // 6
        self.low, stop = (hours >= 200) & (hours < 224), hours >= 228
        levels = random.normal(0, 1, (240, 4))[hours] + random.normal(0, 0.2, (1440, 4)) + [40, 30, 50, 20]
        self.values = np.where(stop[:, None], levels / 100, levels - np.outer(self.low, [9, 0, 0, 0]))
        rows = [",".join(map(str, [iso(t), *row])) for t, row in zip(self.times, self.values, strict=True)]
        self.log = upload(client, "\n".join(["time,load,air,heat,dose", ",t/h,,,", *rows]))
        self.ends = START + HOUR * np.arange(3.0, 200, 8)
        results = [f"{iso(end)},{self.means(end) @ [0.3, 0.2, 0, -0.2]}" for end in self.ends]
        asked = {"process": self.log, "assays": upload(client, "\n".join(["time,dxn", *results]))}
        aligned = body_of(client.post("/datasets/align", json=asked | {"target": "dxn", "window": "1h"}), 201)
        self.name = fit(client, "two-loads", aligned["id"])["name"]

    def means(self, end):
        return self.values[(self.times >= end - HOUR) & (self.times < end)].mean(axis=0)


@pytest.fixture(scope="module")
def loads(client):
    return TwoLoads(client)


def plan(client, name, status=200, kind="models", **query):
    return body_of(client.get(f"/{kind}/{name}/next-assays", params=query), status)


def meets(conditions, inputs):
    return all(
        inputs[each["tag"]] == each["equals"]
        if each["equals"]
        else (each["low"] or -np.inf) <= inputs[each["tag"]] <= (each["high"] or np.inf)
        for each in conditions
    )


def test_a_plan_holds_unassayed_windows_of_the_log_and_begins_with_the_load_that_no_assay_had(client, loads):
    found = plan(client, loads.name, count=20)
    ends = [seconds(each["end"]) for each in found["items"]]
    assert all(later - earlier >= HOUR for earlier, later in pairwise(sorted([*ends, *loads.ends])))
    for end, each in zip(ends, found["items"], strict=True):
        assert list(each["inputs"].values()) == pytest.approx(loads.means(end))
    assert (found["windows"], found["assays"], found["now"]) == (228, 25, None)
    assert "stood still in 12 windows" in found["notes"][0]

    best = found["items"][0]
    every = [dict(zip(best["inputs"], loads.means(START + HOUR * at), strict=True)) for at in range(1, 229)]
    assert best["share"] == pytest.approx(np.mean([meets(best["conditions"], each) for each in every]))
    assert best["inputs"]["load"] < 35
    assert best["description"].startswith("low load (up to ")
    assert best["description"].endswith("of running time, never assayed")
    assert 0 < sum(each["gain"] for each in found["items"]) < 1


def test_a_sample_at_the_lab_and_a_posted_result_count_as_assays(client, loads):
    first, second = plan(client, loads.name, count=2)["items"]
    assert plan(client, loads.name, count=1, pending=first["end"])["items"][0]["end"] == second["end"]
    assay = {key: first[key] for key in ("start", "end", "inputs")} | {"value": 13}
    posted = body_of(client.post(f"/models/{loads.name}/assays", json=assay), 201)
    after = plan(client, loads.name, count=2)
    client.delete(f"/models/{loads.name}/assays/{posted['id']}")
    assert (after["assays"], after["items"][0]["end"]) == (26, second["end"])
    assert plan(client, loads.name, 422, pending="2020-01-01T00:00:00Z")["code"] == "bad_time"


def test_live_readings_say_when_the_plant_is_in_such_a_state_and_can_stand_for_the_log(client, name):
    tags, random = [f"{name}.{each}" for each in ("temp", "O2", "CO")], np.random.default_rng(1)
    fit(client, name, upload(client, assay_csv(30).replace("temp,O2,CO", ",".join(tags))), exclude=["line"])
    assert plan(client, name, 409, readings=True)["code"] == "nothing_to_plan_from"

    def send(rows, *times):
        readings = [{"values": dict(zip(tags, row, strict=True))} for row in rows]
        readings = [each | {"time": iso(at)} for each, at in zip(readings, times, strict=False)] or readings
        assert client.post("/readings", json={"readings": readings}).status_code == 204

    rows = random.uniform([870, 6, 5], [960, 10, 35], (60, 3))
    rows[:12, 0] -= 100
    send(rows.tolist(), *(time.time() - HOUR * np.arange(60, 0, -1)))
    best = plan(client, name)["items"][0]
    assert best["inputs"][tags[0]] < 860
    for row, expected in ((best["inputs"].values(), True), ((915, 8, 20), False)):
        send([row])
        found = plan(client, name)
        assert (found["items"][0]["now"], found["now"]["worth_it"]) == (expected, expected)


def test_a_plain_table_is_planned_from_its_rows_without_a_result(client, name):
    header, *rows = assay_csv(80).splitlines()
    rows[30:] = [row.rpartition(",")[0] + "," for row in rows[30:]]
    fit(client, name, upload(client, "\n".join([header, *rows])), method="pls-ols", options={})
    found = plan(client, name, count=50, scatter=True)
    assert sorted(each["row"] for each in found["items"]) == list(range(31, 81))
    for each in found["items"]:
        assert ",".join(map(str, each["inputs"].values())) + "," == rows[each["row"] - 1]
        assert meets(each["conditions"], each["inputs"])
    assert {(len(each["running"]), len(each["assayed"])) for each in found["scatter"]} == {(80, 30)}

    # The same rows as a table of their own: those that have been assayed are not picked again.
    other = upload(client, "\n".join(row.rpartition(",")[0] for row in [header, *rows]))
    assert plan(client, name, count=3, dataset=other)["items"] == found["items"][:3]
    assert "assayed already" in plan(client, name, 409, dataset=upload(client))["detail"]
    assert plan(client, name, 422, dataset=upload(client, "a,b\n1,2\n3,4"))["code"] == "tags_differ"


def test_a_first_plan_needs_only_the_log(client, loads):
    found = plan(client, loads.log, kind="datasets", count=8, window="1h", running="air > 5")
    for each in found["items"]:
        assert list(each["inputs"].values()) == pytest.approx(loads.means(seconds(each["end"])))
    assert (found["windows"], found["assays"], found["notes"]) == (228, 0, [])
    assert 1 <= sum(each["inputs"]["load"] < 35 for each in found["items"]) <= 3
    rows = plan(client, loads.log, kind="datasets", tag=["load", "dose"])["items"]
    assert rows[0]["inputs"] == dict(
        zip(["load", "dose"], loads.values[rows[0]["row"] - 1, ::3], strict=True)
    )
    assert plan(client, loads.log, 409, "datasets", window="2d")["code"] == "nothing_to_plan_from"


def test_a_first_plan_takes_one_line_of_a_log(client):
    random = np.random.default_rng(0)
    rows = [
        f"{iso(START + 600.0 * at)},{line},{10 * line + random.random()}"
        for at in range(90)
        for line in (1, 2)
    ]
    log = upload(client, "\n".join(["time,line,load", *rows]))
    found = plan(client, log, kind="datasets", window="1h", line="line", on_line=2)
    assert {each["inputs"]["load"] // 1 for each in found["items"]} == {20}
    assert "`line=line`" in plan(client, log, 422, "datasets", window="1h")["detail"]
