"""Whether the tags multiply a target, as they do a concentration that is formed and then caught.

A ridge regression is fitted to the target and to its logarithm, each at its most probable penalty. Their
marginal likelihoods are compared on the target's own scale, so the logarithm pays its Jacobian.
"""

import numpy as np

from softassay_models.arrays import Matrix, Vector

# Of the mean target. It is added before the logarithm, so that a result of zero has one.
LEAST_SHIFT = 0.01
# In log-likelihood: odds of 150 to 1, which a merely skewed target seldom reaches.
_CLEAR = 5.0
_BASE_LINE = 0.2  # of the mean target: enough to bend the logarithm at the low results
_NOISES = np.logspace(-3, 1, 13)


def logarithm_evidence(features: Matrix, target: Vector) -> float:
    """Return by how much log-likelihood the logarithm fits better. `features` are centred z-scores."""
    if target.min() < 0 or np.ptp(target) == 0:
        return -np.inf
    axes, lengths, _ = np.linalg.svd(features, full_matrices=False)
    # Along the axes the variance is the signal's and the noise's; in all other directions, the noise's.
    along = lengths**2 / features.shape[1] + _NOISES[:, None]
    log_determinant = np.log(along).sum(axis=1) + (len(target) - len(lengths)) * np.log(_NOISES)

    def likelihood(values: Vector) -> float:
        centred = values - values.mean()
        squares = (centred @ axes) ** 2
        misfit = (squares / along).sum(axis=1) + max(centred @ centred - squares.sum(), 0.0) / _NOISES
        return float(-(len(target) * np.log(misfit) + log_determinant).min() / 2)

    relative = target / target.mean()
    logs = np.log(relative + LEAST_SHIFT)
    return likelihood(logs) - float(logs.sum()) - likelihood(relative)


def is_proportional(features: Matrix, target: Vector) -> bool:
    """Say whether the logarithm fits clearly better, and no base line under the target would help it."""
    evidence = logarithm_evidence(features, target)
    return evidence > _CLEAR and evidence > logarithm_evidence(features, target + _BASE_LINE * target.mean())


def may_be_proportional(features: Matrix, target: Vector) -> bool:
    """Say whether the logarithm does not fit clearly worse.

    Means over weeks are too even to show the shape of the response, and a concentration's is seldom straight.
    """
    return logarithm_evidence(features, target) > -_CLEAR
