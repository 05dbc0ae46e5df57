"""Find repeated assays of one run, which validation must keep on the same side of a split.

Rows are replicates when their inputs are identical, agree exactly in most measurements (one was retyped,
or taken again), or lie far closer together than their other neighbours (all were rounded differently).
"""

import numpy as np

from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.errors import FitError
from softassay_models.numerics import folds
from softassay_models.numerics.scaling import Scaler
from softassay_models.samples import Samples

MIN_ROWS = 5  # a fit needs three, and some must be left to test it on
_MOST_ROWS_TO_PAIR = 3000  # pairing is quadratic
_NEIGHBOURS = 10
_FEWEST_TAGS = 3  # with fewer, rows lie close by chance
_REPLICATE_DISTANCE = 0.1  # of the distance to the tenth neighbour
_MOST_DIFFERENCES = 8  # each costs one more pass over the rows


def find_replicates(samples: Samples) -> Indices:
    """Number the rows' sets of replicates, or say that too few rows differ."""
    replicate = folds.units(samples.values)
    if replicate.max() + 1 < MIN_ROWS:
        raise FitError(
            f"A model needs at least {MIN_ROWS} rows that differ in their inputs, and these {len(replicate)} "
            f"rows hold only {replicate.max() + 1}. Add assays from other operating points, or more tags."
        )
    replicate = _with_near_twins(
        replicate, *numeric_scores(samples), None if samples.labels else samples.target
    )
    return _joined(replicate, _agreeing(samples.values[:, [not tag.categories for tag in samples.tags]]))


def numeric_scores(samples: Samples) -> tuple[Matrix, Mask]:
    """Return z-scores of the numeric tags that vary, with gaps at the mean, and which cells are no gaps."""
    numbers = samples.values[:, [not tag.categories for tag in samples.tags]]
    gaps = np.isnan(numbers)
    np.copyto(numbers, np.nansum(numbers, axis=0) / np.maximum(1, (~gaps).sum(axis=0)), where=gaps)
    scaler = Scaler.fit(numbers)
    varies = scaler.gain > 0
    return scaler.transform(numbers)[:, varies], ~gaps[:, varies]


def _joined(replicate: Indices, others: Indices) -> Indices:
    """Join the sets that `others` links, unless so few would be left that the links cannot be real."""
    joined = folds.linked(replicate, others)
    return joined if joined.max() + 1 >= MIN_ROWS else replicate


def _agreeing(numbers: Matrix) -> Indices:
    """Give one number to rows that agree exactly in three quarters of their measurements.

    Measurements take many values, so they do not agree by chance. A column of up to four values (the
    lab, the replicate's number) may differ. One with more, each used often, is a setting of the run and
    must agree.
    """
    rows = len(numbers)
    levels = np.array([len(np.unique(column)) for column in numbers.T])
    settings = np.flatnonzero((levels > 4) & (levels <= rows / 20))
    measured = np.flatnonzero((levels > 4) & (levels > rows / 20))
    bits = np.where(np.isnan(numbers), np.inf, numbers + 0.0).view(np.uint64)
    allowed = min(len(measured) // 4, _MOST_DIFFERENCES)
    mixers = np.bitwise_or(np.random.PCG64(0).random_raw(bits.shape[1]), 1)  # odd, so that no bit is lost
    sets = np.arange(rows)
    # Rows that differ in at most `allowed` columns agree fully in one of `allowed + 1` shares of them.
    for share in range(allowed + 1):
        columns = np.concatenate([settings, measured[share :: allowed + 1]])
        keys = (bits[:, columns] ^ (bits[:, columns] >> 32)) @ mixers[columns]
        order = np.argsort(keys, kind="stable")
        same = np.flatnonzero(np.diff(keys[order]) == 0)
        first, second = (numbers[np.ix_(order[side], measured)] for side in (same, same + 1))
        agreeing = (first == second).sum(axis=1)
        compared = (~(np.isnan(first) & np.isnan(second))).sum(axis=1)
        starts = np.ones(rows, np.intp)
        starts[same + 1] = (compared - agreeing > allowed) | (agreeing < 0.75 * np.maximum(compared, 1))
        if not starts.all():
            sets = folds.linked(sets, starts.cumsum()[order.argsort()])
    return sets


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
    return _joined(replicate, close.argmax(axis=1)[replicate])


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
