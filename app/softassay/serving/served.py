"""One version, in memory: values in, estimates with their quality out."""

from collections.abc import Mapping
from datetime import datetime
from itertools import repeat
from typing import Any

import numpy as np

from softassay.schemas.models import Limits, ModelSettings, Version
from softassay.schemas.verdict import NO_VERDICT, Verdict
from softassay.serving.estimate import (
    Contributions,
    Estimate,
    Estimates,
    Quality,
    Reason,
    Side,
)
from softassay.serving.quality import (
    NO_FINDINGS,
    Findings,
    grouped_doubts,
    quality_of,
    reason,
    side_by_probability,
    side_of,
)
from softassay.signals.codes import Extent
from softassay.signals.values import NO_CODES, CodeBounds, InputReader, Value
from softassay_models.arrays import Mask, Matrix
from softassay_models.envelope.tag_statistics import TagStatistics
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
        self.codes = [_code_bounds(version, seen) for seen in sensor.statistics]
        self.reader = InputReader(sensor.tags, self.codes)
        self._runtime = sensor.runtime()
        limits = [
            settings.tag_limits.get(tag.name, Limits()) if tag.categories is None else Limits(low=0)
            for tag in sensor.tags
        ]
        self.low = np.array([-_LARGEST if each.low is None else each.low for each in limits])
        self.high = np.array([_LARGEST if each.high is None else each.high for each in limits])
        standing = {"no_skill": not sensor.skill, "no_interval": not (sensor.labels or sensor.calibration)}
        self._standing = tuple(reason(code) for code, holds in standing.items() if holds)

    def estimates(
        self,
        values: Matrix,
        time: datetime,
        verdict: Verdict = NO_VERDICT,
        explain: bool = False,
        findings: Findings = NO_FINDINGS,
    ) -> Estimates:
        """Estimate each row of `values`. Every estimate, by whatever route, is made here."""
        usable, bias = self.usable(values), verdict.bias
        for cells in findings.set_aside.values():
            usable &= ~cells
        complete = np.count_nonzero(usable) == usable.size
        kept = values if complete else np.where(usable, values, np.nan)
        found = self._runtime.assess(kept)

        version, count = self.version, len(values)
        standing = (*self._standing, *map(reason, verdict.reasons))
        quality, reasons, bad = [quality_of(standing)] * count, [standing] * count, []
        if not complete or findings.doubted or np.count_nonzero(found.outside):
            for rows, doubts in grouped_doubts(values, usable, findings, found, self.sensor.tags):
                every = (*doubts, *standing)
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

    def usable(self, values: Matrix) -> Mask:
        """Mark the values that are no gaps, no unseen categories, and within their engineering limits."""
        return (values >= self.low) & (values <= self.high)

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


def _code_bounds(version: Version, seen: TagStatistics) -> CodeBounds:
    """Where no log has told which codes a tag cannot read, the range of its training rows does."""
    if version.window and (codes := version.window.tags[seen.name].codes):
        return codes
    return NO_CODES if seen.min is None or seen.max is None else Extent(seen.min, seen.max).nearest_codes()
