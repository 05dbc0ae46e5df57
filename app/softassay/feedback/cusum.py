"""Do the lab's results keep falling to one side of the estimates?"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import Literal

from pydantic import BaseModel, Field

from softassay.feedback.bias import by_period
from softassay.schemas.assays import Assay, AssayId
from softassay.schemas.models import Version

# Page's CUSUM, tuned to a shift of one standard deviation. Scores are clipped, so that one wild assay
# cannot raise the flag by itself.
_SLACK, _THRESHOLD, _MOST_SCORE = 0.5, 4.0, 3.0


class Point(BaseModel, frozen=True):
    """The two sums after one sampling period."""

    assay: AssayId
    score: float = Field(description="The residual in the estimate's own standard deviations.")
    high: float
    low: float


class Cusum(BaseModel, frozen=True):
    """Cumulative sums of the residuals. `direction` says where the lab lies from the sensor."""

    drift: bool
    direction: Literal["above", "below"] | None
    threshold: float = _THRESHOLD
    points: list[Point]


def periods_judged(history: Sequence[Assay], version: Version) -> list[list[Assay]]:
    """Return the assays that were held against a version and, under `auto`, its ancestors."""
    return by_period(history, range(version.lineage or version.version, version.version + 1))


def lab_drift(history: Sequence[Assay], version: Version) -> Cusum:
    """Sum a version's residuals, period by period."""
    scores = [
        (replicates[0].id, fmean(_score(assay, version) for assay in replicates))
        for replicates in periods_judged(history, version)
    ]
    return cusum(scores, two_sided=not version.labels)


def cusum(scores: Sequence[tuple[AssayId, float]], two_sided: bool = True) -> Cusum:
    """Sum standardised residuals, each with its assay's id. The cap lets the flag fall after a remedy."""
    high = low = 0.0
    points = []
    for assay, score in scores:
        clipped = min(max(score, -_MOST_SCORE), _MOST_SCORE)
        high = min(max(0.0, high + clipped - _SLACK), 2 * _THRESHOLD)
        low = min(max(0.0, low - clipped - _SLACK), 2 * _THRESHOLD) * two_sided
        points.append(Point(assay=assay, score=score, high=high, low=low))
    drift = max(high, low) > _THRESHOLD
    direction = ("above" if high > low else "below") if drift and two_sided else None
    return Cusum(drift=drift, direction=direction, points=points)


def _score(assay: Assay, version: Version) -> float:
    validation, estimate = version.validation, assay.estimate
    if version.labels:
        wrong = min(max(1 - ((validation and validation.accuracy) or 0.5), 0.05), 0.95)
        return ((not assay.covered) - wrong) / math.sqrt(wrong * (1 - wrong))
    if assay.residual is None or estimate is None or isinstance(estimate.value, str):
        return 0.0
    # Dioxin's errors grow with its level and are skewed, so each side of the interval gives its own scale.
    bound = estimate.upper if assay.residual > 0 else estimate.lower
    reach = 0.0 if bound is None else abs(bound - estimate.value)
    spread = reach / NormalDist().inv_cdf((1 + version.recipe.level) / 2) or (validation and validation.rmse)
    return assay.residual / spread if spread else 0.0
