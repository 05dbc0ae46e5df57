"""Assays as weighted means of short windows. An ordinary assay has one window, and a long one has many."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.numerics.scaling import Scaler
from softassay_models.samples import BANDS, Samples


@dataclass(frozen=True)
class Averaging:
    """For each window, in order, the assay that is its `owner` and its share in that assay."""

    owner: Indices
    weights: Vector

    @cached_property
    def starts(self) -> Indices:
        """Each assay's first window, and then the number of windows."""
        return np.append(np.flatnonzero(np.diff(self.owner, prepend=-1)), len(self.owner))

    @property
    def long(self) -> Mask:
        """Which assays have several windows."""
        return np.asarray(np.diff(self.starts) > 1)

    @property
    def plain(self) -> bool:
        """Whether every assay has one window."""
        return len(self.starts) > len(self.owner)

    @property
    def middles(self) -> Indices:
        """One window of each assay."""
        return np.asarray((self.starts[:-1] + self.starts[1:]) // 2)

    def mean(self, values: Matrix) -> Matrix:
        """Turn a row for each window into a row for each assay."""
        if self.plain:
            return values
        return np.add.reduceat((values.T * self.weights).T, self.starts[:-1])

    def mean_of_pairs(self, kernel: Matrix) -> Matrix:
        """Turn a kernel between windows into one between assays."""
        return kernel if self.plain else self.mean(np.ascontiguousarray(self.mean(kernel).T))

    def shared_out(self, values: Matrix) -> Matrix:
        """Give each window its share of its assay's row. This is the transpose of `mean`."""
        return values if self.plain else np.asarray((values[self.owner].T * self.weights).T)

    def narrowing(self, inputs: Matrix) -> float:
        """Return how much less these inputs vary from one long assay to the next than between windows."""
        if self.plain:
            return 1.0
        scores = Scaler.fit(inputs).transform(inputs)
        within = (self.mean(scores**2) - self.mean(scores) ** 2)[self.long].sum(axis=1).mean()
        share = 1 - within / max(float(scores.var(axis=0).sum()), 1e-300)
        return float(np.sqrt(np.clip(share, 1 / np.diff(self.starts).max(), 1.0)))

    def of(self, assays: Indices, most: int | None = None) -> tuple[Indices, Self]:
        """Return the windows of these assays, at most so many of each, and how those are averaged."""
        if self.plain:
            return assays, replace(self, owner=np.arange(len(assays)), weights=np.ones(len(assays)))
        # At random, as every k-th window could lock on to a daily cycle.
        each = [
            self.starts[at] + np.sort(np.random.default_rng(at).permutation(count)[:most])
            for at, count in zip(assays.tolist(), np.diff(self.starts)[assays].tolist(), strict=True)
        ]
        windows, owner = np.concatenate(each), np.repeat(np.arange(len(each)), list(map(len, each)))
        return windows, replace(self, owner=owner).weighed(self.weights[windows])

    def weighed(self, weights: Vector) -> Self:
        """Return the averaging whose shares are in proportion to these."""
        weights = weights + 1e-300  # windows without any flow share alike
        return replace(self, weights=weights / np.bincount(self.owner, weights)[self.owner])


def windows_of(samples: Samples) -> tuple[Samples, Averaging]:
    """Return a row for each window, with the result and the line of its assay."""
    rows = len(samples.target)
    if samples.parts is None or not any(samples.parts):
        return samples, Averaging(np.arange(rows), np.ones(rows))
    owner = np.repeat(np.arange(rows), [len(each.weights) if each else 1 for each in samples.parts])
    windows, averaging = replace(samples, parts=None).take(owner), Averaging(owner, np.ones(len(owner)))
    for at, parts in enumerate(samples.parts):
        if parts:
            own = slice(*averaging.starts[at : at + 2])
            windows.values[own], averaging.weights[own] = parts.values, parts.weights
            if windows.times is not None:
                windows.times[own] = parts.times
            if windows.past is not None:
                windows.past[own] = np.full(BANDS, np.nan) if parts.past is None else parts.past
    return windows, averaging
