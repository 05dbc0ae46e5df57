"""Compare a candidate with the active version by replaying the stored readings through both."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel, Field

from softassay.errors import TooLargeError
from softassay.feedback.extension import marked_assays
from softassay.feedback.held_out import HeldOutRow, held_out_rows
from softassay.feedback.ledger import inputs_for, truth
from softassay.feedback.retraining import ASSAY_COLUMN
from softassay.schemas.assays import Assay
from softassay.serving.estimate import Estimate
from softassay.serving.live.replay import Replay
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.durations import moment
from softassay.store import assays, readings
from softassay.store.database import Database, database_of
from softassay_models.samples import Label

MOST_READINGS = 3_000_000
_POINTS = 500


class ReplayedVersion(BaseModel, frozen=True):
    """How one version would have done, without any bias."""

    version: int
    good: float | None = Field(description="The share of the replayed time with this quality.")
    uncertain: float | None
    bad: float | None
    reasons: dict[str, float] = Field(description="The share of the replayed time with each reason.")
    values: list[float | Label | None] = Field(description="The estimate at each of `times`.")
    rmse: float | None = Field(description="On the assays for which both versions have an estimate.")
    accuracy: float | None
    held_out: int = Field(description="How many of those it was trained on; their held-out estimates count.")
    validation_rmse: float | None


class VersionComparison(BaseModel, frozen=True):
    """Two versions over the same history."""

    model: str
    times: list[datetime]
    assays: int
    active: ReplayedVersion
    candidate: ReplayedVersion


def compare(
    settings: Settings, name: str, numbers: tuple[int, int], start: float, end: float
) -> VersionComparison:
    """Replay the active version and the candidate, given in this order. It runs in a child process."""
    database = database_of(settings)
    both = [Sensors(database).load(name, number) for number in numbers]
    learners = [_Learner(database, served) for served in both]
    with database.read() as connection:
        times = _times(connection, start, end)
        replay = Replay(connection, both)
        series = [[watch.estimate(now) for watch in replay.at(now)] for now in times]
        history = assays.every(connection, name)
        pairs = [[each.on_assay(connection, assay) for each in learners] for assay in history]
    shared = [[each for each in pair if each] for pair in pairs if all(pair)]
    active, candidate = (
        _record(served, [each[side] for each in series], [each[side] for each in shared])
        for side, served in enumerate(both)
    )
    return VersionComparison(
        model=name, times=map(moment, times), assays=len(shared), active=active, candidate=candidate
    )


def _times(connection: sa.Connection, start: float, end: float) -> list[float]:
    """Even steps over the part of the period that has readings."""
    first, last = readings.first_time(connection, start), readings.time_back(connection, end, 0)
    if first is None or last is None or first > last:
        return []
    if (readings.time_back(connection, end, MOST_READINGS) or -math.inf) >= start:
        raise TooLargeError(f"A replay takes at most {MOST_READINGS:,} readings. Give a later `start`.")
    return [float(each) for each in np.unique(np.linspace(first, last, _POINTS))]


class _Learner:
    """A version and its training rows. It is never judged on an assay that it has learned."""

    def __init__(self, database: Database, served: Served) -> None:
        self._served, self._rows = served, held_out_rows(served.sensor)
        dataset = served.version.dataset if served.sensor.held_out.times is None else None
        self._marked = set() if dataset is None else marked_assays(database, dataset, ASSAY_COLUMN)

    def on_assay(self, connection: sa.Connection, assay: Assay) -> tuple[Label, Label, bool] | None:
        """Return the lab's result, the version's estimate, and whether that is a held-out one."""
        served = self._served
        if (expected := truth(served.version, assay.value)) is None:
            return None
        if learned := [row for row in self._rows if row.measured == expected and self._may_be(row, assay)]:
            return (expected, learned[-1].estimate, True) if len(learned) == 1 or learned[0].time else None
        inputs = inputs_for(connection, served, assay)
        value = served.estimate(inputs or {}, assay.end).value
        return None if value is None else (expected, value, False)

    def _may_be(self, row: HeldOutRow, assay: Assay) -> bool:
        """An equal result proves nothing: labs round, and a classifier has few labels."""
        if row.time is None:
            return assay.id in self._marked
        return assay.start.timestamp() - 1e-3 <= row.time.timestamp() <= assay.end.timestamp() + 1e-3


def _record(
    served: Served, series: Sequence[Estimate], scored: Sequence[tuple[Label, Label, bool]]
) -> ReplayedVersion:
    def share(quality: str) -> float | None:
        return fmean(each.quality == quality for each in series) if series else None

    reasons = Counter(reason.code for each in series for reason in each.reasons)
    rmse = accuracy = None
    if scored and served.version.labels:
        accuracy = fmean(expected == value for expected, value, _ in scored)
    elif scored:
        rmse = math.sqrt(fmean((float(expected) - float(value)) ** 2 for expected, value, _ in scored))
    return ReplayedVersion(
        version=served.version.version,
        good=share("good"),
        uncertain=share("uncertain"),
        bad=share("bad"),
        reasons={code: count / len(series) for code, count in reasons.most_common()},
        values=[each.value for each in series],
        rmse=rmse,
        accuracy=accuracy,
        held_out=sum(learned for _, _, learned in scored),
        validation_rmse=served.sensor.validation.rmse,
    )
