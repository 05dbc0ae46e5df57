"""A kernel's own parameters, learned from the marginal likelihood (the LSSVM's evidence) under a prior.

The target is taken as normal with the covariance s·K, where

    K = amplitude / √(1 + Σⱼ widthⱼ Δⱼ²) + Σⱼ slopeⱼ xⱼ xⱼ′ + 1 + noise·I + shared·[same unit].

With the scale s at its optimum, the cost is ½ log|K| + (n/2) log(yᵀK⁻¹y). Its derivative in a parameter
is ⟨W, ∂K⟩, for W = ½ (K⁻¹ − n aaᵀ / yᵀa) and a = K⁻¹y.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.numerics.kernels import inverse_multiquadric, squared_distances
from softassay_models.numerics.lapack import cholesky, cholesky_inverse

_STEPS = 25  # more would fit the parameters to the noise of a few dozen rows
# The least noise, relative to the signal, that keeps K positive definite in floating point.
_JITTER = 1e-9
# Shared levels are far better determined than single inputs' deviations, so they take shorter steps.
_LEVEL_STEP = 0.5


@dataclass(frozen=True)
class KernelPart:
    """The features under the curved or the linear part of a kernel; there may be none.

    Features with one number in `sources` (0, 1, …) share a width or a slope. `spread` is the prior standard
    deviation of its logarithm around the part's common level: at 0, all count alike.
    """

    features: Matrix
    sources: Indices
    spread: float

    def products(self, weights: Vector) -> Matrix:
        """Return Σⱼ weightⱼ xⱼ xⱼ′ for every pair of rows."""
        if self._alike:
            return np.asarray(weights[0] * self._products)
        return (self.features * weights) @ self.features.T

    def along_products(self, pull: Matrix, weights: Vector) -> Vector:
        """Return the derivative of ⟨pull, products⟩ in each log weight."""
        if self._alike:
            return np.asarray(weights * np.vdot(pull, self._products) / len(weights))
        return np.asarray(weights * np.einsum("ij,ij->j", pull @ self.features, self.features))

    def kernel(self, weights: Vector) -> Matrix:
        """Return 1 / √(1 + Σⱼ weightⱼ Δⱼ²) for every pair of rows."""
        if self._alike:
            return np.asarray(1 / np.sqrt(1 + weights[0] * self._distances))
        scaled = self.features * np.sqrt(weights)
        return inverse_multiquadric(scaled, scaled)

    def along_distances(self, pull: Matrix, weights: Vector) -> Vector:
        """Return the derivative of ⟨pull, Σⱼ weightⱼ Δⱼ²⟩ in each log weight."""
        if self._alike:
            return np.asarray(weights * np.vdot(pull, self._distances) / len(weights))
        squares = weights * (pull.sum(axis=1) @ np.square(self.features))
        return np.asarray(2 * (squares - self.along_products(pull, weights)))

    @property
    def _alike(self) -> bool:
        """Equal weights move together, so one matrix, and one derivative shared out, serve every step."""
        return self.spread == 0 and len(self.sources) > 0

    @cached_property
    def _products(self) -> Matrix:
        return self.features @ self.features.T

    @cached_property
    def _distances(self) -> Matrix:
        return squared_distances(self.features, self.features)


@dataclass(frozen=True)
class Terms:
    """Where `tied`, the parts share their features, whose relevance moves both. Both spreads exceed 0."""

    curved: KernelPart
    linear: KernelPart
    tied: bool


@dataclass(frozen=True)
class Hyperparameters:
    """The parameters of K. `variance` is that of an assay's noise, in the target's units."""

    noise: float
    shared: float
    amplitude: float
    widths: Vector
    slopes: Vector
    variance: float = 0.0


def same_unit(units: Indices) -> Mask | None:
    """Mark the pairs of rows that are in one unit; None where every row is alone."""
    return units[:, None] == units if np.bincount(units).max() > 1 else None


def learn(terms: Terms, target: Vector, units: Indices) -> Hyperparameters:
    """Return the most probable parameters for a target of about unit variance."""
    posterior = Posterior(terms, target, units)
    found = minimize(
        posterior.cost,
        np.zeros(posterior.size),
        jac=True,
        method="L-BFGS-B",
        options={"maxfun": _STEPS, "maxiter": _STEPS, "ftol": 1e-4, "gtol": 0.05},
    )
    return posterior.best or posterior.parameters(found.x)


class Posterior:
    """The cost to minimise, over independent standard factors that each shift some log parameters."""

    def __init__(self, terms: Terms, target: Vector, units: Indices) -> None:
        self.terms, self.target, self.together = terms, target, same_unit(units)
        self.best: Hyperparameters | None = None
        self._least = np.inf
        curved, linear = terms.curved, terms.linear
        curved_inputs, linear_inputs = (int(part.sources.max(initial=0)) + 1 for part in (curved, linear))
        widths = 3 + np.arange(len(curved.sources))
        slopes = 3 + len(widths) + np.arange(len(linear.sources))
        self._mean = np.log(
            [0.2, 0.05, 1.0, *[0.4 / curved_inputs] * len(widths), *[0.4 / linear_inputs] * len(slopes)]
        )
        noise, shared, amplitude = np.arange(3)[:, None]
        levels: list[tuple[Indices, float]] = [
            (noise, 3.0),
            (shared, 3.0),
            (amplitude, 1.5),
            (widths, 1.5),
            (slopes, 2.0),
        ]
        links = [
            (slots, np.full(len(slots), at), _LEVEL_STEP * spread)
            for at, (slots, spread) in enumerate(levels)
        ]
        own = len(levels) + curved.sources
        links += [
            (widths, own, curved.spread),
            (slopes, len(levels) + curved_inputs + linear.sources, linear.spread),
        ]
        if terms.tied:
            links += [(slopes, own, curved.spread), (slopes, np.full(len(own), 3), _LEVEL_STEP * 1.5)]
        self._slots = np.concatenate([slots for slots, _, _ in links]).astype(np.intp)
        self._factors = np.concatenate([factors for _, factors, _ in links])
        self._gains = np.concatenate([np.full(len(slots), gain) for slots, _, gain in links])
        self.size = int(self._factors.max(initial=len(levels) - 1)) + 1
        self._precision = np.where(np.arange(self.size) < len(levels), _LEVEL_STEP**2, 1.0)

    def parameters(self, factors: Vector, scale: float = 0.0) -> Hyperparameters:
        """Return the parameters that these factors stand for."""
        logs = self._mean + np.bincount(self._slots, self._gains * factors[self._factors])
        values = np.exp(np.minimum(np.maximum(logs, -30.0), 12.0))
        curved = len(self.terms.curved.sources)
        noise, shared, amplitude = values[:3].tolist()
        shared, slopes = (0.0 if self.together is None else shared), values[3 + curved :]
        noise += _JITTER * (1 + amplitude + shared + float(slopes.sum()))
        return Hyperparameters(
            noise,
            shared,
            amplitude if curved else 0.0,
            values[3 : 3 + curved],
            slopes,
            scale * (noise + shared),
        )

    def cost(self, factors: Vector) -> tuple[float, Vector]:
        """Return the negative log posterior and its gradient."""
        now, rows = self.parameters(factors), len(self.target)
        curved, linear = self.terms.curved, self.terms.linear
        covariance = linear.products(now.slopes)
        covariance += 1.0 if self.together is None else 1.0 + now.shared * self.together
        covariance.flat[:: rows + 1] += now.noise
        if now.amplitude:
            kernel = curved.kernel(now.widths)
            covariance += now.amplitude * kernel
        if not cholesky(covariance):
            return 1e12, factors
        half_log_determinant = np.log(covariance.diagonal()).sum()
        pull = cholesky_inverse(covariance)
        dual = pull @ self.target
        scale = max(float(dual @ self.target) / rows, 1e-30)
        pull -= (dual / scale)[:, None] * dual  # 2W

        gradient = np.zeros(len(self._mean))
        gradient[0] = now.noise * pull.trace()
        if self.together is not None:
            gradient[1] = now.shared * pull.sum(where=self.together)
        gradient[3 + len(now.widths) :] = linear.along_products(pull, now.slopes)
        if now.amplitude:
            pull *= kernel
            gradient[2] = now.amplitude * pull.sum()
            pull *= np.square(kernel, out=kernel)
            gradient[3 : 3 + len(now.widths)] = -now.amplitude / 2 * curved.along_distances(pull, now.widths)
        prior = self._precision * factors
        cost = float(half_log_determinant + rows / 2 * np.log(scale) + prior @ factors / 2)
        if cost < self._least:
            self._least, self.best = cost, self.parameters(factors, scale)
        return cost, prior + np.bincount(self._factors, self._gains * gradient[self._slots] / 2, self.size)
