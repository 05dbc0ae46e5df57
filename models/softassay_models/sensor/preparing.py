"""Training rows, with everything but the estimator learned from them alone."""

from typing import NamedTuple

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.envelope.envelope import Envelope
from softassay_models.numerics.censoring import Tobit
from softassay_models.numerics.threads import one_blas_thread
from softassay_models.samples import Samples
from softassay_models.validation.baselines import Baseline, fit_linear, fit_majority
from softassay_models.validation.splitting import FoldPlan


class Prepared(NamedTuple):
    """In `target`, `tobit` has filled in the censored results."""

    envelope: Envelope
    inputs: Matrix
    target: Vector
    groups: Indices | None
    baseline: Baseline
    nonnegative: bool
    tobit: Tobit | None = None


@one_blas_thread()  # after one small threaded product, BLAS would spin through the fit that follows
def prepare(samples: Samples, layout: FoldPlan, rows: Indices) -> Prepared:
    """Learn the coding, the gap filling and the baselines from these rows."""
    values, target, unit = samples.values[rows], samples.target[rows], layout.unit[rows]
    envelope = Envelope.fit(samples.tags, values)
    inputs = envelope.inputs(values)
    if np.ptp(unit) == 0:  # one group cannot be split, but its replicates can still be kept together
        unit = layout.replicate[rows]
    groups = None if len(np.unique(unit)) == len(rows) else unit
    if samples.labels is not None:
        return Prepared(envelope, inputs, target, groups, fit_majority(target, len(samples.labels)), False)
    tobit = None
    if samples.censored is not None and not np.isnan(censored := samples.censored[rows]).all():
        tobit = Tobit.fit(inputs, target, censored)
        target = tobit.fill(inputs, target, censored)
    baseline = fit_linear(inputs, target, unit)
    return Prepared(envelope, inputs, target, groups, baseline, bool(target.min() >= 0), tobit)


def inspect_held_out(envelope: Envelope, values: Matrix) -> tuple[Matrix, Vector, Vector]:
    """Return the inputs of rows that the envelope has not seen, their distances and their largest excess."""
    inputs, distance, _, excess = envelope.inspect(values)
    return inputs, distance, np.zeros(len(values)) if excess is None else excess.max(axis=1)
