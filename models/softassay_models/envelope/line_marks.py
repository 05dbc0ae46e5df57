"""Which line a row is from, as inputs that follow those of the tags. They are no tags."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay_models.arrays import Matrix, Vector


@dataclass(frozen=True)
class LineMarks:
    """A 0/1 column for each line. A line that is not among them lies at their mean, the `shares`."""

    names: tuple[str, ...]
    shares: Vector

    @classmethod
    def fit(cls, lines: Sequence[str]) -> Self:
        """List the lines in the order in which they first appear."""
        counts = Counter(lines)
        return cls(tuple(counts), np.array(list(counts.values())) / len(lines))

    def numbers(self, lines: Sequence[str]) -> list[int]:
        """Return each line's position; for any other line, the one after the last."""
        positions = {name: at for at, name in enumerate(self.names)}
        return [positions.get(line, len(positions)) for line in lines]

    def of(self, lines: Sequence[str]) -> Matrix:
        """Return the marks of these rows."""
        return np.vstack([np.eye(len(self.names)), self.shares])[self.numbers(lines)]


def marked(inputs: Matrix, marks: Matrix) -> Matrix:
    """Append marks, the same for all rows or a row for each, to inputs that may hold their past."""
    columns = inputs.shape[-1]
    joined = np.empty((*inputs.shape[:-1], columns + marks.shape[-1]))
    joined[..., :columns] = inputs
    joined[..., columns:] = marks[:, None] if marks.ndim == 2 and inputs.ndim == 3 else marks
    return joined
