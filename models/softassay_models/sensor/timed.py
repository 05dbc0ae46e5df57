"""Fit the default preset to assays in time, as a plant would have met them.

The kernels are learned anew at checkpoints. Between two of them they stay fixed, and each row is estimated
from the results known by then. What was worked out for earlier rows never changes, so it can be kept.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from softassay_models.amlsen.learned.pool import LearnedPool
from softassay_models.amlsen.timed.fitting import fit_timed
from softassay_models.amlsen.timed.kernels import Drift, KernelFitter, TimedRows
from softassay_models.amlsen.timed.mixing import Mixture
from softassay_models.amlsen.timed.recipes import RECIPES
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.ensemble.pool import Candidate
from softassay_models.envelope.line_marks import LineMarks
from softassay_models.envelope.memory import Memory
from softassay_models.numerics.averaging import windows_of
from softassay_models.numerics.threads import one_blas_thread, run_all
from softassay_models.samples import Samples, nearest_allowed
from softassay_models.sensor.history import History, fingerprints
from softassay_models.sensor.preparing import Prepared, inspect_held_out, prepare
from softassay_models.validation.held_out import FoldResult, contenders
from softassay_models.validation.splitting import FoldPlan, checkpoints

MOST_TIMED_ROWS = 3000  # a fit in time is exact, so it costs the cube of its rows
_THREADED_ROWS = 150  # under this, threads wait for the interpreter longer than they compute
# Of all long assays together, and of each. Every estimate is measured against each of these windows.
_MOST_WINDOWS, _FEWEST_WINDOWS = 2000, 4


class TimedFit(NamedTuple):
    """The pools on all rows, as in `fit_timed`, and the forward estimates of each scored fold."""

    pools: list[LearnedPool]
    memory: Memory | None
    drift: Drift
    results: list[FoldResult]
    history: History


def fit_in_time(
    samples: Samples,
    layout: FoldPlan,
    whole: Prepared,
    earlier: History | None,
    tell: Callable[[float], object],
) -> TimedFit:
    """Go on from the first row in which these samples differ from an `earlier` history."""
    assert layout.known is not None
    history = _extended(samples, layout, layout.known, earlier, tell)
    estimates = history.estimates
    errors = nearest_allowed(samples.target, samples.censored, estimates.T).T - estimates
    rows, memory = _timed_rows(samples, layout, whole, len(estimates))
    mixture = Mixture(estimates, errors, layout.known, rows.lines)
    with one_blas_thread():
        pools, drift = fit_timed(rows, whole.source, [*history.factors.values()][-1], mixture)

    by_size, results = mixture.forward(), []
    for train, test in layout.splits:
        expected = mixture.ensembles(len(train))[1].tolist()
        candidates = tuple(Candidate(rmse, size, ()) for size, rmse in enumerate(expected, start=1))
        values = by_size[test].clip(min=0.0 if samples.target[train].min() >= 0 else -np.inf)
        values[:, len(candidates) - 1] = values[:, -1]  # the whole mixture, however many kernels it has then
        positions = contenders(candidates)
        results.append(FoldResult(candidates, positions, tuple(values.T[positions])))
    return TimedFit(pools, memory, drift, results, history)


def _extended(
    samples: Samples,
    layout: FoldPlan,
    known: Indices,
    earlier: History | None,
    tell: Callable[[float], object],
) -> History:
    count, factors, prints = len(known), {}, fingerprints(samples, layout, RECIPES)
    estimates, (pls, distance, excess) = np.full((count, len(RECIPES)), np.nan), np.zeros((3, count))
    done = earlier.shared_rows(prints) if earlier else 0
    if earlier:
        factors = {learned: each for learned, each in earlier.factors.items() if int(learned) <= done}
        estimates[:done], pls[:done] = earlier.estimates[:done], earlier.pls[:done]
        distance[:done], excess[:done] = earlier.distance[:done], earlier.excess[:done]

    points = checkpoints(count, fine=True)
    stage = np.searchsorted(points, known, side="right") - 1
    for at, learned in enumerate(points):
        new = done + np.flatnonzero(stage[done:] == at)
        if not len(new) and (at < len(points) - 2 or str(learned) in factors):
            continue
        tell(at / len(points))
        part = prepare(samples, layout, np.arange(learned))
        rows = _timed_rows(samples, layout, part, int(new.max(initial=learned - 1)) + 1)[0]
        threads = 1 if learned < _THREADED_ROWS else 4
        with one_blas_thread():
            fitter = KernelFitter(rows, learned, part.source)
        if str(learned) not in factors:
            factors[str(learned)] = tuple(run_all(fitter.learn, RECIPES, threads))
        if len(new):
            estimates[new] = _forward(fitter, factors[str(learned)], new, known[new], threads)
            estimates[new] = estimates[new].clip(min=0.0 if part.nonnegative else -np.inf)
            baselines, distance[new], excess[new] = inspect_held_out(part, samples.take(new))
            pls[new] = baselines["pls"]
    # An update keeps the checkpoints that it passed, so that a fit on any rows in between is an update too.
    passed = sum(learned > done for learned in points) if done else 0
    kept = {str(each): factors[str(each)] for each in points[-2 - passed :] if str(each) in factors}
    return History(prints, kept, estimates, pls, distance, excess)


def _forward(
    fitter: KernelFitter, factors: Sequence[Vector], rows: Indices, known: Indices, threads: int
) -> Matrix:
    kernels = range(len(RECIPES))
    return np.array(
        run_all(lambda at: fitter.forward(RECIPES[at], factors[at], rows, known), kernels, threads)
    ).T


def _timed_rows(
    samples: Samples, layout: FoldPlan, part: Prepared, count: int
) -> tuple[TimedRows, Memory | None]:
    """Return the first `count` rows, of which those after the prepared ones are read as those were."""
    learned, envelope, own = len(part.target), part.envelope, samples.take(slice(count))
    assert own.times is not None
    later = own.take(slice(learned, None))
    target = later.target
    if part.tobit and later.censored is not None:
        target = part.tobit.fill(envelope.inputs(later.values), target, later.censored)

    windows, averaging = windows_of(own)
    if not averaging.plain:
        most = max(_MOST_WINDOWS // max(int(averaging.long[:learned].sum()), 1), _FEWEST_WINDOWS)
        kept, averaging = averaging.of(np.arange(count), most)
        windows = windows.take(kept)
    taught, memory = int(averaging.starts[learned]), None
    inputs = np.vstack([envelope.inputs(each) for each in np.split(windows.values, [taught])])
    if windows.past is not None and (memory := Memory.fit(envelope, windows.past[:taught])):
        inputs = memory.inputs(envelope, inputs, windows.past)
    lines = np.array(LineMarks.fit(own.lines).numbers(own.lines) if own.lines else [0] * count)
    inputs, target = part.with_lines(inputs, windows), np.append(part.target, target)
    return TimedRows(inputs, averaging, target, own.times, layout.unit[:count], lines), memory
