"""A fitted sensor: everything that serving, reporting and a change of λ need, and nothing that refits."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.ensemble.pool import Member, Pool
from softassay_models.ensemble.tradeoff import LambdaRow, choose, lambda_table
from softassay_models.envelope.envelope import Envelope
from softassay_models.envelope.line_marks import LineMarks, marked
from softassay_models.envelope.memory import Memory
from softassay_models.envelope.tag_statistics import TagStatistics
from softassay_models.numerics.folds import thinned
from softassay_models.samples import Label, Tag, Task, task_of
from softassay_models.sensor.history import History
from softassay_models.sensor.importance import Predict, band_importance, importance
from softassay_models.sensor.runtime import Reliance, Runtime, floored
from softassay_models.validation.baselines import Baseline
from softassay_models.validation.held_out import HeldOut
from softassay_models.validation.intervals import (
    Ageing,
    Bounded,
    Calibration,
    rows_needed,
    squared_half_width,
)
from softassay_models.validation.report import Validation, report, unscored

# Of the target's spread, or of a probability. Another machine's rounding stays far below it.
_CHECK_TOLERANCE = 1e-4
_CHECK_ROWS = 8
_RELIANCE_ROWS = 64  # they give the spread of what the past adds to within a tenth
_NOT_PROVEN = (
    "This line has too few assays of its own to show that what its sisters teach holds for it too. "
    "Add assays of this line."
)


@dataclass(frozen=True)
class SisterLine:
    """One line's part in a fit to several. `alone` was fitted to its rows only; it serves if `apart`."""

    pool: Pool
    ageing: Ageing | None
    alone: "Sensor | None"
    apart: bool


@dataclass(frozen=True, kw_only=True)
class Fit:
    """What training learns, whatever λ is. `probes` are some of the training rows, as they were given.

    `probe_past` is their past, where the sensor has a `memory`. A fit to several lines has `marks` and
    `sisters`; it answers for the `line` that is named, and else for one that it has not met.
    """

    method: str
    options: dict[str, Any]
    tags: tuple[Tag, ...]
    labels: tuple[Label, ...] | None
    level: float
    nonnegative: bool
    pool: Pool
    envelope: Envelope
    baseline: Baseline
    held_out: HeldOut
    probes: Matrix
    probe_past: Matrix | None = None
    assay_probes: Matrix | None = None  # where long assays make the probes windows: whole assays' inputs
    memory: Memory | None = None
    ageing: Ageing | None = None
    history: History | None = None
    marks: LineMarks | None = None
    sisters: dict[str, SisterLine] = field(default_factory=dict)
    line: str = ""

    def __post_init__(self) -> None:
        if [tag.name for tag in self.tags] != [tag.name for tag in self.statistics]:
            raise ValueError("the tags are not those of the envelope")

    @property
    def task(self) -> Task:
        """Regression or classification."""
        return task_of(self.labels)

    @property
    def statistics(self) -> tuple[TagStatistics, ...]:
        """What each tag looked like in training."""
        return self.envelope.statistics

    def with_tradeoff(self, tradeoff: float) -> "Sensor":
        """Choose the ensemble for this λ, with its own validation, intervals, importance and check values."""
        predict = self._predict(tradeoff)
        held_out, envelope = self.held_out, self.envelope
        calibration = held_out.calibration(tradeoff, self.level)
        inputs = envelope.inputs(self.probes)
        if self.memory and self.probe_past is not None:
            inputs = self.memory.inputs(envelope, inputs, self.probe_past)
        shares = importance(predict, inputs, envelope.encoder.source)
        reliance = self._reliance(predict, inputs, shares, calibration)
        validation = self._report(held_out, tradeoff)
        if self.sisters:
            validation = replace(
                validation, lines={each: self._line_report(each, tradeoff) for each in self.sisters}
            )
        learned = {each.name: getattr(self, each.name) for each in fields(Fit)}
        if "lambda" in self.options:
            learned["options"] = self.options | {"lambda": tradeoff}
        runtime = self._runtime(predict, calibration, shares, reliance)
        sensor = Sensor(
            **learned,
            tradeoff=float(tradeoff),
            validation=validation,
            calibration=calibration,
            importance=shares,
            reliance=reliance,
            checks=self._check_values(runtime),
        )
        vars(sensor)["_laid_out"] = runtime  # laying it out again would cost a tenth of an update
        return sensor

    def _report(self, held_out: HeldOut, tradeoff: float) -> Validation:
        return report(
            held_out.target,
            held_out.estimates(tradeoff, self.level),
            held_out.baselines,
            unit=held_out.unit,
            labels=self.labels,
            level=self.level,
            censored=held_out.censored,
            folds=held_out.folds,
            results=held_out.results_known() if held_out.folds.scheme in ("time", "row-order") else None,
        )

    def _line_report(self, line: str, tradeoff: float) -> Validation:
        sister, own = self.sisters[line], self.held_out.of_line(line)
        if sister.alone and sister.apart:
            return sister.alone._report(sister.alone.held_out, tradeoff)
        if not len(own.target):
            return unscored(len(own.earlier), self.labels, _NOT_PROVEN)
        found = self._report(own, tradeoff)
        return found if self._is_enough(own) else replace(found, skill=False, skill_reason=_NOT_PROVEN)

    def _is_enough(self, held_out: HeldOut) -> bool:
        return held_out.distinct >= rows_needed(self.level)

    def _reliance(
        self, predict: Predict, inputs: Matrix, by_tag: Vector, calibration: Calibration | None
    ) -> Reliance | None:
        """Measure what the past adds to the window; None for an ensemble that does not read it."""
        if self.memory is None:
            return None
        some = inputs[thinned(len(inputs), _RELIANCE_ROWS)]
        informed, steady = predict(some), predict(some[:, 0])
        if np.allclose(informed, steady, rtol=1e-9, atol=1e-9 * informed.std()):
            return None
        by_band = band_importance(predict, inputs)[1 : 1 + self.memory.bands]
        change = calibration.scaled(informed) - calibration.scaled(steady) if calibration else np.zeros(1)
        return Reliance(np.outer(by_tag, by_band), squared_half_width(float(np.mean(change**2)), self.level))

    def _runtime(
        self, predict: Predict, calibration: Calibration | None, shares: Vector, reliance: Reliance | None
    ) -> Runtime:
        memory = (self.memory, reliance) if self.memory and reliance else None
        return Runtime(predict, self.envelope, calibration, shares, self.ageing, memory)

    def _predict(self, tradeoff: float) -> Predict:
        predict = floored(self.pool.predictor(choose(self.pool.candidates, tradeoff)), self.nonnegative)
        if self.marks is None:
            return predict
        (marks,) = self.marks.of([self.line])
        return lambda inputs: predict(marked(inputs, marks))

    def _check_values(self, runtime: Runtime) -> Matrix:
        """Run the whole serving path on some rows, complete and with gaps, in units of order one."""
        some = thinned(len(self.probes), 2 * _CHECK_ROWS)
        # The distance of a row with a value such as -9999 is mostly rounding, which differs between machines.
        scores = self.envelope.subspace.scaler.transform(self.envelope.inputs(self.probes[some]))
        some = some[np.argsort(np.abs(scores).max(axis=1) > 100, kind="stable")[:_CHECK_ROWS]]
        rows, past = self.probes[some], None
        if self.probe_past is not None:
            past = np.concatenate([self.probe_past[some], np.full_like(self.probe_past[some], np.nan)])
        every_third = np.add(*np.indices(rows.shape)) % 3 == 0
        answer = runtime.assess(np.vstack([rows, np.where(every_third, np.nan, rows)]), past)
        spread = 1.0 if self.labels else self.held_out.target.std() or 1.0
        outputs = [each / spread for each in (answer.value, answer.lower, answer.upper) if each is not None]
        return np.column_stack([*outputs, answer.lost, answer.distance])


@dataclass(frozen=True, kw_only=True)
class Sensor(Fit):
    """A fit with its λ chosen. `importance` holds each tag's share, in the order of `tags`.

    The sensor of a line with too few assays has `borrowed` its sisters' held-out rows.
    """

    tradeoff: float
    validation: Validation
    calibration: Calibration | None
    importance: Vector
    checks: Matrix
    reliance: Reliance | None = None
    borrowed: bool = False

    @property
    def lines(self) -> tuple[str, ...]:
        """The lines whose assays were fitted."""
        return tuple(self.sisters)

    def on_line(self, line: str) -> "Sensor":
        """Return the sensor of one line, which may be a new one. It is not for storing or updating."""
        if not (line and self.sisters):
            return self
        line = line if line in self.sisters else ""
        if line not in self._by_line:
            self._by_line[line] = self._for_line(line)
        return self._by_line[line]

    @cached_property
    def _by_line(self) -> "dict[str, Sensor]":
        return {}

    def _for_line(self, line: str) -> "Sensor":
        sister, own = (
            self.sisters.get(line, SisterLine(self.pool, None, None, False)),
            self.held_out.of_line(line),
        )
        if sister.alone and sister.apart:
            return sister.alone.with_tradeoff(self.tradeoff)
        fit = replace(self, pool=sister.pool, ageing=sister.ageing or self.ageing, line=line, sisters={})
        if self._is_enough(own):
            return replace(fit, held_out=own).with_tradeoff(self.tradeoff)
        sensor = fit.with_tradeoff(self.tradeoff)
        if calibration := sensor.calibration:
            # A new line may differ from its sisters as much as all their assays do. Its own narrow that.
            spread = float(calibration.scaled(self.held_out.target).var())
            calibration = calibration.widened(spread / (1 + len(own.earlier) + len(own.target)), self.level)
        validation = replace(sensor.validation, skill=False, skill_reason=_NOT_PROVEN)
        return replace(sensor, calibration=calibration, validation=validation, borrowed=True)

    @property
    def bands(self) -> int:
        """How many bands of the tags' past the estimates read; 0 where they rest on the window alone."""
        own = self.memory.bands if self.memory and self.reliance else 0
        return max([own, *(each.alone.bands for each in self.sisters.values() if each.alone and each.apart)])

    @property
    def skill(self) -> bool:
        """Whether the sensor clearly beat the mean, or the commonest label, on held-out rows."""
        return self.validation.skill

    @property
    def members(self) -> tuple[Member, ...]:
        """The models in the chosen ensemble."""
        candidates = self.pool.candidates
        return candidates[choose(candidates, self.tradeoff)].members

    def lambda_table(self, tradeoff: float | None = None) -> list[LambdaRow]:
        """Score the candidate ensembles for a λ, by default the sensor's own."""
        return lambda_table(self.pool.candidates, self.tradeoff if tradeoff is None else tradeoff)

    def held_out_estimates(self) -> Bounded:
        """Return the estimates behind `validation`, in the order of `held_out.target`."""
        return self.held_out.estimates(self.tradeoff, self.level)

    def runtime(self) -> Runtime:
        """Return the sensor laid out for answering."""
        return self._laid_out

    @cached_property
    def _laid_out(self) -> Runtime:
        return self._runtime(self._predict(self.tradeoff), self.calibration, self.importance, self.reliance)

    def reproduces_checks(self) -> bool:
        """Whether this machine and this release give the answers that were stored with the fit."""
        found = self._check_values(self.runtime())
        return found.shape == self.checks.shape and np.allclose(
            found, self.checks, rtol=_CHECK_TOLERANCE, atol=_CHECK_TOLERANCE
        )
