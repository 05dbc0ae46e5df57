"""Training rows, with everything but the estimator learned from them alone."""

from typing import NamedTuple

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.envelope.envelope import Envelope
from softassay_models.envelope.line_marks import LineMarks, marked
from softassay_models.numerics.averaging import windows_of
from softassay_models.numerics.censoring import Tobit
from softassay_models.numerics.threads import one_blas_thread
from softassay_models.samples import Samples
from softassay_models.validation.baselines import Baseline, fit_linear, fit_majority
from softassay_models.validation.splitting import FoldPlan


class Prepared(NamedTuple):
    """`inputs` holds the tags' columns alone. In `target`, `tobit` has filled in the censored results."""

    envelope: Envelope
    inputs: Matrix
    target: Vector
    groups: Indices | None
    baseline: Baseline
    nonnegative: bool
    tobit: Tobit | None = None
    marks: LineMarks | None = None

    @property
    def source(self) -> Indices:
        """The tag of each column that an estimator sees. The marks of the lines count as one more."""
        source = self.envelope.encoder.source
        return np.append(source, np.full(len(self.marks.names) if self.marks else 0, source[-1] + 1))

    def with_lines(self, inputs: Matrix, rows: Samples) -> Matrix:
        """Return these rows' inputs as an estimator sees them."""
        return marked(inputs, self.marks.of(rows.lines)) if self.marks and rows.lines else inputs


@one_blas_thread()  # after one small threaded product, BLAS would spin through the fit that follows
def prepare(samples: Samples, layout: FoldPlan, rows: Indices) -> Prepared:
    """Learn the coding, the gap filling and the baselines from these rows."""
    own, unit = samples.take(rows), layout.unit[rows]
    envelope = Envelope.fit(samples.tags, windows_of(own)[0].values)
    inputs, target = envelope.inputs(own.values), own.target
    if np.ptp(unit) == 0:  # one group cannot be split, but its replicates can still be kept together
        unit = layout.replicate[rows]
    groups = None if len(np.unique(unit)) == len(rows) else unit
    marks, tobit = LineMarks.fit(own.lines) if own.lines else None, None
    if samples.labels is not None:
        baseline = fit_majority(target, len(samples.labels))
        return Prepared(envelope, inputs, target, groups, baseline, False, None, marks)
    if own.censored is not None and not np.isnan(own.censored).all():
        tobit = Tobit.fit(inputs, target, own.censored)
        target = tobit.fill(inputs, target, own.censored)
    baseline = fit_linear(inputs, target, unit)
    return Prepared(envelope, inputs, target, groups, baseline, bool(target.min() >= 0), tobit, marks)


def inspect_held_out(part: Prepared, rows: Samples) -> tuple[dict[str, Matrix], Vector, Vector]:
    """Return the baselines' estimates for unseen rows, their distances and their largest excess.

    The envelope is one of short windows, so one of its windows stands for a long assay.
    """
    windows, averaging = windows_of(rows)
    inputs, distance, _, excess = part.envelope.inspect(windows.values)
    largest = np.zeros(len(inputs)) if excess is None else excess.max(axis=1)
    baselines = part.baseline.predict(averaging.mean(inputs))
    return baselines, distance[averaging.middles], largest[averaging.middles]
