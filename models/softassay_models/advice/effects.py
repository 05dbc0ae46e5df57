"""What the assays say of a change in some tags: its size, and how surely they show it.

A few kernels each give a normal posterior for the difference f(after) − f(before). With K the covariance of
the assays, d = k(assays, after) − k(assays, before), and v the prior variance of the difference, its mean is
dᵀK⁻¹y and its variance v − dᵀK⁻¹d. The kernels are then pooled, with their disagreement as further variance.

Learning a kernel drives the weight of a doubtful tag to zero, and its effect would then seem surely nil. So
the tags that are asked about get a slope that may be as large as the whole spread of the target.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from softassay_models.amlsen.learned.views import Views
from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.envelope.envelope import Envelope
from softassay_models.numerics.kernels import inverse_multiquadric

_FEWEST_FREEDOMS = 3.0  # under this, Student's distribution has no variance


@dataclass(frozen=True)
class EffectKernel:
    """A learned covariance, in z-scores of the target, on these `columns` of the features.

    `noise` is the covariance among the assays of all that the tags do not cause: errors, lines and `drift`.
    """

    columns: Indices
    amplitude: float
    widths: Vector
    slopes: Vector
    noise: Matrix
    drift: float

    def between(self, some: Matrix, others: Matrix, slopes: Vector) -> Matrix:
        """Return the covariance of two sets of rows of its features, with these slopes."""
        covariance = (some * slopes) @ others.T + 1.0
        if self.amplitude:
            gains = np.sqrt(self.widths)
            covariance += self.amplitude * inverse_multiquadric(some * gains, others * gains)
        return np.asarray(covariance)


class Effect(NamedTuple):
    """A change of the target, or of log(target + `shift`), with its standard error.

    `level_error` is that of the level from which the change starts, on the same scale. `association` is
    how the target went with the moved tags when nothing else is allowed for, in standard errors.
    """

    size: float
    error: float
    level_error: float
    freedoms: float
    shift: float | None
    association: float = 0.0

    def sign(self, level: float) -> int:
        """Return 1 or -1 where an interval at this level leaves out zero, and else 0."""
        return int(math.copysign(abs(self.size) > self._quantile(level) * self.error, self.size))

    def central(self, start: float) -> float:
        """Return the likeliest change in the target's unit, for a target that is `start` before."""
        return self.size if self.shift is None else (start + self.shift) * math.expm1(min(self.size, 20.0))

    def bounds(self, start: float, level: float) -> tuple[float, float]:
        """Return the interval of the change in the target's unit, for a target that is `start` before."""
        quantile = self._quantile(level)
        low, high = self.size - quantile * self.error, self.size + quantile * self.error
        if self.shift is None:
            return low, high
        # A factor acts on a level that is itself in doubt. That moves the bounds apart, but none across zero.
        own = self.error / (abs(self.size) or 1e-300)
        wider = math.exp(quantile * (math.hypot(own, self.level_error) - own))
        low, high = ((start + self.shift) * math.expm1(min(each, 20.0)) for each in (low, high))
        return min(low * wider, low / wider), max(high * wider, high / wider)

    def _quantile(self, level: float) -> float:
        """Student's quantile by Fisher's series, since a serving process does without scipy."""
        z, freedoms = NormalDist().inv_cdf((1 + level) / 2), self.freedoms
        return z + (z**3 + z) / (4 * freedoms) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedoms**2)


@dataclass(frozen=True)
class EffectModel:
    """The assays' `features` and `scores`. `spread` is a score's unit, of the target or its logarithm."""

    envelope: Envelope
    views: Views
    features: Matrix
    scores: Vector
    spread: float
    shift: float | None
    kernels: tuple[EffectKernel, ...]

    def effect(self, before: Vector, after: Vector) -> Effect:
        """Return the effect of going from one row of tag values to another. A gap is filled alike in both."""
        inputs = self.envelope.inputs(np.array([before, after]))
        moved = ((before != after) & ~np.isnan(after))[self.envelope.encoder.source]
        inputs[1] = np.where(moved, inputs[1], inputs[0])
        pair = self.views.transform(inputs)
        each = np.array([self._posterior(kernel, pair, moved) for kernel in self.kernels])
        size, variance, level_variance, freedoms = each.mean(axis=0).tolist()
        error, level_error = math.sqrt(variance + each[:, 0].var()), math.sqrt(level_variance)
        plain = self.views.columns("z-scores")
        along = self.features[:, plain] @ (pair[1] - pair[0])[plain]
        association = float(along @ self.scores / (np.linalg.norm(along) or 1.0))
        size, error, level_error = (each * self.spread for each in (size, error, level_error))
        return Effect(size, error, level_error, freedoms, self.shift, association)

    def _posterior(self, kernel: EffectKernel, pair: Matrix, moved: Mask) -> tuple[float, ...]:
        """Return the change's mean and variance, the variance of the level, and the degrees of freedom."""
        assays, pair = self.features[:, kernel.columns], pair[:, kernel.columns]
        slopes = kernel.slopes + moved
        rows = np.vstack([assays, pair])
        prior, count = kernel.between(rows, rows, slopes), len(assays)
        inverse = np.linalg.inv(prior[:count, :count] + kernel.noise)
        # The change, and how far the level before it lies from the assays' mean, which is well known.
        contrasts = np.array([[*np.zeros(count), -1, 1], [*np.full(count, -1 / count), 1, 0]])
        links = contrasts @ prior[:, :count]
        change, level = np.diag(contrasts @ prior @ contrasts.T - links @ inverse @ links.T).clip(min=0.0)
        freedoms = max(float(np.vdot(inverse, kernel.noise)), _FEWEST_FREEDOMS)
        return float(links[0] @ inverse @ self.scores), change, level + kernel.drift, freedoms
