import numpy as np
import pytest

from softassay_models.errors import FitError
from softassay_models.validation.acceptance import assess_acceptance

LAB = np.array([8, 12, 15, 18, 20, 22, 25, 28, 32]) / 1000
ESTIMATES = np.array([7, 9, 14, 14, 18, 19, 20, 26, 26]) / 1000


def test_the_worked_case():
    found = assess_acceptance(LAB, ESTIMATES)
    assert found.confidence_coefficient == pytest.approx(0.0013314, abs=5e-8)
    assert found.relative_accuracy == pytest.approx(21.657, abs=5e-4)
    assert found.f == pytest.approx(0.7553, abs=5e-5)
    assert found.f_critical == pytest.approx(3.438, abs=5e-4)
    assert found.r == pytest.approx(0.98073, abs=5e-6)
    assert found.biased
    assert not found.passed


@pytest.mark.parametrize(("limit", "accuracy", "passed"), [(0.1, 4.331, True), (0.039, 21.657, False)])
def test_the_limit_is_the_base_when_emissions_are_under_half_of_it(limit, accuracy, passed):
    found = assess_acceptance(LAB, ESTIMATES, limit)
    assert found.relative_accuracy == pytest.approx(accuracy, abs=5e-4)
    assert found.passed == passed


def test_a_constant_estimate_fails_even_far_under_the_limit():
    found = assess_acceptance(LAB, np.full(9, LAB.mean()), 0.1)
    assert (found.relative_accuracy_passed, found.f_passed, found.r, found.passed) == (
        True,
        True,
        None,
        False,
    )


def test_a_jumpy_estimate_fails_the_f_test():
    found = assess_acceptance(LAB, 2 * LAB - LAB.mean(), 0.1)
    assert (found.f, found.r_passed, found.biased, found.passed) == (pytest.approx(4), True, False, False)


def test_undefined_figures_fail():
    found = assess_acceptance(np.zeros(9), ESTIMATES)
    assert (found.relative_accuracy, found.f, found.r, found.passed) == (None, None, None, False)
    with pytest.raises(FitError, match="at least 3"):
        assess_acceptance(LAB[:2], ESTIMATES[:2])
