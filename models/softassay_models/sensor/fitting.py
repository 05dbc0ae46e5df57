"""Fit a sensor: one fit on all rows, and the same fit once more for each outer fold.

The default preset on assays with times is fitted in `timed`, which gives its folds along the way.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from softassay_models.amlsen.limits import check_size
from softassay_models.arrays import Matrix, Vector
from softassay_models.ensemble.pool import Candidate, Pool
from softassay_models.errors import FitError
from softassay_models.numerics import folds
from softassay_models.numerics.averaging import windows_of
from softassay_models.numerics.forward import running_means
from softassay_models.numerics.scaling import constant_columns
from softassay_models.numerics.threads import one_blas_thread
from softassay_models.samples import Samples, task_of
from softassay_models.sensor import catalog
from softassay_models.sensor.fitted import Fit, Sensor, SisterLine
from softassay_models.sensor.lines import does_better_alone, own_baselines
from softassay_models.sensor.preparing import Prepared, inspect_held_out, prepare
from softassay_models.sensor.runtime import floored
from softassay_models.sensor.timed import MOST_TIMED_ROWS, fit_in_time
from softassay_models.validation.held_out import FoldResult, HeldOut, contenders, in_row_order
from softassay_models.validation.intervals import Ageing, check_level
from softassay_models.validation.replicates import MIN_ROWS
from softassay_models.validation.splitting import FoldPlan, plan

Progress: TypeAlias = Callable[[float], object]

_PROBES = 256
_ALMOST_DONE = 0.99
_LARGEST = 1e100  # sums of squares of such values are still finite


def fit_sensor(
    samples: Samples,
    method: str = catalog.DEFAULT_METHOD,
    options: Mapping[str, Any] | None = None,
    level: float = 0.9,
    progress: Progress | None = None,
) -> Sensor:
    """Fit and validate. `progress` gets the fraction done, and may raise to stop the fit."""
    return _fit_sensor(samples, method, dict(options or {}), level, progress or (lambda _: None), None)


def update_sensor(sensor: Sensor, samples: Samples, progress: Progress | None = None) -> Sensor:
    """Return what a fresh fit on these samples would give, with this sensor's method, options and λ.

    It is far quicker where the sensor was fitted in time and the samples share their first rows with it.
    """
    options = dict(sensor.options)
    if sensor.tradeoff != catalog.tradeoff(sensor.method, options):
        options["lambda"] = sensor.tradeoff
    return _fit_sensor(samples, sensor.method, options, sensor.level, progress or (lambda _: None), sensor)


def _fit_sensor(
    samples: Samples,
    method: str,
    options: dict[str, Any],
    level: float,
    tell: Progress,
    earlier: Sensor | None,
) -> Sensor:
    catalog.check(method, task_of(samples.labels), options)
    check_level(level)
    _check_samples(samples)
    samples, rows = _without_absent_labels(samples), len(samples.target)
    in_time = (
        samples.times is not None and rows <= MOST_TIMED_ROWS and catalog.learns_in_time(method, options)
    )
    layout = plan(samples, fine=in_time)
    scored = np.sort(np.concatenate([test for _, test in layout.splits]))

    # The whole fit comes first, so that a refusal speaks of the user's rows and not of a fold's.
    whole, memory, history, drift = prepare(samples, layout, np.arange(rows)), None, None, (0.0, 0.0)
    pools: Sequence[Pool]
    if in_time:
        check_size("default", whole.inputs, whole.target)
        pools, memory, drift, results, history = fit_in_time(
            samples, layout, whole, earlier.history if earlier else None, tell
        )
        distances, excesses = history.distance[scored], history.excess[scored]
        assert layout.known is not None
        baselines = {"mean": running_means(samples.target)[layout.known[scored]], "pls": history.pls[scored]}
    else:
        pool = _fit(catalog.build(method, task_of(samples.labels), options), whole, samples).pool_
        pools = [pool] * (len(set(samples.lines or [""])) + 1)
        results, baselines, distances, excesses = _outer_folds(samples, layout, method, options, tell)
    if layout.known is not None and samples.labels is None:
        baselines["last_assay"] = samples.target[layout.known[scored] - 1]
    if samples.lines:
        baselines = own_baselines(samples, layout, scored, baselines)

    windows, averaging = windows_of(samples)
    censored = None if samples.censored is None or np.isnan(samples.censored).all() else samples.censored
    held_out = HeldOut(
        target=samples.target[scored],
        times=None if samples.times is None else samples.times[scored],
        unit=layout.unit[scored],
        fold=layout.fold,
        distance=distances,
        distinct=len(np.unique(layout.replicate[scored])),
        folds=layout.folds,
        baselines=baselines,
        results=tuple(results),
        known=None if layout.known is None else layout.known[scored],
        earlier=samples.target[: scored[0]],
        earlier_times=None if samples.times is None else samples.times[: scored[0]],
        censored=None if censored is None else censored[scored],
        lines=samples.lines,
        long=None if averaging.plain else averaging.long[scored],
        narrowing=1.0 if averaging.plain else averaging.narrowing(whole.envelope.inputs(windows.values)),
    )
    probes = windows.take(folds.thinned(len(windows.target), _PROBES))
    tradeoff, sisters = catalog.tradeoff(method, options), {}
    for line, line_pool in zip(whole.marks.names if whole.marks else (), pools, strict=False):
        own = samples.take(np.array(samples.lines) == line)
        before = earlier.sisters[line].alone if earlier and line in earlier.sisters else None
        alone = None
        if len(own.target) < rows:
            with suppress(FitError):  # too few assays, or too few that differ
                alone = _fit_sensor(replace(own, lines=None), method, options, level, _still(tell), before)
        ageing = None if own.times is None or len(own.times) < MIN_ROWS else Ageing.of(own.times, *drift)
        apart = alone is not None and does_better_alone(alone, held_out.of_line(line), tradeoff)
        sisters[line] = SisterLine(line_pool, ageing, alone, apart)
    fit = Fit(
        method=method,
        options=options,
        tags=samples.tags,
        labels=samples.labels,
        level=level,
        nonnegative=whole.nonnegative,
        pool=pools[-1 if sisters else 0],
        envelope=whole.envelope.calibrated(distances, excesses),
        baseline=whole.baseline,
        held_out=held_out,
        probes=probes.values,
        probe_past=probes.past if memory else None,
        assay_probes=None if averaging.plain else samples.values[folds.thinned(rows, _PROBES)],
        memory=memory,
        ageing=None if samples.times is None else Ageing.of(samples.times, *drift),
        history=history,
        marks=whole.marks,
        sisters=sisters,
    )
    with one_blas_thread():
        sensor = fit.with_tradeoff(tradeoff)
    tell(1.0)
    return sensor


def _still(tell: Progress) -> Progress:
    """Return a progress that stays at the end, but by which a fit can still be stopped."""
    return lambda _: tell(_ALMOST_DONE)


def _outer_folds(
    samples: Samples, layout: FoldPlan, method: str, options: dict[str, Any], tell: Progress
) -> tuple[list[FoldResult], dict[str, Matrix], Vector, Vector]:
    """Return each fold's result, and for the scored rows the baselines, distances and largest excesses."""
    results, baselines, places = [], [], []
    for done, (train, test) in enumerate(layout.splits, start=1):
        tell(done / (len(layout.splits) + 1))
        part, held = prepare(samples, layout, train), samples.take(test)
        plain, *place = inspect_held_out(part, held)
        places.append(np.column_stack(place))
        baselines.append(plain)
        estimator = catalog.build(method, task_of(samples.labels), options, outer_fold=True)
        results.append(_fold_result(estimator, part, samples.take(train), held))
    merged = {name: in_row_order(layout.fold, [each[name] for each in baselines]) for name in baselines[0]}
    distances, excesses = in_row_order(layout.fold, places).T.copy()
    return results, merged, distances, excesses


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


def _fit(estimator: catalog.Estimator, rows: Prepared, samples: Samples) -> catalog.Estimator:
    target = rows.target if samples.labels is None else rows.target.astype(np.intp)
    return estimator.fit(rows.with_lines(rows.inputs, samples), target, groups=rows.groups)


def _fold_result(estimator: catalog.Estimator, rows: Prepared, samples: Samples, held: Samples) -> FoldResult:
    """Fit a fold's training rows and predict those `held` out with each ensemble that a λ can pick."""
    try:
        pool = _fit(estimator, rows, samples).pool_
    except FitError:
        # Too few rows or classes are left. Answering with the constant cannot flatter the model.
        constant = next(iter(inspect_held_out(rows, held)[0].values()))
        return FoldResult((Candidate(0.0, 0, ()),), np.zeros(1, np.intp), (constant,))
    positions = contenders(pool.candidates)
    windows, averaging = windows_of(held)
    inputs = rows.with_lines(rows.envelope.inspect(windows.values).inputs, windows)
    predictions = tuple(
        averaging.mean(floored(pool.predictor(at), rows.nonnegative)(inputs)) for at in positions.tolist()
    )
    if samples.labels is not None:  # a rare label may be missing from this fold's training rows
        columns = np.eye(len(samples.labels))[np.unique(rows.target).astype(np.intp)]
        predictions = tuple(probabilities @ columns for probabilities in predictions)
    return FoldResult(
        tuple(Candidate(c.rmse, c.complexity, ()) for c in pool.candidates), positions, predictions
    )
