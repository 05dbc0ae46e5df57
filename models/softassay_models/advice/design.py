"""Choose the windows whose assays would most reduce an estimate's variance over the plant's running.

The target is taken as a smooth function of the tags, with the covariance k. Given the assays that exist, let
C be what is left of k among the windows. One more assay, in window j and with the noise σ², lowers the
variance in window i by Cᵢⱼ² / (Cⱼⱼ + σ²), whatever its result. The window with the greatest sum is picked, C
is updated, and so on: a greedy I-optimal design.

k has the form of the default preset's kernels, at the medians of their priors. Kernels that are learned from
a few dozen assays chose no better, and these need no assay at all.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from softassay_models.amlsen.learned.views import Views
from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.envelope.envelope import Envelope
from softassay_models.numerics.kernels import inverse_multiquadric
from softassay_models.samples import Tag

# So many windows show a plant's running well enough, and the cost grows with their square.
MOST_WINDOWS = 1000
_WEIGHT = 0.4  # of all tags together, in the curved and in the linear part
_NOISE = 0.1  # the choices hardly change between 0.02 and 0.4
# A value that the plant passes so seldom is a fault more often than a condition that one can wait for.
_RARE = 0.005
# Importance from so many assays counts as much as the belief that all tags matter alike.
_HALF_TRUST = 40


class Pick(NamedTuple):
    """`gain` is the share of today's variance that the assay removes, after the earlier picks.

    `likeness` says for each window how much an assay there would teach of the picked one.
    """

    window: int
    gain: float
    likeness: Vector


def relevance_of(importance: Vector, assays: int) -> Vector:
    """Return each tag's weight, of mean 1, from its share in a model of so many assays."""
    trust, roots = assays / (assays + _HALF_TRUST), np.sqrt(importance)
    return np.asarray(1 - trust + trust * roots / roots.mean())


class Design:
    """The plant's `windows` and its `assayed` ones, each rows × tags and maybe with gaps."""

    def __init__(self, tags: tuple[Tag, ...], windows: Matrix, assayed: Matrix, relevance: Vector) -> None:
        values = np.vstack([windows, assayed])
        self._envelope = Envelope.fit(tags, values)
        inputs = self._envelope.inputs(values)
        self._usual = np.quantile(inputs, [_RARE, 1 - _RARE], axis=0, method="nearest")
        inputs = inputs.clip(*self._usual)
        views = self._views = Views.fit(inputs, inputs[:, 0])  # only PLS reads the target, and is not used
        variances = views.transform(inputs).var(axis=0)
        # Tags one by one show where the plant runs; whitened, they also show where they part from each other.
        self._metrics = [
            (columns, np.sqrt(weights * _WEIGHT / ((weights * variances[columns]).sum() or 1.0)))
            for columns, weights in (
                (views.columns("bent"), relevance[self._envelope.encoder.source]),
                (views.columns("principal"), np.ones(1)),
            )
        ]
        self._windows, self._assayed = self._features(windows), self._features(assayed)
        among = _prior(self._assayed, self._assayed) + _NOISE * np.eye(len(assayed))
        self._whitening = np.linalg.inv(np.linalg.cholesky(among))
        self._explained = self._whitening @ _prior(self._assayed, self._windows)
        self._total = float(self._left(self._windows)[1].sum())

    def gains(self, values: Matrix) -> Vector:
        """Return for each row the share of the variance that an assay there would remove, by itself."""
        covariance, variances = self._left(self._features(values))
        return np.asarray(np.vecdot(covariance, covariance) / (variances + _NOISE) / self._total)

    def picks(self, open_windows: Mask, clashes: Callable[[int], Mask]) -> Iterator[Pick]:
        """Yield the open windows, the best first. A pick closes itself and those that it `clashes` with."""
        left, is_open = self._left(self._windows)[0], open_windows.copy()
        while is_open.any():
            spreads = np.sqrt(left.diagonal() + _NOISE)
            gains = np.vecdot(left, left) / spreads**2 / self._total
            best = int(np.where(is_open, gains, -1.0).argmax())
            yield Pick(best, float(gains[best]), left[best] / spreads)
            taught = left[best] / spreads[best]
            left -= np.outer(taught, taught)
            is_open &= ~clashes(best)
            is_open[best] = False

    def _features(self, values: Matrix) -> list[Matrix]:
        features = self._views.transform(self._envelope.inputs(values).clip(*self._usual))
        return [features[:, columns] * gains for columns, gains in self._metrics]

    def _left(self, features: list[Matrix]) -> tuple[Matrix, Vector]:
        """Return C between some rows and the windows, and the rows' own variances."""
        explained = self._whitening @ _prior(self._assayed, features)
        own = 1 + np.mean([1 + np.vecdot(each, each) for each in features], axis=0)
        covariance = _prior(features, self._windows) - explained.T @ self._explained
        return covariance, own - np.square(explained).sum(axis=0)


def _prior(some: list[Matrix], others: list[Matrix]) -> Matrix:
    """Return k: a constant, and the mean over both metrics of a curved and a linear part."""
    parts = [
        inverse_multiquadric(one, other) + one @ other.T for one, other in zip(some, others, strict=True)
    ]
    return np.asarray(1 + np.mean(parts, axis=0))
