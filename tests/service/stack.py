"""A sensor on two tags of its own, whose estimate is about 20 + a + 2 b, with a limit of 40."""

import uuid
from functools import cache

import numpy as np

from tests.service.live_plant import iso
from tests.service.plant_data import body_of, fit, upload

LOW, HIGH = {"a": 3.0, "b": 3.0}, {"a": 6.0, "b": 8.5}


@cache
def _export(client):
    random = np.random.default_rng(0)
    rows = [f"{a},{b},{20 + a + 2 * b + random.normal(0, 0.1)}" for a, b in random.uniform(0, 10, (50, 2))]
    dataset = upload(client, "\n".join(["a,b,dxn", *rows]))
    name = fit(client, f"stack{uuid.uuid4().hex[:8]}", dataset, limit=40, unit="ng/Nm3")["name"]
    return client.get(f"/models/{name}/versions/1/export").content


class Stack:
    """It is fitted once through the `shared` client, and serves through `client`."""

    def __init__(self, shared, client=None, **settings):
        self.shared, self.client, self.name = shared, client or shared, f"k{uuid.uuid4().hex[:8]}"
        self.path = f"/models/{self.name}"
        self.add_version()
        tag_map = [{"input": tag, "tag": self.tag(tag)} for tag in LOW]
        self.configure(tag_map=tag_map, tags_confirmed=True, **settings)

    def tag(self, name):
        return f"{self.name}.{name}"

    def add_version(self):
        return body_of(self.client.post(f"{self.path}/import", content=_export(self.shared)), 201)

    def configure(self, **settings):
        return body_of(self.client.put(f"{self.path}/settings", json=settings))

    def send(self, values):
        self.send_at({None: values})

    def send_at(self, by_time):
        readings = [
            {"time": time and iso(time), "values": {self.tag(tag): value for tag, value in values.items()}}
            for time, values in by_time.items()
        ]
        assert self.client.post("/readings", json={"readings": readings}).status_code == 204

    def sample(self, values):
        inputs = {tag: values[tag] for tag in LOW}
        return body_of(self.client.post("/predict", json={"model": self.name, "inputs": inputs}))

    def events(self, **query):
        return body_of(self.client.get(f"{self.path}/events", params=query))["items"]

    def summary(self, **query):
        return body_of(self.client.get(f"{self.path}/summary", params=query))
