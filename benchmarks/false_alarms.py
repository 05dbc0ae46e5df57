"""How much of a log's time is `good`, and why the rest is not.

    python -m benchmarks.false_alarms DATA

Each sensor is fitted with the defaults, and a log is replayed through it. The simulated one gets 60 days that
it has not seen; the refinery's get their own logs, which hold stops and failed instruments too.
"""

import argparse
import io
import re
import tempfile
from collections import Counter
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from softassay.demo import exports, incinerator
from tests.service.harness import Service
from tests.service.plant_data import body_of, fit


def simulated() -> tuple[bytes, bytes, bytes]:
    """Return the tutorial's log and lab sheet, and a later log."""
    files = io.StringIO(), io.StringIO()
    exports.write_log(files[0])
    exports.write_assays(files[1])
    times = exports.LOG_END + np.arange(0, 60 * incinerator.DAY, 300)
    later = pl.DataFrame(incinerator.tags(times), schema=list(incinerator.UNITS))
    later = later.with_columns(time=pl.from_epoch(pl.Series(times.astype(np.int64))))
    return files[0].getvalue().encode(), files[1].getvalue().encode(), later.write_csv().encode()


def measure(client: httpx.Client, name: str, log: bytes, lab: bytes, replayed: bytes) -> str:
    """Fit, replay, and return a row of the table."""
    process, assays = (body_of(client.post("/datasets", content=each), 201) for each in (log, lab))
    target = next(each["name"] for each in assays["columns"] if each["kind"] == "number")
    end = [each["name"] for each in assays["columns"] if each["kind"] == "time"][-1]
    request = {"process": process["id"], "assays": assays["id"], "target": target, "end": end, "window": "6h"}
    fit(
        client,
        name,
        body_of(client.post("/datasets/align", json=request), 201)["id"],
        target=target,
        options={},
    )
    rows = pl.read_csv(client.post(f"/predict/file?model={name}&as=log&every=3h", content=replayed).content)
    codes = Counter(
        code for text in rows["reasons"].drop_nulls() for code in re.findall(r"(?:^|; )(\w+)", text)
    )
    reasons = ", ".join(f"{code} {count / len(rows):.1%}" for code, count in codes.most_common())
    return f"| {name} | {(rows['quality'] == 'good').mean():.1%} | {reasons} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    plant = parser.parse_args().data / "plant"
    logs = {"simulated": simulated()}
    for name, suffix in (("olefins", "csv"), ("endpoint", "xlsx")):
        log, lab = ((plant / f"refinery_{name}_{kind}.{suffix}").read_bytes() for kind in ("process", "lab"))
        logs[name] = log, lab, log
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Path(folder), f"sqlite:///{Path(folder, 'bench.db')}").wait_until_up()
        try:
            print("| Log | Good | Reasons |\n|---|--:|---|")
            for name, files in logs.items():
                print(measure(service.client, name, *files), flush=True)
        finally:
            service.stop()


if __name__ == "__main__":
    main()
