"""The PLS-OLS fit beside the same pipeline from scikit-learn parts, and its predictor beside AMLSEN's.

    python -m benchmarks.pls_ols_speed DATA [--only fit predict large]

DATA holds classification/ionosphere.csv. The peer standardises, grid-searches PLSRegression over the same
component counts and five folds, and stacks three MLPClassifiers of the same hidden size. All times are
processor time on one thread.
"""

import argparse
import time
import timeit
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from softassay_models import AMLSENRegressor, PLSOLSClassifier, PLSOLSRegressor
from softassay_models.arrays import Indices, Matrix
from softassay_models.numerics.threads import one_blas_thread
from softassay_models.pls_ols.networks.perceptron import gao_hidden_size
from softassay_models.pls_ols.reduction import MAX_COMPONENTS

Classify = Callable[[Matrix], Indices]


def fit_peer(solver: str, inputs: Matrix, labels: Indices) -> Classify:
    """Fit the pipeline from scikit-learn parts. It fits PLS once before stacking, which saves it time."""
    scaler = StandardScaler().fit(inputs)
    standard = scaler.transform(inputs)
    grid = {"n_components": range(1, 1 + min(MAX_COMPONENTS, inputs.shape[1], len(inputs) * 4 // 5 - 1))}
    search = GridSearchCV(PLSRegression(), grid, scoring="neg_mean_squared_error", cv=KFold(5))
    pls = search.fit(standard, labels).best_estimator_
    hidden = (gao_hidden_size(pls.n_components, 1),)
    members = [(f"mlp{at}", MLPClassifier(hidden, "tanh", solver=solver, random_state=at)) for at in range(3)]
    stack = StackingClassifier(members, cv=5).fit(pls.transform(standard), labels)
    return lambda rows: stack.predict(pls.transform(scaler.transform(rows)))


def fit_ours(preset: str, inputs: Matrix, labels: Indices) -> Classify:
    return PLSOLSClassifier(preset).fit(inputs, labels).predict


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """Return the least time of several runs, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def compare_fits(data: Path) -> None:
    radar = pd.read_csv(data / "classification" / "ionosphere.csv")
    ionosphere = radar.iloc[:, :-1].to_numpy(float), pd.factorize(radar.iloc[:, -1])[0]
    synthetic = make_classification(7000, 34, n_informative=8, n_redundant=12, random_state=1)
    fits = {
        "paper": partial(fit_ours, "paper"),
        "default": partial(fit_ours, "default"),
        "peer, Adam": partial(fit_peer, "adam"),
        "peer, L-BFGS": partial(fit_peer, "lbfgs"),
    }
    print("\n| Seconds (accuracy on other rows) |", " | ".join(fits), "| faster peer ÷ paper |")
    print("|---|" + "--:|" * (len(fits) + 1))
    for name, (inputs, labels), sizes in (
        ("ionosphere", ionosphere, (40, 350)),
        ("synthetic", synthetic, (40, 350, 5000)),
    ):
        for rows in sizes:
            seconds, cells = [], []
            for fit in fits.values():
                took, classify = timed(partial(fit, inputs[:rows], labels[:rows]), 2 if rows < 1000 else 1)
                accuracy = np.mean(classify(inputs[rows:]) == labels[rows:])
                seconds.append(took)
                cells.append(f"{took:.3f}" + (f" ({accuracy:.2f})" if len(labels) - rows > 100 else ""))
            ratio = min(seconds[2:]) / seconds[0]
            print(f"| {name}, {rows:,} × 34 |", " | ".join(cells), f"| {ratio:.1f} |", flush=True)


def compare_predictors() -> None:
    inputs, target = make_friedman1(501, 13, noise=1.0, random_state=0)
    tasks = {AMLSENRegressor: target, PLSOLSRegressor: target, PLSOLSClassifier: target > np.median(target)}
    print("\n| One row, µs (fitted to 500 × 13) | paper | default |\n|---|--:|--:|")
    for kind, values in tasks.items():
        cells = []
        for preset in ("paper", "default"):
            call = partial(kind(preset).fit(inputs[1:], values[1:]).predictor_.predict, inputs[:1])
            cells.append(
                f"{min(timeit.repeat(call, timer=time.process_time, number=200, repeat=20)) / 200 * 1e6:.1f}"
            )
        print(f"| {kind.__name__} |", " | ".join(cells), "|", flush=True)


def grow() -> None:
    inputs, target = make_friedman1(100_000, 13, noise=1.0, random_state=0)
    print("\n| Default regressor, 13 inputs | seconds | peak MB |\n|---|--:|--:|")
    for rows in (60, 1000, 10_000, 100_000):
        fit = partial(PLSOLSRegressor().fit, inputs[:rows], target[:rows])
        seconds, _ = timed(fit, 1)
        tracemalloc.start()
        fit()
        print(
            f"| {rows:,} rows | {seconds:.2f} | {tracemalloc.get_traced_memory()[1] / 2**20:.0f} |",
            flush=True,
        )
        tracemalloc.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=["fit", "predict", "large"])
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")  # the peer's networks seldom converge in 200 epochs
    parts = {"fit": partial(compare_fits, arguments.data), "predict": compare_predictors, "large": grow}
    with one_blas_thread():
        for name in arguments.only or parts:
            parts[name]()


if __name__ == "__main__":
    main()
