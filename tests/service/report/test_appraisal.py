import numpy as np
import pytest

from tests.service.plant_data import assay_csv, body_of, fit, upload


def appraisal(client, name, text, **fields):
    fit(client, name, upload(client, text), **fields)
    found = body_of(client.get(f"/models/{name}/versions/1/appraisal"))
    return found["grade"], " ".join(each["text"] for each in found["remarks"] if each["against"])


@pytest.mark.parametrize(
    ("limit", "grade", "against"), [(None, "sound", ""), (100, "doubtful", "No assay was above the limit")]
)
def test_a_close_fit_is_sound_unless_it_was_never_tried_on_an_exceedance(client, name, limit, grade, against):
    found, remarks = appraisal(client, name, assay_csv(), limit=limit)

    assert (found, remarks.partition(",")[0]) == (grade, against)


def test_a_fit_to_noise_is_unproven(client, name):
    rows = np.random.default_rng(0).normal(10, 1, (40, 3))
    grade, remarks = appraisal(
        client, name, "\n".join(["a,b,dxn", *(",".join(map(str, row)) for row in rows)])
    )

    assert grade == "unproven"
    assert "always answering the mean" in remarks


def test_the_reports_period_begins_before_the_first_assay_that_is_scored(client, name):
    head, *rows = assay_csv(rows=28).splitlines()
    timed = [f"time,{head}", *(f"2025-03-{day:02} 08:00,{row}" for day, row in enumerate(rows, 1))]
    assert fit(client, name, upload(client, "\n".join(timed)))["validation"]["scored"] < 28

    assert "2025-03-01 08:00 to 2025-03-28 08:00" in client.get(f"/models/{name}/versions/1/report").text
