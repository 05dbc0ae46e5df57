"""Fit times beside a grid search and himalaya, which both search the paper's 14 × 17 grid.

    python -m benchmarks.fit DATA [--rows 60 250 500 1000 2000] [--table gas_turbine_nox | --tags 38]

DATA holds regression/NAME.csv, with its target last. Rows are drawn at random, and every fit gets z-scores.
`--tags` simulates a table of so many independent inputs. `--one-core` counts processor time on one thread,
which other work on the machine hardly disturbs.
"""

import argparse
import time
import timeit
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from himalaya.kernel_ridge import KernelRidgeCV
from joblib import parallel_config
from sklearn.datasets import make_friedman1
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks.honesty import samples_of
from softassay_models import AMLSENRegressor
from softassay_models.amlsen.paper.fitting import PENALTIES, WIDTHS
from softassay_models.arrays import Matrix, Vector
from softassay_models.sensor.fitting import fit_sensor

GRID = {"alpha": 1 / np.array(PENALTIES), "gamma": 1 / np.array(WIDTHS)}


def read_table(folder: Path, name: str) -> Matrix:
    """Return a table's complete numeric rows, shuffled, without the gas turbine's `year`."""
    frame = pd.read_csv(folder / "regression" / f"{name}.csv").drop(columns="year", errors="ignore")
    return np.asarray(frame.select_dtypes("number").dropna().sample(frac=1, random_state=1), dtype=np.float64)


def seconds(work: Callable[[], object], repeat: int = 1, one_core: bool = False) -> float:
    """Return the wall-clock time of the quickest run, as threads and worker processes share the work."""
    if one_core:
        with threadpool_limits(1), parallel_config("sequential"):
            return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat))
    return min(timeit.repeat(work, number=1, repeat=repeat))


def megabytes(work: Callable[[], object]) -> float:
    """Return the most memory that the work's arrays and objects held at once."""
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def grid_search(inputs: Matrix, target: Vector) -> None:
    GridSearchCV(KernelRidge(kernel="rbf"), GRID, cv=5, n_jobs=-1).fit(inputs, target)


def himalaya(inputs: Matrix, target: Vector) -> None:
    with threadpool_limits(1):  # with more, numpy's and scipy's BLAS threads fight, and it is slower
        for gamma in GRID["gamma"]:
            KernelRidgeCV(GRID["alpha"], "rbf", {"gamma": gamma}, cv=5).fit(inputs, target)


def job(inputs: Matrix, target: Vector) -> None:
    """Fit as the service does, with the validation, the intervals and the envelope."""
    fit_sensor(samples_of(inputs, target))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[60, 250, 500, 1000, 2000])
    parser.add_argument("--table", default="gas_turbine_nox")
    parser.add_argument("--tags", type=int)
    parser.add_argument("--one-core", action="store_true")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="himalaya")
    if arguments.tags:
        table = np.column_stack(
            make_friedman1(max(arguments.rows), arguments.tags, noise=1.0, random_state=0)
        )
    else:
        table = read_table(arguments.data, arguments.table)
    fits = [grid_search, himalaya, AMLSENRegressor(preset="paper").fit, AMLSENRegressor().fit, job]
    for fit in fits:  # starts the peers' workers, and loads every library
        fit(scale(table[:20, :-1]), table[:20, -1])

    print(
        "| Rows | Grid search | himalaya | Paper preset | Over the faster peer | Memory "
        "| Default preset | With its validation | Over the grid search |"
    )
    print("|--:" * 9 + "|")
    for rows in arguments.rows:
        works = [partial(fit, scale(table[:rows, :-1]), table[:rows, -1]) for fit in fits]
        repeats = (1, 3 if rows <= 250 else 1, 5 if rows <= 500 else 2, 1, 1)
        grid, other, paper, default, whole = (
            seconds(work, each, arguments.one_core) for work, each in zip(works, repeats, strict=True)
        )
        print(
            f"| {len(table[:rows]):,} | {grid:.3g} s | {other:.3g} s | {paper:.3g} s "
            f"| {min(grid, other) / paper:.1f}× | {megabytes(works[2]):.0f} MB "
            f"| {default:.3g} s | {whole:.3g} s | {grid / whole:.1f}× |",
            flush=True,
        )


if __name__ == "__main__":
    main()
