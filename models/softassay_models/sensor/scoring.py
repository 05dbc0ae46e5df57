"""Score a finished sensor on other data."""

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.errors import FitError
from softassay_models.numerics import folds
from softassay_models.samples import Label, Samples, Tag, task_of
from softassay_models.sensor.fitted import Sensor
from softassay_models.validation.intervals import Bounded
from softassay_models.validation.report import Validation, report


def score(sensor: Sensor, samples: Samples) -> Validation:
    """Report on every row, inside the envelope or not. Tags, categories and labels match by name.

    The baselines are those that were learned with the sensor. A label that it never saw counts as missed.
    """
    if task_of(samples.labels) != sensor.task:
        raise FitError(f"The model does {sensor.task}, but this target calls for {task_of(samples.labels)}.")
    if not len(samples.target):
        raise FitError("No row has a value for the target, so there is nothing to score.")
    values = _values(sensor.tags, samples)
    value, lower, upper, *_ = sensor.runtime().assess(values)
    baselines = sensor.baseline.predict(sensor.envelope.inputs(values))
    target, labels = samples.target, sensor.labels
    if labels is not None and samples.labels is not None:
        unseen = tuple(label for label in samples.labels if label not in labels)
        labels += unseen
        target = _renumbered(target, samples.labels, labels)
        padding = ((0, 0), (0, len(unseen)))
        value = np.pad(value, padding)
        baselines = {name: np.pad(each, padding) for name, each in baselines.items()}
    return report(
        target,
        Bounded(value, lower, upper),
        baselines,
        unit=folds.units(values, samples.groups),
        labels=labels,
        level=sensor.level,
    )


def _values(tags: tuple[Tag, ...], samples: Samples) -> Matrix:
    found = {tag.name: (tag, column) for tag, column in zip(samples.tags, samples.values.T, strict=True)}
    if absent := [repr(tag.name) for tag in tags if tag.name not in found]:
        more = f" and {len(absent) - 10} more" if len(absent) > 10 else ""
        raise FitError(f"The data lacks tags that the model needs: {', '.join(absent[:10])}{more}.")
    columns = []
    for tag in tags:
        given, column = found[tag.name]
        if tag.categories and given.categories:
            column = _renumbered(column, given.categories, tag.categories)
        elif (tag.categories or given.categories) and not np.isnan(column).all():
            kinds = ("categories", "numbers") if tag.categories else ("numbers", "categories")
            raise FitError(f"The model takes {kinds[0]} for {tag.name!r}, but this data holds {kinds[1]}.")
        columns.append(column)
    return np.column_stack(columns)


def _renumbered(positions: Vector, old: tuple[Label, ...], new: tuple[Label, ...]) -> Vector:
    """Turn positions in one list into positions in another. What the other lacks becomes a gap."""
    places = {name: float(at) for at, name in enumerate(new)}
    table = np.array([*(places.get(name, np.nan) for name in old), np.nan])
    return table[np.nan_to_num(positions, nan=len(old)).astype(np.intp)]
