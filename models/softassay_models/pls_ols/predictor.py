"""A weighted sum of networks, laid out so that one row costs few numpy calls.

Every neuron's argument is linear in the features, apart from the squared length that all the Gaussians of
one RBF network subtract. The PLS scores are in turn linear in the z-scores. So one product of the z-scores
with a table gives the arguments of all tanh neurons and all Gaussians, and the projections that get squared.
"""

from dataclasses import replace

import numpy as np

from softassay_models.arrays import Matrix
from softassay_models.numerics.kernels import in_batches
from softassay_models.pls_ols.layers import Perceptron, Radial, StepNetwork
from softassay_models.pls_ols.networks.perceptron import settle
from softassay_models.pls_ols.outputs import Concentration, Probabilities
from softassay_models.pls_ols.reduction import Reduction


class EnsemblePredictor:
    """The sum of a perceptron and an RBF layer, either of which may have no neurons, and any steps."""

    def __init__(
        self,
        reduction: Reduction,
        perceptron: Perceptron,
        radial: Radial,
        steps: StepNetwork | None,
        decoder: Concentration | Probabilities,
    ) -> None:
        # Operands in the shape of a row spare numpy its broadcasting, which is half the cost of a small call.
        scaler = replace(reduction.scaler, mean=reduction.scaler.mean[None], gain=reduction.scaler.gain[None])
        as_rows = replace(reduction, low=reduction.low[None], high=reduction.high[None], scaler=scaler)
        self._standardise, self._decode = as_rows.standardise, decoder.decode
        self._context, self._passes = perceptron.context, perceptron.passes
        self._hidden = len(perceptron.thresholds)
        self._networks, self._centres, outputs = radial.readouts.shape
        self._readout = np.vstack([perceptron.readout, radial.readouts.reshape(-1, outputs)])
        self._bias = (perceptron.bias + radial.bias)[None]
        self._steps = steps and _StepLayer(steps)
        if steps:
            self._bias += steps.radial.bias

        rotations, plane, columns = reduction.pls.rotations, reduction.plane, len(reduction.low)
        scaled = (radial.precisions[:, None] * radial.centres).reshape(-1, radial.centres.shape[1])
        entry = np.hstack([perceptron.entry, 2 * scaled.T])
        offsets = -radial.precisions @ np.square(radial.centres).T
        self._table = np.hstack([entry[:columns] + rotations @ entry[columns:-1], rotations, plane])
        projections = self._table.shape[1] - len(self._readout)
        self._offsets = np.concatenate([perceptron.thresholds, offsets.ravel(), np.zeros(projections)])[None]
        self._by_distance = entry[-1:] if entry[-1].any() else None

        # Squared z-scores and projections sum to each RBF network's squared length, and to the distance's.
        lengths = np.zeros((columns + projections, self._networks + 1))
        lengths[: len(entry) - 1, :-1] = radial.precisions[:, :-1].T
        distance = np.repeat([1, 0, -1], [columns, rotations.shape[1], plane.shape[1]])
        if self._by_distance is not None:
            lengths += np.outer(distance, np.append(radial.precisions[:, -1], 1))
        self._input_lengths = lengths[:columns] if lengths[:columns].any() else None
        self._projection_lengths = lengths[columns:]
        # A row's arguments are held several times over.
        self._cells = 4 * self._table.shape[1] + (self._steps.cells if self._steps else 0)

    def predict(self, inputs: Matrix) -> Matrix:
        """Return estimates (rows) or probabilities (rows × classes)."""
        return in_batches(self._predict, inputs, self._cells)

    def _predict(self, inputs: Matrix) -> Matrix:
        standard = self._standardise(inputs)
        arguments = standard.dot(self._table)
        arguments += self._offsets
        neurons, projections = arguments[:, : len(self._readout)], arguments[:, len(self._readout) :]
        lengths = np.square(projections).dot(self._projection_lengths)
        if self._input_lengths is not None:
            lengths += np.square(standard).dot(self._input_lengths)
        if self._by_distance is not None:
            neurons += np.sqrt(np.abs(lengths[:, -1:])).dot(self._by_distance)
        if self._hidden:
            drive = neurons[:, : self._hidden]
            drive[:] = settle(drive, self._context, self._passes)[-1]
        if self._networks:
            gaussians = neurons[:, self._hidden :].reshape(-1, self._networks, self._centres)  # a view
            gaussians -= lengths[:, :-1, None]
            np.exp(gaussians, out=gaussians)
        outputs = neurons.dot(self._readout)
        if self._steps:
            outputs += self._steps.outputs(standard)
        return self._decode(outputs + self._bias)


class _StepLayer:
    """A network on ramps, without its bias. Its own table spares the other neurons the many ramps."""

    def __init__(self, network: StepNetwork) -> None:
        ramps, radial = network.ramps, network.radial
        scale = np.sqrt(radial.precisions)
        as_rows = replace(ramps, low=ramps.low[None], high=ramps.high[None], gains=ramps.gains * scale)
        centres = radial.centres * scale
        self._heights, self._readout = as_rows.heights, radial.readouts[0]
        self._table, self._offsets = np.ascontiguousarray(2 * centres.T), -np.vecdot(centres, centres)[None]
        self.cells = sum(centres.shape)

    def outputs(self, standard: Matrix) -> Matrix:
        heights = self._heights(standard)
        exponents = heights.dot(self._table)
        exponents += self._offsets
        exponents -= np.vecdot(heights, heights)[:, None]
        outputs: Matrix = np.exp(exponents, out=exponents).dot(self._readout)
        return outputs
