"""Steady polling and the API process's memory, while another caller sends what a real plant may send.

    python -m benchmarks.plant_loads [--only long own memory wrong] [--seconds 6] [--megabits 1000]

Each load is repeated back to back. A process of its own polls the live estimate every 5 ms, on one
connection. The readings are in the store before the service starts. Memory is read from Linux's /proc.
Bodies go as fast as loopback takes them, unless --megabits gives the speed of a network.
"""

import argparse
import http.client
import itertools
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import orjson

from benchmarks.live import RANDOM, add_sensors, fit_template, tag_names
from softassay.signals.durations import moment
from softassay.store import readings
from softassay.store.database import Database
from softassay.store.readings import Packed
from tests.service.harness import Service, wait_for

HOUR, DAY = 3600.0, 86400.0
POLL_PAUSE = 0.005
Loads = Iterator[tuple[str, Callable[[], object]]]


def poll(port: int, pipe: Connection) -> None:
    """Poll from each message to the next, and then send back the seconds that each poll took."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    while pipe.recv():
        pipe.send("polling")
        times = []
        while not pipe.poll(POLL_PAUSE):
            began = time.perf_counter()
            connection.request("GET", "/predict?model=s0")
            estimate = orjson.loads(connection.getresponse().read())
            times.append(time.perf_counter() - began)
            assert estimate["value"] is not None, estimate
        pipe.recv()
        pipe.send(times)


def paced(content: bytes, megabits: float) -> Iterator[bytes]:
    """Yield a body no faster than a network of so many megabits a second carries it."""
    began, size = time.perf_counter(), 2**17
    for at in range(0, len(content), size):
        time.sleep(max(0.0, began + 8e-6 * at / megabits - time.perf_counter()))
        yield content[at : at + size]


class LoadedPlant:
    """One sensor, and `span` seconds of readings: in scans, or with `own_times` each tag on its own."""

    megabits: float | None = None

    def __init__(self, tags: int, window: float, step: float, span: float, own_times: bool = False) -> None:
        self.tags, self.window, self.step, self.span = tag_names(tags), window, step, span
        self.groups = [(tag,) for tag in self.tags] if own_times else [self.tags]

    @contextmanager
    def running(self) -> Iterator[Service]:
        with tempfile.TemporaryDirectory() as name:
            url = f"sqlite:///{Path(name, 'bench.db')}"
            fit_template(Path(name), url, self.tags)
            database = Database(url)
            add_sensors(database, self.tags, self.window, 1, hold="30m")
            self.fed = time.time() - self.span
            while batch := [Packed.of(*each, {}) for each in self._until(min(time.time(), self.fed + 900))]:
                with database.write() as connection:
                    readings.add(connection, batch)
            database.close()
            began = time.perf_counter()
            self.service = Service(Path(name), url, "--no-fit-worker", child_niceness=10)
            try:
                self.service.wait_until_up()
                self.start = time.perf_counter() - began
                yield self.service
            finally:
                self.service.stop()

    def _until(self, end: float) -> Iterator[tuple[float, tuple[str, ...], list[float]]]:
        while self.fed + self.step <= end:
            values = RANDOM.normal(size=(len(self.groups), len(self.groups[0]))).round(3).tolist()
            offsets = np.arange(len(self.groups)) + RANDOM.random(len(self.groups)) / 2
            times = self.fed + offsets * self.step / len(self.groups)
            yield from zip(times.tolist(), self.groups, values, strict=True)
            self.fed += self.step

    def scan(self) -> dict[str, float]:
        return dict(zip(self.tags, RANDOM.normal(size=len(self.tags)).round(3).tolist(), strict=True))

    def call(self, method: str, path: str, body: object = None, refused: bool = False) -> Callable[[], None]:
        content = body if body is None or isinstance(body, bytes) else orjson.dumps(body)

        def send() -> None:
            pieces = paced(content, self.megabits) if content and self.megabits else content
            length = {"Content-Length": str(len(content or b""))}
            answer = self.service.client.request(method, path, content=pieces, headers=length)
            assert answer.is_client_error if refused else answer.is_success, (path, answer.text[:500])

        return send

    def feed(self) -> None:
        """Send what is new, and wait a second."""
        new = [
            {"time": at, "values": dict(zip(tags, values, strict=True))}
            for at, tags, values in self._until(time.time())
        ]
        self.call("POST", "/readings", {"readings": new})()
        time.sleep(1)

    def reasons(self) -> set[str]:
        return {each["code"] for each in self.service.client.get("/predict?model=s0").json()["reasons"]}


def long_window(plant: LoadedPlant) -> Loads:
    hours = itertools.count(1)

    def late() -> None:
        reading = {"time": time.time() - 27 * DAY, "values": plant.scan()}
        plant.call("POST", "/readings", {"readings": [reading]})()

    def assay() -> None:
        end = time.time() - next(hours) * HOUR
        period = {"start": moment(end - 27 * DAY), "end": moment(end)}
        plant.call("POST", "/models/s0/assays", period | {"value": 10.0})()

    yield "A reading that is 27 days late", late
    yield "`GET /window`", plant.call("GET", "/models/s0/window")
    yield "`GET /window` of an hour ago", plant.call("GET", f"/models/s0/window?end={time.time() - HOUR:.0f}")
    yield "`POST /assays` over 27 days", assay


def steady_feed(plant: LoadedPlant) -> Loads:
    yield "The feed", plant.feed
    assert "partial_window" not in plant.reasons()


def large_bodies(plant: LoadedPlant) -> Loads:
    scans = [plant.scan() for _ in range(40_000)]
    times = (plant.fed - plant.step * np.arange(len(scans), 0, -1)).tolist()
    bare = orjson.dumps({"readings": [{"time": at} | scan for at, scan in zip(times, scans, strict=True)]})
    size = f"{len(bare) / 1e6:.0f} MB"
    paths = plant.service.client.get("/openapi.json").json()["paths"]
    every = [
        plant.call(method, re.sub(r"{\w+}", "1", path.replace("{name}", "s0")), bare, refused=True)
        for path, methods in paths.items()
        for method, operation in methods.items()
        if "application/json" in operation.get("requestBody", {}).get("content", ())
        and path not in ("/models", "/datasets")
    ]
    numbers = b'{"model": "s0", "as": "sample", "rows": [%b0]}' % (b"0," * (len(bare) // 2))
    yield f"A back-fill of {size} without `values`", plant.call("POST", "/readings", bare, refused=True)
    yield "The same body on every JSON route", lambda: [send() for send in every]
    yield f"`rows` of {size} that are bare numbers", plant.call("POST", "/predict", numbers, refused=True)
    wrapped = [{"time": at, "values": scan} for at, scan in zip(times, scans, strict=True)]
    yield f"A right back-fill of {size}", plant.call("POST", "/readings", {"readings": wrapped})
    yield f"A batch of {size}", plant.call("POST", "/predict", {"model": "s0", "as": "sample", "rows": scans})


PLANTS = {
    "long": ("50 tags at 5 s, a four-week window", LoadedPlant(50, 28 * DAY, 5, 28 * DAY), long_window),
    "own": (
        "300 tags at 5 s, each on its own clock",
        LoadedPlant(300, 6 * HOUR, 5, 7 * HOUR, True),
        steady_feed,
    ),
    "memory": ("300 tags at 1 s, a day of past", LoadedPlant(300, 6 * HOUR, 1, 30 * HOUR), steady_feed),
    "wrong": ("50 tags at 5 s, a six-hour window", LoadedPlant(50, 6 * HOUR, 5, 7 * HOUR), large_bodies),
}


def peak_megabytes(pid: int) -> float:
    """Return the most memory that the process has held since this was last asked."""
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return int(kilobytes) / 1024


def measure(title: str, plant: LoadedPlant, loads: Callable[[LoadedPlant], Loads], seconds: float) -> None:
    context = multiprocessing.get_context("spawn")
    pipe, far_end = context.Pipe()
    with plant.running() as service:
        plant.feed()
        wait_for(lambda: "loading" not in plant.reasons(), 600)
        print(f"\n{title}: started in {plant.start:.1f} s, with {peak_megabytes(service.process.pid):.0f} MB")
        print(
            "| Polling during | Call, ms | p99, ms | × idle | Slowest, ms | Peak MB |\n|---"
            + "|--:" * 5
            + "|"
        )
        poller = context.Process(target=poll, args=(service.port, far_end), daemon=True)
        poller.start()
        far_end.close()
        idle = None
        for name, work in itertools.chain([("Nothing", lambda: time.sleep(1))], loads(plant)):
            pipe.send(True)
            pipe.recv()
            began, calls = time.perf_counter(), 0
            while (taken := time.perf_counter() - began) < seconds:
                work()
                calls += 1
            pipe.send(True)
            p99, slowest = np.percentile(pipe.recv(), [99, 100]) * 1000
            idle = idle or p99
            figures = f"{taken / calls * 1000:,.0f} | {p99:.1f} | {p99 / idle:.1f} | {slowest:.0f}"
            print(f"| {name} | {figures} | {peak_megabytes(service.process.pid):.0f} |", flush=True)
        pipe.send(False)
        poller.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", default=list(PLANTS), choices=PLANTS)
    parser.add_argument("--seconds", type=float, default=6)
    parser.add_argument("--megabits", type=float)
    arguments = parser.parse_args()
    LoadedPlant.megabits = arguments.megabits
    for name in arguments.only:
        measure(*PLANTS[name], arguments.seconds)


if __name__ == "__main__":
    main()
