"""Columns that say more about a result: its `<`, its detection limit and its unit."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.signals.masses import mass_factor
from softassay.tables.cells import flags, vocabulary
from softassay.tables.cells.congeners import is_dioxin
from softassay.tables.cells.meaning import read_cell
from softassay.tables.layout.sources import ColumnSource
from softassay.tables.layout.statuses import speaks_of_validity
from softassay.tables.options import as_text
from softassay.wording import listed, quoted

_NO = "(?i)^(no?|false|0)"


def with_flags(
    sources: list[ColumnSource], rows: Sequence[Sequence[str]], notes: list[str]
) -> list[ColumnSource]:
    """Attach a column of `<` and `>` to the results that it qualifies."""
    sources = [_with_late_flag(each) for each in sources]
    if _named_results(sources):
        sources = [each.rewritten(_as_sign) if _says_detected(each) else each for each in sources]
    found = [each for each in sources if not each.kind and flags.holds_flags(each.name, each.sample)]
    if not found:
        return sources
    others = [each for each in sources if not (each in found or each.holds_times or each.kind == "category")]
    names = {each.index: each.name for each in others}
    numbers = [each.index for each in others if each.mostly("number")]
    owners: dict[int, ColumnSource] = {}
    for flag in found:
        if not flag.rewrite and flags.compare_with_limit(flag.name, flag.sample, len(rows), names):
            continue
        repeats = flags.repeated_in(flag.name, flag.index, rows)
        index = flags.owner(flag.name, names, numbers, repeats, None if flag.is_named else flag.index + 1)
        if owners.setdefault(index, flag) is not flag:
            raise flags.unclear(flag.name, [names[number] for number in numbers])
        notes.append(f"Joined the < and > in {quoted(flag.name)} to the results in {quoted(names[index])}.")
    used = {flag.index for flag in owners.values() if not speaks_of_validity(flag)}
    return [replace(each, flag=owners.get(each.index)) for each in sources if each.index not in used]


def _says_detected(source: ColumnSource) -> bool:
    is_named = not source.kind and re.fullmatch("(?i)detect(ed)?([ _]?flag)?", source.name)
    return bool(is_named) and any(re.fullmatch(_NO, text) for text in source.sample)


def _as_sign(cell: pl.Expr) -> pl.Expr:
    return pl.when(cell.str.strip_chars().str.contains(f"{_NO}$")).then(pl.lit("<")).otherwise(pl.lit("="))


def _with_late_flag(source: ColumnSource) -> ColumnSource:
    """Add to the sample a `<` that a column shows only further down."""
    if any(read_cell(text).is_value for text in source.sample) or flags.holds_flags(
        source.name, source.sample
    ):
        return source
    texts = source.cells.drop_nulls().unique(maintain_order=True).str.strip_chars()
    late = texts.filter(flags.bounds(source.name, texts).is_not_null()).head(1).to_list()
    is_flag = late and not any(read_cell(text).is_value for text in source.levels)
    return replace(source, sample=source.sample + late) if is_flag else source


def with_limits(sources: list[ColumnSource]) -> list[ColumnSource]:
    """Let a sheet's one column of detection limits give the number for a result that says only n.d."""
    limits = [each for each in sources if vocabulary.LIMIT_NAME.fullmatch(each.name)]
    results = _named_results(sources) or _results(sources)
    if len(limits) != 1 or len(results) != 1:
        return sources
    return [replace(each, limit=limits[0]) if each is results[0] else each for each in sources]


def with_units(sources: list[ColumnSource], notes: list[str]) -> list[ColumnSource]:
    """Attach each column of units to its results, which are then converted to one unit."""
    for units in [each for each in sources if _holds_units(each)]:
        results = _results(sources)
        names = {each.index: each.name for each in results}
        owners = (
            [each for each in results if each.index in flags.namesakes(units.name, names)]
            or [each for each in results if is_dioxin(each.name)]
            or _named_results(sources)
            or [
                each
                for each in results
                if len(results) == 1 or (each.index == units.index - 1 and not each.unit)
            ]
        )
        if not owners and len(units.levels) > 1:
            raise InvalidInputError(
                f"Column {quoted(units.name)} holds the units {listed(units.levels)}, but does not show of "
                "which results. Name it after them, like 'dioxin unit'.",
                "unclear_unit",
                as_text(units.name),
            )
        if owners:
            attached = {
                each.index: replace(each, units=units, unit=each.unit or units.levels[0]) for each in owners
            }
            sources = [attached.get(each.index, each) for each in sources if each is not units]
            unit = attached[owners[0].index].unit
            notes.append(f"By the units in {quoted(units.name)}, results are read in {unit}.")
    return sources


def unit_factors(source: ColumnSource, found: Sequence[str]) -> dict[str, float]:
    """Return what turns each unit found beside a result into the result's own, or refuse."""
    assert source.units
    factors = {unit: mass_factor(unit, source.unit) or 0.0 for unit in found if unit}
    if "" in found and set(factors.values()) - {1.0}:
        factors["no unit"] = 0.0
    if others := [unit for unit, factor in factors.items() if not factor]:
        name = source.units.name
        raise InvalidInputError(
            f"Column {quoted(source.name)} is in {source.unit}, but {quoted(name)} also gives "
            f"{listed(others)}. Convert them to one.",
            "unclear_unit",
            Fix(
                "where",
                *(f"{name}={unit}" for unit in source.units.levels[:8]),
                say="Or read one at a time: {}.",
            ),
        )
    return factors


def _holds_units(source: ColumnSource) -> bool:
    """A column called Unit may also name boilers, and one of several units may have any name."""
    is_named = any(
        map(vocabulary.UNIT_NAME.fullmatch, [source.name, source.name.replace("_", " ").rpartition(" ")[2]])
    )
    if source.kind or not source.sample:
        return False
    if not is_named:
        return all(map(_is_unit, source.sample)) and len(source.levels) > 1
    is_like = all(len(text) > 1 and vocabulary.UNIT.fullmatch(text) for text in source.levels)
    return is_like or any(map(_is_unit, source.levels))


def _is_unit(text: str) -> bool:
    return bool(vocabulary.SURE_UNIT.fullmatch(text) or re.fullmatch("[fpnµμ]g", text))


def _results(sources: list[ColumnSource]) -> list[ColumnSource]:
    return [
        each
        for each in sources
        if each.mostly("number") and not vocabulary.BESIDE_RESULT_NAME.fullmatch(each.name)
    ]


def _named_results(sources: list[ColumnSource]) -> list[ColumnSource]:
    return [each for each in sources if vocabulary.VALUE_NAME.fullmatch(flags.without_unit(each.name))]
