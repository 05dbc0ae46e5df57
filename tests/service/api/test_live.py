import time
from types import SimpleNamespace

import numpy as np
import pytest

from softassay.api.http.times import instant
from softassay.errors import InvalidInputError
from softassay.serving.live import retention
from softassay.serving.live.retention import sweep
from softassay.settings import Settings
from softassay.signals.durations import moment
from softassay.store import readings
from softassay.store.readings import Packed
from tests.service.live_plant import Plant, iso
from tests.service.plant_data import body_of, predict, reasons


def test_a_replayed_log_gives_the_aligned_means_also_in_a_process_that_starts_later(client, second_api):
    plant = Plant(client)
    assert reasons(plant.live()) == {"no_readings": []}
    rows = np.arange(len(plant.times))
    plant.send(rows[:-200])
    for late in np.array_split(np.random.default_rng(0).permutation(rows[-230:]), 12):
        plant.send(late)
        before = plant.live()
    second = second_api().client

    aligned = body_of(second.get(f"/datasets/{plant.dataset}/rows?limit=100"))["rows"]
    for row in aligned[::5]:
        means = body_of(second.get(f"/models/{plant.name}/window", params={"end": row["end"]}))["values"]
        assert means.pop(plant.tag("fuel")) == row[plant.tag("fuel")]
        assert means == pytest.approx({tag: row[tag] for tag in means}, rel=1e-9)
        assert len(means) == 5
    expected = predict(second, plant.name, aligned[-1], **{"as": "sample"})["value"]
    assert [before["value"], plant.live(second)["value"]] == pytest.approx([expected] * 2, rel=1e-9)

    stopped = predict(second, plant.name, plant.row(-1, steam=0.0), **{"as": "reading"})
    time.sleep(0.02)
    assert stopped == plant.live()
    assert reasons(stopped) == {"not_running": [plant.tag("steam")]}


def test_published_estimates_are_logged_with_their_version(client):
    plant = Plant(client)
    plant.send(range(-90, 0))
    answers = [predict(client, plant.name, plant.row(-at), **{"as": "reading"}) for at in (2, 3, 4)]
    path = f"/models/{plant.name}/estimates"
    logged = body_of(client.get(path))["items"]
    keys = ("time", "version", "value", "lower", "quality")
    assert [[each[key] for key in keys] for each in logged[-3:]] == [
        [each[key] for key in keys] for each in answers
    ]
    assert body_of(client.get(f"{path}?detail=false"))["total"] < len(logged)
    assert body_of(client.get(f"{path}?end={iso(plant.end - 1)}"))["items"] == []
    assert answers[-1] in body_of(client.get("/sensors"))


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({"time": "2999-01-01T00:00:00Z", "values": {"a": 1}}, "readings.1.time"),
        ({"time": 0, "values": {"a": 1}}, "before 1971"),
        ({"values": {"a": [1]}}, "values"),
        ({"tag": "a", "value": 1}, "values"),
    ],
)
def test_a_malformed_reading_is_refused(client, reading, message):
    response = client.post("/readings", json={"readings": [{"values": {"a": 1}}, reading]})
    assert response.is_client_error
    assert message in response.text


def test_a_local_time_takes_the_zone_and_a_doubled_hour_is_refused():
    assert moment(instant(moment(1e9).replace(tzinfo=None), "Asia/Shanghai", "time")) == moment(
        1e9 - 8 * 3600
    )
    with pytest.raises(InvalidInputError, match="with its offset"):
        instant(moment(0).replace(2025, 10, 26, 2, 30, tzinfo=None), "Europe/Berlin", "time")


def test_a_clock_that_jumps_years_ahead_expires_nothing(database, monkeypatch):
    with database.write() as connection:
        readings.add(connection, [Packed.of(1e9, ("a",), [1.0], {})])
    monkeypatch.setattr(retention, "time", SimpleNamespace(**vars(time) | {"time": lambda: 4e9}))
    sweep(database, Settings())
    with database.read() as connection:
        assert len(readings.after(connection, 0)) == 1


def test_retention_counts_from_a_readings_arrival(database):
    with database.write() as connection:
        readings.add(connection, [Packed.of(1e9, ("a",), [1.0], {})])
    for days, left in ((1, 1), (1e-12, 0)):
        sweep(database, Settings(reading_retention_days=days))
        with database.read() as connection:
            assert len(readings.after(connection, 0)) == left
