"""The rows that a sensor learns from."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from softassay_models.arrays import Indices, Matrix, Vector

Label: TypeAlias = str | int | float | bool
Task: TypeAlias = Literal["regression", "classification"]

# The bands of a tag's past lie between these numbers of windows before the window's end. They double, as
# a dead time or a lag is known only to a share of its length.
BAND_EDGES = (1, 2, 4, 8, 16, 32)
BANDS = len(BAND_EDGES) - 1


@dataclass(frozen=True)
class Tag:
    """One input. A categorical tag lists its categories, and its values are positions in that list."""

    name: str
    unit: str | None = None
    categories: tuple[str, ...] | None = None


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
    """

    tags: tuple[Tag, ...]
    values: Matrix
    target: Vector
    labels: tuple[Label, ...] | None = None
    groups: Indices | None = None
    times: Vector | None = None
    past: Matrix | None = None
    censored: Matrix | None = None


def task_of(labels: tuple[Label, ...] | None) -> Task:
    """Name the task: there are labels only where it is classification."""
    return "regression" if labels is None else "classification"
