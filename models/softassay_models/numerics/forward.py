"""Figures that are brought up to date assay by assay. Row k of a result rests on the first k assays alone."""

from itertools import accumulate

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector


def rows_ahead(earlier: Indices) -> Indices:
    """Return how many rows after the last known result an estimate is made, given the rows before it.

    A lab is late: a sample is taken before the last one's result is back. Where the rows are an analyser's
    log, no refit follows each of them, so the distance grows to a fiftieth of the history.
    """
    return 1 + np.maximum(1, earlier // 50)


def running_sums(values: Matrix) -> Matrix:
    """Return the sums of the first 0, 1, 2, … rows."""
    return np.concatenate([np.zeros((1, *values.shape[1:])), values.cumsum(axis=0)])


def fading_sums(values: Matrix, fade: float) -> Matrix:
    """Return the sums of the first 0, 1, 2, … rows, in which each row counts `fade` times the next."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    for at, row in enumerate(values):
        sums[at + 1] = fade * sums[at] + row
    return sums


def running_means(values: Matrix) -> Matrix:
    """Return the means of the first 0, 1, 2, … rows; that of none is 0."""
    return np.asarray((running_sums(values).T / np.arange(len(values) + 1).clip(min=1)).T)


def smoothed(values: Vector, gain: float, start: float = 0.0) -> Vector:
    """Return a level that moves this share of the way to each value in turn."""
    return np.array(list(accumulate(values.tolist(), lambda at, to: at + gain * (to - at), initial=start)))


def spacing(times: Vector) -> float:
    """Return the usual time from one sample to the next."""
    steps = np.diff(np.unique(times))
    return float(np.median(steps)) if len(steps) else 1.0
