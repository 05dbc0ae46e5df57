"""The outer folds: which rows may be told apart, and in what pattern they are held out."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.errors import FitError
from softassay_models.numerics import folds
from softassay_models.numerics.scaling import Scaler
from softassay_models.samples import Samples
from softassay_models.validation.metrics import correlation

Scheme: TypeAlias = Literal["shuffled", "stratified", "time", "row-order"]

MIN_ROWS = 5
_MOST_ROWS_TO_PAIR = 3000  # pairing is quadratic
_NEIGHBOURS = 10
_FEWEST_TAGS = 3  # with fewer, rows lie close by chance
_REPLICATE_DISTANCE = 0.1  # of the distance to the tenth neighbour
_SERIES_TARGET, _SERIES_TAGS = 2 / 3, 1 / 2  # correlation of each row with the next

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
    numbers, known = _numeric_scores(samples)
    replicate = folds.units(samples.values)
    if replicate.max() + 1 < MIN_ROWS:
        raise FitError(
            f"A model needs at least {MIN_ROWS} rows that differ in their inputs, and these {rows} rows "
            f"hold only {replicate.max() + 1}. Add assays from other operating points, or more tags."
        )
    replicate = _with_near_twins(replicate, numbers, known, None if samples.labels else samples.target)
    unit = folds.units(replicate[:, None].astype(float), samples.groups)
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
    elif _is_series(numbers, samples.target, replicate):
        scheme, fold = "row-order", folds.interleaved(unit, count, blocks=3)
    else:
        scheme, fold = "shuffled", folds.shuffled(unit, count)
    together = f"; the {rows} rows form {units} groups or sets of replicates, each kept whole"
    description = f"{count} {_PATTERNS[scheme]}{together if units < rows else ''}."
    return FoldPlan(replicate, unit, fold, Folds(count, scheme, units, description))


def _numeric_scores(samples: Samples) -> tuple[Matrix, Mask]:
    """Return z-scores of the numeric tags that vary, with gaps at the mean, and which cells are no gaps."""
    numbers = samples.values[:, [not tag.categories for tag in samples.tags]]
    gaps = np.isnan(numbers)
    np.copyto(numbers, np.nansum(numbers, axis=0) / np.maximum(1, (~gaps).sum(axis=0)), where=gaps)
    scaler = Scaler.fit(numbers)
    varies = scaler.gain > 0
    return scaler.transform(numbers)[:, varies], ~gaps[:, varies]


def _with_near_twins(replicate: Indices, numbers: Matrix, known: Mask, assays: Vector | None) -> Indices:
    """Also join rows that are far closer than their other neighbours: one run, assayed or logged twice."""
    first = np.unique(replicate, return_index=True)[1]
    if not 2 * MIN_ROWS <= len(first) <= _MOST_ROWS_TO_PAIR:
        return replicate
    # Like a category, a 0/1 column may only say which lab had the sample.
    measured = (known & (numbers > numbers.min(axis=0)) & (numbers < numbers.max(axis=0))).any(axis=0)
    if np.count_nonzero(measured) < _FEWEST_TAGS:
        return replicate
    distance = _distances(numbers[first][:, measured], known[first][:, measured])
    close = _far_closer(distance, distance)
    if assays is not None:  # a dozen scans of one sample are each other's ten neighbours
        same = np.equal.outer(assays[first], assays[first])
        np.fill_diagonal(same, False)
        close |= same & _far_closer(distance, np.where(same, np.inf, distance))
    np.fill_diagonal(close, True)
    joined = folds.units(close.argmax(axis=1)[replicate, None].astype(float))
    return joined if joined.max() + 1 >= MIN_ROWS else replicate


def _far_closer(distance: Matrix, to_neighbours: Matrix) -> Mask:
    """Mark the pairs that lie far closer to each other than either does to its tenth neighbour."""
    neighbour = min(_NEIGHBOURS, len(distance) // 3)
    reach = _REPLICATE_DISTANCE**2 * np.partition(to_neighbours, neighbour, axis=1)[:, neighbour] - 1e-9
    close: Mask = distance < np.where(np.isfinite(reach), reach, 0.0)
    return close & close.T


def _distances(points: Matrix, known: Mask) -> Matrix:
    """Return the mean squared difference in the tags that both rows hold; infinite where those are few."""
    held = known.astype(float)
    points = points * held
    squares = np.square(points)
    distance: Matrix = np.hstack([squares, held, -2 * points]) @ np.hstack([held, squares, points]).T
    shared = held @ held.T
    few = shared < np.maximum(held.sum(axis=1) / 2, _FEWEST_TAGS)
    np.divide(distance, shared, out=distance, where=~few)
    distance[few | few.T] = np.inf
    return distance


def _is_series(numbers: Matrix, target: Vector, replicate: Indices) -> bool:
    """Tell a log without a time column, whose neighbours would give each other away, from a sorted table."""
    first = np.unique(replicate, return_index=True)[1]

    def persistence(column: Vector) -> float:
        steps = np.diff(column)
        return correlation(column[1:], column[:-1]) if steps.min() < 0 < steps.max() else 0.0

    if len(first) < 30 or not numbers.size or persistence(target[first]) < _SERIES_TARGET:
        return False
    return bool(np.median([persistence(column[first]) for column in numbers.T]) > _SERIES_TAGS)
