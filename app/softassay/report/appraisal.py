"""What validation says for and against a version, in plain words. The report and the console lead with it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from softassay.feedback.held_out import held_out_rows
from softassay.figures import BASELINES, figure, percent
from softassay.report.tabulate import exceedances
from softassay.schemas.models import Version
from softassay.schemas.training_set import LIMIT_LABELS
from softassay.settings import Settings
from softassay.store import versions
from softassay.store.database import database_of
from softassay_models.sensor.fitted import Sensor
from softassay_models.validation.acceptance import Acceptance, assess_acceptance
from softassay_models.validation.report import Validation

# A yardstick whose error is a tenth lower leads by more than a few dozen assays would give by chance.
_CLEARLY_LOWER = 0.9
_LEAST_Z = 1.645  # one-sided 5%
# Operators stop heeding an alarm that is false one time in three. One or two may lie just under the limit.
_FEWEST_FALSE_ALARMS = 3
_HEADLINES = {
    "sound": "Validation found nothing against this version.",
    "doubtful": "Use this version with care. It beats a constant guess, but has weaknesses.",
    "unproven": "Do not rely on this version. It has not shown that it beats a constant guess.",
}


@dataclass(frozen=True)
class Remark:
    """One thing that validation showed."""

    text: str
    against: bool = False


@dataclass(frozen=True)
class Appraisal:
    """A version in a sentence, and the remarks behind it. Those against it come first."""

    grade: Literal["sound", "doubtful", "unproven"]
    headline: str
    remarks: list[Remark]


def appraise_stored(settings: Settings, name: str, number: int) -> Appraisal:
    """Appraise a finished version. It runs in a child process."""
    with database_of(settings).read() as connection:
        version = versions.finished(connection, name, number)
        return appraise(version, versions.sensor(connection, version))


def appraise(version: Version, sensor: Sensor) -> Appraisal:
    """Weigh a version's held-out results."""
    validation = sensor.validation
    remarks = [Remark(validation.skill_reason, against=True)] if validation.skill_reason else []
    if acceptance := acceptance_of(version, sensor):
        remarks += [*_on_errors(version, validation), *_on_intervals(version, sensor)]
        remarks += [*_on_exceedances(version, sensor), *_on_acceptance(version, acceptance)]
    else:
        remarks += _on_labels(version, validation)
    remarks += _on_lines(validation)
    remarks.sort(key=lambda each: not each.against)
    grade: Literal["sound", "doubtful", "unproven"] = (
        "unproven" if not validation.skill else "doubtful" if remarks[0].against else "sound"
    )
    return Appraisal(grade, _HEADLINES[grade], remarks)


def acceptance_of(version: Version, sensor: Sensor) -> Acceptance | None:
    """Return the statistics in the style of PS-16. A classifier has none."""
    if sensor.labels:
        return None
    return assess_acceptance(sensor.held_out.target, sensor.held_out_estimates().value, version.limit)


def _amount(version: Version, value: float | None) -> str:
    return f"{figure(value)} {version.unit or ''}".strip()


def _on_lines(validation: Validation) -> Iterator[Remark]:
    for line, own in (validation.lines or {}).items():
        if validation.skill and own.skill_reason:
            yield Remark(f"Line {line} is not proven. {own.skill_reason}", against=True)


def _on_errors(version: Version, validation: Validation) -> Iterator[Remark]:
    constant, *others = validation.baselines.items()
    yield Remark(
        f"Its typical error (RMSE) is {_amount(version, validation.rmse)}. "
        f"Always answering the mean gives {figure(constant[1].rmse)}."
    )
    if validation.relative_error is not None:
        yield Remark(f"Half of its estimates were within {percent(validation.relative_error)} of the assay.")
    for name, scores in others:
        if (scores.rmse or 0) < _CLEARLY_LOWER * (validation.rmse or 0):
            yield Remark(f"{BASELINES[name]} did better, with an error of {figure(scores.rmse)}.", True)


def _on_intervals(version: Version, sensor: Sensor) -> Iterator[Remark]:
    validation = sensor.validation
    interval = validation.interval
    if interval is None or interval.coverage is None or interval.mean_width is None:
        yield Remark(f"It has no interval, so it is never good. {interval and interval.reason}", True)
        return
    level, scored = interval.level, validation.scored or validation.rows
    yield Remark(
        f"Its {100 * level:g}% interval held {percent(interval.coverage)} of the assays.",
        against=level - interval.coverage > _LEAST_Z * math.sqrt(level * (1 - level) / scored),
    )
    if version.limit is not None and 0 < version.limit < interval.mean_width:
        limit, rows = version.limit, held_out_rows(sensor)
        unsure = fmean(
            row.lower is None or row.upper is None or row.lower <= limit < row.upper for row in rows
        )
        yield Remark(
            f"Its interval is {_amount(version, interval.mean_width)} wide on average, which is more than "
            f"the limit of {limit:g}. "
            f"For {percent(unsure)} of the assays it could not say which side they were on.",
            against=True,
        )


def _on_exceedances(version: Version, sensor: Sensor) -> Iterator[Remark]:
    if version.limit is None:
        return
    found = exceedances(held_out_rows(sensor), version.limit)
    yield _caught(found.estimated, found.assays, found.false_alarms)
    if found.cleared:
        yield Remark(f"For {found.cleared} of the exceedances its whole interval was below the limit.", True)


def _caught(caught: int, over: int, false_alarms: int) -> Remark:
    alarms = f"{false_alarms or 'no'} false alarm{'' if false_alarms == 1 else 's'}"
    if not over:
        return Remark(
            f"No assay was above the limit, so nothing shows that it would catch one. It gave {alarms}.", True
        )
    cries_wolf = false_alarms >= max(_FEWEST_FALSE_ALARMS, caught / 2)
    text = f"Of the assays above the limit it caught {caught} of {over}, with {alarms}."
    return Remark(text, against=caught < over or cries_wolf)


def _on_acceptance(version: Version, acceptance: Acceptance) -> Iterator[Remark]:
    criteria = {
        "relative accuracy": acceptance.relative_accuracy_passed,
        "the F test": acceptance.f_passed,
        "correlation": acceptance.r_passed,
    }
    if failed := [name for name, passed in criteria.items() if not passed]:
        yield Remark(f"Criteria in the style of PS-16 are not met: {', '.join(failed)}.", against=True)
    else:
        yield Remark("It meets the criteria in the style of PS-16. That is no certification.")
    if acceptance.biased:
        bias = _amount(version, abs(acceptance.mean_difference))
        side = "low" if acceptance.mean_difference > 0 else "high"
        yield Remark(f"It reads {side}, by {bias} on average.", True)


def _on_labels(version: Version, validation: Validation) -> Iterator[Remark]:
    constant = next(iter(validation.baselines.values()))
    yield Remark(
        f"It gave the right label for {percent(validation.accuracy)} of the assays. "
        f"Always answering the commonest label gives {percent(constant.accuracy)}."
    )
    counts, labels = validation.confusion or (), validation.labels or ()
    if version.limit is not None and labels == LIMIT_LABELS:
        (_, false_alarms), (missed, caught) = counts
        yield _caught(caught, caught + missed, false_alarms)
        return
    for at, (label, row) in enumerate(zip(labels, counts, strict=True)):
        if 2 * row[at] < sum(row):
            yield Remark(f"It recognised only {row[at]} of {sum(row)} assays labelled {label}.", True)
