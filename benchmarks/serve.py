"""/predict beside general model servers, on one table of 500 rows and 13 inputs. Needs wrk.

    python -m benchmarks.serve ENVIRONMENTS [--peers mlserver bentoml litserve fastapi]

Each peer is installed under the folder ENVIRONMENTS on first use, and serves a scikit-learn KernelRidge.
softassay runs with keys, intervals, quality checks and the estimate log. Rounds alternate between the
servers, and medians are reported.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.kernel_ridge import KernelRidge

from benchmarks.load import Call, hammer, megabytes
from benchmarks.servers import peers
from tests.service.harness import Service, command
from tests.service.plant_data import body_of, fit, upload

BATCH_ROWS = 10_000
TAGS = [f"tag{at}" for at in range(13)]
MODELS = {
    "default": {"options": {}},
    "paper": {"options": {"preset": "paper"}},
    "pls-ols": {"method": "pls-ols", "options": {}},
}


def start_softassay(folder: Path, inputs: np.ndarray, target: np.ndarray) -> Service:
    """Fit the models, make a key, and start afresh, so that memory is that of a service at rest."""
    url = f"sqlite:///{folder / 'bench.db'}"
    service = Service(folder, url).wait_until_up()
    try:
        dataset = upload(
            service.client, pd.DataFrame(inputs, columns=TAGS).assign(dxn=target).to_csv(index=False)
        )
        for name, fields in MODELS.items():
            fit(service.client, name, dataset, limit=20, **fields)
    finally:
        service.stop()
    key = command("keys", "create", "--role", "plant", database_url=url).stdout.strip()
    service = Service(folder, url, child_idle_seconds=0).wait_until_up()
    service.client.headers["Authorization"] = f"Bearer {key}"
    return service


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("environments", type=Path)
    parser.add_argument("--peers", nargs="+", default=list(peers.PACKAGES), choices=peers.PACKAGES)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    inputs, target = make_friedman1(500 + BATCH_ROWS, len(TAGS), noise=1.0, random_state=0)
    rows = inputs[500:].round(5).tolist()
    named = peers.as_named(rows)
    ridge = KernelRidge(kernel="rbf", alpha=0.01, gamma=0.2).fit(inputs[:500], target[:500])

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        service = start_softassay(folder, inputs[:500], target[:500])
        stack.callback(service.stop)
        others = {}
        for name in arguments.peers:
            programs = peers.install(arguments.environments, name)
            others[name] = stack.enter_context(peers.running(name, programs, ridge, rows[:1], folder / name))

        ours = Call(
            f"{service.url}/predict", headers={"Authorization": service.client.headers["Authorization"]}
        )
        singles = {name: peer.call(rows[:1]) for name, peer in others.items()}
        for name in MODELS:
            singles[f"POST /predict, {name}"] = replace(ours, body={"model": name, "inputs": named[0]})
            assert (
                body_of(service.client.post("/predict", json={"model": name, "inputs": named[0]}))["quality"]
                == "good"
            )
        singles["POST /predict as a reading"] = replace(
            ours, body={"model": "default", "as": "reading", "inputs": named[0]}
        )
        singles["GET /predict"] = replace(ours, url=f"{ours.url}?model=default")
        batches = {name: peer.call(rows) for name, peer in others.items()}
        for name in MODELS:
            batches[f"POST /predict, {name}"] = replace(ours, body={"model": name, "rows": named})
            batches[f"/v2 infer, {name}"] = replace(
                ours, url=f"{service.url}/v2/models/{name}/versions/1/infer", body=peers.as_tensor(rows)
            )
        batches["POST /predict, default, one sensor dead"] = replace(
            ours, body={"model": "default", "rows": [row | {TAGS[-1]: None} for row in named]}
        )

        time.sleep(8)
        processes = {name: peer.process for name, peer in others.items()} | {"softassay": service.process}
        print("Idle memory, MB:", {name: round(megabytes(process)) for name, process in processes.items()})
        report("One row, 16 connections", singles, 16, 1, arguments)
        report(f"{BATCH_ROWS:,} rows, one connection", batches, 1, BATCH_ROWS, arguments)


def report(
    title: str, calls: dict[str, Call], connections: int, rows: int, arguments: argparse.Namespace
) -> None:
    rounds = [
        {name: hammer(call, arguments.seconds, connections) for name, call in calls.items()}
        for _ in range(arguments.rounds)
    ]
    rates = {name: median(each[name].rate for each in rounds) * rows for name in calls}
    best = max((name for name in arguments.peers if name != "fastapi"), key=rates.__getitem__)
    yardsticks = {f"× {name}": rates[name] for name in ("mlserver", "fastapi") if name in rates}
    yardsticks["× the best model server"] = rates[best]
    print(
        f"\n| {title} | rows/s | p99, ms | {' | '.join(yardsticks)} |\n|---{'|--:' * (2 + len(yardsticks))}|"
    )
    for name, rate in rates.items():
        p99 = median(each[name].p99_ms for each in rounds)
        ratios = " | ".join(f"{rate / other:.1f}" for other in yardsticks.values())
        print(f"| {name} | {rate:,.0f} | {p99:.1f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
