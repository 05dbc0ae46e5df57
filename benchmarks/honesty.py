"""Do the figures that a sensor reports hold on rows that it never saw?

    python -m benchmarks.honesty DATA [--method pls-ols] [--preset paper]

DATA holds regression/NAME.csv, each with its target last. A table is cut five ways, and each fifth tests
a sensor fitted to the rest. Then sensors are fitted to noise and to unrelated random walks, where none should
claim skill. Tables in time are left to `benchmarks.forward`.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.folds import thinned
from softassay_models.samples import Label, Samples, Tag
from softassay_models.sensor import catalog
from softassay_models.sensor.fitted import Sensor
from softassay_models.sensor.fitting import fit_sensor

TEST_ROWS = 500
NOISE_SEEDS, WALK_SEEDS = 20, 40


class Table(NamedTuple):
    """Training rows are thinned to `train_rows`, as sparse assays are. A `timed` table is cut in order."""

    name: str
    train_rows: int = 1000
    drop: tuple[str, ...] = ()
    timed: bool = False


DIOXIN = Table("dioxin_denmark", drop=("OBSERV",))
TABLES = (
    Table("boston", 253),
    Table("concrete", 300),
    Table("chem_proc_yield"),
    Table("tecator_fat"),
    Table("gasoline_nir"),
    Table("ldpe"),
    Table("gas_turbine_nox", 200, ("year",)),
    Table("kamyr_digester", drop=("Observation",), timed=True),
    Table("distillation_tower", 100, ("Date",), timed=True),
    Table("debutanizer", 200, timed=True),
)


def samples_of(
    values: Matrix, target: Vector, times: Vector | None = None, labels: tuple[Label, ...] | None = None
) -> Samples:
    """Name the columns of a numeric table."""
    return Samples(
        tuple(Tag(f"tag {at}") for at in range(values.shape[1])), values, target, labels, times=times
    )


def cuts(table: Table, frame: pd.DataFrame) -> Iterator[tuple[Indices, Indices]]:
    """Yield each fifth's training rows and test rows."""
    if table == DIOXIN:
        yield from GroupKFold(5, shuffle=True, random_state=1).split(frame, groups=frame["OBSERV"] // 10)
        return
    for train, test in (KFold(5) if table.timed else KFold(5, shuffle=True, random_state=1)).split(frame):
        yield train[thinned(len(train), table.train_rows)], test[thinned(len(test), TEST_ROWS)]


def trials(table: Table, folder: Path, fit: Callable[[Samples], Sensor]) -> Iterator[pd.DataFrame]:
    """Yield one frame for each fifth, with a line for each test row."""
    frame = pd.read_csv(folder / "regression" / f"{table.name}.csv")
    frame = frame.dropna(subset=frame.columns[-1])
    columns = frame.drop(columns=list(table.drop))
    texts = {name: pd.Categorical(columns[name]) for name in columns.select_dtypes(exclude="number")}
    tags = tuple(
        Tag(name, None, tuple(texts[name].categories) if name in texts else None) for name in columns
    )
    cells = columns.assign(
        **{name: np.where(each.isna(), np.nan, each.codes) for name, each in texts.items()}
    ).to_numpy(float)
    for train, test in cuts(table, frame):
        sensor = fit(Samples(tags[:-1], cells[train, :-1], cells[train, -1]))
        runtime, values, target = sensor.runtime(), cells[test, :-1], cells[test, -1]
        answer = runtime.assess(values)
        key = int((sensor.importance * [not tag.categories for tag in sensor.tags]).argmax())
        known = cells[train, key]
        side = np.arange(len(test)) % 2
        far = 6 * np.nanstd(known)
        values[:, key] = np.where(side, np.nanmax(known) + far, np.nanmin(known) - far)
        yield pd.DataFrame(
            {
                "reported": np.square(sensor.validation.rmse),
                "found": (target - answer.value) ** 2,
                "covered": (answer.lower <= target) & (target <= answer.upper),
                "outside": answer.outside,
                "gross flagged": runtime.assess(values).blame[:, key],
                "skill": sensor.skill,
            }
        )


def report_tables(folder: Path, fit: Callable[[Samples], Sensor]) -> None:
    """Print a line for each table, and for the tables with random folds together."""
    tables = [table for table in (*TABLES, DIOXIN) if not table.timed]
    lines = {table.name: pd.concat(trials(table, folder, fit)).astype(float) for table in tables}
    summary = pd.DataFrame({name: each.mean() for name, each in lines.items()}).T
    summary.insert(0, "reported / test RMSE", np.sqrt(summary.pop("reported") / summary.pop("found")))
    shuffled = [table.name for table in TABLES if not table.timed]
    overall = pd.concat(lines[name] for name in shuffled).mean()
    overall["reported / test RMSE"] = np.exp(np.log(summary.loc[shuffled, "reported / test RMSE"]).mean())
    summary.loc["all with random folds"] = overall
    print(summary.round(3).to_string(), flush=True)


def report_noise(fit: Callable[[Samples], Sensor], classifies: bool) -> None:
    """Print how often pure noise is granted skill."""
    rng = np.random.default_rng(0)
    for rows, tags in ((30, 10), (60, 120)):
        noise = rng.normal(size=(NOISE_SEEDS, rows, tags + 1))
        skilled = sum(fit(samples_of(each[:, 1:], each[:, 0])).skill for each in noise)
        print(f"noise, {rows} × {tags}: skill in {skilled} of {NOISE_SEEDS}", flush=True)
    for steps in (40, 100):
        walks, days = rng.normal(size=(WALK_SEEDS, steps, 11)).cumsum(axis=1), 86400.0 * np.arange(steps)
        skilled = sum(fit(samples_of(each[:, 1:], each[:, 0], days)).skill for each in walks)
        print(f"random walks, {steps} × 10: skill in {skilled} of {WALK_SEEDS}", flush=True)
    if classifies:
        found = [
            fit(samples_of(each[:, 1:], np.arange(rows) % 2.0, labels=(0, 1))).validation for each in noise
        ]
        accuracy, skilled = np.mean([each.accuracy for each in found]), sum(each.skill for each in found)
        print(f"two labels, {rows} × {tags}: accuracy {accuracy:.3f}, skill in {skilled} of {NOISE_SEEDS}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", choices=catalog.METHODS, default=catalog.DEFAULT_METHOD)
    parser.add_argument("--preset", choices=catalog.PRESETS, default="default")
    arguments = parser.parse_args()
    fit = partial(fit_sensor, method=arguments.method, options={"preset": arguments.preset})
    report_tables(arguments.data, fit)
    report_noise(fit, "classification" in catalog.METHODS[arguments.method].estimators)


if __name__ == "__main__":
    main()
