"""The assays that a fitted sensor carries with it, so that an imported one can be asked about them too."""

import numpy as np

from softassay_models.numerics.folds import thinned
from softassay_models.samples import Samples
from softassay_models.sensor.fitted import Sensor


def known_assays(sensor: Sensor, line: str = "") -> Samples:
    """Return the sensor's probes with their results: all of a few hundred assays, or an even sample.

    A line that is served apart from its sisters has only its own.
    """
    if (sister := sensor.sisters.get(line)) and sister.alone and sister.apart:
        sensor = sister.alone
    held_out = sensor.held_out
    target, times = np.append(held_out.earlier, held_out.target), held_out.times
    if times is not None and held_out.earlier_times is not None:
        times = np.append(held_out.earlier_times, times)
    groups = np.append(-1 - np.arange(len(held_out.earlier)), held_out.unit)
    values = sensor.probes if sensor.assay_probes is None else sensor.assay_probes
    rows = thinned(len(target), len(values))
    return Samples(
        sensor.tags,
        values,
        target[rows],
        groups=groups[rows],
        times=None if times is None else times[rows],
        lines=held_out.lines and tuple(held_out.lines[at] for at in rows),
    )
