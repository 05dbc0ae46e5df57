"""The whole fit: choose the reduction by PRESS, train the members, and fuse every subset of them.

The paper fits PLS before it splits the rows. Here limits, scaling and PLS are learned inside each fold,
and the weights and the calibration from held-out outputs, or pure noise would look predictable.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from softassay_models.arrays import Indices, Matrix
from softassay_models.ensemble.pool import Candidate, Member
from softassay_models.numerics import folds
from softassay_models.pls_ols import presets
from softassay_models.pls_ols.layers import Radial, StepNetwork
from softassay_models.pls_ols.members import Fold, Trained, Training
from softassay_models.pls_ols.outputs import Concentration, Probabilities
from softassay_models.pls_ols.pool import NetworkPool
from softassay_models.pls_ols.reduction import MAX_COMPONENTS, Fence, Reduction
from softassay_models.pls_ols.steps import fit_steps
from softassay_models.pls_ols.targets import Classification, Regression, Task
from softassay_models.pls_ols.weights import convex_weights

# Choices and weights settle long before this many rows. The final networks learn from all of them.
_SEARCH_ROWS = {"default": 3000, "paper": 10_000}


@dataclass(frozen=True)
class _Trial:
    """One way to prepare inputs and target, with its reduction in each fold and its best PLS regression."""

    task: Task
    fence: Fence
    reductions: list[Reduction]
    count: int
    rmse: float


def fit_pool(
    inputs: Matrix, task: Task, units: Indices, preset: str, components: int | None, seed: int
) -> NetworkPool:
    """Train the three networks and rank their ensembles. Rows of one unit are held out together."""
    rng = np.random.default_rng(seed)
    sample = _search_rows(task, units, _SEARCH_ROWS[preset])
    searched = inputs[sample]
    splits = folds.splits(task.take(sample).folds(units[sample], seed))
    trial = min(
        (
            _try(searched, each, sample, fence, splits, components)
            for each, fence in _preparations(task, preset)
        ),
        key=lambda each: each.rmse,
    )
    task, targets = trial.task, trial.task.encoded()
    reduction = Reduction.fit(inputs, targets, trial.fence, max(MAX_COMPONENTS, trial.count))
    whole = Training(reduction, reduction.features(inputs), targets)
    count = min(trial.count, reduction.pls.components)
    inner = [
        _fold(each, searched, targets[sample], *split)
        for each, split in zip(trial.reductions, splits, strict=True)
    ]
    if preset == "paper":
        plan = presets.paper_plan(presets.scores(count), len(inputs))
    else:
        plan = (presets.regression_plan if isinstance(task, Regression) else presets.classification_plan)(
            count
        )

    bp, radial, elman = (
        plan.bp.fit(inner, whole, rng),
        plan.rbf.fit(inner, whole, rng),
        plan.elman.fit(inner, whole, rng),
    )
    scored = task.take(sample[np.concatenate([fold.rows for fold in inner])])
    steps = None
    if plan.steps:
        radial, steps = _blend(radial, fit_steps(plan.rbf, inner, whole, rng), scored.encoded())
    members = tuple(
        Member(name, 1.0, scored.rmse(each.held_out), {**scored.scores(each.held_out), **each.details})
        for name, each in (("RBF", radial), ("BP", bp), ("Elman", elman))
    )
    held_out = np.array([radial.held_out, bp.held_out, elman.held_out])
    candidates, decoders = zip(
        *(_best(size, members, held_out, scored, plan) for size in (1, 2, 3)), strict=True
    )
    facts = {"preset": preset, "components": count, "folds": len(splits), **task.facts()}
    perceptrons = {"BP": bp.network, "Elman": elman.network}
    return NetworkPool(reduction, perceptrons, radial.network, members, candidates, decoders, facts, steps)


def _blend(
    smooth: Trained[Radial], stepped: Trained[StepNetwork], targets: Matrix
) -> tuple[Trained[Radial], StepNetwork | None]:
    """Share the RBF member between its two kinds of network, by their held-out outputs."""
    outputs = np.array([smooth.held_out, stepped.held_out])
    fusion = convex_weights(outputs, targets)
    rest, share = fusion.weights.tolist()
    views = (smooth.details["views"] if rest else []) + (stepped.details["views"] if share else [])
    details = smooth.details | {"networks": len(views), "views": views, "steps_weight": share}
    return Trained(smooth.network.times(rest), fusion.fitted(outputs), details), stepped.network.times(share)


def _search_rows(task: Task, units: Indices, most: int) -> Indices:
    """Thin the rows evenly over the target's values, keeping at least two units to split."""
    if len(units) <= most:
        return np.arange(len(units))
    evenly = np.argsort(task.target, kind="stable")[np.linspace(0, len(units) - 1, most).astype(np.intp)]
    return np.union1d(evenly, [units.argmin(), units.argmax()])


def _preparations(task: Task, preset: str) -> list[tuple[Task, Fence]]:
    if preset == "paper":
        return [(task, "none")]
    if isinstance(task, Classification):
        return [(task, "bulk")]
    tasks = [task]
    if task.target.min() > 0:
        tasks.append(Regression(task.target, Concentration.fit(task.target, log=True)))
    fences: tuple[Fence, ...] = ("range", "bulk")
    return [(each, fence) for each in tasks for fence in fences]


def _try(
    inputs: Matrix,
    task: Task,
    sample: Indices,
    fence: Fence,
    splits: list[tuple[Indices, Indices]],
    components: int | None,
) -> _Trial:
    """Choose the component count by PRESS, unless it is given."""
    searched = task.take(sample)
    targets, most = searched.encoded(), min(MAX_COMPONENTS, *inputs.shape)
    reductions = [Reduction.fit(inputs[train], targets[train], fence, most) for train, _ in splits]
    paths = np.empty((most, *targets.shape))
    for reduction, (_, test) in zip(reductions, splits, strict=True):
        paths[:, test] = reduction.pls.path(reduction.standardise(inputs[test]), most)
    count = min(components or int(np.square(paths - targets).sum(axis=(1, 2)).argmin()) + 1, most)
    return _Trial(task, fence, reductions, count, searched.rmse(paths[count - 1]))


def _fold(reduction: Reduction, inputs: Matrix, targets: Matrix, train: Indices, test: Indices) -> Fold:
    features = reduction.features(inputs)
    return Fold(Training(reduction, features[train], targets[train]), test, features[test], targets[test])


def _best(
    size: int, members: tuple[Member, ...], held_out: Matrix, task: Task, plan: presets.Preset
) -> tuple[Candidate, Concentration | Probabilities]:
    """Return the ensemble of this size whose least-squares fit to the held-out outputs errs least."""
    targets, fits = task.encoded(), []
    for subset in map(list, combinations(range(len(members)), size)):
        if 0 in subset or not plan.anchored:
            fusion = plan.fuse(held_out[subset], targets)
            fits.append((task.rmse(fusion.fitted(held_out[subset])), subset, fusion))
    rmse, subset, fusion = min(fits, key=lambda each: each[0])
    weights = fusion.weights.tolist()
    chosen = tuple(replace(members[at], weight=weight) for at, weight in zip(subset, weights, strict=True))
    complexity = sum(member.details["networks"] for member in chosen)
    return Candidate(rmse, complexity, chosen), task.decoder(fusion, held_out[subset])
