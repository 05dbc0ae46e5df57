"""Trained networks, as weights on the features of a reduction."""

from dataclasses import dataclass

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.pls_ols.networks.perceptron import settle


@dataclass(frozen=True)
class Perceptron:
    """A BP or Elman network on the features. One pass, with a zero context, is BP."""

    entry: Matrix
    thresholds: Vector
    context: Matrix
    readout: Matrix
    bias: Vector
    passes: int

    def outputs(self, features: Matrix) -> Matrix:
        """Return rows × outputs."""
        hidden = settle(features.dot(self.entry) + self.thresholds, self.context, self.passes)[-1]
        return hidden @ self.readout + self.bias

    def times(self, weight: float) -> "Perceptron":
        """Scale the outputs. A weight of 0 leaves no neurons."""
        kept = slice(None if weight else 0)
        return Perceptron(
            self.entry[:, kept],
            self.thresholds[kept],
            self.context[kept, kept],
            weight * self.readout[kept],
            weight * self.bias,
            self.passes if weight else 1,
        )


def side_by_side(networks: list[Perceptron]) -> Perceptron:
    """Return one wide network that computes their sum. Further passes leave BP neurons as they are."""
    ends = np.cumsum([len(each.thresholds) for each in networks])
    context = np.zeros((ends[-1], ends[-1]))
    for each, end in zip(networks, ends, strict=True):
        context[end - len(each.context) : end, end - len(each.context) : end] = each.context
    return Perceptron(
        np.hstack([each.entry for each in networks]),
        np.concatenate([each.thresholds for each in networks]),
        context,
        np.vstack([each.readout for each in networks]),
        np.sum([each.bias for each in networks], axis=0),
        max(each.passes for each in networks),
    )


@dataclass(frozen=True)
class Radial:
    """A sum of RBF networks on shared centres. Network i has the neurons exp(−Σ precisions[i] · (f − c)²)."""

    centres: Matrix
    precisions: Matrix
    readouts: Matrix  # networks × centres × outputs
    bias: Vector

    def times(self, weight: float) -> "Radial":
        """Scale the outputs. A weight of 0 leaves no neurons."""
        kept = slice(None if weight else 0)
        return Radial(self.centres, self.precisions[kept], weight * self.readouts[kept], weight * self.bias)


@dataclass(frozen=True)
class Ramps:
    """Ramp i rises from 0 with the slope `gains[i]`, while z-score `inputs[i]` goes from `low` to `high`."""

    inputs: Indices
    low: Vector
    high: Vector
    gains: Vector

    def heights(self, scores: Matrix) -> Matrix:
        """Return rows × ramps, from z-scores or from features that begin with them."""
        heights: Matrix = scores.take(self.inputs, axis=1)
        np.minimum(np.maximum(heights, self.low, out=heights), self.high, out=heights)
        heights -= self.low
        heights *= self.gains
        return heights


@dataclass(frozen=True)
class StepNetwork:
    """One RBF network whose features are the heights of ramps."""

    ramps: Ramps
    radial: Radial

    def times(self, weight: float) -> "StepNetwork | None":
        """Scale the outputs. A weight of 0 leaves no network."""
        return StepNetwork(self.ramps, self.radial.times(weight)) if weight else None
