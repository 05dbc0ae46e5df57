import hashlib
import json
import pickle
import struct
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from softassay_models import artifact
from softassay_models.errors import ArtifactError
from softassay_models.sensor import catalog
from softassay_models.sensor.fitting import fit_sensor
from tests.models.sensors import plant, quick_fit

KINDS = [(name, task) for name, method in catalog.METHODS.items() for task in method.estimators]


@pytest.fixture(scope="module")
def sensor():
    return quick_fit(plant(20))


@pytest.fixture(scope="module")
def data(sensor):
    return artifact.dumps(sensor)


def rewritten(data, change=lambda manifest: None, version=artifact.FORMAT):
    """Rebuild a file by the documented layout, with a valid checksum."""
    (length,) = struct.unpack_from("<Q", data, 20)
    manifest = json.loads(data[28 : 28 + length])
    change(manifest)
    text = json.dumps(manifest).encode()
    body = data[:16] + struct.pack("<IQ", version, len(text)) + text + data[28 + length : -32]
    return body + hashlib.sha256(body).digest()


@pytest.mark.parametrize("preset", catalog.PRESETS)
@pytest.mark.parametrize(("method", "task"), KINDS)
def test_a_sensor_survives_storage_unchanged(method, task, preset):
    samples = replace(plant(24), groups=np.arange(24) % 3)
    if task == "classification":
        samples = replace(samples, target=(samples.target > 28) * 1.0, labels=(False, "über"))
    sensor = fit_sensor(samples, method, {"preset": preset})
    stored = artifact.dumps(sensor)
    loaded = artifact.loads(stored)

    values = plant(30, seed=1).values
    values[::4, 0], values[1::4, 2] = np.nan, 99
    for rows in (values, values[2:3]):
        for before, after in zip(sensor.runtime().assess(rows), loaded.runtime().assess(rows), strict=True):
            np.testing.assert_array_equal(after, before)
    assert artifact.dumps(loaded) == stored
    assert (loaded.validation, loaded.tags, loaded.members) == (
        sensor.validation,
        sensor.tags,
        sensor.members,
    )
    assert loaded.with_tradeoff(0.2).validation == sensor.with_tradeoff(0.2).validation


def test_the_documented_layout_loads(sensor, data):
    assert artifact.loads(rewritten(data)).validation == sensor.validation


@pytest.mark.parametrize("foreign", [b"", b"a,b\n1,2\n", pickle.dumps({"model": 1})])
def test_a_foreign_file_is_refused(foreign):
    with pytest.raises(ArtifactError, match="not a softassay model"):
        artifact.loads(foreign)


def test_any_cut_or_flipped_bit_is_noticed(data):
    for at in [*range(16, 70), *range(70, len(data), 997), len(data) - 1]:
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            with pytest.raises(ArtifactError, match="damaged"):
                artifact.loads(damaged)


def test_a_newer_format_asks_for_an_upgrade(data):
    with pytest.raises(ArtifactError, match=r"format 99.*Upgrade"):
        artifact.loads(rewritten(data, version=99))


def test_a_field_that_a_file_lacks_takes_its_default(sensor, data):
    def without_units(manifest):
        for tag in manifest["sensor"]["fields"]["tags"]:
            del tag["fields"]["unit"]

    assert artifact.loads(rewritten(data, without_units)).tags[0] == replace(sensor.tags[0], unit=None)


def test_an_oversized_model_is_neither_written_nor_read(sensor, data, monkeypatch):
    monkeypatch.setattr(artifact.file, "MAX_BYTES", len(data) - 1)
    with pytest.raises(ArtifactError, match="too large"):
        artifact.loads(data)
    with pytest.raises(ArtifactError, match="too large"):
        artifact.dumps(sensor)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest["sensor"]["fields"]["pool"].update(record="pathlib.Path"),
        lambda manifest: manifest["sensor"]["fields"].update(pool=manifest["sensor"]["fields"]["baseline"]),
        lambda manifest: manifest["sensor"]["fields"].update(method=7),
        lambda manifest: manifest["sensor"]["fields"].update(extra=1),
        lambda manifest: manifest["sensor"]["fields"].update(importance={"array": 10**6}),
        lambda manifest: manifest["sensor"]["fields"]["tags"].pop(),
        lambda manifest: manifest["arrays"][0].update(type="|O"),
        lambda manifest: manifest["arrays"][0].update(shape=[10**12]),
        lambda manifest: manifest["arrays"][0].update(shape=[10**12, 0]),
        lambda manifest: manifest["arrays"][0].update(shape=[-1]),
        lambda manifest: manifest["sensor"]["fields"].pop("level"),
        lambda manifest: manifest.clear(),
    ],
)
def test_only_the_declared_classes_and_shapes_are_built(data, change):
    with pytest.raises(ArtifactError, match="does not hold a model"):
        artifact.loads(rewritten(data, change))


def test_check_values_allow_rounding_but_no_change_of_answer(sensor):
    def nudged(share):
        quantile = sensor.calibration.quantile * (1 + share)
        return artifact.dumps(replace(sensor, calibration=replace(sensor.calibration, quantile=quantile)))

    assert artifact.loads(nudged(1e-9)).skill
    with pytest.raises(ArtifactError, match="check values"):
        artifact.loads(nudged(0.02))


def test_serving_and_checking_a_request_import_numpy_alone(data):
    script = (
        "import sys; from softassay_models import artifact; from softassay_models.sensor import catalog;"
        "artifact.loads(sys.stdin.buffer.read());"
        "catalog.check('pls-ols', 'regression', {}); print({'scipy', 'sklearn'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=data, capture_output=True, check=True)
    assert done.stdout.strip() == b"set()"
