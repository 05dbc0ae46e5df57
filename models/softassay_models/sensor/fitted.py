"""A fitted sensor: everything that serving, reporting and a change of λ need, and nothing that refits."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.ensemble.pool import Member, Pool
from softassay_models.ensemble.tradeoff import LambdaRow, choose, lambda_table
from softassay_models.envelope.envelope import Envelope
from softassay_models.envelope.tag_statistics import TagStatistics
from softassay_models.numerics.folds import thinned
from softassay_models.samples import Label, Tag, Task, task_of
from softassay_models.sensor.importance import Predict, importance
from softassay_models.sensor.runtime import Runtime, floored
from softassay_models.validation.baselines import Baseline
from softassay_models.validation.held_out import HeldOut
from softassay_models.validation.intervals import Bounded, Calibration
from softassay_models.validation.report import Validation, report

# Of the target's spread, or of a probability. Another machine's rounding stays far below it.
_CHECK_TOLERANCE = 1e-4
_CHECK_ROWS = 8


@dataclass(frozen=True)
class Fit:
    """What training learns, whatever λ is. `probes` are some of the training rows, as they were given."""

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
        shares = importance(predict, envelope.inputs(self.probes), envelope.encoder.source)
        validation = report(
            held_out.target,
            held_out.estimates(tradeoff, self.level),
            held_out.baselines,
            unit=held_out.unit,
            labels=self.labels,
            level=self.level,
            folds=held_out.folds,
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
            checks=self._check_values(Runtime(predict, envelope, calibration, shares)),
        )

    def _predict(self, tradeoff: float) -> Predict:
        return floored(self.pool.predictor(choose(self.pool.candidates, tradeoff)), self.nonnegative)

    def _check_values(self, runtime: Runtime) -> Matrix:
        """Run the whole serving path on some rows, complete and with gaps, in units of order one."""
        rows = self.probes[thinned(len(self.probes), 2 * _CHECK_ROWS)]
        # The distance of a row with a value such as -9999 is mostly rounding, which differs between machines.
        wild = np.abs(self.envelope.subspace.scaler.transform(self.envelope.inputs(rows))).max(axis=1) > 100
        rows = rows[np.argsort(wild, kind="stable")[:_CHECK_ROWS]]
        every_third = np.add(*np.indices(rows.shape)) % 3 == 0
        answer = runtime.assess(np.vstack([rows, np.where(every_third, np.nan, rows)]))
        spread = 1.0 if self.labels else self.held_out.target.std()
        outputs = [each / spread for each in (answer.value, answer.lower, answer.upper) if each is not None]
        return np.column_stack([*outputs, answer.lost, answer.distance])


@dataclass(frozen=True)
class Sensor(Fit):
    """A fit with its λ chosen. `importance` holds each tag's share, in the order of `tags`."""

    tradeoff: float
    validation: Validation
    calibration: Calibration | None
    importance: Vector
    checks: Matrix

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
        """Lay the sensor out for answering. Build it once and keep it."""
        return Runtime(self._predict(self.tradeoff), self.envelope, self.calibration, self.importance)

    def reproduces_checks(self) -> bool:
        """Whether this machine and this release give the answers that were stored with the fit."""
        found = self._check_values(self.runtime())
        return found.shape == self.checks.shape and np.allclose(
            found, self.checks, rtol=_CHECK_TOLERANCE, atol=_CHECK_TOLERANCE
        )
