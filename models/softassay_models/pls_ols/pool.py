"""The trained networks, and any weighted sum of them laid out as a few matrix products."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from softassay_models.arrays import Matrix, Vector
from softassay_models.kernels import LEAST_EXPONENT, in_batches
from softassay_models.networks.perceptron import settle
from softassay_models.pls_ols.outputs import Concentration, Probabilities
from softassay_models.pls_ols.reduction import Reduction
from softassay_models.pool import Candidate, Member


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
        return hidden.dot(self.readout) + self.bias


def side_by_side(networks: list[Perceptron], weights: list[float]) -> Perceptron:
    """Return one wide network that computes the weighted sum. Further passes leave BP neurons as they are."""
    ends = np.cumsum([len(each.thresholds) for each in networks])
    context = np.zeros((ends[-1], ends[-1]))
    for each, end in zip(networks, ends, strict=True):
        context[end - len(each.context) : end, end - len(each.context) : end] = each.context
    return Perceptron(
        np.hstack([each.entry for each in networks]),
        np.concatenate([each.thresholds for each in networks]),
        context,
        np.vstack([weight * each.readout for each, weight in zip(networks, weights, strict=True)]),
        np.dot(weights, [each.bias for each in networks]),
        max(each.passes for each in networks),
    )


@dataclass(frozen=True)
class Radial:
    """A sum of RBF networks on shared centres. Network i has the neurons exp(−Σ precisions[i] · (f − c)²)."""

    centres: Matrix
    precisions: Matrix
    readouts: Matrix  # networks × centres × outputs
    bias: Vector


class _Gaussians:
    """A `Radial` with the squares in its exponents multiplied out, over the features that it reads."""

    def __init__(self, radial: Radial, weight: float) -> None:
        centres, precisions = radial.centres, radial.precisions
        self._shape = (-1, *radial.readouts.shape[:2])
        self._scales = precisions
        self._centres = np.ascontiguousarray(2 * centres.T)
        self._offsets = precisions @ np.square(centres).T
        self._readout = weight * radial.readouts.reshape(-1, len(radial.bias))
        self._bias = weight * radial.bias

    def outputs(self, features: Matrix) -> Matrix:
        scaled = features[:, None] * self._scales
        exponents = scaled.reshape(-1, features.shape[1]).dot(self._centres).reshape(self._shape)
        exponents -= self._offsets
        exponents -= scaled @ features[:, :, None]
        np.exp(np.maximum(exponents, LEAST_EXPONENT, out=exponents), out=exponents)
        return exponents.reshape(len(features), -1).dot(self._readout) + self._bias


class EnsemblePredictor:
    """One candidate: the features, at most one wide perceptron and one RBF layer, and the decoding."""

    def __init__(self, pool: "NetworkPool", candidate: int) -> None:
        weights = {
            member.name: member.weight for member in pool.candidates[candidate].members if member.weight
        }
        self._reduction, self._decoder = pool.reduction, pool.decoders[candidate]
        self._cells = pool.radial.readouts.size
        self._layers: list[Perceptron | _Gaussians] = []
        if names := [name for name in weights if name in pool.perceptrons]:
            self._layers.append(
                side_by_side([pool.perceptrons[name] for name in names], [weights[name] for name in names])
            )
        if "RBF" in weights:
            self._layers.append(_Gaussians(pool.radial, weights["RBF"]))

    def predict(self, inputs: Matrix) -> Matrix:
        """Return estimates (rows) or probabilities (rows × classes)."""
        return in_batches(self._predict, inputs, self._cells)

    def _predict(self, inputs: Matrix) -> Matrix:
        features = self._reduction.features(inputs)
        outputs = self._layers[0].outputs(features)
        for layer in self._layers[1:]:
            outputs += layer.outputs(features)
        return self._decoder.decode(outputs)


@dataclass(frozen=True)
class NetworkPool:
    """The three members, and the best ensemble of each size with its decoder. `facts` holds JSON values."""

    reduction: Reduction
    perceptrons: dict[str, Perceptron]
    radial: Radial
    members: tuple[Member, ...]
    candidates: tuple[Candidate, ...]
    decoders: tuple[Concentration | Probabilities, ...]
    facts: dict[str, Any]

    def predictor(self, candidate: int) -> EnsemblePredictor:
        """Lay out the candidate at this position."""
        return EnsemblePredictor(self, candidate)

    def details(self) -> dict[str, Any]:
        """Describe the fit in JSON values, with every network whether or not it was selected."""
        networks = [{"name": each.name, "rmse": each.rmse, **each.details} for each in self.members]
        return {**self.facts, "networks": networks}
