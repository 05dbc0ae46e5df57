"""The default sensor as a plant would meet it: a first fit on 40 assays, and then results that arrive late.

    python -m benchmarks.forward DATA

Each process is replayed by the service's own backtest. The refinery has real assays. Elsewhere an analyser's
column is taken out of the log, and its mean over a window stands for an assay now and then.
"""

import argparse
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import polars as pl

from tests.service.harness import Service
from tests.service.plant_data import body_of, upload

FIRST = 40
START = datetime(2020, 1, 1, tzinfo=UTC)


class Process(NamedTuple):
    """The files of a log and a lab sheet, and in hours a sample's window and the time between two."""

    log: bytes
    lab: bytes
    window: float
    spacing: float


def sampled(table: pl.DataFrame, step: float, rows: int, every: int) -> Process:
    """Assay the last column over so many `rows`, once in `every`. Rows lie `step` hours apart."""
    times = pl.Series("time", [START + timedelta(hours=step * at) for at in range(len(table))])
    means = table[:, -1].rolling_mean(rows).shift(1).alias("y")
    lab = pl.DataFrame([times, means]).gather_every(every, offset=every).drop_nulls()
    log = table[:, :-1].insert_column(0, times)
    return Process(log.write_csv().encode(), lab.write_csv().encode(), step * rows, step * every)


def processes(data: Path) -> dict[str, Process]:
    """Read the processes."""

    def table(name: str, *drop: str) -> pl.DataFrame:
        return pl.read_csv(data / "regression" / f"{name}.csv", infer_schema_length=None).drop(drop)

    def refinery(name: str, spacing: float) -> Process:
        log, lab = ((data / "plant" / name.format(kind)).read_bytes() for kind in ("process", "lab"))
        return Process(log, lab, 6, spacing)

    return {
        "Debutanizer": sampled(table("debutanizer"), 0.25, 1, 16),
        "Kamyr digester": sampled(table("kamyr_digester", "Observation"), 1, 1, 2),
        "Gas turbine NOx": sampled(table("gas_turbine_nox", "year"), 1, 6, 240),
        "Refinery olefins": refinery("refinery_olefins_{}.csv", 72),
        "Refinery end point": refinery("refinery_endpoint_{}.xlsx", 168),
    }


def backtest(client: httpx.Client, process: Process) -> Any:
    """Align the files and replay them. Each result arrives after the next sample has been taken."""
    sheet = body_of(client.post("/datasets", content=process.lab), 201)
    target = next(each["name"] for each in sheet["columns"] if each["kind"] == "number")
    end = [each["name"] for each in sheet["columns"] if each["kind"] == "time"][-1]
    files = {"process": upload(client, process.log), "assays": sheet["id"], "end": end}
    alignment = files | {"target": target, "window": f"{process.window * 60:.0f}m"}
    dataset = body_of(client.post("/datasets/align", json=alignment), 201)["id"]
    plan = {"dataset": dataset, "target": target, "first": FIRST, "lab_delay": f"{process.spacing * 90:.0f}m"}
    return body_of(client.post("/backtests?wait=600", json=plan, timeout=700), 201)


def row(name: str, found: Any) -> str:
    """Give each error over that of the best yardstick, and how `auto` and `fixed` judged themselves."""
    policies, best = found["policies"], min(each["rmse"] for each in found["baselines"].values())
    cells = [f"{policies[each]['rmse'] / best:.2f}" for each in ("auto", "bias", "fixed")]
    shares = [policies[each][key] for each in ("auto", "fixed") for key in ("good", "covered_when_good")]
    cells += ["" if share is None else f"{share:.0%}" for share in shares]
    return f"| {name} | {found['scored']} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    replays = processes(parser.parse_args().data)
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Path(folder), f"sqlite:///{Path(folder, 'bench.db')}").wait_until_up()
        try:
            print("| Process | Scored | `auto` | `bias` | `fixed` ", end="")
            print("| Good under `auto` | Covered | Good under `fixed` | Covered |")
            print("|---" + "|--:" * 8 + "|")
            for name, process in replays.items():
                print(row(name, backtest(service.client, process)), flush=True)
        finally:
            service.stop()


if __name__ == "__main__":
    main()
