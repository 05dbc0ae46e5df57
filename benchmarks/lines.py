"""What sister lines and long-term samplers are worth, through a running service, with the defaults.

python -m benchmarks.lines DATA [lines] [long]
"""

import io
import sys
import tempfile
import uuid
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from softassay import Client
from softassay.demo import exports, incinerator
from softassay.demo.incinerator import DAY, HOUR, MINUTE
from tests.service.harness import Service

SEEDS = range(10)


def fitted(client: Client, dataset: str, target: str, **fields: object) -> str:
    return client.fit(dataset, target, name=f"m{uuid.uuid4().hex[:8]}", **fields)["name"]


def rmse(client: Client, model: str, dataset: str) -> float:
    return client.call("POST", f"/models/{model}/versions/1/score", json={"dataset": dataset}, patient=True)[
        "rmse"
    ]


def pooled_over_alone(client: Client, turbine: pl.DataFrame, seed: int, related: bool) -> float:
    """Three years stand for three lines, with 40, 40 and 5 assays. Unrelated sisters get made-up results."""
    years = turbine["year"].unique().sort().sample(3, seed=seed, shuffle=True)
    lines = [turbine.filter(year=year).sample(540, seed=seed, shuffle=True) for year in years]
    sisters = [each.head(40) for each in lines[:2]]
    if not related:
        tags, random = turbine.drop("year", "NOX").columns, np.random.default_rng(seed)
        mean, spread = turbine[tags].mean().to_numpy(), turbine[tags].std().to_numpy()
        for at, each in enumerate(sisters):
            effect = ((each[tags].to_numpy() - mean) / spread) @ random.normal(size=len(tags))
            sisters[at] = each.with_columns(
                NOX=65 + 11 * (effect - effect.mean()) / effect.std() + random.normal(0, 2, 40)
            )
    own, test = lines[2].head(5), client.upload(lines[2].tail(500))["id"]
    pooled = fitted(client, client.upload(pl.concat([*sisters, own]))["id"], "NOX", line="year")
    alone = fitted(client, client.upload(own.drop("year"))["id"], "NOX")
    return rmse(client, pooled, test) / rmse(client, alone, test)


def unseen_plants(client: Client, denmark: pl.DataFrame) -> Counter[str]:
    qualities: Counter[str] = Counter()
    for plant in denmark["PLANT"].unique():
        others = client.upload(denmark.filter(pl.col("PLANT") != plant))["id"]
        model = fitted(client, others, "DIOX", line="PLANT", exclude=["OBSERV"])
        qualities.update(each["quality"] for each in client.predict_rows(model, denmark.filter(PLANT=plant)))
    return qualities


def stamps(seconds: np.ndarray) -> pl.Series:
    return pl.from_epoch(pl.Series(seconds.astype(np.int64)), "s").dt.replace_time_zone("UTC")


def windows_over_means(client: Client, seed: int, power: float) -> float:
    """A year of fortnightly cartridges and six short tests, scored on the next 60 days' six-hour means.

    The simulated plant's dioxin is raised to a `power`, which makes it swing more widely.
    """
    first, short = exports.LOG_END - (seed + 1) * 431 * DAY, 6 * HOUR
    times = np.arange(first - 9 * DAY, first + 425 * DAY, 20 * MINUTE)
    log = pl.DataFrame(incinerator.tags(times), list(incinerator.UNITS)).with_columns(time=stamps(times))
    process = client.upload(log)["id"]

    def true_mean(start: float, end: float) -> float:
        return float(np.mean((incinerator.dioxin(np.arange(start, end, 30 * MINUTE)) / 0.05) ** power) * 0.05)

    def aligned(starts: np.ndarray, ends: np.ndarray, results: np.ndarray) -> str:
        sheet = client.upload(pl.DataFrame({"start": stamps(starts), "end": stamps(ends), "dxn": results}))
        return client.align(process, sheet["id"], "dxn", start="start", end="end")["id"]

    starts = first + np.append(np.arange(26) * 14 * DAY, np.arange(6) * 61 * DAY + 20 * DAY + 8 * HOUR)
    ends = starts + np.repeat([14 * DAY, short], [26, 6])
    dataset = aligned(
        starts,
        ends,
        list(map(true_mean, starts, ends)) * np.random.default_rng(seed).lognormal(0, 0.08, len(starts)),
    )
    later = first + 364 * DAY + np.arange(240) * short
    test = aligned(later, later + short, np.array(list(map(true_mean, later, later + short))))

    def as_table(dataset: str) -> str:
        with client.stream("GET", f"/datasets/{dataset}/csv") as response:
            return client.upload(pl.read_csv(io.BytesIO(response.read())).drop("start", "coverage"))["id"]

    # Both are scored on the six-hour means alone, so that the memory of one gives it no edge.
    means, test = as_table(dataset), as_table(test)
    return rmse(client, fitted(client, dataset, "dxn"), test) / rmse(
        client, fitted(client, means, "dxn"), test
    )


def report(title: str, ratios: list[float]) -> None:
    print(
        f"{title}: {np.exp(np.log(ratios).mean()):.2f} ({min(ratios):.2f} to {max(ratios):.2f})", flush=True
    )


def main(data: Path, only: Sequence[str]) -> None:
    turbine, denmark = (
        pl.read_csv(data / f"regression/{name}.csv", infer_schema_length=None)
        for name in ("gas_turbine_nox", "dioxin_denmark")
    )
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Path(folder), f"sqlite:///{folder}/softassay.db")
        try:
            with Client(service.wait_until_up().url) as client:
                if "lines" in only:
                    for title, related in (("Sister lines", True), ("Unrelated lines", False)):
                        report(title, [pooled_over_alone(client, turbine, seed, related) for seed in SEEDS])
                    print(
                        "On a Danish plant that was left out:",
                        dict(unseen_plants(client, denmark)),
                        flush=True,
                    )
                for power in (2.5, 1.0) if "long" in only else ():
                    report(
                        f"Long assays, power {power}",
                        [windows_over_means(client, seed, power) for seed in SEEDS[:5]],
                    )
        finally:
            service.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ("lines", "long"))
