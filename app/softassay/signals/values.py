"""The one reader of a tag's value, whichever way it came: as a sample, a reading, a file or an assay."""

import math
import struct
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np

from softassay.signals.codes import is_code
from softassay_models.arrays import Matrix
from softassay_models.samples import Tag

Value: TypeAlias = float | str | bool | None
# From each of these outwards, a historian's code for no value cannot be a reading of the tag.
CodeBounds: TypeAlias = tuple[float, float]
NO_CODES = (-math.inf, math.inf)

# Like NaN it is a gap to the model, but it lets the estimate say why.
UNSEEN = -1.0


class InputReader:
    """Matches tags by name. Among numbers, a text such as "I/O Timeout" or a code such as -9999 is a gap."""

    def __init__(self, tags: Sequence[Tag], codes: Sequence[CodeBounds]) -> None:
        self.tags, self.names = tags, tuple(tag.name for tag in tags)
        self.categories = {at: Categories(tag.categories) for at, tag in enumerate(tags) if tag.categories}
        self._codes = np.array(codes).reshape(-1, 2).T.copy()

    def read(self, rows: Sequence[Mapping[str, Value]]) -> Matrix:
        """Return rows × tags, with NaN for a gap and a category's position or `UNSEEN`."""
        return self.read_cells(list(chain.from_iterable(map(row.get, self.names) for row in rows)))

    def read_table(self, names: tuple[str, ...], cells: list[Value]) -> Matrix:
        """Return the same from the values of the tags with these names, row after row."""
        if names == self.names:
            return self.read_cells(cells)
        places, width = {name: at for at, name in enumerate(names)}, len(self.names)
        own: list[Value] = [None] * (len(cells) // len(names) * width)
        for at, name in enumerate(self.names):
            if name in places:
                own[at::width] = cells[places[name] :: len(names)]
        return self.read_cells(own)

    def read_cells(self, cells: list[Value]) -> Matrix:
        """Return the same from the values of all tags in their order, row after row. It spends `cells`."""
        width = len(self.names)
        for column, categories in self.categories.items():
            cells[column::width] = map(categories.position, cells[column::width])
        values = np.empty(len(cells))
        try:
            struct.pack_into(f"{len(cells)}d", values.data, 0, *cells)  # twice as quick, but only for numbers
        except struct.error:
            values = _numbers(cells)
        return self.without_codes(values.reshape(-1, width))

    def without_codes(self, values: Matrix) -> Matrix:
        """Turn the codes for no value into gaps, in place, and return the values."""
        return without_codes(values, self._codes)

    def named(self, values: Sequence[float]) -> dict[str, float | str | None]:
        """Undo `read` for one row, with None for a gap or an unseen category."""
        named: dict[str, float | str | None] = {}
        for tag, value in zip(self.tags, values, strict=True):
            if not math.isfinite(value) or (tag.categories and value == UNSEEN):
                named[tag.name] = None
            else:
                named[tag.name] = tag.categories[int(value)] if tag.categories else value
        return named


class Categories:
    """A text tag's values. They also match in another letter case, unless that would confuse two of them."""

    def __init__(self, names: Sequence[str]) -> None:
        folded = [name.casefold() for name in names]
        self._positions = {text: float(at) for at, text in enumerate(folded) if folded.count(text) == 1}
        self._positions |= {name: float(at) for at, name in enumerate(names)}

    def position(self, value: Value) -> float:
        """Return a value's place among the categories, `UNSEEN`, or NaN for a gap."""
        if not (text := as_text(value)):
            return math.nan
        return self._positions.get(text, self._positions.get(text.casefold(), UNSEEN))


def _numbers(cells: list[Value]) -> Matrix:
    try:
        return np.fromiter(cells, np.float64, len(cells))
    except ValueError:
        return np.fromiter(map(as_number, cells), np.float64, len(cells))


def without_codes(values: Matrix, bounds: Matrix) -> Matrix:
    """Turn infinities and codes for no value into gaps, in place. `bounds` is 2 × columns of `CodeBounds`."""
    far = (values <= bounds[0]) | (values >= bounds[1])
    if np.count_nonzero(far):
        kinds, which = np.unique(values[far], return_inverse=True)
        values[far] = np.array([math.nan if math.isinf(each) or is_code(each) else each for each in kinds])[
            which
        ]
    return values


def distinct_states(texts: Sequence[str]) -> tuple[str, ...]:
    """Keep the first of the texts that differ only in their letter case: in a log they are one state."""
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(text.casefold(), text)
    return tuple(first.values())


def as_number(value: Value) -> float:
    """Return a number, or NaN for anything else."""
    try:
        return math.nan if value is None else float(value)
    except ValueError:
        return math.nan


def as_text(value: Value) -> str:
    """Return a value as a category spells it, so that 2.0 is "2". A gap is empty."""
    if isinstance(value, float):
        return str(value).removesuffix(".0") if math.isfinite(value) else ""
    return "" if value is None else str(value).strip()
