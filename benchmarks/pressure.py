"""Polling while the service works, a small job's overhead, and a second worker.

python -m benchmarks.pressure
"""

import argparse
import http.client
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import httpx
import numpy as np

from benchmarks.features import Plant, seconds
from softassay.settings import Settings
from softassay.training import fitting
from tests.service.harness import Process, Service, fresh_database, wait_for
from tests.service.plant_data import INPUTS, assay_csv, fit, predict, upload

POLL_PAUSE = 0.005


def p99_while(service: Service, busy: Callable[[], bool]) -> float:
    """Poll steadily on one connection, and return the 99th percentile in milliseconds."""
    connection = http.client.HTTPConnection("127.0.0.1", service.port)
    body, times = json.dumps({"model": "m", "inputs": INPUTS}).encode(), []
    while busy():
        began = time.perf_counter()
        connection.request("POST", "/predict", body)
        answer = connection.getresponse()
        answer.read()
        times.append(time.perf_counter() - began)
        assert answer.status == 200
        time.sleep(POLL_PAUSE)
    return float(np.percentile(times, 99)) * 1000


def polling(service: Service, folder: Path) -> None:
    log, client = Plant(folder, 10, seed=1).log, service.client
    dataset = upload(client, assay_csv(2000))

    def curl() -> None:
        # A process of its own, and a quiet one: a real upload comes from another machine.
        for _ in range(4):
            subprocess.run(
                [
                    "nice",
                    "curl",
                    "-sSf",
                    "-o",
                    os.devnull,
                    "-X",
                    "POST",
                    "-T",
                    log,
                    f"{service.url}/datasets",
                ],
                check=True,
            )

    works = {
        "nothing": lambda: time.sleep(10),
        "a fit of 2,000 rows": lambda: fit(client, "large", dataset, options={}),
        f"uploads of {log.stat().st_size / 1e6:.0f} MB": curl,
    }
    found = {}
    with ThreadPoolExecutor(1) as thread:
        for name, work in works.items():
            running = thread.submit(work)
            found[name] = p99_while(service, lambda running=running: not running.done())
            running.result()
    print("| Polling during | p99, ms | × idle |\n|---|--:|--:|")
    for name, p99 in found.items():
        print(f"| {name} | {p99:.2f} | {p99 / found['nothing']:.1f} |")


def small_job(service: Service) -> None:
    client, names = service.client, iter(range(100))
    dataset = upload(client)

    def whole() -> None:
        predict(client, fit(client, f"small{next(names)}", dataset, options={})["name"])

    job = fit(client, "small", dataset, options={})["job"]
    compute = lambda: fitting.fit(Settings(database_url=service.database_url), job)  # noqa: E731
    compute()
    pairs = [(seconds(whole, 1), seconds(compute, 1)) for _ in range(5)]
    taken, computing = (median(each) for each in zip(*pairs, strict=True))
    print(
        f"\n60 rows: {taken:.2f} s from POST to the first estimate, {computing:.2f} s of computing, "
        f"× {taken / computing:.2f}"
    )


def jobs_per_minute(folder: Path, url: str, client: httpx.Client, workers: int, jobs: int = 24) -> float:
    request = {"name": "many", "dataset": upload(client, assay_csv(150)), "target": "dxn"}

    def run(count: int) -> None:
        for _ in range(count):
            client.post("/models", json=request).raise_for_status()
        for status in ("queued", "running"):
            while client.get(f"/jobs?status={status}&limit=1").json()["total"]:
                time.sleep(0.1)

    with ExitStack() as stack:
        for _ in range(workers):
            stack.callback((worker := Process(folder, url, "worker")).stop)
            wait_for(lambda worker=worker: "Waiting for fits" in worker.output)
        run(4)
        return jobs / seconds(lambda: run(jobs), 1) * 60


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(fresh_database(folder))
        service = Service(folder, url, child_niceness=Settings().child_niceness).wait_until_up()
        stack.callback(service.stop)
        fit(service.client, "m", options={})
        polling(service, folder)
        small_job(service)
        service.stop()

        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        service = Service(folder, url, "--no-fit-worker").wait_until_up()
        stack.callback(service.stop)
        one, two = (jobs_per_minute(folder, url, service.client, workers) for workers in (1, 2))
        print(f"Jobs a minute: {one:.0f} with one one-thread worker, {two:.0f} with two, × {two / one:.2f}")


if __name__ == "__main__":
    main()
