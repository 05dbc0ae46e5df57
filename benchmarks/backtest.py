"""What a backtest costs beside a fit job on the same data, through a running service.

python -m benchmarks.backtest [--assays 150] [--tags 30] [--rounds 3]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

from tests.service.harness import Service
from tests.service.plant_data import body_of, upload

ROWS_A_DAY, WINDOW_ROWS, DAYS_BEFORE = 288, 72, 9


def plant(assays: int, tags: int) -> tuple[str, str]:
    """Return a five-minute log of tags that follow six slow causes, and a six-hour assay for each day."""
    random, rows = np.random.default_rng(0), (assays + DAYS_BEFORE) * ROWS_A_DAY
    causes = lfilter([0.14], [1, -0.99], random.normal(size=(rows, 6)), axis=0)
    log = causes @ random.normal(size=(6, tags)) + 0.3 * random.normal(size=(rows, tags))
    times = pl.from_epoch(pl.Series("time", 1_700_000_000 + 300 * np.arange(rows)))
    ends = (DAYS_BEFORE + np.arange(assays)) * ROWS_A_DAY
    now, before = (
        np.array([log[end - WINDOW_ROWS : end, tag].mean() for end in ends - tag * WINDOW_ROWS])
        for tag in (0, 1)
    )
    results = 10 + now + np.tanh(before) + 0.2 * random.normal(size=assays)
    sheet = pl.DataFrame({"time": times[ends], "dxn": results})
    return pl.DataFrame(50 + log.round(3)).with_columns(times).write_csv(float_precision=3), sheet.write_csv()


def cost(service: Service, route: str, asked: dict[str, object]) -> tuple[float, float]:
    """Run one job, and return its seconds on the clock and on the processor."""

    def clocks() -> np.ndarray:
        processes = [service.process, *service.process.children(recursive=True)]
        return np.array([time.perf_counter(), sum(sum(each.cpu_times()[:4]) for each in processes)])

    before = clocks()
    body_of(service.client.post(route, params={"wait": 3600}, json=asked, timeout=3600), 201)
    return tuple(clocks() - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("assays", 150), ("tags", 30), ("rounds", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Path(folder), f"sqlite:///{folder}/bench.db", child_niceness=0)
        try:
            client = service.wait_until_up().client
            log, sheet = (upload(client, each) for each in plant(asked.assays, asked.tags))
            alignment = {"process": log, "assays": sheet, "target": "dxn", "window": "6h"}
            fit = {
                "dataset": body_of(client.post("/datasets/align", json=alignment), 201)["id"],
                "target": "dxn",
            }
            jobs = [("/models", fit), ("/backtests", fit | {"first": 40, "lab_delay": "36h"})]
            cost(service, *jobs[0])  # the first job of a service also loads the estimators
            fits, tests = np.median(
                [[cost(service, *job) for job in jobs] for _ in range(asked.rounds)], axis=0
            )
            for clock, one, other in zip(("Elapsed", "Processor"), fits, tests, strict=True):
                print(f"{clock:<10} fit {one:.2f} s, backtest {other:.2f} s: {other / one:.1f} fits")
        finally:
            service.stop()


if __name__ == "__main__":
    main()
