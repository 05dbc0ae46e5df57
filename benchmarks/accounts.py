"""The simulated incinerator's readings, sent afterwards, and then a year of its accounts.

    python -m benchmarks.accounts [--days 30] [--database URL]

The sensor is the demo's: a six-hour window with a memory, and a running condition. The log has a row every
five minutes, with stops and upsets, and the service's zone has summer time. The sums of the days that were
sent are copied back in time until they fill a year.
"""

import argparse
import io
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from softassay import Client
from softassay.demo import exports, incinerator
from softassay.schemas.accounts import QUARTER
from softassay.signals.durations import moment
from softassay.store import accounts
from softassay.store.database import Database
from tests.service.harness import Service


def fit_sensor(client: Client, folder: Path) -> None:
    ids = []
    for write in (exports.write_log, exports.write_assays):
        write(text := io.StringIO())
        (path := folder / "file.csv").write_text(text.getvalue(), encoding="utf-8")
        ids.append(client.upload(path)["id"])
    aligned = client.align(*ids, incinerator.TARGET, start="start", end="end", running="steam_flow > 20")
    client.fit(aligned["id"], incinerator.TARGET, name="dxn", limit=incinerator.LIMIT)
    client.call("PUT", "/models/dxn/settings", json={"flow": {"tag": "flow", "unit": "m3/h"}})


def past_log(days: int) -> pl.DataFrame:
    ages = np.arange(days * 86400, 0, -300.0)
    log = pl.DataFrame(
        incinerator.tags(exports.LOG_END - ages, upsets=True), list(incinerator.UNITS), orient="row"
    )
    times = pl.Series([moment(each) for each in time.time() // 300 * 300 - ages])
    return log.with_columns(time=times, flow=2000 * pl.col("steam_flow"))


def fill_a_year(url: str, days: int) -> None:
    end, length, database = int(time.time() // QUARTER * QUARTER), days * 86400, Database(url)
    with database.write(accounts.LOCK) as connection:
        sent = accounts.summed(connection, "dxn", "", end - length, end, QUARTER)
        for shift in range(length, 366 * 86400, length):
            copies = [each._replace(start=each.start - shift) for each in sent]
            accounts.replace(connection, "dxn", "", end - length - shift, end - shift, copies)
    database.close()


def timed(what: str, call, repeats: int = 1) -> None:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    print(
        f"{what:<34}{median(seconds):8.2f} s" + (f"  (slowest {max(seconds):.2f} s)" if repeats > 1 else "")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--database", help="An empty database. By default a new SQLite file.")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        service = Service(folder, asked.database or f"sqlite:///{folder}/bench.db", timezone="Europe/Berlin")
        try:
            client, log = Client(service.wait_until_up().url), past_log(asked.days)
            fit_sensor(client, folder)
            span = {"start": moment(time.time() - 365 * 86400).isoformat()}

            def download(route: str) -> None:
                service.client.get(f"/models/dxn/{route}/csv", params=span).raise_for_status()

            timed(f"Feed {log.height:,} readings", lambda: client.feed(log))
            before = sum(sum(child.cpu_times()[:2]) for child in service.working_children())
            timed("Recompute them", lambda: client.summary("dxn", "year", wait=3600, **span))
            after = sum(sum(child.cpu_times()[:2]) for child in service.working_children())
            print(f"{'  in processor time':<34}{after - before:8.2f} s")
            fill_a_year(service.database_url, asked.days)
            for period in ("day", "month"):
                timed(f"A year by {period}s", lambda period=period: client.summary("dxn", period, **span), 9)
            before = sum(service.process.cpu_times()[:2])
            for _ in range(10):
                client.summary("dxn", **span)
            after = sum(service.process.cpu_times()[:2])
            print(f"{'  by days, in processor time':<34}{(after - before) / 10:8.2f} s")
            timed("A year by days, as CSV", lambda: download("summary"), 3)
            timed("The log of estimates, as CSV", lambda: download("estimates"), 3)
            overall = client.summary("dxn", **span)["overall"]
            print(f"{overall['covered_hours']:,.0f} of {overall['hours']:,.0f} hours are covered.")
        finally:
            service.stop()


if __name__ == "__main__":
    main()
