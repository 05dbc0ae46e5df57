"""A lab sheet's column of `<` and `>`, and the column of results that it qualifies."""

import re
from collections.abc import Collection, Mapping, Sequence

import polars as pl

from softassay.errors import InvalidInputError
from softassay.tables.cells import vocabulary
from softassay.tables.cells.meaning import read_cell
from softassay.tables.options import as_text
from softassay.wording import listed, quoted


def bounds(name: str, flags: pl.Series) -> pl.Series:
    """Return the `<` or `>` that each cell stands for, or null.

    `<LOD` and `ND` count only under a name such as Flag: elsewhere they are an analyte's own results.
    """
    flags = flags.str.strip_chars()
    is_named = bool(vocabulary.FLAG_NAME.fullmatch(name))
    below = f"(?i)^{vocabulary.BELOW_LIMIT.pattern}$" if is_named else "^(<=?|≤)$"
    # To a lab, U is "not detected at this limit"; to a historian it is "uncertain".
    below += "|^UJ?$" * ("qualifier" in name.casefold())
    above = f"(?i)^{vocabulary.ABOVE_LIMIT.pattern}$" if is_named else "^(>=?|≥)$"
    return pl.select(
        pl.when(flags.str.contains(below)).then(pl.lit("<")).when(flags.str.contains(above)).then(pl.lit(">"))
    ).to_series()


def holds_flags(name: str, sample: Sequence[str]) -> bool:
    """Whether these cells of a column say `<` or `>` of a number that stands elsewhere."""
    if not sample or any(read_cell(text).is_value for text in sample):
        return False
    return bool(bounds(name, pl.Series(sample)).count())


def compare_with_limit(name: str, sample: Sequence[str], rows: int, others: Mapping[int, str]) -> bool:
    """Whether signs from so many rows say that results comply, and not that they went undetected."""
    is_permit = vocabulary.PERMIT_NAME.fullmatch
    in_every_row = bounds(name, pl.Series(sample)).count() >= max(rows, 2)
    hints = in_every_row or any(map(is_permit, others.values()))
    return bool(is_permit(name)) or (hints and not namesakes(name, others))


def repeated_in(name: str, index: int, rows: Sequence[Sequence[str]]) -> set[int]:
    """Return the columns that say `<` or `n.d.` themselves, in all of these rows that are flagged."""
    flagged = bounds(
        name, pl.Series([row[index] if index < len(row) else "" for row in rows], dtype=pl.String)
    )
    found = [
        {at for at, cell in enumerate(row) if cell.startswith(tuple("<>≤≥")) or _says_undetected(cell)}
        for row, bound in zip(rows, flagged, strict=True)
        if bound
    ]
    return set.intersection(*found) if found else set()


def check_in_log(name: str, sample: Sequence[str]) -> None:
    """Refuse ND in a table with a row per tag, which a historian may have written."""
    if any(map(vocabulary.ND.fullmatch, sample)):
        raise InvalidInputError(
            f"ND in column {quoted(name)} may mean no data or not detected. Empty those values, or write "
            "them as <0.01.",
            "unclear_status",
            as_text(name),
        )


def _says_undetected(cell: str) -> bool:
    return bool(vocabulary.BELOW_LIMIT.fullmatch(cell))


def qualified(results: pl.Series, bound: pl.Series) -> pl.Series:
    """Write each flag in front of its result, as `<0.01`."""
    is_bare = results.str.contains(r"^\s*[-+]?[.,]?[0-9]") & bound.is_not_null()
    return (bound + results.str.strip_chars()).zip_with(is_bare.fill_null(False), results).alias(results.name)


def at_limit(results: pl.Series, limits: pl.Series, bound: pl.Series | None = None) -> pl.Series:
    """Write `n.d.`, `<LOQ` or an empty cell with a flag as `<0.01`, where another column gives that limit."""
    is_open = results.str.strip_chars().str.contains(f"(?i)^{vocabulary.BELOW_LIMIT.pattern}$")
    if bound is not None:
        is_open = is_open.fill_null(False) | (
            (bound == "<") & ~results.str.contains("[0-9]").fill_null(False)
        )
    written = "<" + limits.str.strip_chars().str.strip_prefix("<")
    is_known = is_open & limits.str.contains("[0-9]")
    return written.zip_with(is_known.fill_null(False), results).alias(results.name)


def owner(
    name: str,
    others: Mapping[int, str],
    numbers: Collection[int],
    repeats: Collection[int],
    follower: int | None,
) -> int:
    """Return the index of the column that a column of flags belongs to.

    `numbers` are the `others` that hold numbers, and `follower` comes after flags that have no name. A mere
    neighbour proves nothing: flags stand on either side of their results, or at the end of the row.
    """
    results = [index for index in numbers if not vocabulary.BESIDE_RESULT_NAME.fullmatch(others[index])]
    for found in (
        namesakes(name, others),
        [index for index in others if index in repeats],
        [index for index in results if vocabulary.VALUE_NAME.fullmatch(without_unit(others[index]))],
        [index for index in results if index == follower and index - 2 not in results],
        results,
    ):
        if len(found) == 1:
            return found[0]
    raise unclear(name, [others[index] for index in results])


def unclear(name: str, results: Sequence[str]) -> InvalidInputError:
    """Return the refusal for flags that could belong to several columns, or to none."""
    example = f"{without_unit(results[-1]) if results else 'dioxin'} flag"
    among = f" of {listed(results)}" if results else ""
    return InvalidInputError(
        f"Column {quoted(name)} marks results as beyond a detection limit, but does not show in which "
        f"column{among}. Name it after that column, like {quoted(example)}, or write such results as <0.01.",
        "unclear_status",
        as_text(name),
    )


def namesakes(name: str, others: Mapping[int, str]) -> list[int]:
    """Return the columns that this one is named after, as `dxn flag` is after `dxn`."""
    words = _words(name)
    return [
        index for index, each in others.items() if len(words) > 1 and _words(each) in (words[:-1], words[1:])
    ]


def without_unit(name: str) -> str:
    """Return `dxn` for `dxn [ng/Nm3]`."""
    return re.sub(r" ?[(\[].*[)\]]$", "", name)


def _words(name: str) -> list[str]:
    """Return the words of a name, so that `dxn_value [ng]` is `DXN Flag` without its last word."""
    words = re.split(r"[\s_./:-]+|(?<=[a-z])(?=[A-Z][a-z])", without_unit(name))
    return [word.casefold() for word in words if word and not vocabulary.VALUE_NAME.fullmatch(word)]
