"""What a release stored opens in every later one. Each folder here is one format, and is never rewritten.

`answers.json` holds the requests that were made when the database was written, with what they gave then.
"""

import gzip
import json
from pathlib import Path

import pytest

from tests.service.harness import Service
from tests.service.plant_data import INPUTS, body_of, predict

FORMATS = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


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


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_database_answers_as_it_did(folder, tmp_path, running):
    database = tmp_path / "stored.db"
    database.write_bytes(gzip.decompress((folder / "database.sqlite.gz").read_bytes()))
    client = running(Service(tmp_path, f"sqlite:///{database}", "--no-fit-worker")).wait_until_up().client
    for each in json.loads((folder / "answers.json").read_text(encoding="utf-8"))["requests"]:
        found = body_of(client.request(each["method"], each["path"], json=each["body"]))
        assert_holds(found, each["answer"], each["path"])


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_an_exported_model_predicts_as_it_did(folder, client, name):
    body_of(client.post(f"/models/{name}/import", content=(folder / "model.softassay").read_bytes()), 201)
    expected = json.loads((folder / "answers.json").read_text(encoding="utf-8"))["exported"]
    assert_holds(predict(client, name, INPUTS), expected, "estimate")
