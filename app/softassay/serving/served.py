"""One version, in memory: values in, estimates with their quality out."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import compress
from typing import Any

import numpy as np

from softassay.serving.estimate import (
    Contributions,
    Estimate,
    Quality,
    Reason,
    Side,
    quality_of,
    reason,
    side_by_probability,
    side_of,
)
from softassay.serving.inputs import UNSEEN, InputReader
from softassay.store.records import Limits, ModelSettings, Version
from softassay_models.arrays import Mask, Matrix
from softassay_models.runtime import Assessment
from softassay_models.sensor import Sensor

# Past this share of the model's importance, filling gaps from the other tags is guesswork.
MOST_LOST = 0.25
# In multiples of the envelope's own radius.
MOST_DISTANCE = 10.0

Verdicts = Sequence[tuple[Quality, tuple[Reason, ...]]]

_LARGEST = np.finfo(np.float64).max


class Served:
    """Holds no state between calls, so any thread may use it."""

    def __init__(self, version: Version, sensor: Sensor, settings: ModelSettings) -> None:
        self.version = version
        self.sensor = sensor
        self.reader = InputReader(sensor.tags)
        self._runtime = sensor.runtime()
        self._categorical = np.array([tag.categories is not None for tag in sensor.tags])
        limits = [
            settings.tag_limits.get(tag.name, Limits()) if tag.categories is None else Limits(low=0)
            for tag in sensor.tags
        ]
        self.low = np.array([-_LARGEST if each.low is None else each.low for each in limits])
        self.high = np.array([_LARGEST if each.high is None else each.high for each in limits])
        standing = {"no_skill": not sensor.skill, "no_interval": not (sensor.labels or sensor.calibration)}
        self._standing = tuple(reason(code) for code, holds in standing.items() if holds)
        self._best = quality_of(self._standing)

    def estimates(
        self,
        values: Matrix,
        time: datetime,
        faults: Mapping[str, Mask] | None = None,
        bias: float = 0.0,
        explain: bool = False,
    ) -> list[Estimate]:
        """Estimate each row of `values`. `faults` marks, by reason, further cells that must not be used."""
        usable = (values >= self.low) & (values <= self.high)
        for cells in (faults or {}).values():
            usable &= ~cells
        complete = np.count_nonzero(usable) == usable.size
        kept = values if complete else np.where(usable, values, np.nan)
        assessment = self._runtime.assess(kept)

        verdicts = [(self._best, self._standing)] * len(values)
        if not complete or np.count_nonzero(assessment.outside):
            causes = self._causes(values, usable, faults or {})
            for row in np.flatnonzero(assessment.outside | ~usable.all(axis=1)).tolist():
                reasons = (*self._reasons(row, causes, usable, assessment), *self._standing)
                verdicts[row] = quality_of(reasons), reasons

        if self.sensor.labels:
            estimates = self._classified(assessment, verdicts, time)
        else:
            estimates = self._measured(assessment, verdicts, time, bias)
        if explain:
            self._explain(estimates, kept, bias)
        return estimates

    def bad(self, time: datetime, *reasons: Reason) -> Estimate:
        """Return an estimate without a value."""
        version = self.version
        side: Side | None = None if version.limit is None else "cannot_tell"
        return Estimate(
            version.name,
            version.version,
            None,
            version.unit,
            None,
            None,
            "bad",
            reasons,
            time,
            version.limit,
            side,
        )

    def _causes(self, values: Matrix, usable: Mask, faults: Mapping[str, Mask]) -> dict[str, Mask]:
        """Give each unusable cell the first reason that fits it."""
        suspects = {
            **faults,
            "missing": faults.get("missing", False) | ~np.isfinite(values),
            "unseen_category": self._categorical & (values == UNSEEN),
            "outside_limits": ~usable,
        }
        causes, unexplained = {}, ~usable
        for code, cells in suspects.items():
            if (explained := cells & unexplained).any():
                causes[code], unexplained = explained, unexplained & ~cells
        return causes

    def _reasons(self, row: int, causes: Mapping[str, Mask], usable: Mask, found: Assessment) -> list[Reason]:
        marked = {code: cells[row] for code, cells in causes.items() if cells[row].any()}
        if marked and (found.lost[row] > MOST_LOST or not usable[row].any()):
            marked["too_much_missing"] = ~usable[row]
        if found.outside[row]:
            far = found.distance[row] > MOST_DISTANCE
            marked["far_outside_envelope" if far else "outside_envelope"] = found.blame[row]
        return [
            reason(code, compress(self.version.features, cells.tolist())) for code, cells in marked.items()
        ]

    def _measured(self, found: Assessment, verdicts: Verdicts, time: datetime, bias: float) -> list[Estimate]:
        version, floor = self.version, 0.0 if self.sensor.nonnegative else -np.inf
        name, number, unit, limit = version.name, version.version, version.unit, version.limit

        def listed(column: Matrix | None) -> list[Any]:
            if column is None:
                return [None] * len(verdicts)
            cells: list[Any] = (np.maximum(column + bias, floor) if bias else column).tolist()
            return cells

        estimates = []
        for value, lower, upper, (quality, reasons) in zip(*map(listed, found[:3]), verdicts, strict=True):
            side = None if limit is None else side_of(limit, lower, upper, quality)
            estimates.append(
                self.bad(time, *reasons)
                if quality == "bad"
                else Estimate(name, number, value, unit, lower, upper, quality, reasons, time, limit, side)
            )
        return estimates

    def _classified(self, found: Assessment, verdicts: Verdicts, time: datetime) -> list[Estimate]:
        labels, estimates = self.sensor.labels or (), []
        for shares, (quality, reasons) in zip(found.value.tolist(), verdicts, strict=True):
            estimates.append(estimate := self.bad(time, *reasons))
            if quality != "bad":
                estimate.value, estimate.quality = labels[shares.index(max(shares))], quality
                estimate.probabilities = dict(zip(map(str, labels), shares, strict=True))
                if self.version.limit is not None:
                    estimate.limit_status = side_by_probability(shares[1], self.sensor.level, quality)
        return estimates

    def _explain(self, estimates: Sequence[Estimate], values: Matrix, bias: float) -> None:
        baselines, by_tag = self._runtime.contributions(values)
        for estimate, baseline, moves in zip(estimates, baselines.tolist(), by_tag.tolist(), strict=True):
            if estimate.value is not None:
                tags = dict(zip(self.version.features, moves, strict=True))
                estimate.contributions = Contributions(baseline + bias, tags)
