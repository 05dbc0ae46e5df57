"""Rows that share a time and disagree. Usually a column says that they describe different things."""

from collections.abc import Sequence

import polars as pl
from polars.selectors import by_name

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells import vocabulary
from softassay.wording import listed, quoted

# A column that tells rows apart has one text for each unit, tag or hour, and not one for each row.
_MOST_KINDS = 100
# So many shared times, from all over a log, show what tells their rows apart.
_JUDGED_KEYS = 2000


def disagreeing(frame: pl.LazyFrame, keys: Sequence[str], values: Sequence[str]) -> pl.DataFrame:
    """Return a sample of the rows that share their `keys` with another, but not one of their `values`."""
    key = pl.struct(by_name(keys)).hash()
    hashes = frame.select(key).collect().to_series()
    repeated = hashes.filter(hashes.is_duplicated()).unique(maintain_order=True)
    if repeated.is_empty():
        return frame.clear().collect()
    repeated = repeated.gather_every(len(repeated) // _JUDGED_KEYS + 1)
    rows = frame.filter(key.is_in(repeated.implode())).collect(engine="streaming").fill_nan(None)
    differ = (by_name(values).drop_nulls().n_unique() > 1).over(key)
    return rows.filter(pl.any_horizontal(differ)).unique(maintain_order=True)


def names_a_kind(name: str) -> bool:
    """Whether a column of this name says which unit, line, tag or analyte a row is about."""
    return any(
        each.fullmatch(name)
        for each in (vocabulary.PLACE_NAME, vocabulary.TAG_NAME, vocabulary.VAGUE_TAG_NAME)
    )


def telling_column(rows: pl.DataFrame, keys: Sequence[str], candidates: Sequence[str]) -> str | None:
    """Return the column that best tells apart the rows with one key, if any does for most of them."""
    times = rows.n_unique(list(keys))
    found = []
    for name in candidates:
        cells = rows.get_column(name)
        is_named = names_a_kind(name)
        is_label = cells.dtype == pl.String or (
            cells.dtype.is_numeric() and (cells.drop_nulls() % 1 == 0).all()
        )
        # A label comes back at other times, which a measurement with few digits hardly does.
        recurs = cells.n_unique() <= min(_MOST_KINDS, rows.height // 2) or cells.dtype == pl.String
        splits = rows.n_unique([*keys, name]) - times > (rows.height - times) / 4
        if splits and (is_named or (is_label and recurs)):
            found.append((not is_named, cells.dtype != pl.String, cells.n_unique(), name))
    return min(found)[-1] if found else None


def mixed_rows(name: str, cells: pl.Series, cause: str, *fixes: Fix) -> InvalidInputError:
    """Return the refusal for rows of several units or tags, with the choice of one."""
    levels = [str(cell).removesuffix(".0") for cell in cells.drop_nulls().unique(maintain_order=True)]
    return InvalidInputError(
        f"{cause} Column {quoted(name)} tells them apart: {listed(levels)}.",
        "mixed_rows",
        Fix("where", *(f"{name}={level}" for level in levels[:8]), say="To keep one, upload with {}."),
        *fixes,
    )


def check_told_apart(
    frame: pl.LazyFrame, keys: Sequence[str], values: Sequence[str], candidates: Sequence[str], what: str
) -> None:
    """Refuse rows with one key and other values, if one of the `candidates` tells them apart."""
    if not candidates:
        return
    rows = disagreeing(frame.select(by_name([*keys, *values, *candidates])), keys, values)
    if rows.height and (name := telling_column(rows, keys, candidates)):
        raise mixed_rows(name, rows.get_column(name), f"{what} share a time and disagree.")
