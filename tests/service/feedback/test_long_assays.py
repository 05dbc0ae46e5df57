"""A cartridge's result is held against the flow-weighted mean of short windows, and learned as that."""

import io
import zipfile

import numpy as np
import polars as pl
import pytest

from softassay.feedback.comparison import against_log
from softassay.store.estimates import Entry
from softassay_models import artifact
from softassay_models.samples import Parts
from tests.service.live_plant import iso
from tests.service.plant_data import body_of, fit, upload

HOUR, FIRST = 3600, 1.6e9 // 86400 * 86400
WINDOWS = 100


class Stack:
    """Two lines, whose dioxin is steep in the temperature. Each tag stands still for a six-hour window."""

    def __init__(self, client):
        random = np.random.default_rng(0)
        self.temp, self.flow = random.uniform(820, 960, (2, WINDOWS)), random.uniform(20, 100, (2, WINDOWS))
        self.dxn = 1 + np.exp((900 - self.temp) / 40)
        rows = [
            f"{iso(FIRST + hour * HOUR)},{line},{temp + hour % 2 / 100},{flow + hour % 2 / 100}"
            for at, line in enumerate("AB")
            for hour, temp, flow in zip(
                range(6 * WINDOWS), self.temp[at].repeat(6), self.flow[at].repeat(6), strict=True
            )
        ]
        self.client, self.log = client, upload(client, "\n".join(["time,line,temp,flow", *rows]))
        self.short = [self.assay(line, at, at + 1) for at in range(20, 40) for line in "AB"]

    def assay(self, line, first, last):
        at = "AB".index(line)
        value = np.average(self.dxn[at, first:last], weights=self.flow[at, first:last])
        return {
            "start": iso(FIRST + 6 * HOUR * first),
            "end": iso(FIRST + 6 * HOUR * last),
            "line": line,
            "value": value,
        }

    def aligned(self, assays):
        sheet = upload(self.client, pl.DataFrame(assays).rename({"value": "dxn"}).write_csv())
        asked = {"process": self.log, "assays": sheet, "target": "dxn", "start": "start", "end": "end"}
        asked |= {"line": "line", "flow": "flow", "derived": {"cold": "temp < 850"}}
        return body_of(self.client.post("/datasets/align", json=asked), 201)["id"]


@pytest.fixture(scope="module")
def stack(client):
    return Stack(client)


def sensor_of(client, version):
    export = client.get(f"/models/{version['name']}/versions/{version['version']}/export").content
    return artifact.loads(zipfile.ZipFile(io.BytesIO(export)).read("model.npz"))


def test_a_posted_cartridge_is_compared_and_learned_as_the_mean_of_its_windows(client, stack, name):
    fit(client, name, stack.aligned(stack.short), options={})
    path, cartridge = f"/models/{name}", stack.assay("B", 44, 100)
    means = {"temp": stack.temp[1, 44:].mean(), "flow": 60, "cold": 0.2}
    by_hand = body_of(client.post(f"{path}/assays", json=cartridge | {"inputs": means}), 201)
    assert (by_hand["inputs"], by_hand["estimate"], len(by_hand["notes"])) == (None, None, 2)

    assay = body_of(client.post(f"{path}/assays", json=cartridge | {"log": stack.log}))
    at_the_means = 1 + np.exp((900 - assay["inputs"]["temp"]) / 40)
    assert (assay["estimate"]["value"], assay["status"]) == (
        pytest.approx(cartridge["value"], 0.04),
        "accepted",
    )
    assert at_the_means < 0.8 * cartridge["value"]
    assert not body_of(client.get(f"{path}/feedback?line=B"))["contradicted"]

    refit = sensor_of(client, body_of(client.post(f"{path}/retrain?wait=100"), 201))
    dataset = stack.aligned([*stack.short, cartridge])
    fresh = sensor_of(client, fit(client, f"{name}x", dataset, options={}))
    assert refit.held_out_estimates().value == pytest.approx(fresh.held_out_estimates().value, rel=1e-6)

    asked = {"dataset": dataset, "target": "dxn", "first": 40, "lab_delay": "1h"}
    test = body_of(client.post("/backtests?wait=100", json=asked), 201)
    [row] = body_of(client.get(f"/backtests/{test['id']}/rows?policy=fixed"))["items"]
    expected = [assay["estimate"][key] for key in ("value", "lower", "upper")]
    assert (row["line"], [row["value"], row["lower"], row["upper"]]) == (
        "B",
        pytest.approx(expected, rel=1e-6),
    )


def test_a_backtest_replays_each_line_s_log_with_its_derived_tags(client, stack):
    asked = {"dataset": stack.aligned(stack.short), "target": "dxn", "first": 36, "lab_delay": "1h"}
    test = body_of(client.post("/backtests?wait=100", json=asked), 201)
    rows = body_of(client.get(f"/backtests/{test['id']}/rows?policy=auto"))["items"]
    assert ("cold" in test["features"], [row["line"] for row in rows]) == (True, list("ABAB"))
    assert [row["value"] for row in rows] == pytest.approx(stack.dxn[:, 38:40].T.ravel(), rel=0.1)


def test_what_was_published_counts_by_the_flue_gas_of_its_window():
    def entry(minute):
        value = 1.0 if minute < 3000 else 4.0
        time = 60.0 * minute
        return Entry("m", time, False, time, 1 + (minute > 100), "good", value, None, None, 0.0, None, None)

    weights = np.repeat([3.0, 1.0], 50) / 200
    parts = Parts(np.zeros((100, 1)), HOUR * np.arange(0.5, 100), weights, None)
    _, mean = against_log(list(map(entry, range(6000))), 0, 100 * HOUR, HOUR, parts)
    assert (mean.value, mean.version) == (pytest.approx((3 * 1 + 1 * 4) / 4, abs=0.005), None)
