"""The work on a sensor in service, through each interface, at a usual size and at ten times it.

    python -m benchmarks.daily_work [--seed N]

The plant is that of `benchmarks.features`. Its last five assays arrive after the fit.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.features import TAGS, Plant, Timings, compare_sizes, seconds, succeed
from softassay import Client
from softassay.signals.durations import moment
from softassay.tables.cells.congeners import CONGENERS
from tests.service.harness import Service, wait_for

LATE_ASSAYS = 5
DERIVED = {"ratio": "tag0 / tag1", "share high": "tag2 > 100", "peak": "max(tag3)"}
LEVERS = {tag: {"low": 90, "high": 110, "direction": "lowers"} for tag in TAGS[:2]}


def preparing(plant: Plant, client: Client, earlier: pl.DataFrame) -> Timings:
    report = earlier.select("time", *((pl.col("dxn") / 5).round(5).alias(name) for name in CONGENERS))
    yield "Sum a lab's congeners to TEQ", "Python", seconds(lambda: client.upload(report, teq="i-teq"))
    align = partial(
        client.align, client.upload(plant.log)["id"], client.upload(earlier)["id"], "dxn", window="6h"
    )
    yield "Align, with three derived tags", "Python", seconds(partial(align, derived=DERIVED))
    dataset = align()["id"]
    yield "Fit in time", "Python", seconds(lambda: client.fit(dataset, "dxn", name="m", limit=1.2), 1)
    asked = {"dataset": dataset, "target": "dxn", "first": 40, "lab_delay": "7d"}
    backtest = partial(client.call, "POST", "/backtests", params={"wait": 300}, json=asked)
    yield "Backtest", "Python", seconds(backtest, 1)
    yield "Feed the whole log", "Python", seconds(lambda: client.feed(plant.log), 1)

    def is_accounted_for() -> bool:
        return not client.call("GET", "/models/m/summary", params={"wait": 5})["overall"]["pending"]

    yield "Work out its accounts", "Python", seconds(lambda: wait_for(is_accounted_for, 900), 1)


def asking(service: Service, client: Client) -> Timings:
    """Each question over HTTP, through the Python client and on the command line."""
    levers = [word for tag in LEVERS for word in ("--lever", f"{tag}=90:110:lowers")]
    questions: dict[str, tuple[str, object, Callable[[], object], list[str]]] = {
        "Accounts by day": ("summary", None, partial(client.summary, "m", "day"), ["summary", "m"]),
        "Alarms": ("events", None, partial(client.events, "m"), ["alarms", "list", "m"]),
        "What if": (
            "what-if",
            {"set": {"tag0": 100}},
            partial(client.what_if, "m", {"tag0": 100}),
            ["what-if", "m", "tag0=100"],
        ),
        "The least move": (
            "advice",
            {"levers": LEVERS},
            partial(client.advise, "m", levers=LEVERS),
            ["advise", "m", *levers],
        ),
        "Next assays": ("next-assays", None, partial(client.next_assays, "m", 5), ["next-assays", "m"]),
        "The ledger": (
            "assays",
            None,
            partial(client.call, "GET", "/models/m/assays"),
            ["assays", "list", "m"],
        ),
    }

    def over_http(path: str, body: object) -> None:
        service.client.request("POST" if body else "GET", f"/models/m/{path}", json=body).raise_for_status()

    for name, (path, body, in_python, words) in questions.items():
        yield f"{name}, first asked", "HTTP", seconds(partial(over_http, path, body), 1)
        yield name, "HTTP", seconds(partial(over_http, path, body))
        yield name, "Python", seconds(in_python)
        yield name, "CLI", seconds(partial(succeed, *words, url=service.url))


def keeping_up(client: Client, later: pl.DataFrame) -> Timings:
    results = later.iter_rows()

    def add_assay() -> None:
        end, value = next(results)
        client.add_assay("m", moment(end.timestamp() - 6 * 3600), moment(end.timestamp()), value)

    def update() -> None:
        serving = client.live("m")["version"]
        add_assay()
        client.call("PUT", "/models/m/settings", json={"upkeep": "auto"})
        wait_for(lambda: client.live("m")["version"] > serving)

    yield "Add an assay", "Python", seconds(add_assay)
    yield "Drift", "Python", seconds(lambda: client.call("GET", "/models/m/feedback"))
    yield "From an assay to its automatic version", "Python", seconds(update, 2)


def measure(scale: int, seed: int) -> dict[tuple[str, str], float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plant = Plant(folder, scale, seed)
        lab = pl.read_csv(plant.lab, try_parse_dates=True)
        lab = lab.with_columns(pl.col("time").dt.replace_time_zone("UTC"))
        url = f"sqlite:///{folder / 'bench.db'}"
        service = Service(folder, url, upkeep_quiet_seconds=0, reading_retention_days=400)
        try:
            with Client(service.wait_until_up().url) as client:
                found = [
                    *preparing(plant, client, lab.head(-LATE_ASSAYS)),
                    *keeping_up(client, lab.tail(LATE_ASSAYS)),
                ]
                client.send_readings(
                    pl.DataFrame(plant.values[-1:], TAGS).with_columns(time=moment(time.time()))
                )
                found += asking(service, client)
        finally:
            service.stop()
    return {(feature, interface): taken for feature, interface, taken in found}


if __name__ == "__main__":
    compare_sizes(measure, __doc__)
