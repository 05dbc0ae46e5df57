"""Score a finished sensor on other data."""

from dataclasses import replace

import numpy as np

from softassay_models.errors import FitError
from softassay_models.numerics import folds
from softassay_models.numerics.averaging import Averaging, windows_of
from softassay_models.samples import Samples, task_of
from softassay_models.sensor.fitted import Sensor
from softassay_models.sensor.runtime import Assessment
from softassay_models.validation.intervals import Bounded
from softassay_models.validation.report import Validation, report


def estimates(sensor: Sensor, samples: Samples) -> Assessment:
    """Assess each row as its own line's sensor would, and a long assay as the mean of its windows."""
    if not (sensor.lines and samples.lines):
        windows, averaging = windows_of(samples)
        found = sensor.runtime().assess(windows.values, windows.past)
        return mean_assessment(found, averaging, sensor.calibration.narrowing if sensor.calibration else 1.0)
    lines = np.array(samples.lines)
    rows = [np.flatnonzero(lines == line) for line in np.unique(lines)]
    answers = [
        estimates(sensor.on_line(samples.lines[own[0]]), replace(samples.take(own), lines=None))
        for own in rows
    ]
    order = np.concatenate(rows).argsort()
    return Assessment._make(
        None if any(each is None for each in parts) else np.concatenate(parts)[order]
        for parts in zip(*answers, strict=True)
    )


def mean_assessment(found: Assessment, averaging: Averaging, narrowing: float) -> Assessment:
    """Average the windows of each assay. It lies outside the envelope if most of its weight does."""
    if averaging.plain:
        return found
    value, widths = averaging.mean(found.value), np.where(averaging.long, narrowing, 1.0)
    lower, upper = (
        None if bound is None else value + (averaging.mean(bound) - value) * widths
        for bound in (found.lower, found.upper)
    )
    outside = averaging.mean(found.outside.astype(float)) > 0.5
    blame = outside[:, None] & (averaging.mean(found.blame.astype(float)) > 0)
    lost, distance = averaging.mean(found.lost), averaging.mean(found.distance)
    return Assessment(value, lower, upper, lost, distance, outside, blame)


def score(sensor: Sensor, samples: Samples) -> Validation:
    """Report on every row, inside the envelope or not. The samples hold the sensor's own tags.

    The baselines are those that were learned with the sensor. Labels match by name, and one that it
    never saw counts as missed.
    """
    if task_of(samples.labels) != sensor.task:
        raise FitError(f"The model does {sensor.task}, but this target calls for {task_of(samples.labels)}.")
    if not len(samples.target):
        raise FitError("No row has a value for the target, so there is nothing to score.")
    values = samples.values
    value, lower, upper, *_ = estimates(sensor, samples)
    baselines = sensor.baseline.predict(sensor.envelope.inputs(values))
    target, labels = samples.target, sensor.labels
    if labels is not None and samples.labels is not None:
        unseen = tuple(label for label in samples.labels if label not in labels)
        labels += unseen
        target = np.array([float(labels.index(each)) for each in samples.labels])[target.astype(np.intp)]
        padding = ((0, 0), (0, len(unseen)))
        value = np.pad(value, padding)
        baselines = {name: np.pad(each, padding) for name, each in baselines.items()}
    whole = report(
        target,
        Bounded(value, lower, upper),
        baselines,
        unit=folds.units(values, samples.groups),
        labels=labels,
        level=sensor.level,
        censored=samples.censored,
    )
    if not (sensor.lines and samples.lines):
        return whole
    lines = np.array(samples.lines)
    by_line = {
        line: score(sensor.on_line(line), samples.take(lines == line))
        for line in dict.fromkeys(samples.lines)
        if line
    }
    return replace(whole, lines=by_line)
