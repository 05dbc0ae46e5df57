"""Levenberg–Marquardt training, with weight decay that the data can choose.

It minimises ‖errors‖² + decay · ‖weights‖². A step solves (JᵀJ + (decay + damping) I) step = −gradient,
through the smaller of JᵀJ and JJᵀ. On a large table JᵀJ is estimated from a sample of the errors, while
the gradient and the test of each step use all of them, so the minimum sought stays the same.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.pls_ols.networks.perceptron import Architecture, with_bias

_CURVATURE_SAMPLE = 600
_DAMPING_RANGE = (1e-7, 1e9)
_DECAY_RANGE = (1e-4, 1e2)


@dataclass(frozen=True)
class Schedule:
    """Training stops after `steps`, at a mean squared error of `goal`, or when gains fall below `stall`.

    With `evidence`, `decay` is only a start, which MacKay's rule (1992) revises as training goes.
    """

    steps: int
    decay: float = 0.0
    evidence: bool = False
    goal: float = 0.0
    stall: float = 1e-3


def train(
    layout: Architecture, inputs: Matrix, targets: Matrix, schedule: Schedule, rng: np.random.Generator
) -> tuple[Vector, int]:
    """Return the trained weights and the number of steps taken."""
    weights = layout.initial(rng, float(np.linalg.norm(inputs) / np.sqrt(len(inputs))) or 1.0)
    inputs = with_bias(inputs)
    decay, damping, stalled = schedule.decay, 0.05 * len(inputs), 0
    outputs, states = layout.forward(weights, inputs)
    errors = outputs - targets
    for step in range(schedule.steps):
        squares = float(np.vdot(errors, errors))
        if squares <= schedule.goal * errors.size or stalled == 3:
            return weights, step
        rows, mixes = _sample(errors.shape, max(_CURVATURE_SAMPLE, 2 * len(weights)), rng)
        curvature = _Curvature(layout.jacobian(weights, inputs[rows], [each[rows] for each in states], mixes))
        if schedule.evidence and step >= 4 and step % 2 == 0:
            used = curvature.effective_weights(decay)
            revised = used / max(errors.size - used, 1.0) * squares / max(weights.dot(weights), 1e-12)
            decay = min(max(revised, _DECAY_RANGE[0]), _DECAY_RANGE[1])
        loss = squares + decay * weights.dot(weights)
        gradient = layout.gradient(weights, inputs, states, errors) + decay * weights
        while True:
            trial = weights - curvature.solve(gradient, decay + damping)
            outputs, states = layout.forward(trial, inputs)
            errors = outputs - targets
            gain = loss - np.vdot(errors, errors) - decay * trial.dot(trial)
            if gain > 0:
                break
            damping *= 5
            if damping > _DAMPING_RANGE[1]:
                return weights, step
        weights, damping = trial, max(damping / 3, _DAMPING_RANGE[0])
        stalled = stalled + 1 if gain < schedule.stall * loss else 0
    return weights, schedule.steps


def _sample(shape: tuple[int, ...], most: int, rng: np.random.Generator) -> tuple[Indices, Matrix]:
    """Pick at most `most` errors, as rows and one-hot mixes scaled so that JᵀJ is right on average."""
    total = shape[0] * shape[1]
    picked = np.arange(total) if total <= most else rng.choice(total, most, replace=False, shuffle=False)
    rows, outputs = np.divmod(picked, shape[1])
    return rows, (np.eye(shape[1]) * (total / len(picked)) ** 0.5)[outputs]


class _Curvature:
    """JᵀJ plus a ridge, held as the smaller of the two Gram matrices."""

    def __init__(self, jacobian: Matrix) -> None:
        self._jacobian = jacobian
        self._wide = len(jacobian) < jacobian.shape[1]
        self._gram = jacobian.dot(jacobian.T) if self._wide else jacobian.T.dot(jacobian)

    def solve(self, gradient: Vector, ridge: float) -> Vector:
        """Return (JᵀJ + ridge I)⁻¹ gradient; a zero step where rounding defeats so small a ridge."""
        factor = self._factor(ridge)
        if factor is None:
            return np.zeros_like(gradient)
        if not self._wide:
            return np.asarray(dpotrs(factor, gradient, lower=1)[0])
        inner = dpotrs(factor, self._jacobian.dot(gradient), lower=1)[0]  # Woodbury's identity
        return np.asarray((gradient - inner.dot(self._jacobian)) / ridge)

    def effective_weights(self, decay: float) -> float:
        """Count the weights that the data determine: the trace of JᵀJ (JᵀJ + decay I)⁻¹."""
        factor = self._factor(decay)
        if factor is None:
            return len(self._gram)
        return len(factor) - decay * float(np.linalg.norm(dtrtri(factor, lower=1)[0])) ** 2

    def _factor(self, ridge: float) -> Matrix | None:
        shifted = self._gram.copy()
        shifted.ravel()[:: len(shifted) + 1] += ridge
        factor, failed = dpotrf(shifted.T, lower=1, overwrite_a=1)
        return None if failed else np.asarray(factor)
