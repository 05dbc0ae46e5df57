"""The outer folds: which rows may be told apart, and in what pattern they are held out."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.errors import FitError
from softassay_models.numerics import folds
from softassay_models.samples import Samples
from softassay_models.validation.metrics import correlation
from softassay_models.validation.replicates import MIN_ROWS, find_replicates, numeric_scores

Scheme: TypeAlias = Literal["shuffled", "stratified", "time", "row-order"]

# A table reads like a log past these correlations of each row with the next, which chance does not reach
# in 30 rows. The target counts for more, as it is what a neighbour would give away.
_SERIES_TARGET, _SERIES_TAGS, _SERIES_ROWS = 2 / 3, 1 / 2, 30

_PATTERNS: dict[Scheme, str] = {
    "shuffled": "shuffled folds",
    "stratified": "shuffled folds with the labels in proportion",
    "time": "contiguous stretches of time",
    "row-order": "folds of three stretches of rows each, because neighbouring rows are alike, as in a log",
}


@dataclass(frozen=True)
class Folds:
    """How the rows were held out. `units` counts the groups, sets of replicates and single rows."""

    count: int
    scheme: Scheme
    units: int
    description: str


class FoldPlan(NamedTuple):
    """Per row: its set of replicates, its unit (replicates and groups joined) and its fold."""

    replicate: Indices
    unit: Indices
    fold: Indices
    folds: Folds


def plan(samples: Samples) -> FoldPlan:
    """Lay out the folds, or say why these rows cannot be validated."""
    rows = len(samples.target)
    if rows < MIN_ROWS:
        raise FitError(f"A model needs at least {MIN_ROWS} rows with a target, and there are {rows}.")
    replicate = find_replicates(samples)
    unit = replicate if samples.groups is None else folds.linked(replicate, samples.groups)
    units = int(unit.max()) + 1
    if units < 2:
        raise FitError(
            "All rows fall in one group, so none can be held out. Choose a finer `group`, or leave it out."
        )

    # More folds cost little on a small table, where losing a quarter of the rows would hurt most.
    count = min(units, 10 if rows < 100 else 6 if rows < 200 else 4)
    scheme: Scheme
    if samples.times is not None:
        scheme, fold = "time", folds.contiguous(unit, count)
    elif samples.labels is not None:
        scheme, fold = "stratified", folds.stratified(unit, samples.target, count)
    elif _is_series(numeric_scores(samples)[0], samples.target, replicate):
        scheme, fold = "row-order", folds.interleaved(unit, count, blocks=3)
    else:
        scheme, fold = "shuffled", folds.shuffled(unit, count)
    together = f"; the {rows} rows form {units} groups or sets of replicates, each kept whole"
    description = f"{count} {_PATTERNS[scheme]}{together if units < rows else ''}."
    return FoldPlan(replicate, unit, fold, Folds(count, scheme, units, description))


def _is_series(numbers: Matrix, target: Vector, replicate: Indices) -> bool:
    """Tell a log without a time column, whose neighbours would give each other away, from a sorted table."""
    first = np.unique(replicate, return_index=True)[1]

    def persistence(column: Vector) -> float:
        steps = np.diff(column)
        return correlation(column[1:], column[:-1]) if steps.min() < 0 < steps.max() else 0.0

    if len(first) < _SERIES_ROWS or not numbers.size or persistence(target[first]) < _SERIES_TARGET:
        return False
    return bool(np.median([persistence(column[first]) for column in numbers.T]) > _SERIES_TAGS)
