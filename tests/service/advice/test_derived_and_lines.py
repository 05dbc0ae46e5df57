import numpy as np
import pytest

from tests.service.advice.test_what_if import ask, sample
from tests.service.api.test_lines import Sisters
from tests.service.plant_data import body_of, fit, upload


@pytest.fixture(scope="module")
def derived(client, plant):
    """A model that reads CO only through formulas, one of which also reads a text."""
    temp, CO, fuel = map(plant.tag, ("temp", "CO", "fuel"))
    formulas = {"ratio": f"1000 * {CO} / {temp}", "wet and cold": f"{fuel} == 'wet' and {temp} < 915"}
    asked = plant.alignment | {"derived": formulas, "delays": {}}
    dataset = body_of(client.post("/datasets/align", json=asked), 201)["id"]
    return fit(client, f"{plant.name}d", dataset, features=[temp, *formulas])["name"]


def test_holding_a_plant_tag_moves_what_is_derived_from_it(client, plant, derived):
    temp, CO, fuel = map(plant.tag, ("temp", "CO", "fuel"))
    window = body_of(client.get(f"/models/{derived}/window"))["values"]
    expected = window | {"ratio": np.mean(1000 * 17 / plant.log["temp"][-61:-1])}
    answer = ask(client, derived, "what-if", set={CO: 17}, curves=True)
    assert answer["value"] == pytest.approx(sample(client, derived, expected)["value"], rel=1e-3)
    assert answer["curves"][0]["present"] == pytest.approx(plant.log["CO"][-61:-1].mean(), rel=0.01)

    expected = sample(client, derived, {temp: 900, "ratio": 20, "wet and cold": 1})["value"]
    for start in ({}, {"inputs": window}):
        held = ask(client, derived, "what-if", set={temp: 900, CO: 18, fuel: "WET"}, **start)
        assert held["value"] == pytest.approx(expected)
    assert (
        "'ratio' would move too"
        in ask(client, derived, "what-if", 422, set={CO: 17}, inputs=window)["detail"]
    )


def test_a_lever_may_be_a_tag_that_only_a_formula_reads(client, plant, derived):
    start = {plant.tag("temp"): 920, plant.tag("CO"): 23, "ratio": 25, "wet and cold": 0}
    levers = {plant.tag("CO"): {"low": 0, "high": 40, "direction": "raises"}}
    limit = sample(client, derived, start | {"ratio": 20})["upper"]
    advice = ask(client, derived, "advice", inputs=start, levers=levers, limit=limit)
    assert advice["set"] == {plant.tag("CO"): pytest.approx(20 * 0.92, abs=0.11)}
    assert 11 < advice["levers"][0]["low"] < 13


def test_each_line_has_its_own_what_if_and_plan(client):
    sisters = Sisters(client, line="line", limit=100)
    for line, b in (("1", 2), ("2", 8)):
        sisters.send({sisters.a: 5, sisters.b: b}, line=line)
    for line, b in (("1", 2), ("2", 8)):
        answer = ask(client, sisters.name, "what-if", set={sisters.a: 7}, line=line)
        assert answer["value"] == pytest.approx(sisters.sample(7, b, line=line)["value"])
        assert 1 < answer["change_lower"] < 2 < answer["change_upper"] < 3
    assert ask(client, sisters.name, "what-if", 422, set={sisters.a: 7})["code"] == "line_needed"

    rows = [f"{at % 7},{at % 11},{1 + at % 2}" for at in range(40)]
    table = upload(client, "\n".join([f"{sisters.a},{sisters.b},line", *rows]))
    plan = body_of(client.get(f"/models/{sisters.name}/next-assays", params={"line": 2, "dataset": table}))
    assert (plan["windows"], plan["assays"]) == (20, 25)
    assert all(each["row"] % 2 == 0 for each in plan["items"])
