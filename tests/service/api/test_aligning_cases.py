"""Logs and lab sheets that were aligned wrongly without a word."""

import pytest

from tests.service.plant_data import body_of, fit
from tests.service.tables.files import case

PERIOD = {"target": "dxn", "start": "start", "end": "end"}


def sent(client, content, **options):
    return body_of(client.post("/datasets", content=content, params=options), 201)["id"]


def align(client, log, lab, asked=PERIOD, **more):
    return client.post("/datasets/align", json={"process": log, "assays": lab, **asked, **more})


def rows(client, response):
    return body_of(client.get(f"/datasets/{body_of(response, 201)['id']}/rows?limit=100"))["rows"]


def fixes(response):
    return {each["field"]: each["values"] for each in body_of(response, 422)["fields"]}


@pytest.fixture(scope="module")
def lab(client):
    return sent(client, case("00-lab.csv"))


@pytest.mark.parametrize(
    ("number", "options", "tag", "mean"),
    [
        ("01", {}, "Gross Load (MW)", 185),
        ("02", {"where": "Unit ID=B2"}, "load", 308.5),
        ("04", {"backward_clock": "12h"}, "CO", 10),
        ("17", {}, "CO", 100),
        ("17", {"stamp": "start"}, "CO", 55),
        ("29", {}, "T", 900.5),
    ],
)
def test_a_log_gives_the_mean_of_the_sampled_hours(client, lab, number, options, tag, mean):
    [row] = rows(client, align(client, sent(client, case(number), **options), lab))
    assert row[tag] == pytest.approx(mean)


def test_a_long_log_gives_both_tags_and_a_sheet_one_unit(client):
    [row] = rows(client, align(client, sent(client, case("03")), sent(client, case("00-lab-4min"))))
    assert (row["TI1"], row["AI2"]) == pytest.approx((901.5, 7.15))
    aligned = rows(client, align(client, sent(client, case("00-log")), sent(client, case(10))))
    assert [row["dxn"] for row in aligned] == [0.021, 0.034, 0.028]


def test_two_units_are_asked_about_and_one_units_rows_give_its_own_estimate(client, lab, name):
    assert fixes(align(client, sent(client, case("02")), lab))["line"] == ["Unit ID"]
    both, sheet = sent(client, case("02b-two-units-log")), sent(client, case("02b-two-units-lab"))
    assert fixes(align(client, both, sheet))["where"] == ["Unit ID=B1", "Unit ID=B2"]
    one = body_of(client.post(f"/datasets/{both}/correct", params={"where": "Unit ID=B1"}), 201)["id"]
    fit(client, name, body_of(align(client, one, sheet), 201)["id"])
    asked = {"model": name, "inputs": {"T": 925}, "as": "sample"}
    assert body_of(client.post("/predict", json=asked))["value"] == pytest.approx(0.037, abs=0.002)

    replay = client.post(
        "/predict/file", params={"model": name, "as": "log"}, content=case("02b-two-units-log")
    )
    assert body_of(replay, 422)["code"] == "mixed_rows"


def test_merged_campaigns_are_held_out_whole_so_noise_shows_no_skill(client, name):
    assert not fit(client, name, sent(client, case(33)), group="campaign")["validation"]["skill"]


def test_an_hour_of_any_name_is_asked_about(client, lab):
    log = "Dato,Timme,T\n" + "".join(
        f"2025-03-{day},{hour},{900.5 + hour}\n" for day in (13, 14) for hour in range(24)
    )
    assert fixes(align(client, sent(client, log), lab))["time"] == ["Timme"]
    assert rows(client, align(client, sent(client, log, time="Timme"), lab))[0]["T"] == 909


def test_readings_that_nothing_tells_apart_are_averaged_when_asked(client, lab):
    log = "time,T\n" + "".join(
        f"2025-03-14 {hour:02}:00,{t + hour}\n" for hour in range(12) for t in (890.5, 910.5)
    )
    assert fixes(align(client, sent(client, log), lab)) == {"repeats": ["mean", "last"]}
    assert rows(client, align(client, sent(client, log, repeats="mean"), lab))[0]["T"] == 909


def test_a_sheet_of_dates_is_not_averaged_over_the_evening_before(client):
    hours = "".join(f"2025-03-{day} {hour:02}:00,{day}\n" for day in (13, 14, 15) for hour in range(24))
    log = sent(client, "time,T\n" + hours, timezone="Europe/Berlin")
    sheet = sent(client, "date,dxn\n2025-03-14,0.02\n2025-03-15,0.03\n", timezone="Europe/Berlin")
    assert fixes(align(client, log, sheet, {"target": "dxn", "window": "6h"}))["start"] == ["date"]
    days = align(client, log, sheet, {"target": "dxn", "window": "1d", "start": "date"})
    assert [row["T"] for row in rows(client, days)] == [14, 15]
    before = body_of(align(client, log, sheet, {"target": "dxn", "window": "6h", "end": "date"}), 201)
    assert "ends at midnight" in before["notes"][-1]
