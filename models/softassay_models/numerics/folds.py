"""Folds for cross-validation that never split a unit: a group, or a set of identical rows.

`units` numbers the rows' units. Each scheme turns those numbers into one fold number per row, and
makes fewer folds than asked when there are fewer units. `splits` turns fold numbers into row lists.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softassay_models.arrays import Indices, Matrix


def units(inputs: Matrix, groups: NDArray[Any] | None = None) -> Indices:
    """Number the rows from 0 in order of appearance, giving one number to all that must stay together.

    Rows stay together when they share a group or are identical (gaps included), directly or through others.
    """
    canonical = np.ascontiguousarray(np.where(np.isnan(inputs), np.nan, inputs + 0.0))  # one NaN, one zero
    twins = _by_appearance(canonical.view(f"V{canonical.itemsize * canonical.shape[1]}").ravel())
    return twins if groups is None else linked(twins, _by_appearance(np.asarray(groups)))


def stratified(unit: Indices, classes: NDArray[Any], count: int, seed: int = 0) -> Indices:
    """Deal the units at random so that every fold has about the same share of every class.

    A unit of mixed classes counts as its rarest, so that a rare class reaches as many folds as it can.
    """
    unit = _by_appearance(unit)
    sizes = np.bincount(unit)
    _, codes, rows = np.unique(classes, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(rows, kind="stable"))
    stratum = np.full(len(sizes), len(rows))
    np.minimum.at(stratum, unit, rarity[codes])
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes, stratum))

    count = min(count, len(sizes))
    fold = np.empty(len(sizes), dtype=np.intp)
    if sizes.max() == 1:
        fold[order] = np.arange(len(sizes)) % count
        return fold[unit]
    loads = [[0] * count for _ in rows]
    totals = [0] * count
    for each, kind, size in zip(order.tolist(), stratum[order].tolist(), sizes[order].tolist(), strict=True):
        *_, lightest = min(zip(loads[kind], totals, range(count), strict=True))
        fold[each] = lightest
        loads[kind][lightest] += size
        totals[lightest] += size
    return fold[unit]


def contiguous(unit: Indices, count: int) -> Indices:
    """Cut the rows, in their order, into stretches of about equal size. A unit goes with its first row."""
    unit = _by_appearance(unit)
    sizes = np.bincount(unit)
    count = min(count, len(sizes))
    middles = np.cumsum(sizes) - sizes / 2
    # Cuts are pushed apart where one large unit would leave a fold empty.
    steps = np.arange(1, count)
    wanted = np.searchsorted(middles, steps * len(unit) / count)
    cuts = np.maximum.accumulate(np.clip(wanted - steps, 0, len(sizes) - count)) + steps
    return np.searchsorted(cuts, unit, side="right")


def interleaved(unit: Indices, count: int, blocks: int = 4) -> Indices:
    """Cut the rows into short stretches and deal them in turn, `blocks` to each fold."""
    return contiguous(unit, count * blocks) % count


def splits(fold: Indices) -> list[tuple[Indices, Indices]]:
    """Return the training rows and the held-out rows of each fold."""
    return [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in np.unique(fold)]


def thinned(rows: int, most: int) -> Indices:
    """Return up to `most` row numbers, evenly spaced."""
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(np.intp)


def _by_appearance(keys: NDArray[Any]) -> Indices:
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def linked(left: Indices, right: Indices) -> Indices:
    """Return the connected components of two partitions of the same rows, by union-find on the left."""
    parent = list(range(left.max() + 1))

    def root(node: int) -> int:
        while parent[node] != node:
            parent[node] = parent[parent[node]]
            node = parent[node]
        return node

    anchors: dict[int, int] = {}
    for node, group in zip(left.tolist(), right.tolist(), strict=True):
        parent[root(node)] = root(anchors.setdefault(group, node))
    return _by_appearance(np.array([root(node) for node in left.tolist()]))
