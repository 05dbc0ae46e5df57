"""Has the sensor drifted from the lab, or the plant from the training rows?"""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel, Field

from softassay.feedback.cusum import Cusum, lab_drift, periods_judged
from softassay.feedback.ledger import Ledger
from softassay.schemas.assays import Assay, Bias
from softassay.schemas.models import Upkeep
from softassay.schemas.verdict import NO_VERDICT
from softassay.serving.live.inputs import WindowInputs
from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.recent import Recent
from softassay.serving.served import Served
from softassay.store import assays, readings
from softassay_models.sensor.runtime import Track

# In the training rows' standard deviations: only one row in twenty lay so far out.
_MOST_SHIFT = 2.0
_PROBES, _READINGS_PER_PROBE = 48, 40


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
    line: str | None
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
    contradicted: bool = Field(description="The last assays missed too often, or too far, for chance.")
    widening: float = Field(description="By how many times the recent misses have widened the intervals.")
    skill: bool = Field(description="Shown in validation, or earned on later assays.")
    input_drift: list[TagDrift] = Field(description="The number tags, the most shifted first.")
    bias: Bias
    upkeep: Upkeep
    refit: bool = Field(description="Whether a refit would clearly help.")
    advice: list[str] = Field(description="What needs doing, in words.")


def report(connection: sa.Connection, served: Served, start: float, end: float) -> Feedback:
    """Judge a version on all its assays, and its inputs on the readings of this period."""
    version, validation = served.version, served.sensor.validation
    ledger = Ledger(connection, version)
    history, line = ledger.with_status("accepted", served.line), served.line
    held = [assay for replicates in periods_judged(history, version) for assay in replicates]
    residuals = [assay.residual for assay in held if assay.residual is not None]
    covered = [assay.covered for assay in held if assay.covered is not None]
    sums = lab_drift(history, version)
    upkeep = served.settings.upkeep
    track = assays.verdicts_of(connection, version).get(line, NO_VERDICT).track or served.track
    refit = upkeep == "fixed" and (sums.drift or track.stale)
    return Feedback(
        model=version.name,
        line=line or None,
        version=version.version,
        assays=len(held),
        mean_residual=fmean(residuals) if residuals else None,
        rmse=math.hypot(*residuals) / math.sqrt(len(residuals)) if residuals else None,
        coverage=fmean(covered) if covered else None,
        expected_rmse=validation.rmse,
        expected_coverage=validation.accuracy if version.labels else version.recipe.level,
        drift=sums.drift,
        cusum=sums,
        contradicted=track.contradicted,
        widening=track.widening,
        skill=track.skill,
        input_drift=input_drift(connection, served, start, end),
        bias=assays.biases_of(connection, version.name).get(version.version, {}).get(line, Bias()),
        upkeep=upkeep,
        refit=refit,
        advice=_advice(ledger.with_status("held", line), sums, track, refit),
    )


def _advice(held: Sequence[Assay], sums: Cusum, track: Track, refit: bool) -> list[str]:
    names = (
        f"The assay of {each.end:%Y-%m-%d %H:%M} UTC" if each.end else f"Assay {each.id}" for each in held
    )
    advice = [f"{name} is held: confirm, correct or withdraw it." for name in names]
    if sums.drift and sums.direction:
        advice.append(
            f"The sensor has drifted: the lab's results keep coming in {sums.direction} the estimates."
        )
    elif sums.drift:
        advice.append("The sensor has drifted: its labels are wrong more often than in validation.")
    if track.contradicted:
        advice.append("The last assays contradict the sensor. It is uncertain until new ones bear it out.")
    if refit:
        advice.append(
            "A refit would clearly help. Check the instruments, then retrain or let upkeep be automatic."
        )
    return advice


def input_drift(connection: sa.Connection, served: Served, start: float, end: float) -> list[TagDrift]:
    """Average the tags over short stretches spread evenly through the period's running time."""
    window = served.window.model_copy(update={"memory": False})
    needs = ReadingsNeeded(window, served.reader.names, served.settings.tag_limits, line=served.feed)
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
