import numpy as np
import pytest
from scipy.stats import multivariate_normal

from softassay_models.numerics.proportion import LEAST_SHIFT, is_proportional, logarithm_evidence


@pytest.mark.parametrize("columns", [3, 40])
def test_the_evidence_is_that_of_dense_normal_densities(columns):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(25, columns))
    features -= features.mean(axis=0)
    target = np.exp(features[:, 0] + rng.normal(0, 0.2, 25))

    def best(values):
        centred, densities = values - values.mean(), []
        for noise in np.logspace(-3, 1, 13):
            shape = features @ features.T / columns + noise * np.eye(25)
            scale = centred @ np.linalg.solve(shape, centred) / 25
            densities.append(multivariate_normal(cov=scale * shape).logpdf(centred))
        return max(densities)

    logs = np.log(target + LEAST_SHIFT * target.mean())
    assert logarithm_evidence(features, target) == pytest.approx(best(logs) - logs.sum() - best(target))


def test_a_product_is_proportional_and_a_sum_is_not():
    rng = np.random.default_rng(1)
    features = rng.normal(size=(50, 4))
    features -= features.mean(axis=0)
    level = features @ [0.5, -0.3, 0.2, 0] + rng.normal(0, 0.08, 50)
    assert is_proportional(features, np.exp(level))
    assert not is_proportional(features, level + 2.5)
    assert not is_proportional(features, level)
