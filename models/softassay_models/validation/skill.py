"""Does a model clearly beat the mean, or the majority class?

It must pass two tests on rows that it has not seen. Its error is smaller by a margin that matters, and
its agreement with the lab is more than chance would give in that many independent rows.
"""

import math

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.validation.metrics import confusion, correlation

_MOST_LOSS = 0.9  # of the baseline's squared error or wrong labels
_LEAST_Z = 2.33  # one-sided 1%
_LEAST_INDEPENDENT = 8  # Bartlett's formula discounts too much where persistence is near 1
_DRIFT = 0.75  # rank correlation of each assay with the next
_LEAST_STEP_Z, _LEAST_DRIFT_Z = 1.64, 3.0


def lack_of_skill(target: Vector, value: Matrix, baseline: Matrix, unit: Indices) -> str | None:
    """Say why the model has no skill, or return None if it has. `unit` numbers the replicates and groups."""
    order = np.argsort(unit, kind="stable")
    target, value, baseline = target[order], value[order], baseline[order]
    units = len(np.unique(unit))
    # Held out, a baseline can do worse than the best constant, and beating only that would be no feat.
    if value.ndim == 1:
        name = "the mean"
        loss = np.mean((target - value) ** 2)
        baseline_loss = np.mean((target - baseline) ** 2)
        constant_loss = target.var()
        z = _rank_agreement(target, value, units)
    else:
        name = "the commonest label"
        loss = np.mean(value.argmax(axis=1) != target)
        baseline_loss = np.mean(baseline.argmax(axis=1) != target)
        constant_loss = 1 - np.bincount(target.astype(np.intp)).max() / len(target)
        z = _label_agreement(target, value, units)

    if loss >= min(_MOST_LOSS * baseline_loss, constant_loss):
        return f"On rows that it had not seen, the model was not clearly better than always answering {name}."
    if z < _LEAST_Z:
        return f"The model's lead over {name} could be chance in so few independent rows. Add assays."
    return None


def owed_to_drift(target: Vector, value: Matrix, unit: Indices) -> str | None:
    """Say so if estimates for held-out stretches of a log may agree with the lab through drift alone.

    Any tag that wanders is a clock, by which a model finds the assays on both sides of a stretch. Its errors
    then look independent. But it cannot follow the lab's steps, nor agree by much more than drift would.
    """
    order = np.argsort(unit, kind="stable")
    target, value, units = target[order], value[order], len(np.unique(unit))
    labels = [] if value.ndim == 1 else np.unique(target).astype(np.intp).tolist()
    series = [((target == label) * 1.0, value[:, label]) for label in labels] or [(target, value)]
    if any(_outruns_drift(*each, units) for each in series):
        return None
    return (
        "The target drifts slowly, and the model does not follow its changes from one assay to the next, so "
        "unrelated tags that drift could do as well. Add assays over a longer time, or check the delays."
    )


def _outruns_drift(target: Vector, value: Vector, units: int) -> bool:
    lab, model = _ranks(target), _ranks(value)
    steps = correlation(_ranks(np.diff(target)), _ranks(np.diff(value)))
    return (
        _persistence(lab) <= _DRIFT
        or _fisher_z(steps, len(lab) - 1) >= _LEAST_STEP_Z
        or _fisher_z(correlation(lab, model), _independent_rows(model, lab, units)) >= _LEAST_DRIFT_Z
    )


def _rank_agreement(target: Vector, value: Vector, units: int) -> float:
    """Fisher's z of Spearman's correlation. Ranks keep one huge assay from deciding the matter."""
    lab, model = _ranks(target), _ranks(value)
    agreement = correlation(lab, model)
    return _fisher_z(agreement, _independent_rows(model, lab - agreement * model, units))


def _fisher_z(spearman: float, rows: float) -> float:
    return math.atanh(min(max(spearman, -0.999), 0.999)) * math.sqrt(max(rows - 3, 0) / 1.06)


def _label_agreement(target: Vector, probabilities: Matrix, units: int) -> float:
    """The z of Cohen's kappa, with the variance that it has under chance (Fleiss, Cohen, Everitt 1969)."""
    shares = confusion(target, probabilities) / len(target)
    actual, given = shares.sum(axis=1), shares.sum(axis=0)
    chance = actual @ given
    variance = chance + chance**2 - (actual * given) @ (actual + given)
    labels = probabilities.argmax(axis=1)
    rows = _independent_rows(labels.astype(float), (labels != target).astype(float), units)
    lead = shares.trace() - chance - 1 / rows  # Yates's correction: one lucky hit on a rare label is no proof
    return float(lead * math.sqrt(rows / variance)) if variance > 1e-12 else 0.0


def _independent_rows(value: Vector, error: Vector, units: int) -> float:
    """Discount the rows where neighbours share both their estimate and their error (Bartlett's formula)."""
    persistence = _persistence(value) * _persistence(error)
    return max(len(value) * (1 - persistence) / (1 + persistence), min(units, _LEAST_INDEPENDENT))


def _persistence(values: Vector) -> float:
    return max(0.0, correlation(values[1:], values[:-1]))


def _ranks(values: Vector) -> Vector:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2
