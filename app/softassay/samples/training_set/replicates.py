"""Find repeated assays of one run, which validation must keep on the same side of a split."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from softassay_models.arrays import Indices, Matrix

_MOST_DIFFERENCES = 8
_FEWEST_GROUPS = 5


def find_replicates(numbers: Matrix) -> Indices | None:
    """Group the rows that agree exactly in three quarters of their measurements; None if no rows do.

    Measurements take many values, so they do not agree by chance. A column of up to four values (the
    lab, the replicate's number) may differ. One with more, each used often, is a setting of the run and
    must agree.
    """
    rows = len(numbers)
    levels = np.array([len(np.unique(column)) for column in numbers.T])
    settings = np.flatnonzero((levels > 4) & (levels <= rows / 20))
    measured = np.flatnonzero((levels > 4) & (levels > rows / 20))
    if not len(measured):
        return None
    bits = np.where(np.isnan(numbers), np.inf, numbers + 0.0).view(np.uint64)
    allowed = min(len(measured) // 4, _MOST_DIFFERENCES)
    mixers = np.bitwise_or(np.random.PCG64(0).random_raw(bits.shape[1]), 1)  # odd, so that no bit is lost
    links = []
    # Rows that differ in at most `allowed` columns agree fully in one of `allowed + 1` bands.
    for band in range(allowed + 1):
        columns = np.concatenate([settings, measured[band :: allowed + 1]])
        keys = (bits[:, columns] ^ (bits[:, columns] >> 32)) @ mixers[columns]
        order = np.argsort(keys, kind="stable")
        pairs = np.stack([order[:-1], order[1:]])[:, np.diff(keys[order]) == 0]
        first, second = (numbers[np.ix_(side, measured)] for side in pairs)
        agreeing = (first == second).sum(axis=1)
        compared = (~(np.isnan(first) & np.isnan(second))).sum(axis=1)
        links.append(
            pairs[:, (compared - agreeing <= allowed) & (agreeing >= 0.75 * np.maximum(compared, 1))]
        )
    left, right = np.concatenate(links, axis=1)
    count, groups = connected_components(coo_array((np.ones(len(left)), (left, right)), shape=(rows, rows)))
    return groups.astype(np.intp) if _FEWEST_GROUPS <= count < rows else None
