"""Tag values as callers send them, turned into the numbers that a model takes."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np

from softassay_models.arrays import Matrix
from softassay_models.samples import Tag

Value: TypeAlias = float | str | bool | None

# Like NaN it is a gap to the model, but it lets the estimate say why.
UNSEEN = -1.0


class InputReader:
    """Matches tags by name. Anything but a number in a number tag, such as "I/O Timeout", is a gap."""

    def __init__(self, tags: Sequence[Tag]) -> None:
        self._names = tuple(tag.name for tag in tags)
        self._categories = {
            column: _positions(tag.categories)
            for column, tag in enumerate(tags)
            if tag.categories is not None
        }

    def read(self, rows: Sequence[Mapping[str, Value]]) -> Matrix:
        """Return rows × tags, with NaN for a gap and a category's position or `UNSEEN`."""
        return self._numbers(list(chain.from_iterable(map(row.get, self._names) for row in rows)))

    def read_table(self, names: tuple[str, ...], cells: list[Value]) -> Matrix:
        """Return the same from the values of the tags with these names, row after row. It spends `cells`."""
        if names == self._names:
            return self._numbers(cells)
        places, width = {name: at for at, name in enumerate(names)}, len(self._names)
        own: list[Value] = [None] * (len(cells) // len(names) * width)
        for at, name in enumerate(self._names):
            if name in places:
                own[at::width] = cells[places[name] :: len(names)]
        return self._numbers(own)

    def _numbers(self, cells: list[Value]) -> Matrix:
        width = len(self._names)
        for column, positions in self._categories.items():
            cells[column::width] = [_position(positions, cell) for cell in cells[column::width]]
        try:
            values = np.fromiter(cells, np.float64, len(cells))
        except ValueError:
            values = np.fromiter(map(as_number, cells), np.float64, len(cells))
        return values.reshape(-1, width)


def as_number(value: Value) -> float:
    """Return a number, or NaN for anything else."""
    try:
        return math.nan if value is None else float(value)
    except ValueError:
        return math.nan


def _positions(categories: Sequence[str]) -> dict[str, float]:
    """Categories also match in another letter case, unless that would confuse two of them."""
    folded = [category.casefold() for category in categories]
    loose = {text: float(at) for at, text in enumerate(folded) if folded.count(text) == 1}
    return loose | {category: float(at) for at, category in enumerate(categories)}


def _position(positions: Mapping[str, float], value: Value) -> float:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return math.nan
    text = (str(value).removesuffix(".0") if isinstance(value, float) else str(value)).strip()
    return positions.get(text, positions.get(text.casefold(), UNSEEN)) if text else math.nan
