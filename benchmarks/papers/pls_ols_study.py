"""The PLS-OLS paper's experiment on the first 40 ionosphere rows."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit

from softassay_models import PLSOLSClassifier
from softassay_models.arrays import Indices, Matrix, Vector
from softassay_models.pls_ols import presets
from softassay_models.pls_ols.members import Fold, Training
from softassay_models.pls_ols.reduction import Reduction
from softassay_models.pls_ols.targets import Classification
from softassay_models.pls_ols.weights import ols_weights

ROWS = 40
TRAINING_ROWS = (20, 35)
SEEDS = 10
REPEATS = 100
PUBLISHED_COMPONENTS = 19
NETWORKS = ("BP", "RBF", "Elman")
ENSEMBLE, DEFAULT = "Ensemble", "softassay's default preset"
CONTROL, LEAKY = "19 components, PLS after the split", "19 components, PLS before the split"


def run(table: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each design, training size, run and method."""
    inputs, labels = table.iloc[:ROWS, :-1].to_numpy(float), pd.factorize(table.iloc[:ROWS, -1])[0]
    records = []
    for size in TRAINING_ROWS:
        for design, seed, classes, split in _runs(labels, size):
            for method, outputs, steps, count in _methods(inputs, classes, *split, seed):
                truth = classes[split[1]]
                scores = np.sum(np.square(outputs - truth)), np.mean((outputs > 0.5) == truth)
                records.append((design, size, seed, method, steps, count, *scores))
    columns = ["design", "size", "run", "method", "steps", "components", "squares", "accuracy"]
    return pd.DataFrame(records, columns=columns)


def _runs(labels: Indices, size: int) -> Iterator[tuple[str, int, Indices, tuple[Indices, Indices]]]:
    for seed in range(SEEDS):
        yield "in order", seed, labels, (np.arange(size), np.arange(size, ROWS))
    for seed in range(REPEATS):
        splitter = StratifiedShuffleSplit(1, train_size=size, random_state=seed)
        yield "random", seed, labels, next(splitter.split(labels, labels))
        if size == TRAINING_ROWS[0]:
            shuffled = np.random.default_rng(seed).permutation(labels)
            yield "shuffled labels", seed, shuffled, next(splitter.split(shuffled, shuffled))


def _methods(
    inputs: Matrix, labels: Indices, train: Indices, test: Indices, seed: int
) -> Iterable[tuple[str, Vector, int, float]]:
    """Yield each method's outputs for the test rows (aimed at 0 and 1), its steps and its component count."""
    rng, targets = np.random.default_rng(seed), Classification(labels, 2).encoded()
    fits = {
        name: PLSOLSClassifier(preset, random_state=seed).fit(inputs[train], labels[train])
        for name, preset in ((ENSEMBLE, "paper"), (DEFAULT, "default"))
    }
    count = fits[ENSEMBLE].pool_.details()["components"]

    def networks(seen: Indices, view: presets.View) -> tuple[Matrix, list[int]]:
        """Train BP, RBF and Elman, with a reduction learned from `seen`, and apply them to all rows."""
        reduction = Reduction.fit(inputs[seen], targets[seen], "none", ROWS)
        features, plan = reduction.features(inputs), presets.paper_plan(view, len(train))
        training = Training(reduction, features[train], targets[train])
        (bp, bp_steps), (elman, elman_steps) = plan.bp.train(training, rng), plan.elman.train(training, rng)
        radial = plan.rbf.fit([Fold(training, np.arange(ROWS), features, targets)], training, rng).held_out
        return np.array([bp.outputs(features), radial, elman.outputs(features)]), [bp_steps, 1, elman_steps]

    def indicator(outputs: Matrix) -> Vector:
        return (outputs[test, 0] + 1) / 2

    for name, outputs, steps in zip(NETWORKS, *networks(train, presets.inputs()), strict=True):
        yield name, indicator(outputs), steps, np.nan
    outputs, steps = networks(train, presets.scores(count))
    yield "PLS-Elman", indicator(outputs[-1]), steps[-1], count
    for name, model in fits.items():
        details = model.pool_.details()
        total = sum(each.get("steps", 1) for each in details["networks"])
        yield name, model.predict_proba(inputs[test])[:, 1], total, details["components"]
    for name, seen in ((CONTROL, train), (LEAKY, np.arange(ROWS))):
        outputs, steps = networks(seen, presets.scores(PUBLISHED_COMPONENTS))
        weights = ols_weights(outputs[:, train], targets[train]).weights
        yield name, indicator(np.tensordot(weights, outputs, 1)), sum(steps), PUBLISHED_COMPONENTS
