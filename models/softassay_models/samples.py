"""The rows that a sensor learns from."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from softassay_models.arrays import Indices, Mask, Matrix, Vector

Label: TypeAlias = str | int | float | bool
Task: TypeAlias = Literal["regression", "classification"]

# The bands of a tag's past lie between these numbers of windows before the window's end. They double, as
# a dead time or a lag is known only to a share of its length.
BAND_EDGES = (1, 2, 4, 8, 16, 32)
BANDS = len(BAND_EDGES) - 1


@dataclass(frozen=True, slots=True)
class Tag:
    """One input. A categorical tag lists its categories, and its values are positions in that list."""

    name: str
    unit: str | None = None
    categories: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Parts:
    """The short windows of one long assay, whose result is the weighted mean of their concentrations.

    `values`, `times` and `past` are as in `Samples`, with a row for each window. `weights` sum to 1.
    """

    values: Matrix
    times: Vector
    weights: Vector
    past: Matrix | None = None


@dataclass(frozen=True)
class Samples:
    """Assays with their inputs.

    `values` is rows × tags, with NaN for a gap. `target` is finite: concentrations or, where there are
    `labels`, positions in that list. Rows that share a number in `groups` are never split between
    training and test. Where there are `times` (the end of sampling, in UTC seconds), the rows are sorted
    by them.

    `past` is rows × tags × `BANDS`: a number tag's mean over each band, and NaN where that is unknown.
    `censored` is rows × 2: the least and the most that a result such as `<0.02` (−∞, 0.02) or `>0.5`
    (0.5, ∞) allows, and NaN for a plain result. `target` then holds a stand-in.

    `lines` names the line of each row. `parts` has an entry for each row: the windows of a long assay, whose
    `values` and `past` are then their weighted means, or None for a short one.
    """

    tags: tuple[Tag, ...]
    values: Matrix
    target: Vector
    labels: tuple[Label, ...] | None = None
    groups: Indices | None = None
    times: Vector | None = None
    past: Matrix | None = None
    censored: Matrix | None = None
    lines: tuple[str, ...] | None = None
    parts: tuple[Parts | None, ...] | None = None

    def take(self, rows: Indices | Mask | slice) -> Self:
        """Return some of the rows."""
        at = np.arange(len(self.target))[rows]
        taken: dict[str, Any] = {
            name: tuple(each[row] for row in at.tolist()) if isinstance(each, tuple) else each[at]
            for name, each in vars(self).items()
            if each is not None and name not in ("tags", "labels")
        }
        return replace(self, **taken)


def task_of(labels: tuple[Label, ...] | None) -> Task:
    """Name the task: there are labels only where it is classification."""
    return "regression" if labels is None else "classification"


def nearest_allowed(target: Vector, censored: Matrix | None, value: Matrix) -> Matrix:
    """Return the results, each censored one as the value that it allows nearest to its estimate."""
    if censored is None:
        return np.broadcast_to(target, value.shape)
    return np.where(np.isnan(censored[:, 0]), target, value.clip(*censored.T))
