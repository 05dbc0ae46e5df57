import numpy as np
import pytest

from softassay.api.http.access import role_for
from softassay.roles import Role
from tests.service.plant_data import INPUTS, body_of, fit, upload

START = {"carbon": 8.0, "CO": 24.0, "temp": 900.0}
CARBON = {"carbon": {"low": 2, "high": 20, "direction": "lowers"}}


def dioxin(carbon, CO, temp, effect=0.5):
    return 10 - effect * carbon + CO / 5 + (900 - temp) / 20


def sheet(effect=0.5, follows=0.0):
    """Carbon lies between 6 and 12. Where it `follows`, the operator doses by a cause that no tag shows."""
    random, lines = np.random.default_rng(0), ["carbon,CO,temp,dxn"]
    for _ in range(50):
        hidden, CO, temp = random.uniform(-1, 1), random.uniform(10, 30), random.uniform(880, 920)
        carbon = 9 + 3 * (hidden if follows else random.uniform(-1, 1))
        result = dioxin(carbon, CO, temp, effect) + follows * hidden + random.normal(0, 0.1)
        lines.append(f"{carbon},{CO},{temp},{result}")
    return "\n".join(lines)


@pytest.fixture(scope="module")
def dosed(client):
    return fit(client, "dosed", upload(client, sheet()), limit=10, options={})["name"]


def ask(client, name, route, status=200, **fields):
    return body_of(client.post(f"/models/{name}/{route}", json=fields), status)


def sample(client, name, inputs):
    return body_of(client.post("/predict", json={"model": name, "inputs": inputs, "as": "sample"}))


def test_a_what_if_is_the_sensors_own_estimate_of_the_live_window_with_the_tag_changed(client, plant):
    live, window = plant.live(), body_of(client.get(f"/models/{plant.name}/window"))["values"]
    held = {plant.tag("temp"): window[plant.tag("temp")] + 15}
    answer = ask(client, plant.name, "what-if", set=held)
    assert answer["before"] == live
    assert answer["value"] == pytest.approx(sample(client, plant.name, window | held)["value"])
    assert answer["change"] == pytest.approx(answer["value"] - live["value"])
    assert answer["change_lower"] < -15 / 30 < answer["change_upper"] < 0
    assert answer["effect"] == "shown"
    assert plant.live() == live


def test_holding_a_failed_tag_ends_the_doubts_about_it_alone(client, plant):
    def send(**changes):
        reading = {"values": plant.row(len(plant.times) - 1, **changes)}
        assert client.post("/readings", json={"readings": [reading]}).status_code == 204

    send(temp=None, O2=None)
    answer = ask(client, plant.name, "what-if", set={plant.tag("temp"): 915})
    send()
    missing = [
        [set(each["tags"]) for each in it["reasons"] if each["code"] == "missing"]
        for it in (answer["before"], answer)
    ]
    assert missing == [[{plant.tag("temp"), plant.tag("O2")}], [{plant.tag("O2")}]]


def test_without_readings_there_is_no_number(client, name):
    own = sheet().replace("CO,temp", f"{name}.CO,{name}.temp")  # other tests send readings of those
    dosed = fit(client, name, upload(client, own), limit=10)["name"]
    answer = ask(client, dosed, "what-if", set={"carbon": 9})
    assert (answer["value"], answer["change"], answer["quality"]) == (None, None, "bad")
    assert ask(client, dosed, "advice", levers=CARBON)["status"] == "no_advice"


def test_a_change_beyond_the_assays_is_called_so(client, dosed):
    answer = ask(client, dosed, "what-if", set={"carbon": 19}, inputs=START, curves=True)
    assert answer["effect"] == "outside_envelope"
    [curve] = answer["curves"]
    assert (curve["at"][-1], curve["value"][-1]) == (19, pytest.approx(answer["value"]))
    assert curve["quality"][0] == "good" != curve["quality"][-1]


@pytest.mark.parametrize(("start", "spare"), [(8.0, None), (11.8, "carbon")])
def test_the_advised_carbon_is_the_least_that_keeps_the_bound_under_the_limit(client, dosed, start, spare):
    advice = ask(client, dosed, "advice", inputs=START | {"carbon": start}, levers=CARBON, spare=spare)
    carbon = advice["set"]["carbon"]
    at, under = (sample(client, dosed, START | {"carbon": each}) for each in (carbon, carbon - 0.01))
    assert advice["status"] == "move"
    assert at["upper"] == pytest.approx(advice["outcome"]["upper"])
    assert at["upper"] <= 10 < under["upper"]
    assert 9.6 < dioxin(carbon, 24, 900) < 10


def test_two_levers_move_no_more_than_a_search_of_every_setting_finds(client, dosed):
    levers = {
        "carbon": CARBON["carbon"] | {"low": 6, "high": 9},
        "temp": {"low": 850, "high": 950, "direction": "lowers"},
    }
    moved = START | ask(client, dosed, "advice", inputs=START, levers=levers)["set"]
    rows = [START | {"carbon": c / 20, "temp": t} for c in range(160, 181) for t in range(900, 920)]
    found = body_of(client.post("/predict", json={"model": dosed, "rows": [moved, *rows]}))["predictions"]
    costs = [
        (row["carbon"] - 8) / 3 + (row["temp"] - 900) / 100 if each["limit_status"] == "below" else np.inf
        for row, each in zip([moved, *rows], found, strict=True)
    ]
    assert costs[0] <= min(costs[1:]) + 0.01 < np.inf


def test_no_move_is_advised_where_none_is_needed_or_none_that_was_assayed_would_do(client, dosed):
    assert ask(client, dosed, "advice", inputs=START, levers=CARBON, limit=12)["status"] == "stay"
    # 13.5 kg/h would do, and is within the bounds.
    beyond = ask(client, dosed, "advice", inputs=START, levers=CARBON, limit=8.4)
    assert (beyond["status"], beyond["set"]) == ("out_of_reach", {})


@pytest.mark.parametrize(("follows", "effect"), [(1.0, "opposite"), (0.0, "not_shown")])
def test_carbon_that_does_nothing_or_only_follows_dioxin_gets_no_advice(client, name, follows, effect):
    fit(client, name, upload(client, sheet(0.0, follows)), limit=14.5)
    body_of(client.put(f"/models/{name}/settings", json={"levers": CARBON}))
    for fields in ({}, {"spare": "carbon", "limit": 20}):
        advice = ask(client, name, "advice", inputs=START, **fields)
        assert (advice["status"], advice["set"], advice["levers"][0]["effect"]) == ("no_advice", {}, effect)
    assert ask(client, name, "what-if", inputs=START, set={"carbon": 11})["effect"] == effect


def test_a_text_tag_can_be_held_and_an_import_answers_as_its_original(client, name):
    fit(client, name, method="pls-ols", options={})
    file = client.get(f"/models/{name}/versions/1/export").content
    body_of(client.post(f"/models/{name}b/import", content=file), 201)
    own, imported = (
        ask(client, each, "what-if", set={"line": "b"}, inputs=INPUTS) for each in (name, f"{name}b")
    )
    assert own["change_lower"] < 1.5 < own["change_upper"] < 2
    assert own["change_lower"] == pytest.approx(imported["change_lower"])


@pytest.mark.parametrize(
    ("route", "fields", "words"),
    [
        ("what-if", {"set": {"carbn": 9}}, "Did you mean 'carbon'"),
        ("what-if", {"set": {"carbon": "lots"}}, "cannot be held at 'lots'"),
        ("what-if", {"set": {"carbon": -9999}}, "cannot be held"),
        ("what-if", {"set": {}}, "`set`"),
        ("advice", {}, "`levers`"),
        ("advice", {"levers": CARBON, "spare": "CO"}, "`spare=carbon`"),
        ("advice", {"levers": {"carbon": CARBON["carbon"] | {"high": 1}}}, "must be under"),
        ("advice", {"levers": {"lime": CARBON["carbon"]}}, "'lime'"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused_with_its_cause(client, dosed, route, fields, words):
    assert words in ask(client, dosed, route, 422, **fields)["detail"]


def test_a_misspelled_lever_is_not_stored(client, dosed):
    body_of(client.put(f"/models/{dosed}/settings", json={"levers": {"carbn": CARBON["carbon"]}}), 422)


def test_a_reader_may_ask():
    assert {role_for("POST", f"/models/m/{route}") for route in ("what-if", "advice")} == {Role.READ}
