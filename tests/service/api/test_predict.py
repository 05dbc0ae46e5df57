import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.plant_data import INPUTS, assay_csv, body_of, fit, predict, reasons, truth, upload


@pytest.fixture(scope="module")
def model(client):
    return fit(client, "stateless", limit=9)["name"]


def raw_predict(client, model, tag, literal):
    body = json.dumps({"model": model, "inputs": INPUTS | {tag: "@"}}).replace('"@"', literal)
    return body_of(client.post("/predict", content=body))


@pytest.mark.parametrize(
    "literal", ["null", "NaN", "Infinity", "-Infinity", "1e999", '"I/O Timeout"', '""', '"nan"']
)
def test_a_sick_minor_sensor_lowers_the_quality_and_is_named(client, model, literal):
    estimate = raw_predict(client, model, "O2", literal)
    assert (estimate["quality"], reasons(estimate)) == ("uncertain", {"missing": ["O2"]})
    assert estimate["value"] == pytest.approx(truth(**INPUTS), abs=0.2)
    assert estimate["limit_status"] == "cannot_tell"


@pytest.mark.parametrize("literal", ["1e308", "-1e308", "1" + "0" * 400, "-9999"])
def test_an_absurd_reading_gives_no_value(client, model, literal):
    estimate = raw_predict(client, model, "temp", literal)
    assert (estimate["quality"], estimate["value"]) == ("bad", None)


@pytest.mark.parametrize("inputs", [{}, {"O2": 8, "line": "A"}])
def test_without_its_important_tags_an_estimate_is_bad_and_has_no_value(client, model, inputs):
    estimate = predict(client, model, inputs)
    assert estimate["quality"] == "bad"
    assert (estimate["value"], estimate["lower"], estimate["upper"]) == (None, None, None)
    assert {"temp", "CO"} <= set(reasons(estimate)["missing"])


def test_tags_match_by_name_whatever_their_order_spelling_of_numbers_or_company(client, model):
    varied = {"line": " a ", "CO": "20", "other": "Bad", "O2": 8, "temp": 915}
    assert predict(client, model, varied)["value"] == predict(client, model)["value"]


def test_an_unseen_category_is_never_good(client, model):
    estimate = predict(client, model, INPUTS | {"line": "C"})
    assert estimate["quality"] != "good"
    assert reasons(estimate)["unseen_category"] == ["line"]


def test_a_furnace_colder_than_any_assay_is_not_good_and_names_the_tag(client, model):
    estimate = predict(client, model, INPUTS | {"temp": 750})
    assert estimate["quality"] != "good"
    assert list(reasons(estimate).values()) == [["temp"]]


@pytest.mark.parametrize(("carbon_monoxide", "side"), [(15, "below"), (25, "cannot_tell"), (32, "above")])
def test_the_interval_is_placed_against_the_limit(client, model, carbon_monoxide, side):
    estimate = predict(client, model, INPUTS | {"CO": carbon_monoxide})
    assert estimate["lower"] < estimate["value"] < estimate["upper"]
    assert estimate["limit_status"] == side


def test_a_batch_equals_its_rows_asked_one_by_one(client, model):
    rows = [INPUTS, INPUTS | {"O2": None}, {}, INPUTS | {"temp": 750}, INPUTS | {"line": "B"}]
    singles = [predict(client, model, row) for row in rows]
    batch = body_of(client.post("/predict", json={"model": model, "rows": rows * 500}))["predictions"]
    assert [each["value"] for each in batch] == pytest.approx([each["value"] for each in singles] * 500)
    for field in ("reasons", "quality", "limit_status"):
        assert [each[field] for each in batch] == [each[field] for each in singles] * 500
    assert body_of(client.post("/predict", json={"model": model, "rows": []})) == {"predictions": []}


@pytest.mark.parametrize("at", [0, 1500])
@pytest.mark.parametrize(
    "odd",
    [
        INPUTS | {"temp": float("nan")},
        INPUTS | {"CO": "31", "O2": True},
        INPUTS | {"CO₂": 1, 'a "quoted" tag': "x", "": 2},
        INPUTS | {"CO": 10**400},
        dict(reversed((INPUTS | {"CO": 9, "line": "b"}).items())),
        {"CO": 9, "temp": 890},
        {},
    ],
)
def test_one_odd_row_in_a_large_batch_changes_no_other(client, model, at, odd):
    rows = [INPUTS] * 2100
    rows[at] = odd
    batch = body_of(client.post("/predict", content=json.dumps({"rows": rows, "model": model})))[
        "predictions"
    ]
    alone = body_of(client.post("/predict", content=json.dumps({"inputs": odd, "model": model})))
    expected = [predict(client, model)] * 2100
    expected[at] = alone
    assert [each["value"] for each in batch] == pytest.approx([each["value"] for each in expected])
    assert [each["reasons"] for each in batch] == [each["reasons"] for each in expected]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rows": [INPUTS] * 1500 + [{"temp": [1]}]}, "rows.1500.temp"),
        ({"rows": [INPUTS] * 1500 + [5]}, "rows.1500"),
        ({"verison": 1}, "verison"),
        ({"version": 0}, "version"),
        ({"inputs": {}}, "`inputs`"),
    ],
)
def test_a_malformed_large_batch_is_refused_with_its_cause(client, model, change, cause):
    body = {"model": model, "rows": [INPUTS] * 1500} | change
    assert cause in body_of(client.post("/predict", json=body), 422)["detail"]


def test_contributions_add_up_to_the_estimate(client, model):
    estimate = predict(client, model, INPUTS | {"CO": 32}, contributions=True)
    baseline, tags = estimate["contributions"].values()
    assert baseline + sum(tags.values()) == pytest.approx(estimate["value"])
    assert tags["CO"] == pytest.approx((32 - 20) / 10, abs=0.25)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "JSON"),
        ('{"model": "stateless", "inputs": ' + "[" * 5000 + "]" * 5000 + "}", "JSON"),
        ('{"inputs": {}}', "model"),
        ('{"model": "stateless"}', "`inputs`"),
        ('{"model": "stateless", "inputs": {}, "rows": []}', "`inputs`"),
        ('{"model": "stateless", "inputs": {"temp": [1]}}', "inputs.temp"),
        ('{"model": "stateless", "inputs": {}, "verison": 2}', "verison"),
    ],
    ids=lambda value: value[:40],
)
def test_a_malformed_request_is_refused_with_its_cause(client, model, body, cause):
    assert cause in body_of(client.post("/predict", content=body), 422)["detail"]


def test_a_model_without_skill_is_never_good(client, name):
    assert not fit(client, name, upload(client, assay_csv(noise=500)))["validation"]["skill"]
    estimate = predict(client, name)
    assert (estimate["quality"], reasons(estimate)) == ("uncertain", {"no_skill": []})


def test_a_reading_outside_its_engineering_limits_counts_as_a_gap(client, name):
    fit(client, name)
    path = f"/models/{name}/settings"
    assert "'O2'" in body_of(client.put(path, json={"tag_limits": {"o2": {"high": 9}}}), 422)["detail"]
    body_of(client.put(path, json={"tag_limits": {"O2": {"high": 9}}}))
    estimate = predict(client, name, INPUTS | {"O2": 9.5})
    assert (estimate["quality"], reasons(estimate)) == ("uncertain", {"outside_limits": ["O2"]})
    assert estimate["value"] == predict(client, name, INPUTS | {"O2": None})["value"]


def test_batches_and_bodies_past_their_limits_are_refused(second_api, model):
    client = second_api(max_batch_rows=2, max_request_bytes=1000).client
    assert (
        "2 rows" in body_of(client.post("/predict", json={"model": model, "rows": [{}] * 3}), 413)["detail"]
    )
    for content in (b" " * 1001, iter([b" " * 600] * 2)):
        assert "1,000 bytes" in body_of(client.post("/predict", content=content), 413)["detail"]
    assert "1,000 bytes" in body_of(client.post("/models", json={"name": "m" * 1001}), 413)["detail"]


def test_concurrent_callers_each_get_their_own_estimate(client, model):
    rows = [INPUTS | {"CO": 6 + at / 4, "O2": None if at % 5 == 0 else 8} for at in range(96)]
    with ThreadPoolExecutor(16) as threads:
        together = list(threads.map(lambda row: predict(client, model, row), rows))
    alone = body_of(client.post("/predict", json={"model": model, "rows": rows}))["predictions"]
    assert [each["value"] for each in together] == pytest.approx([each["value"] for each in alone], rel=1e-9)
    assert [each["quality"] for each in together] == [each["quality"] for each in alone]
