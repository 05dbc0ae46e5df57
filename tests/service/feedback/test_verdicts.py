import csv

import pytest

from softassay.errors import NotFoundError
from softassay.feedback.verdicts import set_bias
from softassay.schemas.assays import Bias
from softassay.schemas.audit import Author
from softassay.store import assays, versions
from tests.service.api.test_feedback import post_assay
from tests.service.plant_data import INPUTS, assay_csv, body_of, fit, predict, reasons, stock, truth, upload


def width(estimate):
    return estimate["upper"] - estimate["lower"]


def test_assays_that_contradict_a_sensor_end_its_good_quality_until_others_bear_it_out(service, client, name):
    stock(client, name)
    before = predict(client, name)
    for hour in range(3):
        post_assay(client, name, hour, truth(**INPUTS) + 1)
    after, feedback = predict(client, name), body_of(client.get(f"/models/{name}/feedback"))
    assert (before["quality"], reasons(after), after["value"]) == (
        "good",
        {"contradicted": []},
        before["value"],
    )
    assert after["upper"] == pytest.approx(truth(**INPUTS) + 1, abs=1e-6)
    assert (feedback["refit"], feedback["widening"]) == (
        True,
        pytest.approx(width(after) / width(before), 0.01),
    )
    with service.services.database.read() as connection:
        assert assays.verdicts_of(connection, versions.get(connection, name, 1))[""].drift

    for hour in range(3, 20):
        post_assay(client, name, hour, before["value"])
    again = predict(client, name)
    assert (again["quality"], width(again)) == ("good", pytest.approx(width(before)))
    assert not body_of(client.get(f"/models/{name}/feedback"))["refit"]


def test_a_sensor_earns_skill_on_later_assays_and_a_promotion_respects_it(client, name):
    few = upload(client, assay_csv(12, seed=2, noise=1.0))
    assert not fit(client, name, few)["validation"]["skill"]
    assert not fit(client, name, few)["validation"]["skill"]
    assert "no_skill" in reasons(predict(client, name))
    for hour, row in enumerate(csv.DictReader(assay_csv(25, seed=1).splitlines())):
        post_assay(client, name, hour, float(row.pop("dxn")), inputs=row, confirmed=True)
    assert "no_skill" not in reasons(predict(client, name))
    assert body_of(client.put(f"/models/{name}/active", json={"version": 2}), 409)["code"] == "reason_needed"


def test_a_bias_for_a_model_that_has_just_been_deleted_is_not_found(service, client, name):
    stock(client, name)
    served = service.services.sensors.load(name, 1)
    body_of(client.delete(f"/models/{name}/active"))
    assert client.delete(f"/models/{name}").status_code == 204
    with pytest.raises(NotFoundError):
        set_bias(service.services.database, Author("test"), served, Bias(enabled=True, bound=1))
