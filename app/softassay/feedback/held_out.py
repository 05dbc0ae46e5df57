"""A version's held-out predictions, row by row."""

from dataclasses import dataclass
from datetime import datetime

from softassay.signals.durations import moment
from softassay_models.samples import Label
from softassay_models.sensor.fitted import Sensor


@dataclass(frozen=True)
class HeldOutRow:
    """An assay beside its estimate from a model that never saw it."""

    time: datetime | None
    fold: int
    measured: float | Label
    estimate: float | Label
    lower: float | None
    upper: float | None


def held_out_rows(sensor: Sensor) -> list[HeldOutRow]:
    """List the training rows, in time order where they have times."""
    held_out, (value, lower, upper) = sensor.held_out, sensor.held_out_estimates()
    absent = [None] * len(value)
    measured, estimates = held_out.target.tolist(), value.tolist()
    if sensor.labels:
        measured = [sensor.labels[int(position)] for position in measured]
        estimates = [sensor.labels[position] for position in value.argmax(axis=1)]
    times = absent if held_out.times is None else [moment(each) for each in held_out.times]
    bounds = [absent if bound is None else bound.tolist() for bound in (lower, upper)]
    return [
        HeldOutRow(*row)
        for row in zip(times, held_out.fold.tolist(), measured, estimates, *bounds, strict=True)
    ]
