"""The operating envelope: is this row like the rows that the sensor learned from?

Two tests answer that. A tag far beyond its range is an excursion. The squared Mahalanobis distance to
the nearest training row finds the rest: tags that disagree with each other, and the empty ground between
two operating modes. Its threshold is calibrated on held-out rows, so it holds for any number of tags.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from softassay_models.arrays import Mask, Matrix, Vector
from softassay_models.envelope.encoding import Encoder
from softassay_models.envelope.subspace import Subspace
from softassay_models.envelope.tag_statistics import TagStatistics, describe
from softassay_models.numerics.folds import thinned
from softassay_models.numerics.kernels import in_batches
from softassay_models.samples import Tag

_MAX_ROWS, _MAX_WIDE_ROWS = 2000, 500  # enough for the axes, whose cost is cubic in the lesser side
_MAX_LANDMARKS = 256  # every estimate is measured against each
_MAX_BLAMED = 3  # as many as an operator will look into
_MINOR_SHARE = 0.02  # of the importance: such a tag moves the estimate by a seventh of its spread
_MOST_SLACK = 20.0  # standard deviations: a farther value is a fault, even in a spiky tag
_FAR = 1e4  # standard deviations beyond which a value counts as no farther, so that nothing overflows


class Inspection(NamedTuple):
    """Rows made fit for a predictor: coded, filled, and held within the gross limits.

    `gaps` and `excess` are rows × tags, or None where every value is within its limits. `excess` is how
    far beyond them a value lies, in standard deviations.
    """

    inputs: Matrix
    distance: Vector
    gaps: Mask | None
    excess: Matrix | None


@dataclass(frozen=True)
class Envelope:
    """`landmarks` are the z-scores of training rows; `threshold` is a squared distance.

    `slack` is the excess that a tag of little importance may have before it counts as an excursion.
    """

    statistics: tuple[TagStatistics, ...]
    encoder: Encoder
    subspace: Subspace
    landmarks: Matrix
    threshold: float = 1.0
    slack: float = 0.0

    @classmethod
    def fit(cls, tags: tuple[Tag, ...], values: Matrix) -> Self:
        """Learn the coding, the gap filling and the geometry; the threshold awaits `calibrated`."""
        encoder = Encoder.fit(tags, values)
        columns = encoder.encode(values[_representative_rows(values)])
        subspace = Subspace.fit(columns, encoder.marks)
        scores = subspace.scaler.transform(subspace.fill(columns))
        chosen = _landmarks(scores @ subspace.axes / np.sqrt(subspace.variances + subspace.noise))
        return cls(describe(tags, values), encoder, subspace, scores[chosen])

    def calibrated(self, distances: Vector, excesses: Vector) -> Self:
        """Put the edge where few new rows fall outside, given held-out rows' distances and largest excess.

        The bounds keep wild rows from opening the envelope wide, and a lucky sample from closing it.
        Half a standard deviation from a training row is always inside. Among many spiky tags one is nearly
        always past its limits, and only then is there slack.
        """
        typical, usual, rare = np.quantile(distances, [0.5, 0.9, 0.98], method="higher")
        threshold = max(0.25, float(min(np.clip(rare, 1.5 * usual, 4 * usual), 25 * max(typical, 1.0))))
        return replace(self, threshold=threshold, slack=min(float(np.quantile(excesses, 0.95)), _MOST_SLACK))

    def tolerances(self, importance: Vector) -> Vector:
        """Return the excess that each tag may have: none for one that the model leans on."""
        return np.where(importance < min(_MINOR_SHARE, importance.max() / 4), self.slack, 0.0)

    def inputs(self, values: Matrix) -> Matrix:
        """Hold rows × tags within the gross limits, code them, and fill the gaps."""
        low, high, *_ = self._limits
        return self.subspace.fill(self.encoder.encode(values.clip(low, high)))

    def inspect(self, values: Matrix) -> Inspection:
        """Prepare and measure rows × tags. Non-finite values and unknown categories are gaps."""
        low, high, spread, categorical = self._limits
        within = (values >= low) & (values <= high)
        if np.count_nonzero(within) == within.size:
            inputs = self.encoder.encode(values)
            return Inspection(inputs, self._distance(inputs), None, None)

        gaps = ~within & (categorical | ~np.isfinite(values))
        excursions = ~within & ~gaps
        inputs = self.inputs(np.where(gaps, np.nan, values))
        if not excursions.any():
            return Inspection(inputs, self._distance(inputs), gaps, np.zeros(values.shape))
        reach = _FAR * spread
        overshoot = np.where(excursions, values.clip(low - reach, high + reach) - values.clip(low, high), 0.0)
        excess = np.divide(np.abs(overshoot), spread, out=excursions * _FAR, where=spread > 0)
        return Inspection(inputs, self._distance(inputs + overshoot[:, self.encoder.source]), gaps, excess)

    def blame(self, inspection: Inspection, tolerances: Vector) -> Mask:
        """Mark, for each row outside the envelope, its excursions or else the tags most out of line."""
        inputs, distance, gaps, excess = inspection
        blamed = np.zeros((len(inputs), len(tolerances)), bool) if excess is None else excess > tolerances
        rows = np.flatnonzero((distance > self.threshold) & ~blamed.any(axis=1))
        if len(rows):
            gains = np.add.reduceat(self._gains(inputs[rows]), self.encoder.starts, axis=1)
            if gaps is not None:
                gains[gaps[rows]] = 0.0
            worst = np.argsort(-gains, axis=1, kind="stable")[:, :_MAX_BLAMED]
            top = np.take_along_axis(gains, worst, axis=1)
            blamed[rows[:, None], worst] = (top >= top[:, :1] / 2) & (top > 0)
        return blamed

    @property
    def limits(self) -> tuple[Vector, Vector]:
        """The gross limits of each tag."""
        return self._limits[0][0], self._limits[1][0]

    @cached_property
    def _limits(self) -> tuple[Matrix, Matrix, Matrix, Mask]:
        low, high, spread = np.array(
            [(tag.low, tag.high, tag.spread or 0.0) for tag in self.statistics]
        ).T.copy()
        return low[None], high[None], spread[None], self.encoder.marks[self.encoder.starts]

    @cached_property
    def _form(self) -> tuple[Matrix, Matrix, Matrix, Matrix]:
        """Lay out `|z|² − |z·factor|² + min(pulls·(z, 1))`, for z-scores in units of the noise."""
        space = self.subspace
        points = self.landmarks / np.sqrt(space.noise)
        weighted = points - points @ space.factor @ space.factor.T
        gain = space.scaler.gain / np.sqrt(space.noise)
        pulls = np.column_stack([-2 * weighted, np.vecdot(points, weighted)])
        return space.scaler.mean[None], gain[None], space.factor, pulls

    def _distance(self, inputs: Matrix) -> Vector:
        return in_batches(self._nearest, inputs, len(self.landmarks))

    def _nearest(self, inputs: Matrix) -> Vector:
        mean, gain, axes, pulls = self._form
        scores = (inputs - mean) * gain
        along = scores.dot(axes)
        nearest = np.minimum.reduce(_reaches(scores, pulls))
        distance: Vector = np.abs(np.vecdot(scores, scores) - np.vecdot(along, along) + nearest)
        return distance

    def _gains(self, inputs: Matrix) -> Matrix:
        """Return how far the distance would fall if each column alone were free to move."""
        mean, gain, axes, pulls = self._form
        scores = (inputs - mean) * gain
        nearest = np.argmin(_reaches(scores, pulls), axis=0)
        half_gradient = scores - scores @ axes @ axes.T + pulls[nearest, :-1] / 2
        gains: Matrix = half_gradient**2 / (1 - (axes**2).sum(axis=1))
        return gains


def _reaches(scores: Matrix, pulls: Matrix) -> Matrix:
    """Return landmarks × rows, in which numpy finds each row's least value quickest."""
    lifted = np.ones((pulls.shape[1], len(scores)))
    lifted[:-1] = scores.T
    return pulls @ lifted


def _representative_rows(values: Matrix) -> Mask:
    """Mark an even sample, and for each tag some rows that hold it, however seldom it was measured."""
    chosen = np.zeros(len(values), bool)
    chosen[thinned(len(values), _MAX_ROWS if values.shape[1] <= _MAX_WIDE_ROWS else _MAX_WIDE_ROWS)] = True
    for at in np.flatnonzero(np.count_nonzero(~np.isnan(values[chosen]), axis=0) < 10):
        chosen[np.flatnonzero(~np.isnan(values[:, at]))[:10]] = True
    return chosen


def _landmarks(points: Matrix) -> list[int]:
    """Choose half evenly, and half by taking the farthest row in turn, so that rare modes have some too."""
    if len(points) <= _MAX_LANDMARKS:
        return list(range(len(points)))
    chosen: list[int] = thinned(len(points), _MAX_LANDMARKS // 2).tolist()
    squares = np.vecdot(points, points)
    distance = (squares[chosen] - 2 * points @ points[chosen].T).min(axis=1) + squares
    while len(chosen) < _MAX_LANDMARKS:
        chosen.append(farthest := int(distance.argmax()))
        np.minimum(distance, squares + squares[farthest] - 2 * (points @ points[farthest]), out=distance)
    return chosen
