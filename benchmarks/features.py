"""Every feature through every interface, at a usual size and at ten times it.

    python -m benchmarks.features [--seed N]

The usual size is a month of minutes on 30 tags with 60 assays. The plant is made up afresh from the seed.
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from asyncua import Client
from pymodbus.client import ModbusTcpClient
from scipy.signal import lfilter

from softassay.store.database import Database
from softassay.store.live_schema import estimates
from softassay_models import AMLSENRegressor, PLSOLSRegressor
from softassay_models.samples import Samples, Tag
from softassay_models.sensor.fitting import fit_sensor
from tests.service.harness import Service, command, free_port
from tests.service.plant_data import body_of, fit

TAGS = [f"tag{at}" for at in range(30)]
WINDOW = 360
Timings = Iterator[tuple[str, str, float]]


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the median time of a call."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times)


def succeed(*arguments: object, url: str) -> None:
    """Run a command against a service."""
    result = command(*arguments, database_url="", url=url)
    assert result.returncode == 0, result.stderr


class Plant:
    """A minute log that ends now, two assays a day, and the files that hold them."""

    def __init__(self, folder: Path, scale: int, seed: int) -> None:
        random, minutes = np.random.default_rng(seed), 43_200 * scale
        causes = lfilter([0.06], [1, -0.998], random.normal(size=(minutes, 6)), axis=0)
        self.values = (
            100 + causes @ random.normal(size=(6, len(TAGS))) + random.normal(0, 0.2, (minutes, len(TAGS)))
        ).round(3)
        self.times = time.time() // 1 - 60 * np.arange(minutes)[::-1]
        ends = np.arange(WINDOW, minutes, 720)
        self.means = np.array([self.values[end - WINDOW : end].mean(axis=0) for end in ends])
        truth = np.exp(0.3 * causes[:, 0] + 0.2 * causes[:, 1] * causes[:, 2])
        self.target = np.array([truth[end - WINDOW : end].mean() for end in ends]) * random.lognormal(
            0, 0.05, len(ends)
        )
        self.batch = self.means[random.integers(len(ends), size=1000 * scale)].round(3)
        stamps = pl.from_epoch(pl.Series("time", self.times.astype(int)))
        self.log, self.lab, self.rows = (folder / f"{name}.csv" for name in ("log", "lab", "rows"))
        pl.DataFrame(self.values, TAGS).insert_column(0, stamps).write_csv(self.log, datetime_format="%F %T")
        pl.DataFrame({"time": stamps[ends], "dxn": self.target}).write_csv(self.lab, datetime_format="%F %T")
        pl.DataFrame(self.batch, TAGS).write_csv(self.rows)


def in_python(plant: Plant) -> Timings:
    for name, estimator in (("AMLSEN-LSSVM", AMLSENRegressor), ("PLS-OLS", PLSOLSRegressor)):
        yield f"Fit {name}", "Python", seconds(partial(estimator().fit, plant.means, plant.target))
    samples = Samples(tuple(map(Tag, TAGS)), plant.means, plant.target)
    yield (
        "Fit AMLSEN-LSSVM with validation",
        "Python",
        seconds(lambda: fit_sensor(samples, "amlsen-lssvm", {}), 1),
    )
    model = AMLSENRegressor().fit(plant.means, plant.target)
    yield "One estimate", "Python", seconds(lambda: model.predict(plant.batch[:1]), 200)
    yield "Batch of 1,000 / 10,000", "Python", seconds(lambda: model.predict(plant.batch))


def over_http(plant: Plant, service: Service) -> Timings:
    client, ids = service.client, {}

    def call(method: str, path: str, **options: object) -> Callable[[], object]:
        request = client.build_request(method, path, **options)
        return lambda: client.send(request).raise_for_status()

    def store(name: str, path: str, **options: object) -> None:
        ids[name] = body_of(client.post(path, **options), 201)["id"]

    store("assays", "/datasets", content=plant.lab.read_bytes())
    yield (
        "Upload the log",
        "HTTP",
        seconds(partial(store, "process", "/datasets", content=plant.log.read_bytes())),
    )
    asked = ids | {"target": "dxn", "window": "6h"}
    yield "Align", "HTTP", seconds(partial(store, "aligned", "/datasets/align", json=asked))
    yield "Plot a tag", "HTTP", seconds(call("GET", f"/datasets/{ids['process']}/series?column=tag0"))
    for name, title, method in (("m", "AMLSEN-LSSVM", "amlsen-lssvm"), ("p", "PLS-OLS", "pls-ols")):
        job = partial(fit, client, name, ids["aligned"], method=method, options={})
        yield f"Fit {title} with validation", "HTTP", seconds(job, 1)
    yield (
        "Version from another λ",
        "HTTP",
        seconds(call("POST", "/models/m/versions", json={"from_version": 1, "lambda": 0.5})),
    )

    rows = [dict(zip(TAGS, row, strict=True)) for row in plant.batch.tolist()]
    sample = {"model": "m", "as": "sample"}
    yield "One estimate", "HTTP", seconds(call("POST", "/predict", json=sample | {"inputs": rows[0]}), 200)
    yield (
        "Contributions",
        "HTTP",
        seconds(call("POST", "/predict", json=sample | {"inputs": rows[0], "contributions": True}), 20),
    )
    yield "Batch of 1,000 / 10,000", "HTTP", seconds(call("POST", "/predict", json=sample | {"rows": rows}))
    recent = zip(plant.times[-len(rows) :].tolist(), plant.values[-len(rows) :].tolist(), strict=True)
    readings = [{"time": at, "values": dict(zip(TAGS, row, strict=True))} for at, row in recent]
    yield (
        "Store 1,000 / 10,000 readings",
        "HTTP",
        seconds(call("POST", "/readings", json={"readings": readings}), 1),
    )
    yield "Live estimate", "HTTP", seconds(call("GET", "/predict?model=m"), 200)

    logged = {
        "model": "m",
        "detail": False,
        "version": 1,
        "quality": "good",
        "bias": 0,
        "lower": 0,
        "upper": 9,
    }
    with Database(service.database_url).write() as connection:
        history = [logged | {"published": at, "time": at, "value": at % 7} for at in plant.times.tolist()]
        connection.execute(estimates.insert(), history)
    yield (
        "History of 30 / 300 days, thinned",
        "HTTP",
        seconds(call("GET", f"/models/m/trend?start={plant.times[0]}")),
    )
    yield "Report", "HTTP", seconds(call("GET", "/models/m/versions/1/report"))


def by_command(plant: Plant, service: Service, folder: Path) -> Timings:
    def run(*arguments: object) -> Callable[[], object]:
        return lambda: succeed(*arguments, url=service.url)

    output = ("-o", folder / "output", "--force")
    whole_job = run("fit", plant.log, "--lab", plant.lab, "--target", "dxn", "--window", "6h", "--name", "c")
    yield "Upload, align and fit", "CLI", seconds(whole_job, 1)
    yield (
        "Batch of 1,000 / 10,000",
        "CLI",
        seconds(run("predict", plant.rows, "--model", "m", "--as", "sample", *output)),
    )
    yield "Report", "CLI", seconds(run("report", "m", *output))
    yield "Start-up (`--help`)", "CLI", seconds(run("--help"))


def over_plant_protocols(modbus_port: int, opcua_port: int) -> Timings:
    with ModbusTcpClient("127.0.0.1", port=modbus_port) as modbus:
        assert not modbus.read_holding_registers(100, count=10).isError()
        yield "Live estimate", "Modbus", seconds(lambda: modbus.read_holding_registers(100, count=10), 200)

    async def read_value() -> float:
        async with Client(f"opc.tcp://127.0.0.1:{opcua_port}") as client:
            node = client.get_node("ns=2;s=m/Value")
            await asyncio.sleep(2)  # until the readings that were just stored have been published
            began = time.perf_counter()
            for _ in range(200):
                await node.read_data_value()
            return (time.perf_counter() - began) / 200

    yield "Live estimate", "OPC UA", asyncio.run(read_value())


def measure(scale: int, seed: int) -> dict[tuple[str, str], float]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        plant, url, ports = (
            Plant(folder, scale, seed),
            f"sqlite:///{folder / 'bench.db'}",
            (free_port(), free_port()),
        )
        found = list(in_python(plant))
        service = Service(folder, url, "--modbus-port", ports[0], "--opcua-port", ports[1]).wait_until_up()
        stack.callback(service.stop)
        found += [
            *over_http(plant, service),
            *over_plant_protocols(*ports),
            *by_command(plant, service, folder),
        ]
        service.stop()
        again = Service(folder, url)
        stack.callback(again.stop)
        found.append(("Start-up, to the first answer", "HTTP", seconds(again.wait_until_up, 1)))
    return {(feature, interface): taken for feature, interface, taken in found}


def compare_sizes(measure: Callable[[int, int], dict[tuple[str, str], float]], about: str) -> None:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    usual, tenfold = measure(1, seed), measure(10, seed)
    print("| Feature | Interface | Usual, ms | Ten times, ms |\n|---|---|--:|--:|")
    for (feature, interface), taken in usual.items():
        cells = [
            f"{each * 1000:,.{2 if each < 0.01 else 0}f}" for each in (taken, tenfold[feature, interface])
        ]
        print(f"| {feature} | {interface} | {' | '.join(cells)} |")


if __name__ == "__main__":
    compare_sizes(measure, __doc__)
