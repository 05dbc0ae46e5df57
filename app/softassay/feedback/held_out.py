"""A version's held-out predictions, row by row."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from softassay.feedback.ledger import truth
from softassay.feedback.sheet import POSTED_COLUMN
from softassay.schemas.assays import Assay
from softassay.schemas.models import Version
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


class TrainingRows:
    """Finds posted assays among a version's training rows. It is never judged on one that it has learned."""

    def __init__(self, version: Version, sensor: Sensor) -> None:
        self._version = version
        self._added = set(version.assays.added if version.assays else ())
        self._by_result: dict[object, list[HeldOutRow]] = defaultdict(list)
        for row in held_out_rows(sensor):
            self._by_result[row.measured].append(row)

    def matching(self, assay: Assay) -> list[HeldOutRow]:
        """Return the rows that may be this assay. An equal result proves nothing: labs round."""
        version, (start, end) = self._version, assay.period
        was_added = assay.id in self._added or (
            version.assays is None
            and POSTED_COLUMN in version.recipe.exclude
            and assay.received < version.created
        )
        return [
            row
            for row in self._by_result.get(truth(version, assay.value), ())
            if (start - 1e-3 <= row.time.timestamp() <= end + 1e-3 if row.time else was_added)
        ]
