"""The rows that a sensor learns from."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from softassay_models.arrays import Indices, Matrix, Vector

Label: TypeAlias = str | int | float | bool
Task: TypeAlias = Literal["regression", "classification"]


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
    training and test. Where there are `times` (UTC seconds), the rows are sorted by them.
    """

    tags: tuple[Tag, ...]
    values: Matrix
    target: Vector
    labels: tuple[Label, ...] | None = None
    groups: Indices | None = None
    times: Vector | None = None


def task_of(labels: tuple[Label, ...] | None) -> Task:
    """Name the task: there are labels only where it is classification."""
    return "regression" if labels is None else "classification"
