"""Fit a sensor: one fit on all rows, and the same fit once more for each outer fold."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.ensemble.pool import Candidate
from softassay_models.envelope.envelope import Envelope
from softassay_models.errors import FitError
from softassay_models.numerics import folds
from softassay_models.numerics.scaling import constant_columns
from softassay_models.numerics.threads import one_blas_thread
from softassay_models.samples import Samples, task_of
from softassay_models.sensor import catalog
from softassay_models.sensor.fitted import Fit, Sensor
from softassay_models.sensor.runtime import floored
from softassay_models.validation.baselines import Baseline, fit_linear, fit_majority
from softassay_models.validation.held_out import FoldResult, HeldOut, contenders, in_row_order
from softassay_models.validation.intervals import check_level
from softassay_models.validation.splitting import FoldPlan, plan

_PROBES = 256
_LARGEST = 1e100  # sums of squares of such values are still finite


class _Prepared(NamedTuple):
    """Training rows, with everything but the estimator learned from them alone."""

    envelope: Envelope
    inputs: Matrix
    target: Vector
    groups: Indices | None
    baseline: Baseline
    nonnegative: bool


def fit_sensor(
    samples: Samples,
    method: str = catalog.DEFAULT_METHOD,
    options: Mapping[str, Any] | None = None,
    level: float = 0.9,
    progress: Callable[[float], object] | None = None,
) -> Sensor:
    """Fit and validate. `progress` gets the fraction done, and may raise to stop the fit."""
    options = dict(options or {})
    task = task_of(samples.labels)
    catalog.check(method, task, options)
    check_level(level)
    _check_samples(samples)
    samples = _without_absent_labels(samples)
    layout = plan(samples)
    tell = progress or (lambda _: None)
    steps = layout.folds.count + 1

    # The whole fit comes first, so that a refusal speaks of the user's rows and not of a fold's.
    whole = _prepare(samples, layout, np.arange(len(samples.target)))
    fitted = _fit(catalog.build(method, task, options), whole, samples)
    results, baselines = [], []
    distances, excesses = np.zeros((2, len(samples.target)))
    for done, (train, test) in enumerate(folds.splits(layout.fold), start=1):
        tell(done / steps)
        part = _prepare(samples, layout, train)
        inputs, distances[test], _, excess = part.envelope.inspect(samples.values[test])
        excesses[test] = 0.0 if excess is None else excess.max(axis=1)
        baselines.append(part.baseline.predict(inputs))
        results.append(_fold_result(catalog.build(method, task, options), part, samples, inputs))

    held_out = HeldOut(
        target=samples.target,
        times=samples.times,
        unit=layout.unit,
        fold=layout.fold,
        distance=distances,
        distinct=int(layout.replicate.max()) + 1,
        folds=layout.folds,
        baselines={
            name: in_row_order(layout.fold, [each[name] for each in baselines]) for name in baselines[0]
        },
        results=tuple(results),
    )
    sensor = Fit(
        method=method,
        options=options,
        tags=samples.tags,
        labels=samples.labels,
        level=level,
        nonnegative=whole.nonnegative,
        pool=fitted.pool_,
        envelope=whole.envelope.calibrated(distances, excesses),
        baseline=whole.baseline,
        held_out=held_out,
        probes=samples.values[folds.thinned(len(samples.target), _PROBES)],
    ).with_tradeoff(fitted.tradeoff_)
    tell(1.0)
    return sensor


def _check_samples(samples: Samples) -> None:
    if not samples.tags:
        raise FitError("There is no tag to estimate from. Give at least one column beside the target.")
    names = [*(f"The tag {tag.name!r}" for tag in samples.tags), "The target"]
    for name, column in zip(names, [*samples.values.T, samples.target], strict=True):
        if len(huge := column[np.abs(column) > _LARGEST]):
            raise FitError(f"{name} holds {huge[0]:g}, which is no measurement. Empty that cell.")
    if len(samples.target) < 2:
        return
    if samples.labels is None:
        if constant_columns(samples.target[:, None])[0]:
            raise FitError(f"The target is {samples.target[0]:g} in every row, so there is nothing to learn.")
        if np.ptp(samples.target) < 1 / _LARGEST:
            raise FitError("The target's values are too small to compute with. Give it in a smaller unit.")
    elif len(present := np.unique(samples.target)) < 2:
        raise FitError(
            f"Every row has the label {samples.labels[int(present[0])]!r}, and a classifier needs two "
            "classes. Add rows of another class or, where the classes come from a limit, fit a regression."
        )


def _without_absent_labels(samples: Samples) -> Samples:
    if samples.labels is None:
        return samples
    present, positions = np.unique(samples.target.astype(np.intp), return_inverse=True)
    return replace(
        samples, labels=tuple(samples.labels[at] for at in present), target=positions.astype(float)
    )


@one_blas_thread()  # after one small threaded product, BLAS would spin through the fit that follows
def _prepare(samples: Samples, layout: FoldPlan, rows: Indices) -> _Prepared:
    values, target, unit = samples.values[rows], samples.target[rows], layout.unit[rows]
    envelope = Envelope.fit(samples.tags, values)
    inputs = envelope.inputs(values)
    if np.ptp(unit) == 0:  # one group cannot be split, but its replicates can still be kept together
        unit = layout.replicate[rows]
    groups = None if len(np.unique(unit)) == len(rows) else unit
    if samples.labels is not None:
        return _Prepared(envelope, inputs, target, groups, fit_majority(target, len(samples.labels)), False)
    return _Prepared(
        envelope, inputs, target, groups, fit_linear(inputs, target, unit), bool(target.min() >= 0)
    )


def _fit(estimator: catalog.Estimator, rows: _Prepared, samples: Samples) -> catalog.Estimator:
    target = rows.target if samples.labels is None else rows.target.astype(np.intp)
    return estimator.fit(rows.inputs, target, groups=rows.groups)


def _fold_result(
    estimator: catalog.Estimator, rows: _Prepared, samples: Samples, inputs: Matrix
) -> FoldResult:
    """Fit a fold's training rows and predict the held-out `inputs` with each ensemble that a λ can pick."""
    try:
        pool = _fit(estimator, rows, samples).pool_
    except FitError:
        # Too few rows or classes are left. Answering with the constant cannot flatter the model.
        constant = next(iter(rows.baseline.predict(inputs).values()))
        return FoldResult((Candidate(0.0, 0, ()),), np.zeros(1, np.intp), (constant,))
    positions = contenders(pool.candidates)
    predictions = tuple(
        floored(pool.predictor(position), rows.nonnegative)(inputs) for position in positions.tolist()
    )
    if samples.labels is not None:  # a rare label may be missing from this fold's training rows
        columns = np.eye(len(samples.labels))[np.unique(rows.target).astype(np.intp)]
        predictions = tuple(probabilities @ columns for probabilities in predictions)
    return FoldResult(
        tuple(Candidate(c.rmse, c.complexity, ()) for c in pool.candidates), positions, predictions
    )
