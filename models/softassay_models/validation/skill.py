"""Does a model clearly beat the mean, or the majority class?

It must pass two tests on rows that it has not seen. Its error is smaller by a margin that matters, and
its agreement with the lab is more than chance would give in that many independent rows.

Where the rows have an order, any tag that wanders is a clock by which a model finds the latest assays, and
so beats the mean. The agreement must then lie in what the earlier assays alone would not have told.
"""

import math

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.forward import smoothed
from softassay_models.validation.metrics import confusion, correlation

_MOST_LOSS = 0.9  # of the baseline's squared error or wrong labels
_LEAST_Z = 2.33  # one-sided 1%
# Where the last assay does about as well as the model, the target may be a random walk, for which z
# scatters more widely than a normal one.
_LEAST_Z_OF_A_WALK = 3.3
_LEAST_INDEPENDENT = 8  # Bartlett's formula discounts too much where persistence is near 1
_SMOOTHING = 0.3  # the usual gain of a bias update
_ONLY_DRIFT = (
    "The model knows no more than the earlier assays tell, so unrelated tags that drift could do as well. "
    "Add assays, or tags that drive the target."
)


def lack_of_skill(
    target: Vector,
    value: Matrix,
    baseline: Matrix,
    unit: Indices,
    results: tuple[Vector, Indices] | None = None,
) -> str | None:
    """Say why the model has no skill, or return None if it has. `unit` numbers the replicates and groups.

    For rows in order, `results` holds all results, and how many of them each row's estimate knew.
    """
    if results is None:
        order = np.argsort(unit, kind="stable")
        target, value, baseline = target[order], value[order], baseline[order]
    units = len(np.unique(unit))
    # Held out, a baseline can do worse than the best constant, and beating only that would be no feat.
    if value.ndim == 1:
        name = "the mean"
        loss = np.mean((target - value) ** 2)
        baseline_loss = np.mean((target - baseline) ** 2)
        constant_loss = target.var() if results is None else np.inf
        z = _rank_agreement(target, value, units)
    else:
        name = "the commonest label"
        loss = np.mean(value.argmax(axis=1) != target)
        baseline_loss = np.mean(baseline.argmax(axis=1) != target)
        constant_loss = 1 - np.bincount(target.astype(np.intp)).max() / len(target)
        z = _label_agreement(target, value, units)

    if loss >= min(_MOST_LOSS * baseline_loss, constant_loss):
        return f"On rows that it had not seen, the model was not clearly better than always answering {name}."
    if results is not None:
        series = _series(target, value, results[0])
        last_loss = np.mean((target - results[0][results[1] - 1]) ** 2) if value.ndim == 1 else np.inf
        least = _LEAST_Z if loss < _MOST_LOSS * last_loss else _LEAST_Z_OF_A_WALK
        if max(_beyond_the_assays(*each, results[1], units) for each in series) >= least:
            return None
    if z < _LEAST_Z:
        return f"The model's lead over {name} could be chance in so few independent rows. Add assays."
    return None if results is None else _ONLY_DRIFT


def _series(target: Vector, value: Matrix, results: Vector) -> list[tuple[Vector, Vector, Vector]]:
    """Return the truth, its estimate and all results: of the target, or of each label as 0 and 1."""
    if value.ndim == 1:
        return [(target, value, results)]
    return [((target == at) * 1.0, value[:, at], (results == at) * 1.0) for at in range(value.shape[1])]


def _beyond_the_assays(target: Vector, value: Vector, results: Vector, known: Indices, units: int) -> float:
    """Return the z of the agreement that the last assay and the assays' recent level leave over."""
    last, level = (smoothed(results, gain, results[0])[known] for gain in (1.0, _SMOOTHING))
    told = np.column_stack([_ranks(last), _ranks(level), np.ones(len(known))])
    ranks = np.column_stack([_ranks(target), _ranks(value)])
    lab, model = (ranks - told @ np.linalg.lstsq(told, ranks)[0]).T
    if min(lab.std(), model.std()) < 1e-6:
        return 0.0
    agreement = correlation(lab, model)
    rows = _independent_rows(model, lab - agreement * lab.std() / model.std() * model, units)
    return _fisher_z(agreement, rows - 2)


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
