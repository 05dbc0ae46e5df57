"""The accounts of a log of estimates that is written here, against sums on paper."""

import csv
import io
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa

from softassay.store import estimates, live_schema
from softassay.store.estimates import Entry
from tests.service.harness import wait_for
from tests.service.live_plant import iso
from tests.service.plant_data import body_of
from tests.service.stack import LOW, Stack

HOUR = 3600
FLOW = {"unit": "1000 m3/h"}


def publish(database, name, start, *spells):
    """Log an estimate a minute for each spell: its hours, then a version, a value and reasons, or nothing."""
    entries = []
    for hours, *said in spells:
        if said:
            version, value, *codes = said
            quality = "bad" if value is None else "uncertain" if codes else "good"
            figures = [None] * 3 if value is None else [value, value - 2, value + 4]
            reasons = {code: [] for code in codes} or None
            times = range(int(start), int(start + hours * HOUR), 60)
            entries += [
                Entry(name, at, False, at, version, quality, *figures, 0, None, reasons) for at in times
            ]
        start += hours * HOUR
    with database.write(estimates.LOCK) as connection:
        estimates.add(connection, entries)


def test_accounts_equal_a_worked_calculation(client, start_service, database):
    """The clocks go back at 03:00 on the second day, which also has a stop, an outage and a promotion."""
    berlin = start_service("--no-fit-worker", timezone="Europe/Berlin", estimate_retention_days=1e5).client
    stack = Stack(client, berlin)
    stack.add_version()
    start = datetime(2025, 10, 25, tzinfo=ZoneInfo("Europe/Berlin")).timestamp()
    publish(
        database,
        stack.name,
        start,
        (24, 1, 30.0),
        (4, 1, 45.0),
        (5, 1, None, "not_running"),
        (1, 1, None, "warming_up"),
        (3, 1, 20.0, "after_stop"),
        (0.5, 1, None, "no_readings"),
        (1.5,),
        (9.5, 2, 38.0),
        (0.5, 2, None, "not_running", "stale"),
    )
    # 50,000 m³/h until 02:00 summer time on the second day, 80,000 for 21 hours, and then a failed meter.
    flows = {at: 50 if at < 26 * HOUR else 80 if at < 47 * HOUR else -9999 for at in range(0, 49 * HOUR, 240)}
    stack.send_at({start + at: {"flow": flow} for at, flow in (flows | {47 * HOUR: -9999}).items()})
    assert stack.summary(start="2025-10-25", end="2025-10-27")["overall"]["mass"] is None
    stack.configure(flow={"tag": stack.tag("flow"), **FLOW})

    found = stack.summary(period="day", start="2025-10-25", end="2025-10-28")
    first, second, third = found["items"]
    assert (first["mean"], first["mass"], first["hours"]) == pytest.approx((30, 30 * 50e3 * 24, 24))
    area = 4 * 45 + 3 * 20 + 9.5 * 38
    mass, volume = 45 * (2 * 50e3 + 2 * 80e3) + 80e3 * (3 * 20 + 8 * 38), 2 * 50e3 + 13 * 80e3
    assert second.pop("versions") == [1, 2]
    assert second == pytest.approx(
        {
            "start": "2025-10-26T00:00:00+02:00",
            "end": "2025-10-27T00:00:00+01:00",
            "mean": area / 16.5,
            "lower": area / 16.5 - 2,
            "upper": area / 16.5 + 4,
            "unit": "ng/Nm3",
            "mass": mass,
            "mass_lower": mass - 2 * volume,
            "mass_upper": mass + 4 * volume,
            "mass_unit": "ng",
            "mass_hours": 15,
            "hours": 25,
            "covered_hours": 16.5,
            "stopped_hours": 5,
            "uncovered_hours": 3.5,
            "running_hours": 17.5,
            "coverage": 16.5 / 20,
            "good_share": 13.5 / 20,
            "hours_over_limit": 4,
            "hours_maybe_over_limit": 16.5,
            "recomputed": False,
            "recomputed_hours": 0,
            "pending": False,
        },
        abs=1e-6,
    )
    assert [third[key] for key in ("mean", "mass", "hours_over_limit", "uncovered_hours")] == [
        None,
        None,
        None,
        24,
    ]
    assert found["overall"]["mean"] == pytest.approx((24 * 30 + area) / 40.5)
    assert found["overall"]["upper"] - found["overall"]["lower"] == pytest.approx(6)

    hours = stack.summary(period="hour", start="2025-10-26", end="2025-10-27")["items"]
    assert [each["start"][11:] for each in hours[2:4]] == ["02:00:00+02:00", "02:00:00+01:00"]
    assert (len(hours), sum(each["mass"] or 0 for each in hours)) == (25, pytest.approx(mass))
    for period, length in (("month", 31 * 24 + 1), ("year", 365 * 24)):
        [whole] = stack.summary(period=period, start="2025-10-26", end="2025-10-27")["items"]
        assert (whole["mean"], whole["hours"]) == (pytest.approx(found["overall"]["mean"]), length)

    query = {"start": "2025-10-25", "end": "2025-10-28"}
    file = berlin.get(f"{stack.path}/summary", params=query, headers={"Accept": "text/csv"})
    rows = list(csv.DictReader(io.StringIO(file.text)))
    assert [rows[1][key] for key in ("start", "hours", "versions")] == [second["start"], "25", "1 2"]
    assert (float(rows[1]["mean"]), rows[2]["mean"], rows[2]["mass"]) == (second["mean"], "", "")


def test_accounts_outlast_their_sources_and_late_readings_only_add(client, service):
    stack, database = Stack(client), service.services.database
    start = (time.time() - 200 * 86400) // 86400 * 86400
    stack.configure(flow={"tag": stack.tag("flow"), **FLOW})
    publish(database, stack.name, start + 2 * HOUR, (1, 1, 30.0), (1, 1, None, "not_running"))
    stack.send_at({start + at: {"flow": 50} for at in range(0, 4 * HOUR, 300)})
    stack.send_at({start + HOUR + at: {"a": 3 + at / 1e4, "b": 3 + at / 1e4} for at in range(0, HOUR, 300)})
    day = {"period": "hour", "start": iso(start), "end": iso(start + 4 * HOUR)}
    before = stack.summary(**day)["items"]
    assert [each["mass_hours"] for each in before] == [0, 1, 1, 0]

    with database.write() as connection:
        for clock in (live_schema.estimates.c.published, live_schema.readings.c.time):
            connection.execute(sa.delete(clock.table).where(clock.between(start, start + 86400)))
    # They even come with a flow for the hour whose published estimates are gone.
    late = {
        start + 2 * HOUR + at: {"a": 5 + at / 1e4, "b": 5 + at / 1e4, "flow": 9} for at in range(0, HOUR, 300)
    }
    stack.send_at({start: LOW} | late)
    after = stack.summary(**day)["items"]
    assert (after[0]["covered_hours"], after[1:]) == (pytest.approx(5 / 60, abs=1e-6), before[1:])


def test_the_present_day_counts_what_has_passed(client):
    stack = Stack(client)
    stack.send(LOW)
    value = body_of(client.get("/predict", params={"model": stack.name}))["value"]
    first = stack.summary()["overall"]
    later = wait_for(
        lambda: (now := stack.summary()["overall"])["covered_hours"] > first["covered_hours"] and now
    )
    assert later["mean"] == pytest.approx(value)
    assert (
        len(stack.summary()["items"]) <= 2 < len(stack.summary(start=iso(time.time() - 3 * 86400))["items"])
    )
    today = stack.summary(end="9999-01-01", start=iso(time.time()))["items"]
    assert [each["hours"] for each in today] == [pytest.approx(time.time() % 86400 / HOUR, abs=0.02)]
    assert stack.summary(start="9000-01-01", end="9999-01-01")["items"] == []

    body_of(client.delete(f"{stack.path}/active"))
    assert stack.summary()["overall"]["mean"] == pytest.approx(value)


def test_a_question_that_cannot_be_answered_is_refused(client):
    path = f"{Stack(client).path}/summary"
    assert (
        body_of(client.get(path, params={"period": "hour", "start": "1990-01-01"}), 413)["code"]
        == "too_large"
    )
    for query in ({"period": "week"}, {"start": "2026-02-01", "end": "2026-01-01"}, {"line": "2"}):
        assert client.get(path, params=query).status_code == 422
    assert client.get("/models/nobody/summary").status_code == 404


def test_a_cartridges_mean_is_weighted_by_the_flow(client, service):
    stack, start = Stack(client), time.time() // 900 * 900 - 10 * HOUR
    path = f"{stack.path}/cartridge"
    publish(service.services.database, stack.name, start - HOUR, (1, 1, 99.0), (4, 1, 30.0), (6, 1, 20.0))
    stack.send_at({start + at: {"flow": 90 if at < 4 * HOUR else 40} for at in range(0, 10 * HOUR, 300)})
    assert body_of(client.get(path), 422)["fields"][0]["field"] == "start"
    assert client.put(path, json={"start": iso(time.time() + HOUR)}).status_code == 422
    body_of(client.put(path, json={"start": iso(start + 60)}))

    # The last estimate stands half a minute longer than the others.
    found = body_of(client.get(path))
    assert (found["mean"], found["weighted_by"]) == (pytest.approx(24, abs=0.01), "time")
    stack.configure(flow={"tag": stack.tag("flow"), **FLOW})
    found = body_of(client.get(path))
    assert [found[key] for key in ("lower", "mean", "upper")] == pytest.approx([24, 26, 30])
    assert (found["weighted_by"], found["limit_status"]) == ("flow", "below")
    assert body_of(client.get(path, params={"start": iso(start - 9 * HOUR)}))["limit_status"] == "cannot_tell"
    assert body_of(client.put(path, json={"start": None}))["settings"]["cartridges"] == {}
