"""Fitting one kernel of the default preset to one set of rows: a fold's training part, or the whole table."""

from dataclasses import dataclass

import numpy as np

from softassay_models.amlsen.learned.evidence import STEPS, KernelPart, Terms, learn
from softassay_models.amlsen.learned.gross_errors import suspect, without_suspects
from softassay_models.amlsen.learned.lssvm import Solution, solve_exact, solve_fixed_size
from softassay_models.amlsen.learned.pool import Logarithm, Machine
from softassay_models.amlsen.learned.recipes import KernelRecipe
from softassay_models.amlsen.learned.views import Views
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.kernels import inverse_multiquadric
from softassay_models.numerics.scaling import Scaler

_CENTRES = 1500  # a fit of fixed size costs their square for each row, and an estimate their number
_VIEW_ROWS = 4000  # quantiles and directions have settled by then
_FEWEST_TEACHERS, _MOST_TEACHERS = 280, 700
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class PenaltyPath:
    """One kernel's LSSVMs, with a column for each penalty. Outputs are in the target's units or their log."""

    curved: Indices
    gains: Vector
    linear: Indices
    solution: Solution
    logarithm: Logarithm | None

    def collapsed(self, weights: Vector) -> Machine:
        """Fuse the penalties into one machine."""
        dual, slopes, bias = (
            each @ weights for each in (self.solution.dual, self.solution.slopes, self.solution.biases)
        )
        return Machine(self.curved, self.gains, dual, self.linear, slopes, float(bias), self.logarithm)


class TrainingRows:
    """Some rows of a table, with the views that were learned from them alone."""

    def __init__(
        self, inputs: Matrix, target: Vector, units: Indices, rows: Indices, fixed_size: bool
    ) -> None:
        self._inputs, self._target, self._units, self._rows = inputs, target, units, rows
        self._fixed_size = fixed_size
        self._sound = ~suspect(target[rows])
        sample = _thinned(rows, _VIEW_ROWS)
        sound = without_suspects(target[rows], len(rows))[rows.searchsorted(sample)]
        self.views = Views.fit(inputs[sample], target_scores(sound, None)[0])
        self.centres = inputs[_thinned(rows, _CENTRES) if fixed_size else rows]
        self._centres = self.views.transform(self.centres)

    def fit(
        self, recipe: KernelRecipe, penalties: Vector, steps: int = STEPS, most: int = _MOST_TEACHERS
    ) -> PenaltyPath:
        """Learn the kernel's parameters in so many steps from at `most` rows, and solve for every penalty."""
        kept = self._sound | recipe.trusting
        rows = self._rows[kept]
        scores, mean, spread, logarithm = target_scores(self._target[rows], recipe.log_shift)
        curved, curved_sources = self.views.pick(recipe.curved)
        linear, linear_sources = self.views.pick(recipe.linear)

        taught = teachers(len(rows), most)
        teaching = self._features(rows[taught])
        terms = Terms(
            KernelPart(teaching[:, curved], curved_sources, recipe.relevance),
            KernelPart(teaching[:, linear], linear_sources, recipe.sparsity),
            recipe.tied,
        )
        found = learn(terms, scores[taught], self._units[rows[taught]], steps)

        gains = np.sqrt(found.widths)
        centres = self._centres[:, curved] * gains
        # A linear model of few features is solved exactly, and far sooner, from its normal equations.
        if self._fixed_size or not (len(curved) or found.shared or len(linear) > len(rows)):
            parts = ((self._features(rows[part]), scores[part]) for part in _parts(len(rows)))
            batches = ((features[:, curved] * gains, features[:, linear], part) for features, part in parts)
            solved = solve_fixed_size(batches, centres if len(curved) else centres[:0], found, penalties)
            dual = solved.dual
        else:
            solved = solve_exact(
                centres[kept], self._centres[kept][:, linear], scores, self._units[rows], found, penalties
            )
            dual = np.zeros((len(kept), len(penalties)))
            dual[kept] = solved.dual
        if logarithm:
            mean += found.variance * spread**2 / 2  # a lognormal's mean lies this far above its median
        dual = dual if len(curved) else dual[:0]
        solution = Solution(spread * dual, spread * solved.slopes, spread * solved.biases + mean)
        return PenaltyPath(curved, gains, linear, solution, logarithm)

    def outputs(self, path: PenaltyPath, rows: Indices) -> Matrix:
        """Return the outputs for other rows of the table (rows × penalties)."""
        solution, centres = path.solution, self._centres[:, path.curved] * path.gains
        outputs = np.empty((len(rows), len(solution.biases)))
        for part in _parts(len(rows)):
            features = self._features(rows[part])
            outputs[part] = features[:, path.linear] @ solution.slopes + solution.biases
            if len(path.curved):
                outputs[part] += (
                    inverse_multiquadric(features[:, path.curved] * path.gains, centres) @ solution.dual
                )
        return outputs

    def _features(self, rows: Indices) -> Matrix:
        return self.views.transform(self._inputs[rows])


def target_scores(target: Vector, log_shift: float | None) -> tuple[Vector, float, float, Logarithm | None]:
    """Return z-scores of the target or its logarithm, with the mean, spread and logarithm that undo them."""
    logarithm = None
    if log_shift is not None and target.min() >= 0 and target.max() > 0:
        shift = log_shift * float(target.mean())
        target = np.log(target + shift)
        logarithm = Logarithm(shift, float(target.max()) + 1.0)
    scaler = Scaler.fit(target[:, None])
    return scaler.transform(target[:, None])[:, 0], float(scaler.mean[0]), float(scaler.spread[0]), logarithm


def teachers(rows: int, most: int = _MOST_TEACHERS) -> Indices:
    """Choose the rows to learn a kernel from: the evidence costs their cube, and needs few of them."""
    return _thinned(np.arange(rows), min(_FEWEST_TEACHERS + rows // 8, _MOST_TEACHERS, most))


def _thinned(rows: Indices, most: int) -> Indices:
    """Draw at random, as every k-th row could lock on to a daily cycle."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _parts(rows: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE)]
