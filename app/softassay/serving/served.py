"""One version, in memory: values in, estimates with their quality out."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import repeat
from typing import Any

import numpy as np

from softassay.schemas.models import Limits, ModelSettings, Version
from softassay.schemas.verdict import NO_VERDICT, Verdict
from softassay.serving.alternatives import differ, worse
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
    Alternative,
    Findings,
    doubts_of,
    grouped_doubts,
    quality_of,
    reason,
    side_by_probability,
    sides_of,
)
from softassay.serving.ranges import Agreement, mattering, mean_floor
from softassay.serving.windows import window_of
from softassay.signals.lines import MOST_LINES, choose_line, find_line, lines_in_service, sensor_key
from softassay.signals.values import NO_CODES, InputReader, Value
from softassay_models.arrays import Mask, Matrix
from softassay_models.numerics.folds import thinned
from softassay_models.sensor.fitted import Sensor
from softassay_models.sensor.runtime import Assessment
from softassay_models.sensor.track import track_record

# Values, lower and upper bounds, and probabilities; None for a column that the model does not give.
_Figures = tuple[list[Any] | None, ...]

_NO_LIMITS = Limits()
# Enough training rows to see which tags move with the estimate.
_PROBES = 64


class Served:
    """A version on one line. Any thread may use it.

    `version` and `settings` hold that line's limits. For a model with `lines`, `on` gives each line's own.
    `feed` is the line whose readings it takes, beside those that name none.
    """

    def __init__(self, version: Version, sensor: Sensor, settings: ModelSettings, line: str = "") -> None:
        self._shared, self._by_line = (version, sensor, settings), dict[str, Served]()
        self.lines = lines_in_service(version.lines, settings.lines)
        self.line_column = version.preparation.line_column if version.preparation else None
        self.line, self.key = line, sensor_key(version.name, line)
        self.feed = line if self.lines else settings.reads_line
        if line:
            sensor, own = sensor.on_line(line), settings.of_line(line)
            settings = settings.model_copy(update={"tag_limits": own.tag_limits})
            if own.limit is not None and not sensor.labels:
                version = version.model_copy(update={"limit": own.limit})
        self.version, self.sensor, self.settings = version, sensor, settings
        self.window = window_of(version, settings)
        self.reader = InputReader(
            sensor.tags, [self.window.tags[tag.name].codes or NO_CODES for tag in sensor.tags]
        )
        self._runtime = sensor.runtime()
        rows = sensor.probes[thinned(len(sensor.probes), _PROBES)]
        self.matters = mattering(sensor.importance, rows, self._runtime.assess(rows).value)
        # An unseen category has a position below zero.
        limits = [
            Limits(low=0) if tag.categories else settings.tag_limits.get(tag.name, _NO_LIMITS)
            for tag in sensor.tags
        ]
        self._low, self._high = np.array([each.bounds() for each in limits]).T.copy()
        # What the model would make of a wild value in a tag that does not matter is only noise.
        self._may_be_true = self.matters & [not tag.categories for tag in sensor.tags]
        self._floor = np.maximum(self._low, list(map(mean_floor, sensor.statistics, self.matters)))
        self._agreement = Agreement(self.window.relations, version.features, self.matters)
        self._standing = () if sensor.labels or sensor.calibration else (reason("no_interval"),)
        # It holds until a verdict brings a later one.
        self.track = track_record(sensor)
        if version.origin != "upkeep":
            # A user's fit has learned the assays that it missed in validation, and only later ones can
            # contradict it. Under upkeep the record runs on, or each refit would wipe it clean.
            self.track = replace(self.track, contradicted=False)

    def on(self, line: str, live: bool = False) -> "Served":
        """Return the sensor of a line. One that the model does not have takes samples, but is not `live`."""
        stranger = self.lines and line and not live and not find_line(line, self.lines)
        line = line if stranger else choose_line(self.version.name, line, self.lines, self.feed)
        if line == self.line:
            return self
        found = self._by_line.get(line) or Served(*self._shared, line)
        return (
            found if stranger and len(self._by_line) > MOST_LINES else self._by_line.setdefault(line, found)
        )

    def each_line(self) -> list["Served"]:
        """Return the model's live sensors: itself, or one for each line."""
        return [self.on(line) for line in self.lines] or [self]

    def estimates(
        self,
        values: Matrix,
        time: datetime,
        verdict: Verdict = NO_VERDICT,
        explain: bool = False,
        findings: Findings = NO_FINDINGS,
        past: Matrix | None = None,
    ) -> Estimates:
        """Estimate each row of `values`, which may have a `past`. Every estimate is made here."""
        usable = (values >= self._floor) & (values <= self._high)
        kept, bias, doubted, alternatives = (
            values,
            verdict.bias,
            dict(findings.doubted),
            findings.alternatives,
        )
        complete = np.count_nonzero(usable) == usable.size and not findings.set_aside
        if not complete:
            usable, above_floor = self.usable(values), usable
            doubted["outside_envelope"] = usable & ~above_floor
            for cells in findings.set_aside.values():
                usable &= ~cells
            kept = np.where(usable, values, np.nan)
            if (aside := ~usable & np.isfinite(values) & self._may_be_true).any():
                alternatives = [*alternatives, Alternative(np.where(aside, values, kept), past, aside)]
        if (departing := self._agreement.departing(kept)) is not None:
            doubted["disagrees"] = departing
        found = self._assess(kept, past, time, verdict)
        for alternative in alternatives:
            other = self._assess(alternative.values, alternative.past, time, verdict)
            if (unlike := differ(found, other, self.sensor.validation.rmse or 0.0)).any():
                code = "cannot_choose" if self.sensor.labels else "worse_of_two"
                doubted[code] = doubted.get(code, False) | (alternative.tags & unlike[:, None])
                if not self.sensor.labels:
                    kept = np.where((unlike & (other.value > found.value))[:, None], alternative.values, kept)
                    found = worse(found, other, unlike)

        version, count = self.version, len(values)
        codes = (
            *doubts_of(verdict.track or self.track, self.sensor.borrowed),
            *findings.reasons,
            *verdict.reasons,
        )
        standing = (*self._standing, *map(reason, codes))
        quality, reasons, bad = [quality_of(standing)] * count, [standing] * count, []
        if not complete or doubted or np.count_nonzero(found.outside):
            for rows, doubts in grouped_doubts(
                values, usable, findings.set_aside, doubted, found, self.sensor.tags
            ):
                every = (*doubts, *standing)
                worst = quality_of(every)
                for row in rows:
                    quality[row], reasons[row] = worst, every
                bad += rows if worst == "bad" else []

        nothing: list[Any] = [None] * count
        figures = self._classified(found) if self.sensor.labels else self._measured(found, bias)
        value, lower, upper, shares = (nothing if column is None else column for column in figures)
        contributions = self._contributions(kept, past, bias) if explain else nothing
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
            [self.line or None] * count,
        )

    def usable(self, values: Matrix) -> Mask:
        """Mark the values that are no gaps, no unseen categories, and within their engineering limits."""
        return np.asarray((values >= self._low) & (values <= self._high))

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
            line=self.line or None,
        )

    def _assess(self, values: Matrix, past: Matrix | None, time: datetime, verdict: Verdict) -> Assessment:
        return self._runtime.assess(values, past, time.timestamp(), verdict.track or self.track)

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
            return sides_of(limit, lower, upper, quality)
        over = [each and each[str(self.sensor.labels[1])] for each in shares]
        return list(map(side_by_probability, over, repeat(self.sensor.level), quality))

    def _contributions(self, values: Matrix, past: Matrix | None, bias: float) -> list[Any]:
        baselines, by_tag = self._runtime.contributions(values, past)
        return [
            Contributions(baseline + bias, dict(zip(self.version.features, moves, strict=True)))
            for baseline, moves in zip(baselines.tolist(), by_tag.tolist(), strict=True)
        ]
