"""Keep few of a machine's centres and features, so that an estimate costs little arithmetic.

A fitted function is far smoother than its hundreds of centres allow. Its terms are therefore chosen one by
one, each time the one that explains most of what is still missing (orthogonal least squares), until they
reproduce the function closely. No target is read: the function is compared with itself, at and around the
training rows.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from softassay_models.amlsen.learned.pool import LearnedPool, Machine
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.folds import thinned
from softassay_models.numerics.kernels import inverse_multiquadric
from softassay_models.numerics.threads import run_all

# A machine may move by this share of its own held-out RMSE, which also bounds the cost. The move is mostly
# unrelated to the errors, so the cost is about 1%; where fine detail is real, it has been 3.4%.
_MOST_MOVE = 0.1
# Few centres are cheap, so accuracy is given up only by degrees between these counts.
_FEW_CENTRES, _MANY_CENTRES = 200, 400
_PROBES = 500  # of each kind
_STRAYS = (0.3, 0.7)  # how far probes lie from training rows, in differences between two other rows
_IDLE_SHARES = (0.03, 0.01, 0.003, 0.001)  # of the squared distance: what dropped features may have held
_RIDGE = 1e-10  # bounds the coefficients of terms that are nearly alike


def thin(pool: LearnedPool, rmse: Vector) -> LearnedPool:
    """Thin the machines that some λ can choose, given each one's held-out RMSE."""
    share = float(np.interp(len(pool.centres), [_FEW_CENTRES, _MANY_CENTRES], [0.0, _MOST_MOVE]))
    if not share:
        return pool
    best = min(pool.candidates, key=lambda candidate: candidate.rmse)
    eligible = [candidate.complexity <= best.complexity for candidate in pool.candidates]
    centres, probes = pool.views.transform(pool.centres), pool.views.transform(_probes(pool.centres))
    used = pool.selection.weights[eligible].sum(axis=0) > 0

    def thinner(at: int) -> Machine:
        machine = pool.machines[at]
        return thin_machine(machine, centres, probes, share * rmse[at]) if used[at] else machine

    machines = run_all(thinner, range(len(used)), 4)
    return replace(pool, machines=tuple(machines))


def thin_machine(machine: Machine, centres: Matrix, probes: Matrix, move: float) -> Machine:
    """Return a machine whose estimates at the probes differ by a root mean square of at most `move`.

    A dropped centre has a dual of 0. The machine stays whole unless two thirds of its centres will do.
    """
    if not len(machine.curved):
        return machine
    linear, bumps = probes[:, machine.linear], _kernel(machine, centres, probes) @ machine.dual
    outputs = bumps + linear @ machine.slopes + machine.bias
    if machine.logarithm:  # a step in the logarithm moves an estimate in proportion to its size
        sizes = machine.logarithm.undo(outputs) + machine.logarithm.shift
        move /= float(np.sqrt(np.mean(np.square(sizes))))
    narrow, kernel = _without_idle_features(machine, centres, probes, bumps, move / 2)
    terms = np.hstack([kernel, linear])
    means = terms.mean(axis=0)
    terms -= means
    found = _fewest_terms(terms, outputs - outputs.mean(), move, 2 * len(centres) // 3)
    if found is None:
        return machine
    dual, slopes = np.split(found, [len(centres)])
    if not dual.any():
        narrow, dual = replace(narrow, curved=narrow.curved[:0], gains=narrow.gains[:0]), dual[:0]
    bias, kept = float(outputs.mean() - means @ found), np.flatnonzero(slopes)
    return replace(narrow, dual=dual, linear=machine.linear[kept], slopes=slopes[kept], bias=bias)


def _probes(rows: Matrix) -> Matrix:
    """Return training rows, and rows that stray from them as the inputs vary together."""
    rng = np.random.default_rng(0)
    probes = [rows[thinned(len(rows), 3 * _PROBES)]]
    for stray in _STRAYS:
        start, plus, minus = rows[rng.integers(len(rows), size=(3, _PROBES))]
        probes.append(start + stray * (plus - minus))
    return np.vstack(probes)


def _kernel(machine: Machine, centres: Matrix, probes: Matrix) -> Matrix:
    return inverse_multiquadric(*(rows[:, machine.curved] * machine.gains for rows in (probes, centres)))


def _without_idle_features(
    machine: Machine, centres: Matrix, probes: Matrix, bumps: Vector, move: float
) -> tuple[Machine, Matrix]:
    """Drop the features that add least to distances, if the bumps hardly move. Give the kernel too."""
    parts = probes[:, machine.curved].var(axis=0) * machine.gains**2
    order: Indices = parts.argsort(kind="stable")
    counts = np.cumsum(parts[order]).searchsorted(parts.sum() * np.array(_IDLE_SHARES))
    for count in np.unique(counts[counts > 0])[::-1]:
        kept = np.sort(order[count:])
        narrow = replace(machine, curved=machine.curved[kept], gains=machine.gains[kept])
        kernel = _kernel(narrow, centres, probes)
        if np.std(kernel @ machine.dual - bumps) <= move:
            return narrow, kernel
    return machine, _kernel(machine, centres, probes)


def _fewest_terms(terms: Matrix, outputs: Vector, move: float, most: int) -> Vector | None:
    """Return coefficients, 0 for unchosen terms, that miss the outputs by `move`; None if `most` cannot.

    This is a Cholesky factorisation of the terms' Gram matrix that pivots on the gain in squared error.
    """
    gram, overlaps = terms.T @ terms, outputs @ terms
    gram.flat[:: len(gram) + 1] += _RIDGE * len(terms)
    lengths, missing = gram.diagonal().copy(), float(outputs @ outputs)
    factor, steps = np.empty((most, len(gram))), np.empty(most)
    chosen: list[int] = []
    while missing > move**2 * len(terms):
        if (count := len(chosen)) == most:
            return None
        best = int(np.argmax(np.square(overlaps) / lengths))
        root = np.sqrt(lengths[best])
        factor[count] = (gram[best] - factor[:count, best] @ factor[:count]) / root
        steps[count] = overlaps[best] / root
        overlaps -= steps[count] * factor[count]
        lengths = np.maximum(lengths - np.square(factor[count]), _RIDGE * len(terms))
        lengths[best] = np.inf
        missing -= steps[count] ** 2
        chosen.append(best)
    coefficients = np.zeros(len(gram))
    coefficients[chosen] = solve_triangular(factor[: len(chosen), chosen], steps[: len(chosen)])
    return coefficients
