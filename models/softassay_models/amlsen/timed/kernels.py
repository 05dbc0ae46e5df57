"""Learning and solving one kernel on assays in time order.

With the kernel fixed, K = LLᵀ holds the factor of every earlier set of assays in its top left corner. So for
e = L⁻¹y and v = L⁻¹k(x), the estimate for x from the first m assays is the sum of the first m terms of e·v,
and one factor gives every forward estimate.

Drift is read at one fixed time soon after the last known assay. An estimate therefore depends on the tags
alone, and not on when it is asked for.

A long assay is a weighted mean of its windows' concentrations. For a kernel of the logarithm f, that is
log Σ w·exp(f) = Σ v·f − Σ v·log(v / w), with v in proportion to w·exp(f). With v fixed this is linear in f,
so v and f are found in turn (Gauss–Newton).
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from softassay_models.amlsen.learned.evidence import Hyperparameters, KernelPart, Posterior, Terms
from softassay_models.amlsen.learned.gross_errors import without_suspects
from softassay_models.amlsen.learned.lssvm import factored
from softassay_models.amlsen.learned.pool import Logarithm, Machine
from softassay_models.amlsen.learned.training_rows import target_scores, teachers
from softassay_models.amlsen.learned.views import MOST_COMPONENTS, SPAN_AGES, View, Views
from softassay_models.amlsen.timed.recipes import PACES, TimedRecipe
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.averaging import Averaging
from softassay_models.numerics.forward import rows_ahead, spacing
from softassay_models.numerics.lapack import cholesky_inverse
from softassay_models.numerics.proportion import LEAST_SHIFT, is_proportional, may_be_proportional

_STEPS = 8  # further steps gained nothing forward in time
_REACH = 0.5  # of an input's range: a plant strays farther from its past than a table from its own rows
_WILD = 2.0  # standard deviations, past which a robust kernel widens an assay's noise to fit its miss
_UNTESTED = 3  # a slip among so many of the newest assays has not yet had the time to spoil an estimate
_RECENT = 20
_TILTS = 3  # rounds of Gauss–Newton; the weights of a long assay's windows have settled by then
_MOST_TILT = 3.0  # a window counts as at most e³ times its assay, so that no wild one takes it over
_TEACHING_WINDOWS, _FEWEST_WINDOWS = 360, 4  # in all, and of each assay: the evidence costs their square


class TimedRows(NamedTuple):
    """`inputs` is windows × columns, or windows × (1 + bands) × columns with the past.

    The other fields have an entry for each assay. `lines` numbers the lines, and is 0 where there are none.
    """

    inputs: Matrix
    averaging: Averaging
    target: Vector
    times: Vector
    batches: Indices
    lines: Indices


class Drift(NamedTuple):
    """How the variance of an error grows without assays, as a share of it: per second, and at most."""

    rate: float
    most: float


class _Scores(NamedTuple):
    """Z-scores of the target or its logarithm, with what turns an output back into the target's unit."""

    values: Vector
    mean: float
    spread: float
    logarithm: Logarithm | None


class _Solved(NamedTuple):
    """K = LLᵀ and e = L⁻¹y. `links` is the signal between assays and windows."""

    found: Hyperparameters
    averaging: Averaging
    links: Matrix
    lower: Matrix
    whitened: Vector
    scores: _Scores


class KernelFitter:
    """Views and scales are learned from the first `learned` assays; later ones are only added."""

    def __init__(self, rows: TimedRows, learned: int, source: Indices) -> None:
        self._rows, self._learned, self._source = rows, learned, source
        taught = int(rows.averaging.starts[learned])
        window = rows.inputs[:taught] if rows.inputs.ndim == 2 else rows.inputs[:taught, 0]
        self._narrowing = rows.averaging.of(np.arange(learned))[1].narrowing(window)
        # Beside the even results of long assays, every short one would look like a slip.
        self._sound = rows.target if self._narrowing < 1 else without_suspects(rows.target, learned)
        scores = target_scores(self._sound[:learned], None)[0]
        self.views = Views.fit(window, scores[rows.averaging.owner[:taught]], _REACH)
        transform = self.views.transform if rows.inputs.ndim == 2 else self.views.transform_with_past
        # In two parts, so that not even the rounding of the learned rows depends on how many follow.
        self._features = np.vstack([transform(part) for part in np.split(rows.inputs, [taught])])
        bent = rows.averaging.mean(self._features[:, self.views.columns("bent")])[:learned]
        test = may_be_proportional if self._narrowing < 1 else is_proportional
        self._proportional = test(bent, self._sound[:learned])
        # Several kernels share each answer.
        self._scored, self._spans = cache(self._score), cache(partial(self.views.pick_spans, tags=source))
        self._spacing = spacing(rows.times[:learned])
        self._clock = (rows.times - rows.times[0]) / self._spacing

    def takes_logarithm(self, recipe: TimedRecipe) -> bool:
        """Whether this kernel fits the logarithm of the target. All do, where the tags multiply it."""
        return self._scores(recipe).logarithm is not None

    def learn(self, recipe: TimedRecipe) -> Vector:
        """Return the kernel's most probable factors. Their layout depends on the number of tags alone."""
        assays, scores, averaging = teachers(self._learned), self._scores(recipe), self._rows.averaging
        factors = self._teaching(recipe, assays, averaging, scores.values).maximise(_STEPS)
        if scores.logarithm and averaging.long[: self._learned].any():
            solved = self._solve(recipe, factors)
            factors = self._teaching(recipe, assays, solved.averaging, solved.scores.values).maximise(_STEPS)
        return factors

    def forward(self, recipe: TimedRecipe, factors: Vector, rows: Indices, known: Indices) -> Vector:
        """Estimate each of these assays from so many of the first."""
        solved, lines = self._solve(recipe, factors), self._rows.lines
        windows, averaging = self._rows.averaging.of(rows)
        known, same_line = known[averaging.owner], lines[:, None] == lines[rows[averaging.owner]]
        links = solved.found.in_time(solved.links[:, windows], self._apart(known), same_line)
        terms = solve_triangular(solved.lower, links, lower=True, check_finite=False)
        terms[np.arange(len(terms))[:, None] >= known] = 0.0
        _, mean, spread, logarithm = solved.scores
        outputs = solved.whitened @ terms * spread + mean
        return averaging.mean(logarithm.undo(outputs) if logarithm else outputs)

    def machines(self, recipe: TimedRecipe, factors: Vector) -> tuple[list[Machine], Drift]:
        """Solve on all assays, and fold the drift into a machine for each line, and one for any other."""
        solved, lines = self._solve(recipe, factors), self._rows.lines
        found, (_, mean, spread, logarithm) = solved.found, solved.scores
        dual = spread * solve_triangular(solved.lower.T, solved.whitened, check_finite=False)
        apart = self._apart(np.array([len(dual)]))
        lasting = solved.averaging.shared_out(dual * np.exp(-apart[:, 0] / found.lifetime))
        curved, linear = (self._picked(recipe, views)[0] for views in (recipe.curved, recipe.linear))
        shared = (
            curved,
            np.sqrt(found.widths),
            found.amplitude * lasting[: None if len(curved) else 0],
            linear,
            found.slopes * (lasting @ self._features[:, linear]),
        )
        same_line = lines[:, None] == np.arange(lines.max() + 2)
        biases = mean + dual @ found.in_time(np.zeros(same_line.shape), apart, same_line)
        miss = float(np.median(solved.lower.diagonal()[-_RECENT:]) ** 2)
        # Of the relation's variance, about the target's own is in play where the plant runs.
        relation = 0.0 if np.isinf(found.lifetime) else len(dual) / float(solved.whitened @ solved.whitened)
        rate = 2 * (found.drift / found.pace + relation / found.lifetime) / self._spacing
        machines = [Machine(*shared, bias, logarithm) for bias in biases.tolist()]
        return machines, Drift(rate / miss, 2 * (found.drift + relation) / miss)

    def _apart(self, known: Indices) -> Matrix:
        """Return the time from each assay to when drift is read, for each number of known assays."""
        return np.asarray(np.abs(self._clock[known - 1] + rows_ahead(known) - self._clock[:, None]))

    def _scores(self, recipe: TimedRecipe) -> _Scores:
        return self._scored(recipe.trusting, LEAST_SHIFT if self._proportional else recipe.log_shift)

    def _score(self, trusting: bool, log_shift: float | None) -> _Scores:
        target = (self._rows.target if trusting else self._sound).copy()
        untested = slice(max(self._learned - _UNTESTED, 0), self._learned)
        target[untested] = self._sound[untested]
        _, mean, spread, logarithm = target_scores(target[: self._learned], log_shift)
        values = np.log(target.clip(min=0.0) + logarithm.shift) if logarithm else target
        return _Scores((values - mean) / (spread or 1.0), mean, spread, logarithm)

    def _picked(self, recipe: TimedRecipe, views: tuple[View, ...]) -> tuple[Indices, Indices, Indices]:
        spans = "window" if self._rows.inputs.ndim == 2 else recipe.spans
        return self._spans(views, spans)

    def _teaching(self, recipe: TimedRecipe, assays: Indices, whole: Averaging, scores: Vector) -> Posterior:
        """Let some windows stand for each long assay, moved so that they have the mean of all."""
        if whole.plain:
            return self._posterior(recipe, assays, self._features[assays], None, scores)
        most = max(_TEACHING_WINDOWS // max(int(whole.long[assays].sum()), 1), _FEWEST_WINDOWS)
        windows, averaging = whole.of(assays, most)
        features = self._features[windows]
        features += (whole.mean(self._features)[assays] - averaging.mean(features))[averaging.owner]
        return self._posterior(recipe, assays, features, averaging, scores)

    def _posterior(
        self,
        recipe: TimedRecipe,
        assays: Indices,
        features: Matrix,
        averaging: Averaging | None,
        scores: Vector,
    ) -> Posterior:
        slots, clock, lines = (
            max(int(self._source[-1]) + 1, MOST_COMPONENTS),
            self._clock[assays],
            self._rows.lines[assays],
        )

        def part(views: tuple[View, ...], spread: float) -> KernelPart:
            columns, sources, spans = self._picked(recipe, views)
            return KernelPart(features[:, columns], sources, spread, slots, spans)

        terms = Terms(
            part(recipe.curved, recipe.relevance),
            part(recipe.linear, recipe.sparsity),
            recipe.tied,
            np.exp(-recipe.fade * SPAN_AGES),
            None if recipe.drift == "none" else np.abs(clock[:, None] - clock),
            recipe.drift == "relation",
            lines[:, None] == lines if lines.any() else True,
            averaging,
            self._narrowing,
            PACES[recipe.pace],
            recipe.own_delays,
        )
        return Posterior(terms, scores[assays], self._rows.batches[assays])

    def _solve(self, recipe: TimedRecipe, factors: Vector) -> _Solved:
        scores, averaging, learned = self._scores(recipe), self._rows.averaging, self._learned
        values = scores.values
        posterior = self._posterior(recipe, np.arange(len(values)), self._features, averaging, values)
        found, terms = posterior.parameters(factors), posterior.terms
        signal, levels = posterior.signal(found), np.zeros(len(averaging.owner))
        for tilts_left in reversed(range(1 + (_TILTS if scores.logarithm and not averaging.plain else 0))):
            links = averaging.mean(signal)
            covariance = found.in_time(averaging.mean(links.T), terms.apart, terms.same_line)
            covariance.flat[:: len(values) + 1] += found.noise
            if posterior.together is not None:
                covariance += found.shared * posterior.together
            if tilts_left:
                dual = np.linalg.solve(covariance[:learned, :learned], values[:learned])
                # A part of the step, since a whole one can overshoot where few assays hold it back.
                levels += 0.75 * (scores.spread * dual @ links[:learned] - levels)
                averaging, gaps = _tilted(self._rows.averaging, levels)
                values = scores.values + gaps / (scores.spread or 1.0)
        if recipe.robust:
            covariance.flat[:: len(values) + 1] += _extra_noise(covariance, values, learned)
        lower, whitened = _whitened(covariance, values)
        mean = scores.mean
        if scores.logarithm:  # a lognormal's mean lies above its median
            mean += (
                float(np.mean(whitened[:learned] ** 2)) * (found.noise + found.shared) * scores.spread**2 / 2
            )
        return _Solved(found, averaging, links, lower, whitened, scores._replace(values=values, mean=mean))


def _tilted(averaging: Averaging, levels: Vector) -> tuple[Averaging, Vector]:
    """Return the weights v for windows of these logarithms, and each assay's Σ v·log(v / w)."""
    levels = (levels - averaging.mean(levels)[averaging.owner]).clip(-_MOST_TILT, _MOST_TILT)
    tilted = averaging.weighed(averaging.weights * np.exp(levels))
    return tilted, tilted.mean(levels) - np.log(averaging.mean(np.exp(levels)))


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
