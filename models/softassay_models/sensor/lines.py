"""Sister lines in one fit: what each is measured against, and when one is better off alone."""

import numpy as np

from softassay_models.arrays import Indices, Matrix
from softassay_models.numerics.forward import running_means
from softassay_models.samples import Samples
from softassay_models.sensor.fitted import Sensor
from softassay_models.validation.held_out import HeldOut
from softassay_models.validation.splitting import FoldPlan

# A line leaves its sisters where they raise its squared error by more than (_CHANCE_ROWS / rows)² of it:
# to twice as much on five rows, which chance seldom does, and by 3% on thirty.
_CHANCE_ROWS = 5


def own_baselines(
    samples: Samples, layout: FoldPlan, scored: Indices, pooled: dict[str, Matrix]
) -> dict[str, Matrix]:
    """Take the mean, the commonest label and the last assay from a row's own line, where it has any.

    Beside the mean of all lines, a model that only tells the lines apart would seem to have skill.
    """
    lines, baselines = np.array(samples.lines), {name: each.copy() for name, each in pooled.items()}
    constant = next(iter(baselines.values()))
    results = (
        np.eye(len(samples.labels))[samples.target.astype(np.intp)] if samples.labels else samples.target
    )
    for line in np.unique(lines):
        own = np.flatnonzero(lines == line)
        if layout.known is None:
            for train, test in layout.splits:
                if len(learned := np.intersect1d(train, own)):
                    constant[np.intersect1d(test, own)] = results[learned].mean(axis=0)
            continue
        known = own.searchsorted(layout.known[scored])
        rows = (lines[scored] == line) & (known > 0)
        constant[rows] = running_means(results[own])[known[rows]]
        if "last_assay" in baselines:
            baselines["last_assay"][rows] = results[own[known[rows] - 1]]
    return baselines


def does_better_alone(alone: Sensor, pooled: HeldOut, tradeoff: float) -> bool:
    """Compare a line's own fit with the fit to all lines, on its last rows, which both have held out."""
    rows = min(len(alone.held_out.target), len(pooled.target))
    if rows < _CHANCE_ROWS:
        return False
    own, shared = (_squared_error(each, tradeoff, rows) for each in (alone.held_out, pooled))
    return shared > own * (1 + (_CHANCE_ROWS / rows) ** 2)


def _squared_error(held_out: HeldOut, tradeoff: float, rows: int) -> float:
    target, value = held_out.target[-rows:], held_out.value(tradeoff)[-rows:]
    truth = target if value.ndim == 1 else np.eye(value.shape[1])[target.astype(np.intp)]
    return float(np.sum((truth - value) ** 2))
