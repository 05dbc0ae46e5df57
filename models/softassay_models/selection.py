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

from dataclasses import dataclass
from functools import cache

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.fusion import precisions

MAX_CANDIDATES = 30
_LEAVES_AT_ONCE = 1 << 16


def best_subsets(errors: Matrix) -> list[Indices]:
    """Return, for each size from 1 up, the columns of `errors` whose fusion has the least squared error."""
    count = errors.shape[1]
    order = np.argsort(np.einsum("ij,ij->j", errors, errors), kind="stable")
    weights = precisions(errors)[order]
    weighted = errors[:, order] * weights
    gram = weighted.T @ weighted
    split = (count + 1) // 2
    heads = _Half.of(gram[:split, :split], weights[:split])
    tails = _Half.of(gram[split:, split:], weights[split:])
    cross = 2 * heads.members @ gram[:split, split:]
    left = np.column_stack([cross, heads.square, np.ones(len(cross))])
    right = np.column_stack([tails.members, np.ones(len(tails.square)), tails.square])

    least = np.full(count + 1, np.inf)
    best = np.zeros((count + 1, 2), dtype=np.intp)
    for taken, leaves in enumerate(tails.by_size):
        branches = np.arange(0 if taken else 1, len(cross))
        if len(branches) * (leaves.stop - leaves.start) > _LEAVES_AT_ONCE:
            branches = _promising(heads, tails, cross, taken, least)
        scores, partners = _best_leaves(
            left[branches], heads.weight[branches], right[leaves], tails.weight[leaves]
        )
        edges = np.searchsorted(branches, [*(each.start for each in heads.by_size), len(cross)]).tolist()
        for size, (start, stop) in enumerate(zip(edges, edges[1:], strict=False), start=taken):
            if start < stop and scores[at := start + int(scores[start:stop].argmin())] < least[size]:
                least[size], best[size] = scores[at], (branches[at], leaves.start + partners[at])
    chosen = np.hstack([heads.members[best[1:, 0]], tails.members[best[1:, 1]]]) > 0
    return [np.sort(order[row]) for row in chosen]


@dataclass(frozen=True)
class _Half:
    """Every subset of some members, by growing size, with its wᵀx and xᵀHx."""

    members: Matrix
    by_size: tuple[slice, ...]
    weights: Vector
    weight: Vector
    square: Vector

    @classmethod
    def of(cls, gram: Matrix, weights: Vector) -> "_Half":
        members, by_size = _subsets(len(weights))
        return cls(
            members, by_size, weights, members @ weights, np.einsum("ij,ij->i", members @ gram, members)
        )


@cache
def _subsets(count: int) -> tuple[Matrix, tuple[slice, ...]]:
    bits = (np.arange(1 << count)[:, None] >> np.arange(count)) & 1
    sizes = bits.sum(axis=1)
    stops = np.cumsum(np.bincount(sizes)).tolist()
    return bits[np.argsort(sizes, kind="stable")].astype(np.float64), tuple(map(slice, [0, *stops], stops))


def _promising(heads: _Half, tails: _Half, cross: Matrix, taken: int, least: Vector) -> Indices:
    """Return the heads that, with `taken` members of the tail, may beat the best subset of their size."""
    leaves = tails.by_size[taken]
    kept = []
    for size, rows in enumerate(heads.by_size):
        branches, record = np.arange(rows.start, rows.stop), least[size + taken]
        if np.isfinite(record):
            links = cross[rows] - np.outer(2 * record * heads.weight[rows], tails.weights)
            bound = heads.square[rows] - record * heads.weight[rows] ** 2
            bound += np.sort(links, axis=1)[:, :taken].sum(axis=1)
            bound += np.min(tails.square[leaves] - record * tails.weight[leaves] ** 2)
            branches = branches[bound < 0]
        kept.append(branches)
    return np.concatenate(kept)


def _best_leaves(
    left: Matrix, left_weight: Vector, right: Matrix, right_weight: Vector
) -> tuple[Vector, Indices]:
    """Return each head's least squared error over these tails, and the tail that gives it."""
    scores, partners = np.empty(len(left)), np.empty(len(left), dtype=np.intp)
    step = max(1, _LEAVES_AT_ONCE // len(right))
    for start in range(0, len(left), step):
        rows = slice(start, start + step)
        block = left[rows] @ right.T
        total = left_weight[rows, None] + right_weight
        block /= np.square(total, out=total)
        partners[rows] = block.argmin(axis=1)
        scores[rows] = block[np.arange(len(block)), partners[rows]]
    return scores, partners
