import pytest

from softassay.tables.cells.congeners import CONGENERS
from tests.service.plant_data import body_of, fit

PERIOD = {"start": "2025-05-01T08:00Z", "end": "2025-05-01T14:00Z", "inputs": {"temp": 905, "O2": 9}}


def report(client, days, unit="ng/Nm3", scale=1, **options):
    """Upload congeners that all fall with the temperature. The first is below its limit."""
    lines = [f"time;temp;O2;{';'.join(CONGENERS)}", f";;%{f';{unit}' * 17}"]
    for day in days:
        temp = 880 + day * 7 % 31
        cells = [f"{(1000 - temp) * scale / 10_000:.4f}"] * 17
        lines.append(f"2025-03-{day:02} 14:00;{temp};{8 + day % 3};<{';'.join(cells)}")
    return body_of(client.post("/datasets", params=options, content="\n".join(lines)), 201)["id"]


@pytest.fixture(scope="module")
def version(client):
    return fit(client, "summed", report(client, range(1, 25), teq="i-teq", oxygen_reference=11), target="teq")


def test_a_version_remembers_its_basis_through_an_export(client, version, name):
    assert (version["teq"], version["oxygen_reference"], version["unit"]) == ("i-teq", 11, "ng/Nm3")
    assert version["features"] == ["temp", "O2"]
    exported = client.get("/models/summed/versions/1/export").content
    copy = body_of(client.post(f"/models/{name}/import?same_tags=true", content=exported), 201)
    assert (copy["teq"], copy["oxygen_reference"]) == ("i-teq", 11)


@pytest.mark.parametrize(
    "options",
    [{"teq": "who-2005", "oxygen_reference": 11}, {"teq": "i-teq"}, {"teq": "i-teq", "oxygen_reference": 6}],
)
def test_a_sheet_on_another_basis_is_refused(client, version, options):
    asked = {"dataset": report(client, [26], **options)}
    refusal = body_of(client.post(f"/models/{version['name']}/assays/sheet", json=asked), 422)
    assert refusal["code"] == "other_quantity"
    assert {each["field"]: each["values"] for each in refusal["fields"]}["teq"] == ["i-teq"]


def test_results_in_another_mass_are_converted(client, version):
    path = f"/models/{version['name']}/assays"
    sheet = report(client, [27], "pg/Nm³", 1000, teq="i-teq", oxygen_reference=11)
    [added] = body_of(client.post(f"{path}/sheet", json={"dataset": sheet}))["added"]
    assert added["value"] == pytest.approx(0.0117 * (2.882 - 0.5) * 10 / 13)
    single = body_of(client.post(path, json=PERIOD | {"value": "<40", "unit": "pg/Nm3", "teq": "i-teq"}), 201)
    assert (single["reported"], single["value"]) == ("<0.04", 0.02)


@pytest.mark.parametrize("stated", [{"teq": "who-2005"}, {"oxygen_reference": 6}, {"unit": "mg/Nm3"}])
def test_a_single_result_on_another_basis_is_refused(client, version, stated):
    response = client.post(f"/models/{version['name']}/assays", json=PERIOD | {"value": 0.02} | stated)
    assert body_of(response, 422)["code"] == "other_quantity"


def test_a_version_on_another_basis_is_not_promoted(client, version):
    other = fit(
        client, "summed", report(client, range(1, 25), teq="who-2005", oxygen_reference=11), target="teq"
    )
    asked = {"version": other["version"], "reason": "Newer"}
    assert "TEQ scheme" in body_of(client.put(f"/models/{version['name']}/active", json=asked), 409)["cause"]
