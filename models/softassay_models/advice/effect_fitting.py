"""Learn the kernels by which effects are judged. They depend on the assays, not on a sensor's method."""

from dataclasses import replace

import numpy as np

from softassay_models.advice.effects import EffectKernel, EffectModel
from softassay_models.amlsen.learned.evidence import KernelPart, Posterior, Terms, same_unit
from softassay_models.amlsen.learned.gross_errors import without_suspects
from softassay_models.amlsen.learned.training_rows import target_scores
from softassay_models.amlsen.learned.views import View, Views
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.envelope.envelope import Envelope
from softassay_models.numerics import folds
from softassay_models.numerics.forward import spacing
from softassay_models.numerics.proportion import LEAST_SHIFT, logarithm_evidence
from softassay_models.samples import Samples

# Each kernel's view of the tags, and whether it may curve.
_SHAPES: tuple[tuple[View, bool], ...] = (("bent", False), ("bent", True), ("z-scores", True))
_STEPS = 25
# Of the target's variance, shared among the tags. Each keeps so much, so that one which moves with the tag
# in question can still be what the assays answer to.
_LEAST_SLOPES = 0.1
_LINE_VARIANCE = 4.0  # so large that a line's level is all but free


def fit_effects(samples: Samples) -> EffectModel:
    """Learn from the window means of a regression's assays."""
    envelope = Envelope.fit(samples.tags, samples.values)
    inputs, target = envelope.inputs(samples.values), without_suspects(samples.target, len(samples.target))
    views = Views.fit(inputs, target_scores(target, None)[0])
    features = views.transform(inputs)
    logged = logarithm_evidence(features[:, views.columns("bent")], target) > 0
    scores, _, spread, logarithm = target_scores(target, LEAST_SHIFT if logged else None)
    times, units = samples.times, folds.units(inputs, samples.groups)
    apart = None if times is None else np.abs(times[:, None] - times) / spacing(times)
    # Each line has a level of its own, or one that doses more and emits less would pass for an effect.
    lines = np.array(samples.lines or [""] * len(scores))
    same_line = lines[:, None] == lines
    centring = np.eye(len(scores)) - same_line / same_line.sum(axis=1)
    shapes = [(views.columns(view), curves) for view, curves in _SHAPES]
    learned = [_learned(centring @ features, *shape, centring @ scores, units, apart) for shape in shapes]
    kernels = tuple(replace(each, noise=each.noise + _LINE_VARIANCE * same_line) for each in learned)
    return EffectModel(
        envelope, views, features, scores, spread, logarithm.shift if logarithm else None, kernels
    )


def _learned(
    features: Matrix, columns: Indices, curves: bool, scores: Vector, units: Indices, apart: Matrix | None
) -> EffectKernel:
    def part(used: Indices, spread: float) -> KernelPart:
        return KernelPart(features[:, used], np.arange(len(used)), spread, spans=np.zeros(len(used), np.intp))

    curved, linear = (
        (part(columns, 1.5), part(columns, 1.0)) if curves else (part(columns[:0], 0), part(columns, 2))
    )
    posterior = Posterior(Terms(curved, linear, curves, np.ones(1), apart), scores, units)
    found, scale = posterior.parameters(posterior.maximise(_STEPS)), posterior.scale
    noise = found.noise * np.eye(len(scores))
    if (together := same_unit(units)) is not None:
        noise += found.shared * together
    if apart is not None:
        noise += found.drift * np.exp(-apart / found.pace)
    slopes = scale * found.slopes + _LEAST_SLOPES / len(columns)
    return EffectKernel(
        columns, scale * found.amplitude, found.widths, slopes, scale * noise, scale * found.drift
    )
