"""Has the sensor drifted from the lab, or the plant from the training rows?"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import Literal

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel, Field

from softassay.feedback.bias import by_period
from softassay.feedback.ledger import Ledger
from softassay.schemas.assays import Assay, AssayId, Bias
from softassay.schemas.models import Upkeep, Version
from softassay.schemas.verdict import Verdict
from softassay.serving.live.inputs import WindowInputs
from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.recent import Recent
from softassay.serving.served import Served
from softassay.store import assays, readings

# Page's CUSUM, tuned to a shift of one standard deviation. Scores are clipped, so that one wild assay
# cannot raise the flag by itself.
_SLACK, _THRESHOLD, _MOST_SCORE = 0.5, 4.0, 3.0
_MOST_SHIFT = 2.0
_PROBES, _READINGS_PER_PROBE = 48, 40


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


class TagDrift(BaseModel, frozen=True):
    """A tag's recent mean beside its training rows."""

    tag: str
    mean: float
    training_mean: float
    shift: float = Field(description="The difference, in the training rows' standard deviations.")
    drifted: bool


class Feedback(BaseModel, frozen=True):
    """How the active version has done against the lab."""

    model: str
    version: int
    assays: int = Field(
        description="The assays that were held against this version and, under `auto`, its ancestors."
    )
    mean_residual: float | None
    rmse: float | None
    coverage: float | None = Field(description="The share inside their intervals, or with the right label.")
    expected_rmse: float | None
    expected_coverage: float | None
    drift: bool
    cusum: Cusum
    input_drift: list[TagDrift] = Field(description="The number tags, the most shifted first.")
    bias: Bias
    upkeep: Upkeep
    refit: bool = Field(description="Whether a refit would clearly help.")
    advice: list[str] = Field(description="What needs doing, in words.")


def report(connection: sa.Connection, served: Served, start: float, end: float) -> Feedback:
    """Judge a version on all its assays, and its inputs on the readings of this period."""
    version, validation = served.version, served.sensor.validation
    ledger = Ledger(connection, version)
    periods = by_period(
        ledger.with_status("accepted"),
        range(version.lineage or version.version, version.version + 1),
    )
    held = [assay for replicates in periods for assay in replicates]
    residuals = [assay.residual for assay in held if assay.residual is not None]
    covered = [assay.covered for assay in held if assay.covered is not None]
    sums = cusum(
        [(each[0].id, fmean(_score(assay, version) for assay in each)) for each in periods],
        not version.labels,
    )
    upkeep, verdict = served.settings.upkeep, assays.verdict_of(connection, version)
    refit = upkeep == "fixed" and sums.drift
    return Feedback(
        model=version.name,
        version=version.version,
        assays=len(held),
        mean_residual=fmean(residuals) if residuals else None,
        rmse=math.hypot(*residuals) / math.sqrt(len(residuals)) if residuals else None,
        coverage=fmean(covered) if covered else None,
        expected_rmse=validation.rmse,
        expected_coverage=validation.accuracy if version.labels else version.recipe.level,
        drift=sums.drift,
        cusum=sums,
        input_drift=input_drift(connection, served, start, end),
        bias=assays.bias_of(connection, version),
        upkeep=upkeep,
        refit=refit,
        advice=_advice(ledger, sums, verdict, refit),
    )


def _advice(ledger: Ledger, sums: Cusum, verdict: Verdict, refit: bool) -> list[str]:
    advice = [
        f"Assay {each.id} is held: confirm, correct or withdraw it." for each in ledger.with_status("held")
    ]
    if sums.drift and sums.direction:
        advice.append(
            f"The sensor has drifted: the lab's results keep coming in {sums.direction} the estimates."
        )
    elif sums.drift:
        advice.append("The sensor has drifted: its labels are wrong more often than in validation.")
    if refit:
        advice.append(
            "A refit would clearly help. Check the instruments, then retrain or let upkeep be automatic."
        )
    return advice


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


def input_drift(connection: sa.Connection, served: Served, start: float, end: float) -> list[TagDrift]:
    """Average the tags over short stretches spread evenly through the period's running time."""
    window = served.window.model_copy(update={"memory": False})
    needs = ReadingsNeeded(window, served.reader.names, served.settings.tag_limits)
    recent = Recent([needs], extra=end - start)
    first = readings.first_time(connection, start)
    if first is None or first >= end:
        return []
    edges = np.linspace(first, end, _PROBES + 1).tolist()
    for low, high in zip([start, *edges[1:-1]], edges[1:], strict=True):
        page = next(readings.between(connection, low, high, _READINGS_PER_PROBE), [])
        recent.insert(recent.channels.unpack(page))
    inputs = WindowInputs(needs, recent)
    means = inputs.from_sums(inputs.sums(start, end), end - start, min_coverage=0.0).values
    found = []
    for known, mean in zip(served.version.statistics, means.tolist(), strict=True):
        if known.spread and known.mean is not None and not math.isnan(mean):
            shift = (mean - known.mean) / known.spread
            drifted = abs(shift) > _MOST_SHIFT
            found.append(
                TagDrift(tag=known.name, mean=mean, training_mean=known.mean, shift=shift, drifted=drifted)
            )
    return sorted(found, key=lambda each: -abs(each.shift))
