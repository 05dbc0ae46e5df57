"""A version's held-out predictions, row by row."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from softassay.feedback.ledger import truth
from softassay.feedback.sheet import POSTED_COLUMN
from softassay.schemas.assays import Assay
from softassay.serving.served import Served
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

    def __init__(self, served: Served) -> None:
        version, sensor = served.version, served.sensor
        self._version, self._sensor, held_out = version, sensor, sensor.held_out
        self._added = set(version.assays.added if version.assays else ())
        # Going forward in time, the earliest rows are learned and never held out.
        self._unscored = len(held_out.earlier)
        times = [each for each in (held_out.earlier_times, held_out.times) if each is not None]
        self._times = np.concatenate(times) if times else None
        self._by_result: dict[object, list[int]] = defaultdict(list)
        for at, result in enumerate([*held_out.earlier.tolist(), *held_out.target.tolist()]):
            self._by_result[sensor.labels[int(result)] if sensor.labels else result].append(at)

    def holds(self, assay: Assay) -> bool:
        """Whether the version has learned this assay."""
        return assay.id in self._added or bool(self._places(assay))

    def held_out(self, assay: Assay) -> HeldOutRow | None:
        """Return a learned assay's held-out estimate, if it has one and its row can be told from others."""
        places = self._places(assay)
        if not places or places[-1] < self._unscored or (len(places) > 1 and self._times is None):
            return None
        return self._rows[places[-1] - self._unscored]

    @cached_property
    def _rows(self) -> list[HeldOutRow]:
        return held_out_rows(self._sensor)

    def _places(self, assay: Assay) -> list[int]:
        """Return the rows that may be this assay. An equal result proves nothing: labs round."""
        version, (start, end) = self._version, assay.period
        places = self._by_result.get(truth(version, assay.value), [])
        if self._times is not None:
            return [at for at in places if start - 1e-3 <= self._times[at] <= end + 1e-3]
        was_added = assay.id in self._added or (
            version.assays is None
            and POSTED_COLUMN in version.recipe.exclude
            and assay.received < version.created
        )
        return places if was_added else []
