"""A kernel's own parameters, learned from the marginal likelihood (the LSSVM's evidence) under a prior.

The target is taken as normal with the covariance s·K, where

    K = amplitude / √(1 + Σⱼ widthⱼ Δⱼ²) + Σⱼ slopeⱼ xⱼ xⱼ′ + 1 + noise·I + shared·[same unit].

For assays that lie Δt apart in time, K gains drift·exp(−Δt / pace), and its first two terms may fade by
exp(−Δt / lifetime). A feature's weight is then its tag's times that of the span of time that it averages.
Only assays of one line share a drift. For a long assay, the first two terms are means over its windows.

With the scale s at its optimum, the cost is ½ log|K| + (n/2) log(yᵀK⁻¹y). Its derivative in a parameter
is ⟨W, ∂K⟩, for W = ½ (K⁻¹ − n aaᵀ / yᵀa) and a = K⁻¹y.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.numerics.averaging import Averaging
from softassay_models.numerics.kernels import inverse_multiquadric, squared_distances
from softassay_models.numerics.lapack import cholesky, cholesky_inverse

STEPS = 25  # more would fit the parameters to the noise of a few dozen rows
# The least noise, relative to the signal, that keeps K positive definite in floating point.
_JITTER = 1e-9
# Shared levels are far better determined than single inputs' deviations, so they take shorter steps.
_LEVEL_STEP = 0.5
# The prior's spread of the logarithms of the drift's variance, its pace and the relation's lifetime.
_TIME_SPREADS = (2.0, 1.2, 1.0)
_SPAN_SPREAD, _SPAN_STEP = 1.5, 0.7
_OWN_DELAY_SPREAD = 1.0  # less than that of the shared weights, since there are so many more
# The past multiplies the features, and with them the ways to bend. So a kernel in time starts out smoother.
_SMOOTHER_IN_TIME = 0.4


@dataclass(frozen=True)
class KernelPart:
    """The features under the curved or the linear part of a kernel; there may be none.

    Features with one number in `sources` (0, 1, …) share a width or a slope. `spread` is the prior standard
    deviation of its logarithm around the part's common level: at 0, all count alike. `slots` keeps room
    for so many sources, and `spans` numbers the span of time of each feature.
    """

    features: Matrix
    sources: Indices
    spread: float
    slots: int = 0
    spans: Indices | None = None

    def usual_weights(self, span_weights: Vector | None) -> Vector:
        """Return the prior's median for each feature's weight: together they explain some of the target."""
        usual = np.full(len(self.sources), 0.4 / max(1, len(np.unique(self.sources))))
        if self.spans is None or span_weights is None:
            return usual
        return np.asarray(
            usual * span_weights[self.spans] / span_weights[: self.spans.max(initial=0) + 1].sum()
        )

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
        return self.spread == 0 and len(self.sources) > 0 and self.spans is None

    @cached_property
    def _products(self) -> Matrix:
        return self.features @ self.features.T

    @cached_property
    def _distances(self) -> Matrix:
        return squared_distances(self.features, self.features)


@dataclass(frozen=True)
class Terms:
    """Where `tied`, the parts share their features, whose relevance moves both. Both spreads exceed 0.

    `span_weights` is the prior weight of each span of time. With the time that rows lie `apart`, an offset
    drifts; if the kernel is `fading`, the relation does too. With an `averaging`, the parts' features
    have a row for each window, and the assays show only `narrowing` of the signal's spread.
    `usual_drift` is the prior's median of drift, pace and lifetime. With `own_delays`, each pair of a tag and
    a span has a weight of its own too.
    """

    curved: KernelPart
    linear: KernelPart
    tied: bool
    span_weights: Vector | None = None
    apart: Matrix | None = None
    fading: bool = False
    same_line: Mask | bool = True
    averaging: Averaging | None = None
    narrowing: float = 1.0
    usual_drift: tuple[float, float, float] = (0.15, 20.0, 100.0)
    own_delays: bool = False


@dataclass(frozen=True)
class Hyperparameters:
    """The parameters of K. `variance` is that of an assay's noise, in the target's units."""

    noise: float
    shared: float
    amplitude: float
    widths: Vector
    slopes: Vector
    variance: float = 0.0
    drift: float = 0.0
    pace: float = np.inf
    lifetime: float = np.inf

    def in_time(self, signal: Matrix, apart: Matrix | None, same_line: Mask | bool) -> Matrix:
        """Return K without its noise, given its first two terms and the time between the rows."""
        if apart is None or not self.drift:
            return signal + 1.0
        lasting = signal if np.isinf(self.lifetime) else signal * np.exp(apart / -self.lifetime)
        return np.asarray(lasting + self.drift * np.exp(apart / -self.pace) * same_line + 1.0)


def same_unit(units: Indices) -> Mask | None:
    """Mark the pairs of rows that are in one unit; None where every row is alone."""
    return units[:, None] == units if np.bincount(units).max() > 1 else None


def learn(terms: Terms, target: Vector, units: Indices, steps: int = STEPS) -> Hyperparameters:
    """Return the most probable parameters for a target of about unit variance."""
    posterior = Posterior(terms, target, units)
    factors = posterior.maximise(steps)
    return posterior.parameters(factors, posterior.scale)


class Posterior:
    """The cost to minimise, over independent standard factors that each shift some log parameters.

    The parameters are noise, shared, amplitude, the widths, the slopes, and then drift, pace and lifetime.
    `scale` is s at the best factors so far.
    """

    def __init__(self, terms: Terms, target: Vector, units: Indices) -> None:
        self.terms, self.target, self.together = terms, target, same_unit(units)
        curved, linear = terms.curved, terms.linear
        widths = 3 + np.arange(len(curved.sources))
        slopes = 3 + len(widths) + np.arange(len(linear.sources))
        self._widths, self._slopes = slice(3, 3 + len(widths)), slice(3 + len(widths), -3)
        usual = [part.usual_weights(terms.span_weights) for part in (curved, linear)]
        if terms.span_weights is not None:
            usual[0] *= _SMOOTHER_IN_TIME
        self._mean = np.log(np.concatenate([[0.2, 0.05, 1.0], *usual, terms.usual_drift]))
        self._mean[[0, 1, -3]] += 2 * np.log(terms.narrowing)

        links: list[tuple[Indices, Indices, float]] = []
        steps: list[float] = []

        def add_factors(count: int, step: float, *moves: tuple[Indices, Indices | int, float]) -> None:
            """Each move shifts some parameters by these of the new factors, with this prior spread."""
            links.extend((at, len(steps) + which + 0 * at, step * spread) for at, which, spread in moves)
            steps.extend([step] * count)

        for at, spread in enumerate((3.0, 3.0, 1.5)):
            add_factors(1, _LEVEL_STEP, (np.array([at]), 0, spread))
        tied = slopes if terms.tied else slopes[:0]
        add_factors(1, _LEVEL_STEP, (widths, 0, 1.5), (tied, 0, 1.5))
        add_factors(1, _LEVEL_STEP, (slopes, 0, 2.0))
        counts = [max(part.slots, int(part.sources.max(initial=0)) + 1) for part in (curved, linear)]
        relevance = (tied, curved.sources[: len(tied)], curved.spread)
        add_factors(counts[0], 1.0, (widths, curved.sources, curved.spread), relevance)
        add_factors(counts[1], 1.0, (slopes, linear.sources, linear.spread))
        if terms.span_weights is not None and curved.spans is not None and linear.spans is not None:
            moves = (widths, curved.spans, _SPAN_SPREAD), (slopes, linear.spans, _SPAN_SPREAD)
            add_factors(len(terms.span_weights), _SPAN_STEP, *moves)
            if terms.own_delays:
                spans = len(terms.span_weights)
                add_factors(
                    max(counts) * spans,
                    1.0,
                    (widths, curved.sources * spans + curved.spans, _OWN_DELAY_SPREAD),
                    (slopes, linear.sources * spans + linear.spans, _OWN_DELAY_SPREAD),
                )
            for at, spread in enumerate(_TIME_SPREADS, start=len(self._mean) - 3):
                add_factors(1, _LEVEL_STEP, (np.array([at]), 0, spread))

        self._slots = np.concatenate([slots for slots, _, _ in links])
        self._factors = np.concatenate([factors for _, factors, _ in links])
        self._gains = np.concatenate([np.full(len(slots), gain) for slots, _, gain in links])
        self._precision, self.size = np.square(steps), len(steps)
        self._least, self._best, self.scale = np.inf, np.zeros(self.size), 0.0

    def maximise(self, steps: int) -> Vector:
        """Return the most probable factors that so many steps find."""
        options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4, "gtol": 0.05}
        minimize(self.cost, np.zeros(self.size), jac=True, method="L-BFGS-B", options=options)  # type: ignore[call-overload]
        return self._best

    def parameters(self, factors: Vector, scale: float = 0.0) -> Hyperparameters:
        """Return the parameters that these factors stand for."""
        logs = self._mean + np.bincount(self._slots, self._gains * factors[self._factors], len(self._mean))
        values = np.exp(np.minimum(np.maximum(logs, -30.0), 12.0))
        (noise, shared, amplitude), (drift, pace, lifetime) = values[:3].tolist(), values[-3:].tolist()
        widths, slopes = values[self._widths], values[self._slopes]
        shared, drift = (
            (0.0 if self.together is None else shared),
            (0.0 if self.terms.apart is None else drift),
        )
        noise += _JITTER * (1 + amplitude + shared + drift + float(slopes.sum()))
        return Hyperparameters(
            noise=noise,
            shared=shared,
            amplitude=amplitude if len(widths) else 0.0,
            widths=widths,
            slopes=slopes,
            variance=scale * (noise + shared),
            drift=drift,
            pace=pace,
            lifetime=lifetime if self.terms.fading else np.inf,
        )

    def signal(self, now: Hyperparameters) -> Matrix:
        """Return the first two terms of K, between the rows of the features."""
        products = self.terms.linear.products(now.slopes)
        return products + now.amplitude * self.terms.curved.kernel(now.widths) if now.amplitude else products

    def cost(self, factors: Vector) -> tuple[float, Vector]:
        """Return the negative log posterior and its gradient."""
        now, rows = self.parameters(factors), len(self.target)
        curved, linear, apart = self.terms.curved, self.terms.linear, self.terms.apart
        covariance = linear.products(now.slopes)
        if now.amplitude:
            kernel = curved.kernel(now.widths)
            covariance += now.amplitude * kernel
        if averaging := self.terms.averaging:
            covariance = averaging.mean_of_pairs(covariance)
        if apart is not None:
            if self.terms.fading:
                covariance *= (fading := np.exp(apart / -now.lifetime))
                by_lifetime = covariance * apart
            covariance += (drift := np.exp(apart / -now.pace) * (now.drift * self.terms.same_line))
        covariance += 1.0 if self.together is None else 1.0 + now.shared * self.together
        covariance.flat[:: rows + 1] += now.noise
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
        if apart is not None:
            drift *= pull
            gradient[-3:-1] = drift.sum(), np.vdot(drift, apart) / now.pace
            if self.terms.fading:
                gradient[-1] = np.vdot(pull, by_lifetime) / now.lifetime
                pull *= fading
        if averaging and not averaging.plain:
            pull = averaging.shared_out(averaging.shared_out(pull).T)
        gradient[self._slopes] = linear.along_products(pull, now.slopes)
        if now.amplitude:
            pull *= kernel
            gradient[2] = now.amplitude * pull.sum()
            pull *= np.square(kernel, out=kernel)
            gradient[self._widths] = -now.amplitude / 2 * curved.along_distances(pull, now.widths)
        prior = self._precision * factors
        cost = float(half_log_determinant + rows / 2 * np.log(scale) + prior @ factors / 2)
        if cost < self._least:
            self._least, self._best, self.scale = cost, factors.copy(), scale
        return cost, prior + np.bincount(self._factors, self._gains * gradient[self._slots] / 2, self.size)
