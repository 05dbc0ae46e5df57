"""The input metrics: several views of the same inputs, side by side in one matrix of features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.pca import principal_axes
from softassay_models.numerics.pls import fit_pls
from softassay_models.numerics.ramps import quantile_ramps
from softassay_models.numerics.scaling import Scaler
from softassay_models.samples import BAND_EDGES, BANDS

View: TypeAlias = Literal["z-scores", "bent", "ramps", "pls", "leading pls", "principal"]
Spans: TypeAlias = Literal["window", "bands", "both"]

# The spans of time that a feature may average: the window, each band, and the window with its first 1, 2, …
# bands. A band suits a dead time, and a span that reaches up to the present suits a lag.
_EDGES = np.array([0, *BAND_EDGES])
_SPANS = np.vstack([np.eye(BANDS + 1), (np.tri(BANDS + 1) * np.diff(_EDGES) / _EDGES[1:, None])[1:]])
SPAN_AGES = np.r_[0 : BANDS + 1, 0.8 * np.arange(1, BANDS + 1)]  # how far back they lie, in doublings
_SPAN_COUNTS = {"window": 1, "bands": BANDS + 1, "both": len(_SPANS)}

_BEND_WIDTHS = (0.01, 0.03, 0.1, 0.3)
_RAMPS = 8
_MOST_RAMPS = 640
_PLS_COMPONENTS = 12
_LEADING_COMPONENTS = 2
MOST_COMPONENTS = 30
# Principal components are whitened down to about this variance; weaker ones stay small.
_WHITENING_FLOOR = 0.03


@dataclass(frozen=True)
class Views:
    """Maps inputs to the features [z-scores | bent | ramps | PLS scores | principal components].

    A bent input is asinh((z − centre) / width): logarithmic where the input is skewed or has long tails.
    A ramp rises between two neighbouring quantiles of one input, so that a sum of ramps is an additive model.
    `gain` and `offset` centre every feature and give each view about unit variance per input or component.
    """

    scaler: Scaler
    low: Vector
    high: Vector
    bend_centre: Vector
    bend_width: Vector
    ramp_inputs: Indices
    ramp_low: Vector
    ramp_high: Vector
    projection: Matrix
    pls_components: int
    gain: Vector
    offset: Vector

    @classmethod
    def fit(cls, inputs: Matrix, target: Vector, reach: float = 1.0) -> Self:
        """Learn every view from these rows. An input is followed for `reach` ranges beyond its range."""
        scaler = Scaler.fit(inputs)
        # Scaled by its own spread, a rare 0/1 mark would set its few rows far apart from all the others.
        marks = ((inputs == 0) | (inputs == 1)).all(axis=0) & (scaler.spread > 0)
        strength = np.where(marks, 2 * scaler.spread, 1.0)
        scaler.spread[marks], scaler.gain[marks] = 0.5, 2.0
        scores = scaler.transform(inputs)
        low, high = scores.min(axis=0), scores.max(axis=0)
        margin = reach * (high - low)
        ramp_inputs, ramp_low, ramp_high = quantile_ramps(scores, _RAMPS, _MOST_RAMPS)
        pls = _pls_directions(scores, target)
        projection = np.hstack([pls, _principal_directions(scores)])
        count = 2 * len(low) + len(ramp_low) + projection.shape[1]
        views = cls(
            scaler,
            low - margin,
            high + margin,
            *_bends(scores),
            ramp_inputs,
            ramp_low,
            ramp_high,
            projection,
            pls.shape[1],
            np.ones(count),
            np.zeros(count),
        )
        features = views.transform(inputs)
        bent, ramps = views.columns("bent"), views.columns("ramps")
        views.gain[bent] = Scaler.fit(features[:, bent]).gain * strength
        views.gain[ramps] = _ramp_gains(features[:, ramps], ramp_inputs, ramp_high - ramp_low)
        views.gain[ramps] *= strength[ramp_inputs]
        views.offset[:] = features.mean(axis=0) * views.gain
        return views

    def transform(self, inputs: Matrix) -> Matrix:
        """Return every feature of these rows, or of one row given as a vector."""
        # Column after column in memory, numpy's loops run along the many rows and not the few inputs.
        scores = np.minimum(np.maximum(self.scaler.transform(np.asfortranarray(inputs)), self.low), self.high)
        bent = np.arcsinh((scores - self.bend_centre) / self.bend_width)
        ramps = scores.T.take(self.ramp_inputs, axis=0).T
        np.minimum(np.maximum(ramps, self.ramp_low, out=ramps), self.ramp_high, out=ramps)
        features = np.concatenate((scores.T, bent.T, ramps.T, self.projection.T.dot(scores.T))).T
        features *= self.gain
        features -= self.offset
        return features

    def only(self, used: Indices) -> tuple["Views", Indices]:
        """Return views without the ramps and components that are not `used`, and each feature's new place."""
        ramps_start = 2 * len(self.low)
        kept = np.arange(len(self.gain)) < ramps_start
        kept[used] = True
        ramps, components = np.split(kept[ramps_start:], [len(self.ramp_low)])
        views = replace(
            self,
            ramp_inputs=self.ramp_inputs[ramps],
            ramp_low=self.ramp_low[ramps],
            ramp_high=self.ramp_high[ramps],
            projection=self.projection[:, components],
            pls_components=int(components[: self.pls_components].sum()),
            gain=self.gain[kept],
            offset=self.offset[kept],
        )
        return views, np.cumsum(kept) - 1

    def transform_with_past(self, inputs: Matrix) -> Matrix:
        """Return the window's features, then each further span's z-scores and bent inputs.

        `inputs` is (1 + bands) × columns for one row, or rows of such.
        """
        plain = 2 * len(self.low)
        scores = _SPANS[1:] @ np.minimum(np.maximum(self.scaler.transform(inputs), self.low), self.high)
        spans = np.concatenate((scores, np.arcsinh((scores - self.bend_centre) / self.bend_width)), axis=-1)
        spans *= self.gain[:plain]
        spans -= self.offset[:plain]
        flat = spans.reshape(*inputs.shape[:-2], (len(_SPANS) - 1) * plain)
        return np.concatenate((self.transform(inputs[..., 0, :]), flat), axis=-1)

    def steady_places(self) -> Indices:
        """Return, for each feature with a past, the window's feature that it equals in steady running."""
        return np.append(np.arange(len(self.gain)), np.tile(np.arange(2 * len(self.low)), len(_SPANS) - 1))

    def pick_spans(
        self, views: Sequence[View], spans: Spans, tags: Indices
    ) -> tuple[Indices, Indices, Indices]:
        """Return the positions, tags (or components) and spans of one view's features, or of none.

        `tags` gives the tag of each input. Only z-scores and bent inputs have spans beyond the window.
        """
        if not views:
            return np.arange(0), np.arange(0), np.arange(0)
        (view,) = views
        own, count = self.columns(view), _SPAN_COUNTS[spans]
        sources = {"z-scores": tags, "bent": tags, "ramps": tags[self.ramp_inputs]}.get(
            view, np.arange(len(own))
        )
        starts = np.r_[0, len(self.gain) + 2 * len(self.low) * np.arange(count - 1)]
        return (starts[:, None] + own).ravel(), np.tile(sources, count), np.arange(count).repeat(len(own))

    def columns(self, view: View) -> Indices:
        """Return the positions of one view's features."""
        if view == "leading pls":
            return self.columns("pls")[:_LEADING_COMPONENTS]
        inputs, principal = len(self.low), self.projection.shape[1] - self.pls_components
        sizes = {
            "z-scores": inputs,
            "bent": inputs,
            "ramps": len(self.ramp_low),
            "pls": self.pls_components,
            "principal": principal,
        }
        stop = dict(zip(sizes, np.cumsum(list(sizes.values())), strict=True))[view]
        return np.arange(stop - sizes[view], stop)

    def pick(self, views: Sequence[View]) -> tuple[Indices, Indices]:
        """Return the positions of these views' features, and numbers that only an input's ramps share."""
        columns = sources = np.arange(0)
        for view in views:
            own = self.columns(view)
            numbers = np.unique(self.ramp_inputs if view == "ramps" else own, return_inverse=True)[1]
            columns, sources = np.r_[columns, own], np.r_[sources, numbers + sources.max(initial=-1) + 1]
        return columns, sources


def _bends(scores: Matrix) -> tuple[Vector, Vector]:
    """Choose, for each input, the centre and width under which it is most likely to be normal."""
    ordered = np.sort(scores, axis=0)
    half = len(scores) // 2
    span = np.maximum(ordered[-1] - ordered[0], 1.0)
    options = [(ordered[half], 1e3 * span)]
    options += [(centre, share * span) for centre in ordered[[0, -1, half]] for share in _BEND_WIDTHS]
    likelihoods = np.empty((len(options), len(span)))
    for at, (centre, width) in enumerate(options):
        shifted = (scores - centre) / width
        variance = np.arcsinh(shifted).var(axis=0) * width**2 + 1e-24
        likelihoods[at] = -0.5 * (np.log(variance) + np.log1p(shifted**2).mean(axis=0))
    likelihoods[0] += 3 / len(scores)  # the price of a bend's parameters
    # Where most rows hold one value, as in a switch or a category, a bend would only magnify that spike.
    spiked = (ordered[half:] == ordered[: len(scores) - half]).any(axis=0)
    chosen = np.array(options)[np.where(spiked, 0, likelihoods.argmax(axis=0)), :, np.arange(len(span))]
    return chosen[:, 0].copy(), chosen[:, 1].copy()


def _ramp_gains(ramps: Matrix, inputs: Indices, lengths: Vector) -> Vector:
    """Make equal weights on an input's ramps a random walk of unit variance over its ranks and its range."""
    steps = 1 / np.bincount(inputs)[inputs] + lengths / np.bincount(inputs, lengths)[inputs]
    gains = np.sqrt(steps) / lengths
    return np.asarray(gains / np.sqrt(np.bincount(inputs, ramps.var(axis=0) * gains**2))[inputs])


def _pls_directions(scores: Matrix, target: Vector) -> Matrix:
    pls = fit_pls(scores, target, min(_PLS_COMPONENTS, len(scores) // 3))
    return _unit_variance(pls.rotations, pls.score_spread, pls.score_spread**-0.5)


def _principal_directions(scores: Matrix) -> Matrix:
    directions, variances = principal_axes(scores, MOST_COMPONENTS)
    variances = variances[:MOST_COMPONENTS]
    return _unit_variance(directions, np.sqrt(variances), (variances + _WHITENING_FLOOR) ** -0.5)


def _unit_variance(directions: Matrix, spreads: Vector, gains: Vector) -> Matrix:
    """Apply the gains, scaled so that the components' mean variance is 1."""
    return np.asarray(directions * gains * np.sqrt(len(gains) / (np.sum((spreads * gains) ** 2) or 1.0)))
