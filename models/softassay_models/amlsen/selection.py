"""Exact selection of ensemble members by branch and bound (BBSEN; Eq. 13, 16).

Members are fused with weights in proportion to w = 1/σ². With H = (w wᵀ) ∘ (EᵀE) for the members' errors
E, the subset with 0/1 indicator x has the squared error xᵀHx / (wᵀx)². That is not monotone in the subset,
so the textbook bound of feature selection does not hold. But x beats a squared error t exactly when

    xᵀMx < 0,   M = H − t w wᵀ.

The search branches on the better half of the members (the head, a) and on the number r taken from the
other half (the tail, b). In xᵀMx = aᵀMa + 2aᵀMb + bᵀMb, the second term is at least the sum of the r
least entries of 2aᵀM, and the third at least its minimum over all tails of size r. A branch whose bound
is not negative is cut. The leaves of the others are scored together, by one matrix product.
"""

from functools import cache
from itertools import pairwise

import numpy as np

from softassay_models.amlsen.fusion import inverse_variance_weights, precisions
from softassay_models.arrays import Indices, Matrix, Vector

MAX_CANDIDATES = 30
_LEAVES_AT_ONCE = 1 << 16
# Up to here, one loose bound over all sizes is quicker than a tight one for each.
_FEW_CANDIDATES = 18


def best_subsets(errors: Matrix) -> list[Indices]:
    """Return, for each size from 1 up, the columns of `errors` whose fusion has the least squared error."""
    search = _Search(errors)
    heads = search.heads
    least = np.full(errors.shape[1] + 1, np.inf)
    best = np.zeros((len(least), 2), dtype=np.intp)
    starts = [*(rows.start for rows in heads.by_size), len(heads.square)]
    for taken, leaves in enumerate(search.tails.by_size):
        branches = np.arange(0 if taken else 1, len(heads.square))
        if taken and len(branches) * (leaves.stop - leaves.start) > _LEAVES_AT_ONCE:
            kept = [
                search.promising(rows, least[size], taken) for size, rows in enumerate(heads.by_size, taken)
            ]
            branches = np.concatenate(kept)
        scores, partners = search.best_leaves(branches, leaves)
        for size, (start, stop) in enumerate(pairwise(branches.searchsorted(starts).tolist()), taken):
            if start < stop and scores[at := start + scores[start:stop].argmin()] < least[size]:
                least[size], best[size] = scores[at], (branches[at], partners[at])
    return [search.columns(head, tail) for head, tail in best[1:]]


def best_subset(errors: Matrix) -> Indices:
    """Return the two or more columns (or the only one) whose fusion has the least squared error."""
    if errors.shape[1] < 3:
        return np.arange(errors.shape[1])
    if errors.shape[1] > _FEW_CANDIDATES:
        return min(best_subsets(errors)[1:], key=lambda subset: _squared_error(errors[:, subset]))
    search = _Search(errors)
    heads, tails = search.heads, search.tails
    several = slice(heads.by_size[2].start, len(heads.square))
    alone = heads.square[several] / np.square(heads.weight[several])
    least, best = alone.min(), (several.start + int(alone.argmin()), 0)
    kept = search.promising(slice(0, len(heads.square)), least)
    for branches, fewest in ((kept[kept > 0], 1), (kept[kept == 0], 2)):  # head 0 is the empty one
        if len(branches) and fewest < len(tails.by_size):
            scores, partners = search.best_leaves(branches, slice(tails.by_size[fewest].start, None))
            if scores[at := scores.argmin()] < least:
                least, best = scores[at], (branches[at], partners[at])
    return search.columns(*best)


class _Half:
    """Every subset of some members, by growing size, with its wᵀx (`weight`) and xᵀHx (`square`)."""

    def __init__(self, gram: Matrix, weights: Vector) -> None:
        self.members, self.by_size = _subsets(len(weights))
        self.weights = weights
        self.weight = self.members @ weights
        self.square = np.einsum("ij,ij->i", self.members @ gram, self.members)

    def excess(self, rows: slice, record: float) -> Vector:
        """Return xᵀMx."""
        return np.asarray(self.square[rows] - record * np.square(self.weight[rows]))


class _Search:
    """The two halves, and 2aᵀH for every head a (`cross`)."""

    def __init__(self, errors: Matrix) -> None:
        self.order = np.einsum("ij,ij->j", errors, errors).argsort(kind="stable")
        weights = precisions(errors)[self.order]
        weighted = errors[:, self.order] * weights
        gram = weighted.T @ weighted
        split = (len(weights) + 1) // 2
        self.heads = _Half(gram[:split, :split], weights[:split])
        self.tails = _Half(gram[split:, split:], weights[split:])
        self.cross = self.heads.members @ (2 * gram[:split, split:])

    def promising(self, rows: slice, record: float, taken: int | None = None) -> Indices:
        """Return the heads that may beat the record with `taken` members of the tail, or with any number."""
        if record == np.inf:
            return np.arange(rows.start, rows.stop)
        links = self.cross[rows] - self.heads.weight[rows, None] * (2 * record * self.tails.weights)
        if taken is None:
            helpful, leaves = np.minimum(links, 0.0), slice(None)
        else:
            helpful, leaves = np.sort(links, axis=1)[:, :taken], self.tails.by_size[taken]
        bound = (
            self.heads.excess(rows, record)
            + helpful @ np.ones(helpful.shape[1])
            + self.tails.excess(leaves, record).min()
        )
        return np.asarray(rows.start + (bound < 0).nonzero()[0])

    def best_leaves(self, branches: Indices, leaves: slice) -> tuple[Vector, Indices]:
        """Return each of these heads' least squared error over these tails, and the tail that gives it."""
        members, square, weight = (
            each[leaves] for each in (self.tails.members, self.tails.square, self.tails.weight)
        )
        scores, partners = np.empty(len(branches)), np.empty(len(branches), dtype=np.intp)
        step = max(1, _LEAVES_AT_ONCE // len(square))
        for start in range(0, len(branches), step):
            part = slice(start, start + step)
            block = self.cross[branches[part]] @ members.T
            block += square
            block += self.heads.square[branches[part], None]
            total = self.heads.weight[branches[part], None] + weight
            block /= np.square(total, out=total)
            partners[part] = block.argmin(axis=1)
            scores[part] = block[np.arange(len(block)), partners[part]]
        return scores, partners + leaves.start

    def columns(self, head: int, tail: int) -> Indices:
        """Return the columns of the errors that this head and tail hold."""
        held = np.concatenate([self.heads.members[head], self.tails.members[tail]]) > 0
        return np.sort(self.order[held])


def _squared_error(errors: Matrix) -> float:
    return float(np.square(errors @ inverse_variance_weights(errors)).sum())


@cache
def _subsets(count: int) -> tuple[Matrix, tuple[slice, ...]]:
    bits = (np.arange(1 << count)[:, None] >> np.arange(count)) & 1
    sizes = bits.sum(axis=1)
    stops = np.cumsum(np.bincount(sizes)).tolist()
    return bits[np.argsort(sizes, kind="stable")].astype(np.float64), tuple(map(slice, [0, *stops], stops))
