"""Take assays in and out, and keep each version's bias equal to what its assays say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from softassay.errors import ConflictError, InvalidInputError
from softassay.feedback.comparison import LONGEST_STANDING, against_estimate, against_log
from softassay.samples.checks import list_names
from softassay.schemas.assays import Assay, Bias, BiasStep
from softassay.schemas.audit import Author
from softassay.schemas.models import Version
from softassay.schemas.training_set import LIMIT_LABELS
from softassay.serving.live.replay import Replay, inputs_over
from softassay.serving.live.watch import by_tag
from softassay.serving.served import Served
from softassay.signals.durations import moment
from softassay.signals.values import UNSEEN, Value
from softassay.store import assays, audit, estimates, models, schema
from softassay.store.database import Database
from softassay.tables.cells.results import read_result
from softassay_models.samples import Label

LONGEST_SAMPLING = 45 * 86400.0


@dataclass(frozen=True)
class LabResult:
    """An assay as the lab reports it, with the tags' means if the caller has them."""

    start: float
    end: float
    value: float | str
    inputs: Mapping[str, Value] | None = None


def add(database: Database, author: Author, served: Served, result: LabResult) -> tuple[Assay, bool]:
    """Compare and store an assay. One that is sent again is stored once; then the second result is False."""
    name = served.version.name
    with database.read() as connection:
        assay = _compared(connection, served, result)
    with database.write(assays.LOCK) as connection:
        models.get(connection, name)
        twins = [each for each in assays.every(connection, name) if _period(each) == _period(assay)]
        if same := [each for each in twins if each.value == assay.value]:
            return same[0], False
        if twins:
            assay.notes.append(
                f"Assay {twins[0].id} has the same period, so this one counts as its replicate. If it is a "
                "correction, delete the other."
            )
        assay = assays.add(connection, name, assay)
        audit.record(connection, author, "assay_added", name, assay=assay.id, value=assay.value)
        _renew_biases(connection, author, name)
    return assay, True


def remove(database: Database, author: Author, name: str, number: int) -> None:
    """Delete an assay, which also takes back its part in any bias."""
    with database.write(assays.LOCK) as connection:
        models.get(connection, name)
        assay = assays.delete(connection, name, number)
        details = assay.model_dump(mode="json", include={"start", "end", "value"})
        audit.record(connection, author, "assay_deleted", name, assay=number, **details)
        _renew_biases(connection, author, name)


def set_bias(database: Database, author: Author, version: Version, rule: Bias) -> Bias:
    """Switch a version's bias update on or off."""
    if rule.enabled and version.labels:
        raise ConflictError(f"Model {version.name!r} gives labels, which take no bias. Retrain it instead.")
    with database.write(assays.LOCK) as connection:
        bias = bias_from(assays.every(connection, version.name), version.version, rule)
        assays.set_bias(connection, version.job, bias if bias.enabled else None)
        details = bias.model_dump(exclude={"steps"})
        audit.record(connection, author, "bias_set", version.name, version.version, **details)
    return bias


def bias_from(history: Sequence[Assay], version: int, rule: Bias) -> Bias:
    """Move the bias by `gain` towards each assay's error, in the order of sampling and within `bound`.

    It is always worked out afresh from the assays, so none can count twice and any can be taken back.
    """
    value, steps = 0.0, []
    trusted = [each for each in history if each.estimate and each.estimate.good and rule.enabled]
    for replicates in by_period(trusted, version):
        errors = [
            each.residual + each.estimate.bias
            for each in replicates
            if each.estimate and each.residual is not None
        ]
        if errors:
            error = float(np.mean(errors))
            value = min(max(value + rule.gain * (error - value), -rule.bound), rule.bound)
            steps.append(BiasStep(assays=[each.id for each in replicates], error=error, bias=value))
    return rule.model_copy(update={"value": value, "steps": steps})


def by_period(history: Sequence[Assay], version: int) -> list[list[Assay]]:
    """Return the assays that were held against this version, with replicates together."""
    periods: dict[object, list[Assay]] = {}
    for assay in history:
        if assay.estimate and assay.estimate.version == version:
            periods.setdefault(_period(assay), []).append(assay)
    return list(periods.values())


def truth(version: Version, value: int | float | str) -> Label | None:
    """Return what the version should have said for this result; None if it has no such answer."""
    if version.labels and version.limit is None:
        return next((label for label in version.labels if str(label) == str(value).removesuffix(".0")), None)
    if isinstance(value, str):
        return None
    return LIMIT_LABELS[value > version.limit] if version.labels and version.limit is not None else value


def inputs_for(
    connection: sa.Connection, served: Served, assay: Assay
) -> dict[str, float | str | None] | None:
    """Return an assay's inputs for any version, which may have other tags or delays than the assay's own."""
    inputs, version = assay.inputs, served.version
    if inputs and inputs.keys() >= set(version.features) and assay.inputs_version in (None, version.version):
        return inputs
    return _stored_inputs(connection, served, assay.start.timestamp(), assay.end.timestamp()) or inputs


def _stored_inputs(
    connection: sa.Connection, served: Served, start: float, end: float
) -> dict[str, float | str | None] | None:
    """Return the tags' means over a period, if the stored readings cover enough of it."""
    inputs = (
        inputs_over(connection, served, start, end)
        if end > start
        else Replay(connection, [served]).at(end)[0].present()
    )
    if inputs is None or inputs.end < start - LONGEST_STANDING or np.isnan(inputs.values).mean() > 0.5:
        return None
    return by_tag(served, inputs.values)


def _sent_inputs(served: Served, sent: Mapping[str, Value]) -> dict[str, float | str | None]:
    """A category that this version never saw keeps its name, so that a retraining can learn it."""
    [values] = served.reader.read([sent])
    inputs = by_tag(served, values)
    if all(each is None for each in inputs.values()):
        raise InvalidInputError(f"`inputs` has no value for any of {list_names(served.version.features)}.")
    for tag, value in zip(served.sensor.tags, values.tolist(), strict=True):
        if tag.categories and value == UNSEEN:
            inputs[tag.name] = str(sent[tag.name]).strip().removesuffix(".0")[:200]
    return inputs


def _period(assay: Assay) -> object:
    return assay.start, assay.end


def _renew_biases(connection: sa.Connection, author: Author, name: str) -> None:
    history = assays.every(connection, name)
    for (version_id, number), before in assays.biases_of(connection, name).items():
        after = bias_from(history, number, before)
        assays.set_bias(connection, version_id, after)
        if after.value != before.value:
            audit.record(
                connection, author, "bias_moved", name, number, before=before.value, after=after.value
            )


def _read_value(version: Version, given: float | str) -> Label:
    if version.labels and version.limit is None:
        if (label := truth(version, given.strip() if isinstance(given, str) else given)) is None:
            known = list_names(map(str, version.labels))
            raise InvalidInputError(f"`value`: {str(given)[:60]!r} is none of the model's labels: {known}.")
        return label
    return read_result(given, version.censored).value


def _compared(connection: sa.Connection, served: Served, result: LabResult) -> Assay:
    version, start, end = served.version, result.start, result.end
    if not 0 <= end - start <= LONGEST_SAMPLING:
        raise InvalidInputError("`end` must follow `start`, by at most 45 days. Correct the sampling period.")
    value, notes = _read_value(version, result.value), []
    window = version.window.length if version.window else None
    if start == end and window:
        start -= window
    if result.inputs is None:
        inputs = _stored_inputs(connection, served, start, end)
    else:
        inputs = _sent_inputs(served, result.inputs)

    detail = end - start <= 86400
    entries = estimates.entries(connection, version.name, start - LONGEST_STANDING, end, detail)
    published, estimate = against_log(entries, min(start, end - 1), end, window)
    expected = truth(version, value)
    if estimate is None and inputs is not None:
        estimate = against_estimate(served.estimate(inputs, moment(end)))
        notes.append("Too little was published in this period, so the estimate was made now from its inputs.")
    if inputs is None:
        notes.append("The stored readings do not cover this period. Send `inputs` for retraining to use it.")

    residual = covered = None
    if estimate is not None and version.labels:
        covered = estimate.value == expected
    elif estimate is not None and isinstance(estimate.value, float) and isinstance(value, float):
        residual = value - estimate.value
        if estimate.lower is not None and estimate.upper is not None:
            covered = estimate.lower <= value <= estimate.upper
    return Assay(
        start=moment(start),
        end=moment(end),
        value=value,
        received=schema.now(),
        published=published,
        estimate=estimate,
        residual=residual,
        covered=covered,
        inputs=inputs,
        inputs_version=version.version if inputs and result.inputs is None else None,
        notes=notes,
    )
