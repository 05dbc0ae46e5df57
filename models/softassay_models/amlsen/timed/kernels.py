"""Learning and solving one kernel on assays in time order.

With the kernel fixed, K = LLᵀ holds the factor of every earlier set of assays in its top left corner. So for
e = L⁻¹y and v = L⁻¹k(x), the estimate for x from the first m assays is the sum of the first m terms of e·v,
and one factor gives every forward estimate.

Drift is read at one fixed time soon after the last known assay. An estimate therefore depends on the tags
alone, and not on when it is asked for.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from softassay_models.amlsen.learned.evidence import KernelPart, Posterior, Terms, same_unit
from softassay_models.amlsen.learned.gross_errors import without_suspects
from softassay_models.amlsen.learned.lssvm import factored
from softassay_models.amlsen.learned.pool import Logarithm, Machine
from softassay_models.amlsen.learned.training_rows import target_scores, teachers
from softassay_models.amlsen.learned.views import MOST_COMPONENTS, SPAN_AGES, View, Views
from softassay_models.amlsen.timed.recipes import TimedRecipe
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.forward import rows_ahead, spacing
from softassay_models.numerics.lapack import cholesky_inverse

_STEPS = 12  # further steps gained nothing forward in time
_REACH = 0.5  # of an input's range: a plant strays farther from its past than a table from its own rows
_WILD = 2.0  # standard deviations, past which a robust kernel widens an assay's noise to fit its miss
_UNTESTED = 3  # a slip among so many of the newest assays has not yet had the time to spoil an estimate
_RECENT = 20


class TimedRows(NamedTuple):
    """`inputs` is rows × columns, or rows × (1 + bands) × columns with the past."""

    inputs: Matrix
    target: Vector
    times: Vector
    batches: Indices


class Drift(NamedTuple):
    """How the variance of an error grows without assays, as a share of it: per second, and at most."""

    rate: float
    most: float


@dataclass(frozen=True)
class _Solved:
    """K = LLᵀ and e = L⁻¹y, with what turns an output back into the target's unit."""

    posterior: Posterior
    lower: Matrix
    whitened: Vector
    mean: float
    spread: float
    logarithm: Logarithm | None


class KernelFitter:
    """Views and scales are learned from the first `learned` rows; later rows only add their assays."""

    def __init__(self, rows: TimedRows, learned: int, source: Indices) -> None:
        self._rows, self._learned, self._source = rows, learned, source
        self._sound = without_suspects(rows.target, learned)
        window = rows.inputs[:learned] if rows.inputs.ndim == 2 else rows.inputs[:learned, 0]
        self.views = Views.fit(window, target_scores(self._sound[:learned], None)[0], _REACH)
        transform = self.views.transform if rows.inputs.ndim == 2 else self.views.transform_with_past
        # In two parts, so that not even the rounding of the learned rows depends on how many follow.
        self._features = np.vstack([transform(part) for part in np.split(rows.inputs, [learned])])
        self._spacing = spacing(rows.times[:learned])
        self._clock = (rows.times - rows.times[0]) / self._spacing

    def learn(self, recipe: TimedRecipe) -> Vector:
        """Return the kernel's most probable factors. Their layout depends on the number of tags alone."""
        rows, scores = teachers(self._learned), self._scores(recipe)[0]
        return self._posterior(recipe, rows, scores).maximise(_STEPS)

    def forward(self, recipe: TimedRecipe, factors: Vector, rows: Indices, known: Indices) -> Vector:
        """Estimate each of these rows from so many assays."""
        solved = self._solve(recipe, factors)
        found = solved.posterior.parameters(factors)
        links = found.in_time(solved.posterior.signal(found)[:, rows], self._apart(known))
        terms = solve_triangular(solved.lower, links, lower=True, check_finite=False)
        terms[np.arange(len(terms))[:, None] >= known] = 0.0
        outputs = solved.whitened @ terms * solved.spread + solved.mean
        return solved.logarithm.undo(outputs) if solved.logarithm else outputs

    def machine(self, recipe: TimedRecipe, factors: Vector) -> tuple[Machine, Drift]:
        """Solve on all rows, and fold the drift into the machine's coefficients."""
        solved = self._solve(recipe, factors)
        found, terms = solved.posterior.parameters(factors), solved.posterior.terms
        dual = solved.spread * solve_triangular(solved.lower.T, solved.whitened, check_finite=False)
        apart = self._apart(np.array([len(dual)]))[:, 0]
        lasting = dual * np.exp(-apart / found.lifetime)
        curved, linear = (self._picked(recipe, views)[0] for views in (recipe.curved, recipe.linear))
        machine = Machine(
            curved,
            np.sqrt(found.widths),
            found.amplitude * lasting[: None if len(curved) else 0],
            linear,
            found.slopes * (lasting @ terms.linear.features),
            solved.mean + float(dual @ found.in_time(np.zeros_like(apart), apart)),
            solved.logarithm,
        )
        miss = float(np.median(solved.lower.diagonal()[-_RECENT:]) ** 2)
        # Of the relation's variance, about the target's own is in play where the plant runs.
        relation = 0.0 if np.isinf(found.lifetime) else len(dual) / float(solved.whitened @ solved.whitened)
        rate = 2 * (found.drift / found.pace + relation / found.lifetime) / self._spacing
        return machine, Drift(rate / miss, 2 * (found.drift + relation) / miss)

    def _apart(self, known: Indices) -> Matrix:
        """Return the time from each row to when drift is read, for each number of known assays."""
        return np.asarray(np.abs(self._clock[known - 1] + rows_ahead(known) - self._clock[:, None]))

    def _scores(self, recipe: TimedRecipe) -> tuple[Vector, float, float, Logarithm | None]:
        target = (self._rows.target if recipe.trusting else self._sound).copy()
        untested = slice(max(self._learned - _UNTESTED, 0), self._learned)
        target[untested] = self._sound[untested]
        _, mean, spread, logarithm = target_scores(target[: self._learned], recipe.log_shift)
        values = np.log(target.clip(min=0.0) + logarithm.shift) if logarithm else target
        return (values - mean) / (spread or 1.0), mean, spread, logarithm

    def _picked(self, recipe: TimedRecipe, views: tuple[View, ...]) -> tuple[Indices, Indices, Indices]:
        spans = "window" if self._rows.inputs.ndim == 2 else recipe.spans
        return self.views.pick_spans(views, spans, self._source)

    def _posterior(self, recipe: TimedRecipe, rows: Indices, scores: Vector) -> Posterior:
        features, slots = self._features[rows], max(int(self._source[-1]) + 1, MOST_COMPONENTS)

        def part(views: tuple[View, ...], spread: float) -> KernelPart:
            columns, sources, spans = self._picked(recipe, views)
            return KernelPart(features[:, columns], sources, spread, slots, spans)

        terms = Terms(
            part(recipe.curved, recipe.relevance),
            part(recipe.linear, recipe.sparsity),
            recipe.tied,
            np.exp(-recipe.fade * SPAN_AGES),
            None if recipe.drift == "none" else np.abs(self._clock[rows, None] - self._clock[rows]),
            recipe.drift == "relation",
        )
        return Posterior(terms, scores[rows], self._rows.batches[rows])

    def _solve(self, recipe: TimedRecipe, factors: Vector) -> _Solved:
        scores, mean, spread, logarithm = self._scores(recipe)
        posterior, learned = self._posterior(recipe, np.arange(len(scores)), scores), self._learned
        found = posterior.parameters(factors)
        covariance = found.in_time(posterior.signal(found), posterior.terms.apart)
        covariance.flat[:: len(scores) + 1] += found.noise
        if (together := same_unit(self._rows.batches)) is not None:
            covariance += found.shared * together
        if recipe.robust:
            covariance.flat[:: len(scores) + 1] += _extra_noise(covariance, scores, learned)
        lower, whitened = _whitened(covariance, scores)
        if logarithm:  # a lognormal's mean lies above its median
            mean += float(np.mean(whitened[:learned] ** 2)) * (found.noise + found.shared) * spread**2 / 2
        return _Solved(posterior, lower, whitened, mean, spread, logarithm)


def _whitened(covariance: Matrix, scores: Vector) -> tuple[Matrix, Vector]:
    """Return L and L⁻¹y. Only L's lower triangle is meant."""
    lower = factored(covariance.copy()).T
    return lower, solve_triangular(lower, scores, lower=True, check_finite=False)


def _extra_noise(covariance: Matrix, scores: Vector, learned: int) -> Vector:
    """Return the noise that makes each miss no wilder than `_WILD`.

    A learned assay is held against the other learned ones, and a later one against all before it.
    """
    lower, whitened = _whitened(covariance, scores)
    scale = max(float(np.mean(whitened[:learned] ** 2)), 1e-30)
    variances, misses = lower.diagonal() ** 2, lower.diagonal() * whitened
    inverse = cholesky_inverse(lower.T[:learned, :learned].copy())
    variances[:learned] = 1 / inverse.diagonal()
    misses[:learned] = inverse @ scores[:learned] * variances[:learned]
    return np.asarray(np.maximum(misses**2 / (scale * _WILD**2) - variances, 0.0))
