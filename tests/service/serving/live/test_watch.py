from contextlib import closing

import numpy as np
import pytest

from softassay.schemas.models import ModelSettings
from softassay.serving.live import Reading
from softassay.serving.live.loading import fill
from softassay.serving.live.recent import Recent
from softassay.serving.live.replay import row_over
from softassay.serving.live.sources import StoredReadings
from softassay.serving.live.watch import Watch, needs_of
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.store.database import Database
from tests.service.live_plant import Plant
from tests.service.plant_data import INPUTS, fit

LAST = 1300


@pytest.fixture(scope="module")
def plant(client):
    return Plant(client)


@pytest.fixture(scope="module")
def sensors(service):
    database = Database(service.database_url)
    yield Sensors(database)
    database.close()


def watching(served, readings):
    needs = needs_of(served)
    recent = Recent([needs])
    recent.insert(recent.channels.unpack([each.packed(0) for each in readings]))
    return Watch(served, needs, recent)


@pytest.fixture
def after(plant, sensors):
    """The estimate after `minutes` of readings, of which the last `during` have these changes."""

    def run(minutes=120, during=0, wait=0, limits=None, **changes):
        served = sensors.load(plant.name, 1)
        if limits:
            served = Served(
                served.version, served.sensor, ModelSettings(tag_limits={plant.tag("temp"): limits})
            )
        readings = [
            Reading(plant.row(at, **(changes if at > LAST - during else {})), plant.times[at])
            for at in range(LAST - minutes, LAST + 1)
        ]
        estimate = watching(served, readings).estimate(plant.times[LAST] + wait)
        tags = {each.code: [tag.partition(".")[2] for tag in each.tags] for each in estimate.reasons}
        return estimate, tags

    return run


def test_a_healthy_plant_is_good_though_its_setpoint_rests(plant, after):
    estimate, reasons = after(minutes=500)
    assert (estimate.quality, reasons, estimate.limit_status) == ("good", {}, "below")
    assert estimate.value == pytest.approx(plant.truth(LAST), abs=0.3)


@pytest.mark.parametrize(
    ("case", "quality", "code", "tags"),
    [
        ({"minutes": 10}, "bad", "warming_up", None),
        ({"minutes": 42}, "uncertain", "partial_window", None),
        ({"wait": 181}, "bad", "no_readings", []),
        ({"wait": -3600}, "bad", "no_readings", None),
        ({"during": 1, "steam": 0.0}, "bad", "not_running", ["steam"]),
        ({"during": 5, "steam": ...}, "bad", "stale", ["steam"]),
        ({"during": 1, "temp": None}, "uncertain", "missing", ["temp"]),
        ({"during": 5, "temp": ...}, "uncertain", "stale", ["temp"]),
        ({"during": 50, "temp": ...}, "bad", "stale", ["temp"]),
        ({"during": 50, "O2": "I/O Timeout"}, "uncertain", "missing", ["O2"]),
        ({"during": 20, "temp": 900.0}, "uncertain", "frozen", ["temp"]),
        ({"during": 50, "temp": 900.0}, "bad", "frozen", ["temp"]),
        ({"during": 50, "fuel": "tyres"}, "uncertain", "unseen_category", ["fuel"]),
        ({"during": 2, "temp": 1.2e15, "limits": {"high": 1500}}, "uncertain", "outside_limits", ["temp"]),
        ({"during": 2, "temp": 1.2e15}, "bad", "far_outside_envelope", ["temp"]),
    ],
)
def test_each_fault_lowers_the_quality_and_names_its_tag(after, case, quality, code, tags):
    estimate, reasons = after(**case)
    assert (estimate.quality, estimate.limit_status) == (quality, "cannot_tell")
    assert (estimate.value is None) == (quality == "bad")
    assert code in reasons
    assert tags in (None, reasons[code])


@pytest.mark.parametrize("code", [-9999.0, -999.25, float(np.float32(-999.9)), 9999.0, 32767.0, 3.4028235e38])
@pytest.mark.parametrize("tag", ["temp", "steam"])
def test_a_historians_code_is_a_gap_as_it_is_in_an_upload(plant, sensors, tag, code):
    def estimate(value):
        readings = [
            Reading(plant.row(at, **({tag: value} if at == LAST - 20 else {})), plant.times[at])
            for at in range(LAST - 120, LAST + 1)
        ]
        return watching(sensors.load(plant.name, 1), readings).estimate(plant.times[LAST])

    assert estimate(code) == estimate(None) != estimate(9998.0)


def test_a_model_without_a_window_takes_each_latest_value(client, sensors, name):
    fit(client, name)
    served = sensors.load(name, 1)
    moving = [
        Reading({"temp": 900.0 + m % 9, "CO": 20.0 + m % 2, "O2": 8.0, "line": "a"}, 60.0 * m)
        for m in range(41)
    ]
    early = watching(served, [*moving[:5], Reading({"temp": 915.0}, 250.0)]).estimate(251)
    assert early.value == served.estimate(INPUTS, early.time).value
    assert early.quality == "good"
    late = watching(served, moving).estimate(2400)
    assert [(each.code, each.tags) for each in late.reasons] == [("frozen", ("O2",))]


def test_a_fast_feed_that_stops_is_noticed_within_a_long_hold(plant, sensors):
    served = sensors.load(plant.name, 1)
    window = served.version.window
    slow = {tag: habit.model_copy(update={"hold": 14_400.0}) for tag, habit in window.tags.items()}
    window = window.model_copy(update={"tags": slow, "running": None})
    served = Served(served.version.model_copy(update={"window": window}), served.sensor, ModelSettings())
    watch = watching(served, [Reading(plant.row(at), plant.times[at]) for at in np.arange(1100, LAST + 1)])
    assert [watch.estimate(plant.times[LAST] + wait).quality for wait in (290, 310, 1510)] == [
        "good",
        "uncertain",
        "bad",
    ]


def test_after_the_clock_is_set_back_a_restart_leaves_out_the_readings_ahead_of_it(plant, sensors, service):
    plant.send(range(LAST - 120, LAST + 120))
    served, now = sensors.load(plant.name, 1), plant.times[LAST]
    recent = Recent([needs_of(served)])
    with closing(Database(service.database_url)) as database, database.read() as connection:
        fill(connection, recent, now)
    assert Watch(served, needs_of(served), recent).estimate(now).quality == "good"


def test_the_means_of_a_sampling_too_long_for_memory_cover_all_of_it(plant, sensors, service, monkeypatch):
    plant.send(range(len(plant.times)))
    served = sensors.load(plant.name, 1)
    monkeypatch.setattr("softassay.serving.live.recent.MOST_CELLS", 7000)
    with closing(Database(service.database_url)) as database, database.read() as connection:
        found = row_over(StoredReadings(connection), served.window, plant.times[30], plant.times[2800], {})
    running = plant.log["steam"][30:2800] > 20
    for tag in ("temp", "O2"):
        expected = np.nanmean(plant.log[tag][30:2800][running])
        assert found[plant.tag(tag)] == pytest.approx(expected, rel=1e-9)
