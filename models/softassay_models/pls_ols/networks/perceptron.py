"""BP and Elman networks: one tanh layer and a linear output, with their derivatives.

An Elman network feeds its hidden layer back through a context layer. Rows are independent, so each is
held at the inputs for a few passes from a zero context:

    h₁ = tanh(x W + b),   hₜ = tanh(x W + b + hₜ₋₁ C),   output = h_last V + c

With one pass the context is never read, and this is a BP network.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from softassay_models.arrays import Matrix, Vector

ELMAN_PASSES = 3


def gao_hidden_size(inputs: int, outputs: int) -> int:
    """Return the number of hidden neurons by Gao's empirical formula."""
    square = 0.43 * inputs * outputs + 0.12 * outputs**2 + 2.54 * inputs + 0.77 * outputs + 0.35
    return int(sqrt(square) + 0.51)


def with_bias(values: Matrix) -> Matrix:
    """Append a column of ones."""
    extended = np.ones((len(values), values.shape[1] + 1))
    extended[:, :-1] = values
    return extended


def settle(drive: Matrix, context: Matrix, passes: int) -> list[Matrix]:
    """Return the hidden layer after each pass, given `x W + b`."""
    states = [np.tanh(drive)]
    for _ in range(passes - 1):
        states.append(np.tanh(drive + states[-1].dot(context)))
    return states


@dataclass(frozen=True)
class Architecture:
    """A network's shape. Its methods take all weights as one vector, and inputs from `with_bias`."""

    inputs: int
    hidden: int
    outputs: int
    passes: int = 1

    def initial(self, rng: np.random.Generator, input_size: float) -> Vector:
        """Draw weights that leave the neurons unsaturated on rows of this typical length."""
        entry = rng.normal(size=(self.inputs + 1, self.hidden)) * 0.7
        entry[:-1] /= input_size
        context = rng.normal(size=self.hidden**2 * (self.passes > 1)) * 0.3 / sqrt(self.hidden)
        readout = rng.normal(size=(self.hidden + 1) * self.outputs) * 0.3 / sqrt(self.hidden)
        return np.concatenate([entry.ravel(), context, readout])

    def unpack(self, weights: Vector) -> tuple[Matrix, Matrix, Matrix]:
        """Return [W; b], C (no rows in a BP network) and [V; c]."""
        start, end = (self.inputs + 1) * self.hidden, (self.hidden + 1) * self.outputs
        return (
            weights[:start].reshape(-1, self.hidden),
            weights[start:-end].reshape(-1, self.hidden),
            weights[-end:].reshape(-1, self.outputs),
        )

    def forward(self, weights: Vector, inputs: Matrix) -> tuple[Matrix, list[Matrix]]:
        """Return the outputs, and the hidden states that the derivatives need."""
        entry, context, readout = self.unpack(weights)
        states = settle(inputs.dot(entry), context, self.passes)
        return states[-1].dot(readout[:-1]) + readout[-1], states

    def jacobian(self, weights: Vector, inputs: Matrix, states: list[Matrix], mixes: Matrix) -> Matrix:
        """Differentiate `mixes[row] · outputs[row]` by the weights (rows × weights)."""
        deltas = self._deltas(weights, states, mixes)
        blocks = [np.einsum("ri,rj->rij", inputs, sum(deltas[1:], deltas[0]))]
        if self.passes > 1:
            blocks.append(np.stack(states[:-1], axis=2) @ np.stack(deltas[1:], axis=1))
        blocks += [np.einsum("ri,rj->rij", states[-1], mixes), mixes]
        return np.concatenate([block.reshape(len(inputs), -1) for block in blocks], axis=1)

    def gradient(self, weights: Vector, inputs: Matrix, states: list[Matrix], mixes: Matrix) -> Vector:
        """Sum the rows of `jacobian` without forming it."""
        deltas = self._deltas(weights, states, mixes)
        blocks = [inputs.T.dot(sum(deltas[1:], deltas[0]))]
        if self.passes > 1:
            blocks.append(np.concatenate(states[:-1]).T.dot(np.concatenate(deltas[1:])))
        blocks += [states[-1].T.dot(mixes), mixes.sum(axis=0)]
        return np.concatenate([block.ravel() for block in blocks])

    def _deltas(self, weights: Vector, states: list[Matrix], mixes: Matrix) -> list[Matrix]:
        """Propagate back through the passes: the derivative by the argument of each pass's tanh."""
        _, context, readout = self.unpack(weights)
        deltas = [mixes.dot(readout[:-1].T) * (1 - states[-1] ** 2)]
        for state in states[-2::-1]:
            deltas.append(deltas[-1].dot(context.T) * (1 - state**2))
        return deltas[::-1]
