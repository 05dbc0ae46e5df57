"""Acceptance statistics in the style of US EPA Performance Specification 16. They certify nothing."""

import math
from dataclasses import dataclass

from softassay_models.arrays import Vector
from softassay_models.errors import FitError
from softassay_models.numerics.scaling import constant_columns
from softassay_models.validation.metrics import correlation

MOST_RELATIVE_ACCURACY = 20.0  # per cent
LEAST_CORRELATION = 0.8
_LEAST_PAIRS = 3


@dataclass(frozen=True)
class Acceptance:
    """Differences are lab − estimate, and relative accuracies are in per cent.

    `relative_accuracy` is the one that counts: of the limit where the lab's mean is under half of it, and
    otherwise of that mean. A figure that is undefined for these pairs is None and fails its test. Bias
    calls for a correction, and does not by itself fail.
    """

    pairs: int
    mean_lab: float
    mean_difference: float
    confidence_coefficient: float
    relative_accuracy: float | None
    relative_accuracy_of_mean: float | None
    relative_to_limit: bool
    relative_accuracy_passed: bool
    biased: bool
    f: float | None
    f_critical: float
    f_passed: bool
    r: float | None
    r_passed: bool
    passed: bool


def assess_acceptance(lab: Vector, estimates: Vector, limit: float | None = None) -> Acceptance:
    """Compare estimates with the assays that they were made without."""
    from scipy.special import fdtri, stdtrit  # the API process names this module, and stays free of scipy

    pairs = len(lab)
    if pairs < _LEAST_PAIRS:
        raise FitError(f"Acceptance statistics need at least {_LEAST_PAIRS} assays, and there are {pairs}.")
    differences = lab - estimates
    mean_lab, mean_difference = float(lab.mean()), float(differences.mean())
    confidence = float(stdtrit(pairs - 1, 0.975) * differences.std(ddof=1)) / math.sqrt(pairs)

    error = 100 * (abs(mean_difference) + confidence)
    of_mean = error / mean_lab if mean_lab > 0 else None
    of_limit = error / limit if limit is not None and limit > 0 and mean_lab < limit / 2 else None
    accuracy = of_mean if of_limit is None else of_limit

    lab_varies, estimates_vary = (not constant_columns(each[:, None])[0] for each in (lab, estimates))
    f = float(estimates.var() / lab.var()) if lab_varies else None
    f_critical = float(fdtri(pairs - 1, pairs - 1, 0.95))
    r = correlation(lab, estimates) if lab_varies and estimates_vary else None

    accuracy_passed = accuracy is not None and accuracy <= MOST_RELATIVE_ACCURACY
    f_passed = f is not None and f <= f_critical
    r_passed = r is not None and r >= LEAST_CORRELATION
    return Acceptance(
        pairs=pairs,
        mean_lab=mean_lab,
        mean_difference=mean_difference,
        confidence_coefficient=confidence,
        relative_accuracy=accuracy,
        relative_accuracy_of_mean=of_mean,
        relative_to_limit=of_limit is not None,
        relative_accuracy_passed=accuracy_passed,
        biased=abs(mean_difference) > confidence,
        f=f,
        f_critical=f_critical,
        f_passed=f_passed,
        r=r,
        r_passed=r_passed,
        passed=accuracy_passed and f_passed and r_passed,
    )
