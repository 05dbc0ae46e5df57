"""One version, in memory: values in, estimates with their quality out."""

from collections.abc import Mapping
from datetime import datetime
from itertools import repeat
from typing import Any

import numpy as np

from softassay.schemas.models import Limits, ModelSettings, Version
from softassay.serving.doubts import grouped_doubts
from softassay.serving.estimate import (
    Contributions,
    Estimate,
    Estimates,
    Quality,
    Reason,
    Side,
    quality_of,
    reason,
    side_by_probability,
    side_of,
)
from softassay.signals.values import InputReader, Value
from softassay_models.arrays import Mask, Matrix
from softassay_models.sensor.fitted import Sensor
from softassay_models.sensor.runtime import Assessment

# Values, lower and upper bounds, and probabilities; None for a column that the model does not give.
_Figures = tuple[list[Any] | None, ...]

_LARGEST = np.finfo(np.float64).max


class Served:
    """Holds no state between calls, so any thread may use it."""

    def __init__(self, version: Version, sensor: Sensor, settings: ModelSettings) -> None:
        self.version = version
        self.sensor = sensor
        self.reader = InputReader(sensor.tags)
        self._runtime = sensor.runtime()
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
    ) -> Estimates:
        """Estimate each row of `values`. `faults` marks, by reason, further cells that must not be used."""
        usable = (values >= self.low) & (values <= self.high)
        for cells in (faults or {}).values():
            usable &= ~cells
        complete = np.count_nonzero(usable) == usable.size
        kept = values if complete else np.where(usable, values, np.nan)
        found = self._runtime.assess(kept)

        version, count = self.version, len(values)
        quality, reasons, bad = [self._best] * count, [self._standing] * count, []
        if not complete or np.count_nonzero(found.outside):
            for rows, doubts in grouped_doubts(values, usable, faults or {}, found, self.sensor.tags):
                every = (*doubts, *self._standing)
                worst = quality_of(every)
                for row in rows:
                    quality[row], reasons[row] = worst, every
                bad += rows if worst == "bad" else []

        nothing: list[Any] = [None] * count
        figures = self._classified(found) if self.sensor.labels else self._measured(found, bias)
        value, lower, upper, shares = (nothing if column is None else column for column in figures)
        contributions = self._contributions(kept, bias) if explain else nothing
        for row in bad:
            value[row] = lower[row] = upper[row] = shares[row] = contributions[row] = None
        return Estimates(
            [version.name] * count,
            [version.version] * count,
            value,
            [version.unit] * count,
            lower,
            upper,
            quality,
            reasons,
            [time] * count,
            [version.limit] * count,
            nothing if version.limit is None else self._sides(version.limit, lower, upper, shares, quality),
            shares,
            contributions,
        )

    def estimate(self, inputs: Mapping[str, Value], time: datetime) -> Estimate:
        """Estimate one set of values, without a bias."""
        return self.estimates(self.reader.read([inputs]), time).rows()[0]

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

    def _measured(self, found: Assessment, bias: float) -> _Figures:
        floor = 0.0 if self.sensor.nonnegative else -np.inf
        value, lower, upper = (
            None if column is None else (np.maximum(column + bias, floor) if bias else column).tolist()
            for column in (found.value, found.lower, found.upper)
        )
        return value, lower, upper, None

    def _classified(self, found: Assessment) -> _Figures:
        labels = self.sensor.labels or ()
        names = [str(label) for label in labels]
        shares = [dict(zip(names, row, strict=True)) for row in found.value.tolist()]
        return [labels[at] for at in found.value.argmax(axis=1).tolist()], None, None, shares

    def _sides(
        self, limit: float, lower: list[Any], upper: list[Any], shares: list[Any], quality: list[Quality]
    ) -> list[Side]:
        if not self.sensor.labels:
            return list(map(side_of, repeat(limit), lower, upper, quality))
        over = [each and each[str(self.sensor.labels[1])] for each in shares]
        return list(map(side_by_probability, over, repeat(self.sensor.level), quality))

    def _contributions(self, values: Matrix, bias: float) -> list[Any]:
        baselines, by_tag = self._runtime.contributions(values)
        return [
            Contributions(baseline + bias, dict(zip(self.version.features, moves, strict=True)))
            for baseline, moves in zip(baselines.tolist(), by_tag.tolist(), strict=True)
        ]
