"""Score a finished sensor on other data."""

import numpy as np

from softassay_models.errors import FitError
from softassay_models.numerics import folds
from softassay_models.samples import Samples, task_of
from softassay_models.sensor.fitted import Sensor
from softassay_models.validation.intervals import Bounded
from softassay_models.validation.report import Validation, report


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
    value, lower, upper, *_ = sensor.runtime().assess(values, samples.past)
    baselines = sensor.baseline.predict(sensor.envelope.inputs(values))
    target, labels = samples.target, sensor.labels
    if labels is not None and samples.labels is not None:
        unseen = tuple(label for label in samples.labels if label not in labels)
        labels += unseen
        target = np.array([float(labels.index(each)) for each in samples.labels])[target.astype(np.intp)]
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
        censored=samples.censored,
    )
