"""A made-up minute log with hourly assays, and a sensor fitted on its window means."""

import time
import uuid

import numpy as np

from softassay.signals.durations import moment
from tests.service.plant_data import body_of, fit, upload

HOURS = 48


def iso(seconds):
    return moment(seconds).isoformat()


class Plant:
    """Readings are shared by every model, so each plant gives its tags a prefix of their own."""

    def __init__(self, client):
        self.client, self.name = client, f"p{uuid.uuid4().hex[:8]}"
        self.end = time.time() // 1
        self.times = self.end - 60 * np.arange(HOURS * 60, -1, -1)
        random, minutes = np.random.default_rng(0), np.arange(len(self.times))
        self.log = {
            "temp": 915 + 30 * np.sin(minutes / 110) + random.normal(0, 3, len(minutes)),
            "CO": 20 + 8 * np.sin(minutes / 67) + random.normal(0, 1, len(minutes)),
            "O2": np.where(minutes % 97 == 5, np.nan, random.normal(8, 1, len(minutes))),
            "setpoint": 10.0 + minutes // 700 % 2,
            "steam": np.where(minutes % 500 < 9, 0, random.normal(40, 1, len(minutes))),
            "fuel": np.where(minutes // 170 % 2, "wet", "dry"),
        }
        lines = [",".join(map(str, [iso(t), *self.row(at).values()])) for at, t in enumerate(self.times)]
        process = upload(client, "\n".join([",".join(["time", *self.row(0)]), *lines]).replace("None", "Bad"))
        ends = range(120, len(minutes), 60)
        results = [f"{iso(self.times[at])},{self.truth(at) + random.normal(0, 0.05)}" for at in ends]
        self.alignment = {
            "process": process,
            "assays": upload(client, "\n".join(["time,dxn", *results])),
            "target": "dxn",
            "window": "1h",
            "delays": {self.tag("CO"): "7m 30s"},
            "running": f"{self.tag('steam')} > 20",
        }
        self.dataset = body_of(client.post("/datasets/align", json=self.alignment), 201)["id"]
        self.version = fit(client, self.name, self.dataset, limit=100)

    def tag(self, name):
        return f"{self.name}.{name}"

    def truth(self, at):
        return (
            5
            + (960 - self.log["temp"][at - 60 : at].mean()) / 30
            + self.log["CO"][at - 67 : at - 7].mean() / 10
        )

    def row(self, at, **changes):
        """The log's values in one row; a change to ... leaves the tag out."""
        cells = {name: column[at].item() for name, column in self.log.items()} | changes
        return {
            self.tag(name): cell if cell == cell else None for name, cell in cells.items() if cell is not ...
        }

    def send(self, rows, client=None):
        readings = [{"time": iso(self.times[at]), "values": self.row(at)} for at in rows]
        response = (client or self.client).post("/readings", json={"readings": readings})
        assert response.status_code == 204, response.text

    def live(self, client=None):
        return body_of((client or self.client).get("/predict", params={"model": self.name}))
