import csv
import io
import time

import numpy as np
import pytest

from tests.service.accounts.test_summary import HOUR, publish
from tests.service.api.test_lines import Sisters
from tests.service.harness import wait_for
from tests.service.live_plant import Plant, iso
from tests.service.plant_data import body_of
from tests.service.stack import HIGH, LOW, Stack

START = (time.time() - 5 * 86400) // 86400 * 86400


def steady(values, start, hours):
    """Readings every five minutes, which move just enough not to be frozen."""
    return {
        start + at: values | {tag: values[tag] + (1 + at % 1500) / 1e6 for tag in LOW}
        for at in range(0, hours * HOUR, 300)
    }


def log_of(client, name, **query):
    answer = client.get(f"/models/{name}/estimates/csv", params=query)
    assert answer.status_code == 200, answer.text
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


def feed(client, text, status=201, **query):
    return body_of(client.post("/readings/file", files={"file": ("log.csv", text)}, params=query), status)


def test_late_readings_fill_the_gaps_and_leave_what_was_published(client, service):
    stack = Stack(client, alarms={"quality_delay": "0s"})
    publish(service.services.database, stack.name, START + HOUR, (1, 1, 10.0), (1, 1, None, "no_readings"))
    span = {"start": iso(START), "end": iso(START + 4 * HOUR)}
    published = body_of(client.get(f"{stack.path}/estimates", params=span))

    stack.send_at(steady(HIGH, START, 3))
    high, low = (stack.sample(values)["value"] for values in (HIGH, LOW))
    hours = stack.summary(period="hour", **span)["items"]
    assert [each["mean"] for each in hours] == pytest.approx([high, 10, high, None], abs=0.02)
    assert [each["recomputed_hours"] for each in hours] == [1, 0, 1, 0]
    assert [each["hours_over_limit"] for each in hours] == [1, 0, 1, None]
    assert body_of(client.get(f"{stack.path}/estimates", params=span)) == published
    assert stack.events() == []

    rows = log_of(client, stack.name, **span)
    assert [row["published"] for row in rows] == sorted(row["published"] for row in rows)
    assert {row["value"] for row in rows if row["recomputed"] == "false"} == {"10", ""}
    assert [float(row["value"]) for row in rows if row["recomputed"] == "true"] == pytest.approx(
        [high] * 24, abs=0.02
    )
    assert len(log_of(client, stack.name, recomputed=False, **span)) == published["total"] == len(rows) - 24
    assert body_of(client.get(f"{stack.path}/estimates", params=span | {"recomputed": True}))["total"] == len(
        rows
    )
    points = body_of(client.get(f"{stack.path}/trend", params=span))["points"]
    assert (points[0]["most"], points[0]["recomputed_until"][11:16]) == (
        pytest.approx(high, abs=0.02),
        "00:05",
    )

    # A promotion, and readings of other tags, change nothing. A correction changes its own time and later.
    stack.add_version()
    body_of(client.put(f"{stack.path}/active", json={"version": 2}))
    stack.send_at({START: {"other": 1}})
    assert stack.summary(period="hour", **span)["items"] == hours
    stack.send_at(steady(LOW, START + 2 * HOUR, 1))
    corrected = stack.summary(period="hour", **span)["items"]
    assert (corrected[:2], corrected[2]["mean"], corrected[2]["versions"]) == (
        hours[:2],
        pytest.approx(low, abs=0.02),
        [2],
    )


def test_a_fed_log_gives_a_replays_estimates_and_its_exact_stops(client):
    plant = Plant(client)
    rows = [*range(300, 620), *range(700, 760)]
    lines = [",".join(map(str, [iso(plant.times[at]), *plant.row(at).values()])) for at in rows]
    text = "\n".join([",".join(["time", *plant.row(0)]), *lines]).replace("None", "Bad")
    fed = feed(client, text)
    assert (fed["readings"], fed["sensors"]) == (len(rows), [{"model": plant.name, "line": None}])

    overall = body_of(client.get(f"/models/{plant.name}/summary"))["overall"]
    hold = plant.version["window"]["max_hold"]
    assert overall["stopped_hours"] == pytest.approx(9 / 60, abs=1e-6)
    # Before the hole and at the end, the last reading holds for longer than its minute.
    running = (len(rows) - 9 + 2 * (int(hold.removesuffix("m")) - 1)) / 60
    assert overall["running_hours"] == pytest.approx(running, abs=1e-6)

    query = {"model": plant.name, "as": "log", "every": "5m"}
    replayed = client.post("/predict/file", params=query, files={"file": ("log.csv", text)}).text
    expected = {row["time"]: row for row in csv.DictReader(io.StringIO(replayed))}
    pairs = [
        (row, expected[row["published"]])
        for row in log_of(client, plant.name)
        if row["published"] in expected
    ]
    assert len(pairs) > 70
    assert all(row["reasons"] == other["reasons"] for row, other in pairs)
    values = np.array(
        [[float(cell or "nan") for cell in (row["value"], other["estimate"])] for row, other in pairs]
    )
    np.testing.assert_allclose(*values.T, rtol=1e-9)
    assert overall["mean"] == pytest.approx(np.nanmean(values[:, 1]), rel=0.005)


def test_a_log_of_two_lines_fills_the_accounts_of_each(client):
    sisters = Sisters(client, line="line", limit=100)
    rows = [f"{iso(START + 300 * at)},{line},{3 * line},5" for at in range(4) for line in (1, 2)]
    assert len(feed(client, "\n".join([f"time,line,{sisters.a},{sisters.b}", *rows]))["sensors"]) == 2
    path = f"/models/{sisters.name}/summary"
    assert body_of(client.get(path), 422)["code"] == "line_needed"
    for line in (1, 2):
        overall = body_of(client.get(path, params={"line": line}))["overall"]
        assert overall["mean"] == pytest.approx(sisters.sample(3 * line, 5, line=line)["value"])


def test_a_log_that_cannot_be_right_is_refused_whole(client):
    sisters = Sisters(client, exclude=["line"])
    header, row = f"time,{sisters.a},{sisters.b}", f"{iso(START)},3,5"
    assert feed(client, f"{header}\n{row}\n{iso(time.time() + HOUR)},4,5", 422)["code"] == "bad_time"
    assert feed(client, f"{header}\n{iso(START)},wet,5", 422)["code"] == "tags_differ"
    mixed = [f"{iso(START + 60 * at)},{unit},{at + ord(unit)}" for at in range(30) for unit in "AB"]
    assert feed(client, "\n".join([f"time,boiler,{sisters.a}", *mixed]), 422)["code"] == "mixed_rows"
    assert body_of(client.get(f"/models/{sisters.name}/summary"))["overall"]["running_hours"] == 0
    assert (
        "No sensor in service reads 'nobodys'" in feed(client, f"time,nobodys\n{iso(START)},1")["notes"][-1]
    )


def test_the_history_fills_unasked(client, start_service):
    own = start_service("--no-fit-worker", accounts_seconds=0.2).client
    stack = Stack(client, own)
    stack.send_at(steady(LOW, START, 1))
    wait_for(lambda: own.get(f"{stack.path}/trend", params={"start": iso(START)}).json()["points"])


def test_a_classifier_has_hours_over_the_limit_and_an_alarm_but_no_mean(client):
    sisters = Sisters(client, task="classification", limit=38, exclude=["line"], options={})
    rows = [f"{iso(START + 300 * at)},{value},{value}" for at, value in enumerate([8, 8.5, 8.2, 1.5])]
    feed(client, "\n".join([f"time,{sisters.a},{sisters.b}", *rows]))
    overall = body_of(client.get(f"/models/{sisters.name}/summary"))["overall"]
    assert (overall["mean"], overall["hours_over_limit"]) == (None, 0.25)
    assert [row["value"] for row in log_of(client, sisters.name)] == ["over"] * 3 + ["under"]

    sisters.send({sisters.a: 5, sisters.b: 9})
    [event] = body_of(client.get(f"/models/{sisters.name}/events"))["items"]
    assert (event["peak"], event["tags"][0]) == (sisters.live()["probabilities"]["over"], sisters.b)
