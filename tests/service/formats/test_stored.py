"""What a release stored opens in every later one. No folder here is ever rewritten.

`answers.json` holds the requests that were made when the database was written, with what they gave then.
`1-every-kind` has each method and preset, and an aligned model with limits, readings, assays and a bias.
"""

import gzip
import json
from pathlib import Path

import pytest

from tests.service.harness import Service
from tests.service.plant_data import INPUTS, body_of

FORMATS = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))
EXPORTS = sorted(Path(__file__).parent.glob("*/*.softassay"))


def assert_holds(found, expected, where):
    """Later releases may add fields, and another processor may round differently."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        for at, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}.{at}")
    else:
        assert found == (pytest.approx(expected, rel=1e-7) if isinstance(expected, float) else expected), (
            where
        )


def answers_in(folder):
    return json.loads((folder / "answers.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_database_answers_as_it_did(folder, tmp_path, running):
    database = tmp_path / "stored.db"
    database.write_bytes(gzip.decompress((folder / "database.sqlite.gz").read_bytes()))
    kept = {"reading_retention_days": 36500, "estimate_retention_days": 36500}
    service = running(Service(tmp_path, f"sqlite:///{database}", "--no-fit-worker", **kept))
    client = service.wait_until_up().client
    for each in answers_in(folder)["requests"]:
        path = each["path"]
        if path.endswith("/assays"):  # the list has since gained the rows of the first sheet
            rows = body_of(client.get(path.replace("/assays", "/versions/1")))["validation"]["rows"]
            assert body_of(client.get(path))["total"] == rows + each["answer"]["total"]
            path += "?posted=true"
        found = body_of(client.request(each["method"], path, json=each["body"]))
        assert_holds(found, each["answer"], f"{each['path']} {(each['body'] or {}).get('model', '')}")


@pytest.mark.parametrize("path", EXPORTS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_exported_model_predicts_as_it_did(path, client, name):
    body_of(client.post(f"/models/{name}/import", content=path.read_bytes()), 201)
    answers = answers_in(path.parent)
    if "exported" in answers:
        then = {"body": {"inputs": INPUTS}, "answer": answers["exported"]}
    else:
        then = answers["exports"][path.name]
    assert_holds(
        body_of(client.post("/predict", json=then["body"] | {"model": name})), then["answer"], path.name
    )
