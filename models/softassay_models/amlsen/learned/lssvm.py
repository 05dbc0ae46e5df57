"""LSSVMs under a learned kernel: exact for small tables, and of fixed size (Nyström) for large ones.

A penalty here divides the noise that the evidence found, so 1 is the evidence's own choice.

The fixed-size LSSVM keeps m rows as centres. With their kernel K_mm = FᵀF, the features F⁻ᵀ k(centres, x)
stand in for the curved part. What is left is a ridge regression, whose normal equations cost O(n m²).
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from softassay_models.amlsen.learned.evidence import Hyperparameters, same_unit
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.errors import FitError
from softassay_models.numerics.kernels import inverse_multiquadric
from softassay_models.numerics.lapack import cholesky, cholesky_solve, times_triangular, triangular_inverse

# Added to the centres' kernel, so that near twins among them do not magnify rounding errors.
_CENTRE_JITTER = 1e-8


@dataclass(frozen=True)
class Solution:
    """One column for each penalty. An estimate is `kernel(x, centres) @ dual + x @ slopes + biases`."""

    dual: Matrix
    slopes: Matrix
    biases: Vector


def solve_exact(
    curved: Matrix, linear: Matrix, target: Vector, units: Indices, found: Hyperparameters, penalties: Vector
) -> Solution:
    """Solve Eq. 6 with every row as a centre. `curved` is already scaled by the kernel's widths."""
    rows, together = len(target), same_unit(units)
    kernel = (linear * found.slopes) @ linear.T
    if found.amplitude:
        kernel += found.amplitude * inverse_multiquadric(curved, curved)
    dual, biases = np.empty((rows, len(penalties))), np.empty(len(penalties))
    system = np.empty_like(kernel)
    for at, penalty in enumerate(penalties):
        np.copyto(system, kernel)
        if together is not None:
            system[together] += found.shared / penalty
        system.flat[:: rows + 1] += found.noise / penalty
        applied, ones = cholesky_solve(factored(system), np.array([target, np.ones(rows)]))
        biases[at] = applied.sum() / ones.sum()
        dual[:, at] = applied - biases[at] * ones
    return Solution(found.amplitude * dual, found.slopes[:, None] * (linear.T @ dual), biases)


def solve_fixed_size(
    batches: Iterable[tuple[Matrix, Matrix, Vector]],
    centres: Matrix,
    found: Hyperparameters,
    penalties: Vector,
) -> Solution:
    """Solve on these centres (maybe none), from batches of curved features, linear ones and targets."""
    count, gains = len(centres), np.sqrt(found.slopes)
    size = count + len(gains) + 1
    own = inverse_multiquadric(centres, centres) + _CENTRE_JITTER * np.eye(count)
    whitening = np.sqrt(found.amplitude) * triangular_inverse(np.triu(factored(own))) if count else own
    moments = np.zeros((size + 1, size + 1))
    for curved, linear, target in batches:
        # Whitening comes before squaring, which would lose the directions that a smooth kernel needs.
        whitened = (
            times_triangular(inverse_multiquadric(curved, centres), whitening) if count else curved[:, :0]
        )
        design = np.column_stack([whitened, linear * gains, np.ones(len(target)), target])
        moments += design.T @ design
    least = 1e-14 * moments.trace()  # the sums' own rounding error
    weights = np.empty((size, len(penalties)))
    for at, penalty in enumerate(penalties):
        system = moments[:size, :size].copy()
        system.flat[: -1 : size + 1] += max((found.noise + found.shared) / penalty, least)  # the bias is free
        weights[:, at] = cholesky_solve(factored(system), moments[size:, :size])[0]
    return Solution(whitening @ weights[:count], gains[:, None] * weights[count:-1], weights[-1])


def factored(system: Matrix) -> Matrix:
    """Overwrite the upper triangle with its Cholesky factor."""
    if not cholesky(system):
        raise FitError(
            "The rows are too nearly dependent to solve for. Try preset='paper' or another method."
        )
    return system
