"""Train each kind of member: once in every fold for held-out outputs, then on all rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.numerics.kernels import rbf, squared_distances
from softassay_models.pls_ols.layers import Perceptron, Radial, StepNetwork, side_by_side
from softassay_models.pls_ols.networks.marquardt import Schedule, train
from softassay_models.pls_ols.networks.perceptron import Architecture, gao_hidden_size
from softassay_models.pls_ols.networks.radial import kmeans, solve_outputs, spacing_width
from softassay_models.pls_ols.reduction import Reduction

_INPUT_SIZE = 2.0  # the typical length of a perceptron's input row, against which weight decay is set
# A setting's share of the RBF member is its squared error to the power of −_TRUST × rows: a likelihood
# (0.5), tempered because held-out errors are not independent.
_TRUST = 0.3
_HOPELESS = 1e-3  # of the best setting's share: the remaining folds will not make that up
_WORTH_KEEPING = 0.1  # of the best setting's share: a lesser one slows each estimate and hardly moves it


@dataclass(frozen=True)
class Training:
    """Training rows, as the features of a reduction that was learned from them alone."""

    reduction: Reduction
    features: Matrix
    targets: Matrix


@dataclass(frozen=True)
class Fold:
    """A training set, with the positions, features and targets of the rows that it leaves out."""

    training: Training
    rows: Indices
    features: Matrix
    targets: Matrix


View = Callable[[Training], Vector]
Network = TypeVar("Network", Perceptron, Radial, StepNetwork)


@dataclass(frozen=True)
class Trained(Generic[Network]):
    """A member trained on all rows, its held-out outputs fold after fold, and JSON values about it."""

    network: Network
    held_out: Matrix
    details: dict[str, Any]


@dataclass(frozen=True)
class PerceptronPlan:
    """A BP or Elman member: the mean of `restarts` networks that read the features through `view`."""

    view: View
    passes: int
    schedule: Schedule
    restarts: int = 1

    def fit(self, folds: Sequence[Fold], whole: Training, rng: np.random.Generator) -> Trained[Perceptron]:
        """Train one network in each fold, and every restart on all rows."""
        held_out = [self.train(fold.training, rng)[0].outputs(fold.features) for fold in folds]
        networks, steps = zip(*(self.train(whole, rng) for _ in range(self.restarts)), strict=True)
        details = {
            "networks": self.restarts,
            "inputs": int(np.count_nonzero(self.view(whole))),
            "hidden_neurons": len(networks[0].thresholds),
            "steps": max(steps),
        }
        mean = side_by_side([each.times(1 / self.restarts) for each in networks])
        return Trained(mean, np.concatenate(held_out), details)

    def train(self, training: Training, rng: np.random.Generator) -> tuple[Perceptron, int]:
        """Return one network, with its inputs' gains and means folded into its weights, and its steps."""
        gains = _INPUT_SIZE * self.view(training)
        used, outputs = np.flatnonzero(gains), training.targets.shape[1]
        inputs = training.features[:, used] * gains[used]
        mean, target_mean = inputs.mean(axis=0), training.targets.mean(axis=0)
        layout = Architecture(len(used), gao_hidden_size(len(used), outputs), outputs, self.passes)
        weights, steps = train(layout, inputs - mean, training.targets - target_mean, self.schedule, rng)
        first, context, last = layout.unpack(weights)
        entry = np.zeros((len(gains), layout.hidden))
        entry[used] = gains[used, None] * first[:-1]
        if self.passes == 1:
            context = np.zeros((layout.hidden, layout.hidden))
        thresholds = first[-1] - mean @ first[:-1]
        return Perceptron(entry, thresholds, context, last[:-1], last[-1] + target_mean, self.passes), steps


@dataclass(frozen=True)
class RadialPlan:
    """The RBF member: the `most` likeliest pairs of view and width, each averaged over the ridges.

    A width of None follows from the spacing of the centres. With `stretch` above 1, a setting's outputs
    may be magnified by up to that much: narrow neurons draw them to the mean, which does not blur classes.
    """

    views: dict[str, View]
    widths: tuple[float | None, ...]
    ridges: Vector
    centres: int
    most: int = 1
    stretch: float = 1.0

    def fit(self, folds: Sequence[Fold], whole: Training, rng: np.random.Generator) -> Trained[Radial]:
        """Weigh the settings by their held-out errors, then train the chosen ones on all rows."""
        settings, outputs, targets = self._race(folds, rng)
        shares, stretches = self._shares(outputs, targets)
        totals = shares.sum(axis=1)
        chosen = np.argsort(-totals, kind="stable")[: self.most]
        chosen = chosen[totals[chosen] >= _WORTH_KEEPING * totals.max()]
        mixes = (shares * stretches)[chosen] / shares[chosen].sum()
        settings = [settings[at] for at in chosen]
        centres = self._centres(whole, rng)
        precisions, readouts, bias = [], [], whole.targets.mean(axis=0)
        for setting, mix in zip(settings, mixes, strict=True):
            gains, weights, biases = self._train(whole, centres, *setting)
            precisions.append(np.square(gains))
            readouts.append(np.tensordot(mix, weights, 1))
            bias = bias + mix @ biases
        details = {"networks": len(chosen), "centres": len(centres), "views": [view for view, _ in settings]}
        held_out = targets.mean(axis=0) + np.tensordot(mixes, outputs[chosen], 2)
        return Trained(Radial(centres, np.array(precisions), np.array(readouts), bias), held_out, details)

    def _race(
        self, folds: Sequence[Fold], rng: np.random.Generator
    ) -> tuple[list[tuple[str, float | None]], Matrix, Matrix]:
        """Try the settings fold by fold, dropping hopeless ones.

        Return the survivors, their centred outputs (settings × ridges × rows × outputs) and the targets.
        """
        settings = [(view, width) for view in self.views for width in self.widths]
        targets = np.concatenate([fold.targets for fold in folds])
        outputs, seen = np.empty((len(settings), len(self.ridges), *targets.shape)), 0
        for fold in folds:
            centres, rows = self._centres(fold.training, rng), slice(seen, seen + len(fold.rows))
            shift = fold.training.targets.mean(axis=0) - targets.mean(axis=0)
            for at, setting in enumerate(settings):
                gains, weights, biases = self._train(fold.training, centres, *setting)
                activations = rbf(squared_distances(_read(fold.features, gains), _read(centres, gains)), 1.0)
                outputs[at, :, rows] = activations @ weights + biases[:, None] + shift
            seen = rows.stop
            alive = self._shares(outputs[:, :, :seen], targets[:seen])[0].max(axis=1) >= _HOPELESS
            settings, outputs = [settings[at] for at in np.flatnonzero(alive)], outputs[alive]
        return settings, outputs, targets

    def _shares(self, outputs: Matrix, targets: Matrix) -> tuple[Matrix, Matrix]:
        """Return each setting and ridge's share, which is 1 for the best, and its magnification."""
        centred = targets - targets.mean(axis=0)
        sizes, overlaps = np.einsum("srno,srno->sr", outputs, outputs), np.tensordot(outputs, centred, 2)
        stretches = (overlaps / (sizes + 1e-12)).clip(1.0, self.stretch)
        errors = np.square(stretches[:, :, None, None] * outputs - centred).sum(axis=(2, 3)) + 1e-12
        return (errors.min() / errors) ** (_TRUST * len(targets)), stretches

    def _centres(self, training: Training, rng: np.random.Generator) -> Matrix:
        gains = np.linalg.norm([view(training) for view in self.views.values()], axis=0)
        return kmeans(training.features, gains, self.centres, rng)

    def _train(
        self, training: Training, centres: Matrix, view: str, width: float | None
    ) -> tuple[Vector, Matrix, Matrix]:
        """Return gains that make the width 1, and each ridge's weights and biases about the targets' mean."""
        gains = self.views[view](training)
        gains = gains / np.sqrt(width or spacing_width(_read(centres, gains)))
        points = _read(centres, gains)
        rows = points if centres is training.features else _read(training.features, gains)
        targets = training.targets - training.targets.mean(axis=0)
        return gains, *solve_outputs(rows, targets, points, 1.0, self.ridges)


def _read(features: Matrix, gains: Vector) -> Matrix:
    return features[:, gains > 0] * gains[gains > 0]
