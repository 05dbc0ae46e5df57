"""A fitted sensor: everything that serving, reporting and a change of λ need, and nothing that refits."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.ensemble.pool import Member, Pool
from softassay_models.ensemble.tradeoff import LambdaRow, choose, lambda_table
from softassay_models.envelope.envelope import Envelope
from softassay_models.envelope.memory import Memory
from softassay_models.envelope.tag_statistics import TagStatistics
from softassay_models.numerics.folds import thinned
from softassay_models.samples import Label, Tag, Task, task_of
from softassay_models.sensor.history import History
from softassay_models.sensor.importance import Predict, band_importance, importance
from softassay_models.sensor.runtime import Reliance, Runtime, floored
from softassay_models.validation.baselines import Baseline
from softassay_models.validation.held_out import HeldOut
from softassay_models.validation.intervals import Ageing, Bounded, Calibration, squared_half_width
from softassay_models.validation.report import Validation, report

# Of the target's spread, or of a probability. Another machine's rounding stays far below it.
_CHECK_TOLERANCE = 1e-4
_CHECK_ROWS = 8


@dataclass(frozen=True, kw_only=True)
class Fit:
    """What training learns, whatever λ is. `probes` are some of the training rows, as they were given.

    `probe_past` is their past, where the sensor has a `memory`.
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
    memory: Memory | None = None
    ageing: Ageing | None = None
    history: History | None = None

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
        validation = report(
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
        learned = {field.name: getattr(self, field.name) for field in fields(Fit)}
        if "lambda" in self.options:
            learned["options"] = self.options | {"lambda": tradeoff}
        return Sensor(
            **learned,
            tradeoff=float(tradeoff),
            validation=validation,
            calibration=calibration,
            importance=shares,
            reliance=reliance,
            checks=self._check_values(self._runtime(predict, calibration, shares, reliance)),
        )

    def _reliance(
        self, predict: Predict, inputs: Matrix, by_tag: Vector, calibration: Calibration | None
    ) -> Reliance | None:
        """Measure what the past adds to the window; None for an ensemble that does not read it."""
        if self.memory is None:
            return None
        informed, steady = predict(inputs), predict(inputs[:, 0])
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
        return floored(self.pool.predictor(choose(self.pool.candidates, tradeoff)), self.nonnegative)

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
        spread = 1.0 if self.labels else self.held_out.target.std()
        outputs = [each / spread for each in (answer.value, answer.lower, answer.upper) if each is not None]
        return np.column_stack([*outputs, answer.lost, answer.distance])


@dataclass(frozen=True, kw_only=True)
class Sensor(Fit):
    """A fit with its λ chosen. `importance` holds each tag's share, in the order of `tags`."""

    tradeoff: float
    validation: Validation
    calibration: Calibration | None
    importance: Vector
    checks: Matrix
    reliance: Reliance | None = None

    @property
    def bands(self) -> int:
        """How many bands of the tags' past the estimates read; 0 where they rest on the window alone."""
        return self.memory.bands if self.memory and self.reliance else 0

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
