"""The outer folds: which rows may be told apart, and in what pattern they are held out."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.errors import FitError
from softassay_models.numerics import folds
from softassay_models.numerics.forward import rows_ahead
from softassay_models.samples import Samples
from softassay_models.validation.metrics import correlation
from softassay_models.validation.replicates import MIN_ROWS, find_replicates, numeric_scores

Scheme: TypeAlias = Literal["shuffled", "stratified", "time", "row-order"]

# A table reads like a log past these correlations of each row with the next, which chance does not reach
# in 30 rows. The target counts for more, as it is what a neighbour would give away.
_SERIES_TARGET, _SERIES_TAGS, _SERIES_ROWS = 2 / 3, 1 / 2, 30

_FIRST_CHECKPOINT = 3  # the fewest rows that an estimator takes
_UNSCORED = 1 / 4  # of the rows: a model of fewer says little about the one that will serve


@dataclass(frozen=True)
class Folds:
    """How the rows were held out. `units` counts the groups, sets of replicates and single rows."""

    count: int
    scheme: Scheme
    units: int
    description: str


class FoldPlan(NamedTuple):
    """Per row, its set of replicates and its unit (replicates and groups joined); per fold, its rows.

    `splits` holds each fold's training rows and held-out rows. Going forward, `known` is the number of
    first rows whose results a row's estimate may use, and the first rows are in no fold.
    """

    replicate: Indices
    unit: Indices
    splits: list[tuple[Indices, Indices]]
    folds: Folds
    known: Indices | None = None

    @property
    def fold(self) -> Indices:
        """The fold of each row that is in one."""
        tests = [test for _, test in self.splits]
        return np.repeat(np.arange(len(tests)), [len(test) for test in tests])[
            np.concatenate(tests).argsort()
        ]


def plan(samples: Samples, fine: bool = False) -> FoldPlan:
    """Lay out the folds, or say why these rows cannot be validated. `fine` is as in `checkpoints`."""
    rows = len(samples.target)
    if rows < MIN_ROWS:
        raise FitError(f"A model needs at least {MIN_ROWS} rows with a target, and there are {rows}.")
    replicate = find_replicates(samples)
    if samples.times is not None:
        return _forward(samples, replicate, "time", fine)
    if (
        not samples.labels
        and samples.groups is None
        and _is_series(numeric_scores(samples)[0], samples.target, replicate)
    ):
        return _forward(samples, replicate, "row-order", fine)

    unit = replicate if samples.groups is None else folds.linked(replicate, samples.groups)
    units = int(unit.max()) + 1
    if units < 2:
        raise FitError(
            "All rows fall in one group, so none can be held out. Choose a finer grouping, or leave it out."
        )
    # More folds cost little on a small table, where losing a quarter of the rows would hurt most.
    count = min(units, 10 if rows < 100 else 6 if rows < 200 else 4)
    strata = samples.target if samples.labels else np.array(samples.lines or np.zeros(rows))
    fold = folds.stratified(unit, strata, count)
    pattern = f"{count} shuffled folds{' with the labels in proportion' if samples.labels else ''}"
    described = Folds(count, "stratified" if samples.labels else "shuffled", units, pattern + _together(unit))
    return FoldPlan(replicate, unit, folds.splits(fold), described)


def checkpoints(rows: int, fine: bool) -> list[int]:
    """Return the numbers of first rows on which a model is learned anew; more rows only add to the list.

    They grow by a fixed ratio, as each further assay changes a model less. The `fine` ones are for a model
    that serves the kernels of its last checkpoint, so they lie close where each assay still teaches much.
    """
    points = [_FIRST_CHECKPOINT]
    while True:
        last = points[-1]
        ratio = 1.5 if last < 24 or last > 250 else 1.12 if fine else 1.3
        if math.ceil(last * ratio) > rows:
            return points
        points.append(math.ceil(last * ratio))


def _forward(samples: Samples, replicate: Indices, scheme: Scheme, fine: bool) -> FoldPlan:
    rows, batch = len(replicate), _batches(samples, replicate)
    starts = np.searchsorted(batch, batch)
    known = np.maximum(starts + 1 - rows_ahead(starts), 0)
    if known[-1] < _FIRST_CHECKPOINT:
        raise FitError(
            "No assay has enough earlier ones to be estimated from: nearly all share one time, one group or "
            "one set of replicates. Check the time column, or choose a finer grouping."
        )
    points = checkpoints(int(known[-1]), fine)
    stage = np.searchsorted(points, known, side="right") - 1
    first = max(int(np.searchsorted(points, _UNSCORED * rows, side="right")) - 1, 0)
    splits = [(np.arange(points[at]), np.flatnonzero(stage == at)) for at in np.unique(stage[stage >= first])]
    order = "in time" if scheme == "time" else "in row order, as the table reads like a log"
    pattern = (
        f"Forward {order}: each of the last {np.count_nonzero(stage >= first)} assays was estimated from "
        "earlier ones, without the one just before it"
    )
    return FoldPlan(
        replicate,
        batch,
        splits,
        Folds(len(splits), scheme, int(batch[-1]) + 1, pattern + _together(batch)),
        known,
    )


def _batches(samples: Samples, replicate: Indices) -> Indices:
    """Number the runs of rows that are assayed together: at one time, as replicates, or in one group.

    A group that comes back, such as a line, is no batch. Its earlier assays are known like any others.
    """
    joins = np.diff(replicate) == 0
    if samples.times is not None:
        joins |= np.diff(samples.times) == 0
    if samples.groups is not None:
        runs = np.append(0, np.diff(samples.groups) != 0).cumsum()
        _, first, group = np.unique(samples.groups, return_index=True, return_inverse=True)
        joins |= (np.diff(runs) == 0) & (runs == runs[first][group])[1:]
    return np.append(0, ~joins).cumsum()


def _together(unit: Indices) -> str:
    units = unit.max() + 1
    return (
        f"; the {len(unit)} rows form {units} groups or sets of replicates, each kept whole."
        if units < len(unit)
        else "."
    )


def _is_series(numbers: Matrix, target: Vector, replicate: Indices) -> bool:
    """Tell a log without a time column, whose neighbours would give each other away, from a sorted table."""
    first = np.unique(replicate, return_index=True)[1]

    def persistence(column: Vector) -> float:
        steps = np.diff(column)
        return correlation(column[1:], column[:-1]) if steps.min() < 0 < steps.max() else 0.0

    if len(first) < _SERIES_ROWS or not numbers.size or persistence(target[first]) < _SERIES_TARGET:
        return False
    return bool(np.median([persistence(column[first]) for column in numbers.T]) > _SERIES_TAGS)
