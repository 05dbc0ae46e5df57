"""Tags to numeric columns: a categorical tag becomes one 0/1 column per category."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from softassay_models.arrays import Indices, Mask, Matrix
from softassay_models.samples import Tag

# Rarer categories share the all-zero code, which bounds the width of the coded table.
MAX_CATEGORY_COLUMNS = 64


@dataclass(frozen=True)
class Encoder:
    """For each column, the tag that it comes from and the category that it marks (−1 for a number)."""

    source: Indices
    category: Indices

    @classmethod
    def fit(cls, tags: tuple[Tag, ...], values: Matrix) -> Self:
        """Give every tag at least one column, and a column to each of its commonest categories."""
        marks = [
            _commonest(values[:, at]) if tag.categories else np.array([-1]) for at, tag in enumerate(tags)
        ]
        return cls(np.repeat(np.arange(len(tags)), [len(each) for each in marks]), np.concatenate(marks))

    @cached_property
    def marks(self) -> Mask:
        """Which columns mark a category."""
        return self.category >= 0

    @cached_property
    def starts(self) -> Indices:
        """The first column of each tag."""
        return np.flatnonzero(np.diff(self.source, prepend=-1))

    @cached_property
    def _all_numbers(self) -> bool:
        return not self.marks.any()

    def encode(self, values: Matrix) -> Matrix:
        """Map rows × tags to rows × columns. A gap becomes NaN in all of its tag's columns."""
        if self._all_numbers:
            return values
        columns = values.take(self.source, axis=1)
        np.copyto(columns, columns == self.category, where=self.marks & (columns == columns))
        return columns


def _commonest(positions: Matrix) -> Indices:
    counts = np.bincount(positions[~np.isnan(positions)].astype(np.intp), minlength=1)
    kept = min(max(1, int(np.count_nonzero(counts))), MAX_CATEGORY_COLUMNS)
    return np.sort(np.argsort(-counts, kind="stable")[:kept])
