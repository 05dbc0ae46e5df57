"""A table's columns as the inputs of a version that is already fitted."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.signals.memory import PAST_ROLES
from softassay.signals.values import Categories, InputReader
from softassay.tables.columns import COMPANION_MARK, Column, companion_name
from softassay.wording import listed, quoted
from softassay_models.arrays import Matrix, Vector
from softassay_models.samples import Tag


def check_tags(columns: Sequence[Column], rows: int, tags: Sequence[Tag]) -> list[str]:
    """Refuse columns that cannot be these tags, and return the tags that have no column."""
    by_name = {column.name: column for column in columns}
    absent = [tag.name for tag in tags if tag.name not in by_name]
    if len(absent) == len(tags):
        raise InvalidInputError(
            f"The table has none of the model's tags. It has {listed(by_name)}, and the model takes "
            f"{listed(absent)}. Give the columns those names.",
            "tags_differ",
        )
    for tag in tags:
        column = by_name.get(tag.name)
        if column is None or tag.categories or column.missing == rows:
            continue
        if column.kind != "number":
            raise InvalidInputError(
                f"Column {quoted(tag.name)} held numbers in training, but is a {column.kind} here.",
                "tags_differ",
                Fix("number", tag.name, say="Correct it, or give {} to read other cells as gaps."),
            )
        if tag.unit and column.unit and tag.unit != column.unit:
            raise InvalidInputError(
                f"Column {quoted(tag.name)} is in {quoted(column.unit)} here, but was in {quoted(tag.unit)} "
                "in training. Convert it, or spell the units alike.",
                "tags_differ",
            )
    return absent


def tag_values(frame: pl.DataFrame, reader: InputReader) -> Matrix:
    """Return rows × tags, as `reader` gives them for the same cells sent one by one."""
    values = np.full((len(frame), len(reader.names)), np.nan)
    for place, name in enumerate(reader.names):
        if (cells := frame.get_column(name, default=None)) is None:
            continue
        categories = reader.categories.get(place)
        values[:, place] = positions(cells, categories) if categories else cells.cast(pl.Float64).to_numpy()
    return reader.without_codes(values)


def positions(cells: pl.Series, categories: Categories) -> Vector:
    """Return each cell's place among a text tag's categories."""
    cells = cells if cells.dtype.is_float() else cells.cast(pl.String)
    kinds = cells.unique()
    return cells.replace_strict(
        kinds, list(map(categories.position, kinds)), return_dtype=pl.Float64
    ).to_numpy()


def past_values(frame: pl.DataFrame, names: Sequence[str]) -> Matrix | None:
    """Return rows × tags × bands from an aligned table's companions, or None if it has none."""
    if not any(COMPANION_MARK in name for name in frame.columns):
        return None
    past = np.full((len(frame), len(names), len(PAST_ROLES)), np.nan)
    for (tag, name), (band, role) in product(enumerate(names), enumerate(PAST_ROLES)):
        if (cells := frame.get_column(companion_name(name, role), default=None)) is not None:
            past[:, tag, band] = cells.cast(pl.Float64).to_numpy()
    return None if np.isnan(past).all() else past
