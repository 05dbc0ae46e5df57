"""Many live sensors on 300 tags at one reading a second, with a short window and a long one.

    python -m benchmarks.live [--windows 10m 6h] [--seconds 15] [--sensors 50] [--distinct]

Every sensor has delays of its own, so none shares a window with another. The window is full of stored
readings before the service starts. Each second one reading is posted and 50 sensors are polled. The sensors
are copies of one fit, which the service holds once; with --distinct each has a model file of its own.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from softassay.schemas.audit import Author
from softassay.schemas.models import Fitted, Outcome
from softassay.signals.durations import format_duration, parse_duration
from softassay.signals.records import TagRhythm, Window
from softassay.store import readings, versions
from softassay.store.database import Database
from softassay.store.readings import Packed
from softassay_models import artifact
from tests.service.harness import Service
from tests.service.plant_data import body_of, fit, upload

POLLED = 50
RANDOM = np.random.default_rng(0)


def tag_names(count: int) -> tuple[str, ...]:
    return tuple(f"FIC{1000 + at}.PV" for at in range(count))


TAGS = tag_names(300)


def fit_template(folder: Path, url: str, tags: tuple[str, ...]) -> None:
    """Fit one default model on all the tags."""
    inputs = RANDOM.normal(size=(60, 4)) @ RANDOM.normal(size=(4, len(tags)))
    inputs += RANDOM.normal(size=inputs.shape)
    table = pd.DataFrame(inputs, columns=tags).assign(dxn=inputs[:, :20].mean(axis=1) + 10)
    service = Service(folder, url).wait_until_up()
    try:
        fit(service.client, "template", upload(service.client, table.to_csv(index=False)), options={})
        service.client.delete("/models/template/active")
    finally:
        service.stop()


def add_sensors(
    database: Database,
    tags: tuple[str, ...],
    length: float,
    count: int,
    hold: str = "3m",
    distinct: bool = False,
) -> None:
    """Store the sensors s0, s1 and so on, as copies of the template with delays of their own."""
    rhythms = dict.fromkeys(tags, TagRhythm(hold=hold, frozen_after="15m"))
    with database.write() as connection:
        template = versions.get(connection, "template", 1)
        sensor, table = (
            versions.sensor(connection, template),
            tuple(versions.candidates(connection, template)),
        )
        file = artifact.dumps(sensor)
        for at in range(count):
            if distinct:
                file = artifact.dumps(replace(sensor, options=sensor.options | {"copy": at}))
            delays = {tag: f"{RANDOM.integers(120)}s" for tag in tags}
            window = Window(
                length=format_duration(length),
                delays=delays,
                max_hold=hold,
                min_coverage=0.5,
                tags=rhythms,
                memory=True,
            )
            outcome = Outcome(
                **{name: getattr(template, name) for name in Outcome.model_fields} | {"window": window}
            )
            version = versions.add(connection, Author("benchmark"), f"s{at}", None, template.recipe, "import")
            versions.complete(connection, version.job, Fitted(outcome, table, file))


def prepare(database: Database, length: float, sensors: int, distinct: bool) -> None:
    """Store the sensors, and a window of readings."""
    add_sensors(database, TAGS, length, sensors, distinct=distinct)
    with database.write() as connection:
        times = time.time() - np.arange(length + 120, 0, -1)
        readings.add(
            connection, [Packed.of(each, TAGS, RANDOM.normal(size=300), {}) for each in times.tolist()]
        )


def measure(service: Service, seconds: int) -> str:
    """Feed and poll for a while; return one row of the table."""
    rounds, qualities = [], set()
    cpu, began = sum(service.process.cpu_times()[:2]), time.perf_counter()
    for second in range(seconds):
        time.sleep(max(0.0, began + second - time.perf_counter()))
        start, values = time.perf_counter(), dict(zip(TAGS, RANDOM.normal(size=300).tolist(), strict=True))
        service.client.post("/readings", json={"readings": [{"values": values}]}).raise_for_status()
        qualities |= {body_of(service.client.get(f"/predict?model=s{at}"))["quality"] for at in range(POLLED)}
        rounds.append(time.perf_counter() - start)
    assert "bad" not in qualities, "A bad estimate skips the model, so it would flatter the figures."
    load = (sum(service.process.cpu_times()[:2]) - cpu) / seconds
    memory = service.process.memory_info().rss / 2**20
    return f"{median(rounds) * 1000:.0f} ms | {max(rounds) * 1000:.0f} ms | {load:.0%} | {memory:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--windows", nargs="+", default=["10m", "6h"])
    parser.add_argument("--seconds", type=int, default=15)
    parser.add_argument("--sensors", type=int, default=POLLED, help=f"at least {POLLED}")
    parser.add_argument("--distinct", action="store_true")
    arguments = parser.parse_args()
    print(
        "| Window | Reading and 50 polls | Slowest | Share of a core | Memory | Start |\n" + "|---" * 6 + "|"
    )
    for window in arguments.windows:
        with tempfile.TemporaryDirectory() as name:
            folder, url = Path(name), f"sqlite:///{Path(name, 'bench.db')}"
            fit_template(folder, url, TAGS)
            database = Database(url)
            prepare(database, parse_duration(window), arguments.sensors, arguments.distinct)
            database.close()
            began = time.perf_counter()
            service = Service(folder, url, "--no-fit-worker").wait_until_up()
            try:
                start = time.perf_counter() - began
                print(f"| {window} | {measure(service, arguments.seconds)} | {start:.1f} s |", flush=True)
            finally:
                service.stop()


if __name__ == "__main__":
    main()
