"""The AMLSEN-LSSVM paper's experiments on one data set. Every choice is made on the training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.papers import comparators
from softassay_models import AMLSENRegressor
from softassay_models.amlsen.fusion import inverse_variance_weights
from softassay_models.amlsen.layers import fuse_penalties, rmse
from softassay_models.amlsen.paper.fitting import PENALTIES, WIDTHS
from softassay_models.arrays import Matrix, Vector
from softassay_models.ensemble.pool import Candidate, Pool
from softassay_models.ensemble.tradeoff import choose
from softassay_models.numerics.scaling import Scaler

SEEDS = 10
TRADEOFFS = (0.1, 0.3, 0.5, 0.7, 1.0)
SINGLE, FIRST, FIRST_ALL = "Best single LSSVM", "Best first-layer ensemble", "All RPs at that KP"
SECOND, CHOSEN, SECOND_ALL = (
    "Best second-layer ensemble",
    "Second layer at λ = 0.5",
    "All first-layer ensembles",
)
DEFAULT = "softassay's default preset"
RIVALS = ("PLS", "KPLS", "GASEN-BPNN", "GASEN-LSSVM")


@dataclass(frozen=True)
class Outcome:
    """A method's estimates for the test rows (rows × runs), and the setting that it chose."""

    estimates: Matrix
    setting: str = ""


@dataclass(frozen=True)
class Study:
    """`by_width` and `by_size` hold test RMSEs, apart from the column `held_out`."""

    truth: Vector
    by_width: pd.DataFrame
    by_size: pd.DataFrame
    candidates: tuple[Candidate, ...]
    outcomes: dict[str, Outcome]

    def errors(self, method: str) -> Vector:
        """Return the test RMSE of each run."""
        return rmse(self.outcomes[method].estimates.reshape(len(self.truth), -1) - self.truth[:, None])


def run(table: pd.DataFrame, hidden: int) -> Study:
    """Train on rows 1, 3, 5, … and test on the others. `hidden` is the size of GASEN's BP networks."""
    values = table.to_numpy(float)
    known, unseen, truth = values[::2], values[1::2], values[1::2, -1]
    scaler = Scaler.fit(known)
    standard, test = scaler.transform(known), scaler.transform(unseen)[:, :-1]
    data = (standard[:, :-1], standard[:, -1], test)

    def restore(estimates: Matrix) -> Matrix:
        return estimates * scaler.spread[-1] + scaler.mean[-1]

    def score(estimates: Vector) -> float:
        return float(rmse(estimates - truth))

    by_width, first_layer, width, penalty = _first_layer(data, restore, score)
    pool = AMLSENRegressor(preset="paper").fit(known[:, :-1], known[:, -1]).pool_
    by_size, second_layer = _second_layer(pool, unseen[:, :-1], score)
    linear, count = comparators.pls(*data)
    curved, kernel_count = comparators.kernel_pls(*data, width)
    outcomes = first_layer | second_layer
    outcomes["PLS"] = Outcome(restore(linear), f"{count} components")
    outcomes["KPLS"] = Outcome(restore(curved), f"KP {width:g}, {kernel_count} components")
    for name, learner, setting in (
        ("GASEN-BPNN", comparators.bp_learner(hidden), f"{test.shape[1]}-{hidden}-1"),
        ("GASEN-LSSVM", comparators.lssvm_learner(width, penalty), outcomes[SINGLE].setting),
    ):
        runs = map(partial(comparators.gasen, learner, *data), range(SEEDS))
        outcomes[name] = Outcome(restore(np.column_stack(list(runs))), setting)
    outcomes[DEFAULT] = Outcome(AMLSENRegressor().fit(known[:, :-1], known[:, -1]).predict(unseen[:, :-1]))
    return Study(truth, by_width, by_size, pool.candidates, outcomes)


def _first_layer(
    data: tuple[Matrix, Vector, Matrix], restore: Callable[[Matrix], Matrix], score: Callable[[Vector], float]
) -> tuple[pd.DataFrame, dict[str, Outcome], float, float]:
    """Return the table by KP, the outcomes drawn from it, and the best single model's KP and RP."""
    rows, models, singles, selective, everything = [], [], [], [], []
    for width in WIDTHS:
        estimates, errors = comparators.lssvms(*data, width, np.array(PENALTIES))
        estimates, model = restore(estimates), fuse_penalties(errors)
        best = int(model.penalty_rmse.argmin())
        models.append(model)
        singles.append(estimates[:, best])
        selective.append(estimates @ model.weights)
        everything.append(estimates @ inverse_variance_weights(errors))
        scores = [score(each[-1]) for each in (singles, selective, everything)]
        rows.append((PENALTIES[best], len(model.chosen), *scores))
    table = pd.DataFrame(rows, WIDTHS, ["penalty", "size", "single", "selective", "all"])
    errors = np.column_stack([model.errors for model in models])
    single, fused = int(np.argmin([model.penalty_rmse.min() for model in models])), int(rmse(errors).argmin())
    width, penalty = WIDTHS[single], rows[single][0]
    outcomes = {
        SINGLE: Outcome(singles[single], f"KP {width:g}, RP {penalty:g}"),
        FIRST: Outcome(selective[fused], f"KP {WIDTHS[fused]:g}, {rows[fused][1]} RPs"),
        FIRST_ALL: Outcome(everything[fused]),
        SECOND_ALL: Outcome(inverse_variance_weights(errors) @ selective),
    }
    return table, outcomes, width, penalty


def _second_layer(
    pool: Pool, test: Matrix, score: Callable[[Vector], float]
) -> tuple[pd.DataFrame, dict[str, Outcome]]:
    estimates = [pool.predictor(at).predict(test) for at in range(len(pool.candidates))]
    table = pd.DataFrame(
        [
            (each.rmse, score(own), each.complexity)
            for each, own in zip(pool.candidates, estimates, strict=True)
        ],
        [len(each.members) for each in pool.candidates],
        ["held_out", "test", "complexity"],
    )
    chosen = {SECOND: choose(pool.candidates, 1.0), CHOSEN: choose(pool.candidates, 0.5)}
    return table, {name: Outcome(estimates[at], f"{table.index[at]} KPs") for name, at in chosen.items()}
