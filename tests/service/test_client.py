import io
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from softassay import Client, errors
from softassay.client import answers
from tests.service.harness import free_port
from tests.service.plant_data import INPUTS, assay_csv, predict, stock, truth, upload


@pytest.fixture
def remote(service):
    with Client(service.url) as remote:
        yield remote


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_a_frame_is_fitted_on_and_estimated_as_over_http(remote, client, name, library):
    frame = library.read_csv(io.BytesIO(assay_csv().encode()))
    version = remote.fit(remote.upload(frame)["id"], "dxn", name=name, options={"preset": "paper"})
    assert (version["active"], version["features"]) == (True, list(INPUTS))
    assert remote.predict(name, INPUTS)["value"] == pytest.approx(truth(**INPUTS), abs=0.15)

    rows = [INPUTS | {"CO": 21.015}, INPUTS | {"O2": np.nan}, INPUTS | {"line": None}]
    found = remote.predict_rows(name, library.DataFrame(rows))
    singles = [remote.predict(name, pd.Series(row)) for row in rows]
    assert [each["value"] for each in found] == pytest.approx([each["value"] for each in singles])
    assert [each["quality"] == "good" for each in found] == [True, False, False]
    assert singles[0]["value"] == pytest.approx(predict(client, name, rows[0])["value"])


def test_readings_come_from_either_kind_of_frame_and_need_their_times(remote, client, name):
    stock(client, name)
    now = datetime.now(UTC)
    indexed = pd.DataFrame([INPUTS | {"O2": pd.NA}], index=[now]).tz_convert("Asia/Shanghai")
    remote.send_readings(indexed)
    live = remote.live(name)
    assert (datetime.fromisoformat(live["time"]), live["reasons"][0]["tags"]) == (now, ["O2"])

    remote.send_readings(pl.DataFrame([INPUTS | {"CO": 25.0, "at": now + timedelta(milliseconds=1)}]), "at")
    assert remote.live(name)["value"] == pytest.approx(predict(client, name, INPUTS | {"CO": 25.0})["value"])
    for timeless in (pd.DataFrame([INPUTS]), indexed.set_axis(pd.DatetimeIndex([pd.NaT]))):
        with pytest.raises(errors.InvalidInputError, match="Not every row has a time"):
            remote.send_readings(timeless)

    start, value = now - timedelta(days=2), np.float32(truth(**INPUTS))
    assert (
        remote.add_assay(name, start, start + timedelta(hours=1), value, inputs=INPUTS)["status"]
        == "accepted"
    )


def test_a_refusal_is_raised_with_its_class_code_and_fields(remote, name):
    with pytest.raises(errors.NotFoundError) as refusal:
        remote.live(name)
    assert refusal.value.code == "no_model"
    with pytest.raises(errors.InvalidInputError) as refusal:
        remote.fit("any", "dxn", level=2)
    assert (refusal.value.code, [fix.field for fix in refusal.value.fixes]) == ("invalid_field", ["level"])
    with pytest.raises(errors.InvalidInputError) as refusal:
        remote.fit(remote.upload(pl.DataFrame({"a": [1, 4, 2, 9, 7], "y": [1] * 5}))["id"], "y", name=name)
    assert refusal.value.code not in ("failed", "invalid_field")
    with Client(f"127.0.0.1:{free_port()}") as absent, pytest.raises(errors.UnavailableError) as refusal:
        absent.live(name)
    assert refusal.value.code == "unreachable"


def test_the_typed_answers_name_only_what_the_service_sends(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    kinds = {name.removesuffix("Json"): kind for name, kind in vars(answers).items() if name.endswith("Json")}
    assert len(kinds) > 5
    for name, kind in kinds.items():
        assert kind.__annotations__.keys() <= schemas[name]["properties"].keys(), name


@pytest.mark.slow
def test_the_manuals_examples_run(service, tmp_path, monkeypatch, capsys):
    from softassay.cli.simulate import simulate

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOFTASSAY_URL", service.url)
    simulate()
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    printed = capsys.readouterr().out
    assert "good" in printed
    assert printed.endswith("no_model There is no model named 'line9'.\n")


def test_a_call_that_asks_the_service_to_wait_waits_as_long(remote, client, name, monkeypatch):
    asked = {"name": name, "dataset": upload(client), "target": "dxn", "options": {"preset": "paper"}}
    monkeypatch.setattr("softassay.client.connection._ANSWER_SECONDS", 1e-4)
    assert remote.call("POST", "/models", params={"wait": 100}, json=asked)["status"] == "succeeded"
