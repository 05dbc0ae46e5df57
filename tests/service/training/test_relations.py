import numpy as np

from tests.service.api.test_feedback import post_assay
from tests.service.live_plant import iso
from tests.service.plant_data import body_of, fit, predict, reasons, upload


def test_two_later_assays_end_the_doubt_of_a_tag_that_left_its_relation_and_one_does_not(client, name):
    minutes = np.arange(0, 3000, 5)
    load, other = 50 + 10 * np.sin(minutes / 83), np.random.default_rng(0).normal(0, 0.2, len(minutes))
    log = [f"{iso(1.6e9 + 60 * at)},{a},{a + b}" for at, a, b in zip(minutes, load, other, strict=True)]
    lab = [
        f"{iso(1.6e9 + 60 * minutes[at])},{load[at - 6 : at].mean() + 5 * other[at]}"
        for at in range(20, 600, 20)
    ]
    sources = {
        "process": upload(client, "\n".join(["time,load,steam", *log])),
        "assays": upload(client, "\n".join(["time,dxn", *lab])),
    }
    aligned = client.post("/datasets/align", json=sources | {"target": "dxn", "window": "30m"})
    fit(client, name, body_of(aligned, 201)["id"])
    apart, doubted = {"load": 46.0, "steam": 54.0}, []
    for hour in range(2):
        post_assay(client, name, hour, 46.0, inputs=apart)
        version = body_of(client.post(f"/models/{name}/retrain?wait=100"), 201)["version"]
        doubted.append(
            "disagrees" in reasons(predict(client, name, apart, version=version, **{"as": "sample"}))
        )
    assert doubted == [True, False]
