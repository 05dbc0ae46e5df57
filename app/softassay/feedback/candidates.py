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
from softassay.feedback.held_out import TrainingRows
from softassay.feedback.inputs import cells_for, estimate_from
from softassay.feedback.ledger import Ledger, truth
from softassay.schemas.assays import LedgerEntry
from softassay.serving.estimate import Estimate
from softassay.serving.live.replay import Replay
from softassay.serving.live.sources import StoredReadings
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.durations import moment
from softassay.store import readings
from softassay.store.database import database_of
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
    settings: Settings, name: str, line: str, numbers: tuple[int, int], start: float, end: float
) -> VersionComparison:
    """Replay the active version and the candidate, given in this order. It runs in a child process."""
    database = database_of(settings)
    both = [Sensors(database).load(name, number).on(line) for number in numbers]
    learners = [(served, TrainingRows(served)) for served in both]
    with database.read() as connection:
        times = _times(connection, start, end)
        replay = Replay(StoredReadings(connection))
        series = [[replay.at(now, served).estimate(now) for served in both] for now in times]
        history = [
            each
            for each in Ledger(connection, both[0].version).with_status("accepted", line)
            if not each.sheet
        ]
        pairs = [[_on_assay(connection, *each, assay) for each in learners] for assay in history]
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
        raise TooLargeError(f"A replay takes at most {MOST_READINGS:,} readings. Choose a shorter period.")
    return [float(each) for each in np.unique(np.linspace(first, last, _POINTS))]


def _on_assay(
    connection: sa.Connection, served: Served, rows: TrainingRows, assay: LedgerEntry
) -> tuple[Label, Label, bool] | None:
    """Return the lab's result, the version's estimate, and whether that is a held-out one."""
    if (expected := truth(served.version, assay.value)) is None:
        return None
    if rows.holds(assay):
        return (expected, row.estimate, True) if (row := rows.held_out(assay)) else None
    cells = cells_for(connection, served.window, served.version.features, served.settings, assay)
    value = estimate_from(served, cells or {}, assay.period[1]).value
    return None if value is None else (expected, value, False)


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
