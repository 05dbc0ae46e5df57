"""Fusion weights by ordinary least squares (steps 8 to 11 of the paper)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from softassay_models.arrays import Matrix, Vector

# Where the coefficients cancel to less than this share of their size, dividing by their sum magnifies noise.
_LEAST_SUM = 0.1


@dataclass(frozen=True)
class Fusion:
    """Weights that sum to 1. The fit to the targets is `gain` × the weighted sum + `intercepts`."""

    weights: Vector
    gain: float
    intercepts: Vector

    def fitted(self, outputs: Matrix) -> Matrix:
        """Fuse the members' outputs (members × rows × outputs)."""
        return self.gain * np.tensordot(self.weights, outputs, 1) + self.intercepts


def ols_weights(outputs: Matrix, targets: Matrix) -> Fusion:
    """Regress the targets (rows × outputs) on the members' outputs, with an intercept for each output.

    The weights are bᵢ / Σb and the gain is Σb. Where that is near zero or negative, the weights are equal.
    """
    means = outputs.mean(axis=1)
    design = (outputs - means[:, None]).reshape(len(outputs), -1).T
    centred = (targets - targets.mean(axis=0)).ravel()
    slopes = np.linalg.lstsq(design, centred)[0]
    if slopes.sum() > _LEAST_SUM * np.abs(slopes).sum():
        weights, gain = slopes / slopes.sum(), float(slopes.sum())
    else:
        weights = np.full(len(slopes), 1 / len(slopes))
        gain = max(0.0, float(np.linalg.lstsq((design @ weights)[:, None], centred)[0][0]))
    return Fusion(weights, gain, targets.mean(axis=0) - gain * weights @ means)


def convex_weights(outputs: Matrix, targets: Matrix, prior_rows: float = 0.0) -> Fusion:
    """Return the least-squares weights among those that are non-negative and sum to 1.

    With such weights the fused error is Ew. Minimising ‖Ev‖² + (Σv − 1)² over v ≥ 0 gives a multiple of them.
    A ridge on all weights but the first favours the first member, as if by `prior_rows` further rows.
    """
    errors = (outputs - targets).reshape(len(outputs), -1).T
    errors = errors / (np.linalg.norm(errors) or 1.0)
    ridge = np.linalg.norm(errors[:, 0]) * np.sqrt(prior_rows / len(targets)) * np.eye(len(outputs))[1:]
    design = np.vstack([errors, ridge, np.ones(len(outputs))])
    shares = nnls(design, np.append(np.zeros(len(design) - 1), 1.0))[0]
    return Fusion(shares / shares.sum(), 1.0, np.zeros(targets.shape[1]))
