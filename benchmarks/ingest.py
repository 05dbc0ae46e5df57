"""Upload and align a simulated one-minute log, beside a bare polars.read_csv and write_parquet.

    python -m benchmarks.ingest FOLDER [--days 36.5 365] [--style plain european] [--tags 300]

FOLDER keeps the generated files between runs. Set SOFTASSAY_TEST_POSTGRES_URL to measure on Postgres.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil

from tests.service.harness import Service, fresh_database

START = datetime(2025, 1, 1, tzinfo=UTC)
# Each style: how it is written, what the bare read must be told, and what the upload must be told.
STYLES = {
    "plain": ({"datetime_format": "%Y-%m-%d %H:%M:%S"}, {}, ""),
    "european": (
        {
            "separator": ";",
            "decimal_comma": True,
            "datetime_format": "%d.%m.%Y %H:%M",
            "line_terminator": "\r\n",
        },
        {"separator": ";", "decimal_comma": True},
        "?timezone=Europe/Berlin",
    ),
}
BARE = """
import sys, time, polars as pl
began, cpu = time.perf_counter(), time.process_time()
pl.read_csv(sys.argv[1], null_values="Bad", **{options}).write_parquet(sys.argv[2])
print(time.perf_counter() - began, time.process_time() - cpu)
"""


@dataclass
class Watch:
    """What the service did while it worked."""

    peak_bytes: int = 0
    latencies: list[float] = field(default_factory=list)
    failures: int = 0


def write_log(path: Path, days: float, tags: int, style: str) -> None:
    """Write random walks with three decimals at most, and a day of `Bad` on a tenth of the tags each week."""
    rng = np.random.default_rng(0)
    level = 10 ** rng.uniform(0.5, 3.5, tags)
    rows, week = round(days * 1440), 7 * 1440
    zone = "Europe/Berlin" if style == "european" else "UTC"
    with path.open("wb") as file:
        for first in range(0, rows, week):
            count = min(week, rows - first)
            values = level * (1 + rng.normal(0, 0.001, (count, tags)).cumsum(axis=0))
            values = np.where(level > 100, values.round(2), values.round(3))
            values[1440:2880, rng.random(tags) < 0.1] = np.nan
            times = pl.Series("time", [START + timedelta(minutes=first + row) for row in range(count)])
            frame = pl.DataFrame(
                values, schema=[f"tag{tag}" for tag in range(tags)], orient="row", nan_to_null=True
            )
            frame = frame.insert_column(0, times.dt.convert_time_zone(zone))
            frame.write_csv(file, include_header=first == 0, null_value="Bad", **STYLES[style][0])


def lab_sheet(days: float) -> bytes:
    """Return 60 assays spread over the log."""
    times = [START + timedelta(days=day) for day in np.linspace(0.5, days - 0.1, 60)]
    return (
        pl.DataFrame({"time": times, "dxn": np.random.default_rng(1).lognormal(size=60)}).write_csv().encode()
    )


def family(service: Service) -> list[psutil.Process]:
    """Return the service's processes."""
    return [service.process, *service.process.children(recursive=True)]


def cpu_seconds(service: Service) -> float:
    """Return the processor time that the service has used, without a Postgres server's."""
    return sum(sum(each.cpu_times()[:2]) for each in family(service))


@contextmanager
def watching(service: Service) -> Iterator[Watch]:
    """Poll /predict 20 times a second, and sum the resident memory of the service and its children."""
    watch, done = Watch(), threading.Event()

    def poll() -> None:
        with httpx.Client(base_url=service.url, timeout=60, trust_env=False) as client:
            while not done.wait(0.05):
                began = time.perf_counter()
                answer = client.post("/predict", json={"model": "probe", "inputs": {"x": 1}})
                watch.latencies.append(time.perf_counter() - began)
                watch.failures += not answer.is_success
                with suppress(psutil.NoSuchProcess):
                    size = sum(each.memory_info().rss for each in family(service))
                    watch.peak_bytes = max(watch.peak_bytes, size)

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield watch
    finally:
        done.set()
        thread.join()


def measure(log: Path, days: float, style: str, folder: Path) -> str:
    """Return one line of the table."""
    command = [sys.executable, "-c", BARE.format(options=STYLES[style][1]), log, folder / "bare.parquet"]
    bare, bare_cpu = map(float, subprocess.check_output(command).split())
    with fresh_database(folder) as url:
        service = Service(folder, url)
        try:
            client = service.wait_until_up().client
            probe = "x,y\n" + "".join(f"{x % 7},{x % 7 + x / 50}\n" for x in range(30))
            form = {"name": "probe", "target": "y"}
            client.post("/models?wait=100", data=form, files={"file": probe.encode()}).raise_for_status()
            assays = client.post("/datasets", content=lab_sheet(days)).raise_for_status().json()["id"]
            with watching(service) as watch:
                began, cpu = time.perf_counter(), cpu_seconds(service)
                curl = [
                    "curl",
                    "-sS",
                    "--fail",
                    "--noproxy",
                    "*",
                    "-o",
                    folder / "answer",
                    "-F",
                    f"file=@{log}",
                ]
                target = [f"{service.url}/datasets{STYLES[style][2]}", "-w", "%header{location}"]
                process = subprocess.check_output(curl + target, text=True).rpartition("/")[2]
                upload = time.perf_counter() - began
                asked = {"process": process, "assays": assays, "target": "dxn", "window": "6h"}
                client.post("/datasets/align", json=asked).raise_for_status()
                total, cpu = time.perf_counter() - began, cpu_seconds(service) - cpu
        finally:
            service.stop()
    median, worst = np.percentile(watch.latencies, [50, 100]) * 1000
    return (
        f"| {style} | {log.stat().st_size / 1e6:,.0f} MB | {bare:.1f} s | {upload:.1f} s | "
        f"{total - upload:.1f} s | "
        f"{total / bare:.1f}× | {cpu / bare_cpu:.1f}× | {watch.peak_bytes / 1e6:,.0f} MB | "
        f"{median:.0f} ms, {worst:.0f} ms | {watch.failures} |"
    )


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--days", type=float, nargs="+", default=[36.5, 365])
    parser.add_argument("--style", choices=STYLES, nargs="+", default=list(STYLES))
    parser.add_argument("--tags", type=int, default=300)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print(
        "| Style | File | Bare | Upload | Align | Ratio | CPU ratio | Memory | /predict p50, max | Failed |"
    )
    print("|---" * 10 + "|")
    for style in arguments.style:
        for days in arguments.days:
            log = arguments.folder.absolute() / f"{style}-{days:g}-{arguments.tags}.csv"
            if not log.exists():
                write_log(log, days, arguments.tags, style)
            with tempfile.TemporaryDirectory(dir=log.parent) as folder:
                print(measure(log, days, style, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
