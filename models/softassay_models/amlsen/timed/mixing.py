"""Weigh the kernels by how they did forward in time, each time from the results that were known by then.

Choosing the best subset from a few dozen errors would mostly choose luck. So every kernel keeps a share,
which falls with its errors, and a smaller ensemble is made of the kernels with the largest shares.
"""

import numpy as np

from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.numerics.forward import fading_sums, running_sums, smoothed

# A share is the absolute error to the power −_TRUST·√n. The likelihood, with n, takes the errors to be
# independent and the plant to stay as it is, and would soon leave one kernel.
_TRUST = 1.8
_FADE = 0.96  # an error's weight beside the next one's: the kernel that suits a plant changes with its state
_LEAST_SHARE = 0.03  # of the largest: a lesser kernel slows every estimate, and hardly moves it
_FULL_WEIGHT = 20  # a miss made on fewer assays than this says less about a kernel
_SLIP = 4.0  # times the usual miss. An assay that every kernel misses by more counts as missed by that much
# The usual bias update, which suits a plant that moves on faster than any kernel had expected.
_BIAS_GAIN, _BIAS_ODDS = 0.3, 0.1


class Mixture:
    """`estimates` is rows × kernels, NaN in the first rows; each was made from `known` assays.

    `shares` has a row for each number of known assays, and so has `offsets`, with a column for each of the
    `lines` and a last one for any other.
    """

    def __init__(self, estimates: Matrix, errors: Matrix, known: Indices, lines: Indices) -> None:
        self._made, self._lines = ~np.isnan(estimates[:, 0]), lines
        self._estimates, self._errors, self._known = np.nan_to_num(estimates), np.nan_to_num(errors), known
        self._weights = self._made * np.minimum(known / _FULL_WEIGHT, 1.0) ** 2
        errors = self._errors * _slip_discounts(self._errors, self._made)[:, None]

        shares = self._shares(errors, np.ones(errors.shape[1]))
        shares[shares < _LEAST_SHARE * shares.max(axis=1, keepdims=True)] = 0.0
        self.shares = shares / shares.sum(axis=1, keepdims=True)

        misses = np.vecdot(errors, self.shares[known])
        own = lines == np.arange(lines.max() + 2)[:, None]
        bias = np.column_stack(
            [smoothed(misses[each], _BIAS_GAIN)[running_sums(each).astype(int)] for each in own]
        )
        with_and_without = np.column_stack([misses - bias[known, lines], misses])
        self.offsets = bias * self._shares(with_and_without, np.array([_BIAS_ODDS, 1.0]))[:, :1]

    def forward(self) -> Matrix:
        """Return each row's estimate by its 1, 2, … leading kernels (rows × sizes)."""
        shares = self.shares[self._known]
        order = np.argsort(-shares, axis=1, kind="stable")
        shares, estimates = (np.take_along_axis(each, order, axis=1) for each in (shares, self._estimates))
        mixed = (shares * estimates).cumsum(axis=1) / shares.cumsum(axis=1)
        return np.asarray(mixed + self.offsets[self._known, self._lines, None])

    def ensembles(self, known: int) -> tuple[Matrix, Vector]:
        """Return the weights of the 1, 2, … leading kernels after so many assays, and the RMSE to expect.

        That is the whole mixture's forward error, plus what a smaller ensemble differs from it.
        """
        shares, rows = self.shares[known], np.flatnonzero(self._made[:known])
        ranks = np.argsort(np.argsort(-shares, kind="stable"))
        weights = shares * (ranks <= np.arange(np.count_nonzero(shares))[:, None])
        weights /= weights.sum(axis=1, keepdims=True)
        if not len(rows):
            return weights, 1 / np.arange(1, len(weights) + 1)
        misses = np.vecdot(self._errors[rows], self.shares[self._known[rows]])
        squares = misses[:, None] ** 2 + (self._errors[rows] @ (weights - shares).T) ** 2
        return weights, np.sqrt(self._weights[rows] @ squares / self._weights[rows].sum())

    def kernel_rmse(self) -> Vector:
        """Return each kernel's own forward error."""
        return np.asarray(np.sqrt(self._weights @ self._errors**2 / self._weights.sum()))

    def _shares(self, errors: Matrix, odds: Vector) -> Matrix:
        sums = fading_sums(
            np.column_stack([np.abs(errors), np.ones(len(errors))]) * self._weights[:, None], _FADE
        )
        misses, count = sums[:, :-1] + 1e-300, sums[:, -1:]
        shares = odds * (misses.min(axis=1, keepdims=True) / misses) ** (_TRUST * np.sqrt(count))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _slip_discounts(errors: Matrix, made: Mask) -> Vector:
    """Return the factor on each row's errors that keeps one wild assay from deciding the shares alone."""
    closest, typical = np.abs(errors).min(axis=1), np.median(np.abs(errors), axis=1)
    discounts, total, count = np.ones(len(errors)), 0.0, 0
    for row in np.flatnonzero(made).tolist():
        if total and closest[row] > _SLIP * total / count:
            discounts[row] = _SLIP * total / count / closest[row]
        total, count = total + discounts[row] * typical[row], count + 1
    return discounts
