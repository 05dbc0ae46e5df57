"""Results on one basis: at the reference oxygen, and in one of fg, pg, ng and µg."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.signals.masses import is_trace, mass_factor, with_mass
from softassay.tables.cells.numbers import scaled
from softassay.tables.columns import COMPANION_MARK, Column
from softassay.tables.options import ReadOptions
from softassay.tables.storage.read_table import ReadTable
from softassay.wording import listed, quoted

_OXYGEN_IN_AIR = 21.0
# What waste incinerators report at.
_USUAL_REFERENCE = 11.0
_OXYGEN_NAME = re.compile(r"(?<![a-z])(o[2₂]|oxygen|sauerstoff)", re.IGNORECASE)
TEQ_COLUMNS = ("teq", "teq_lower", "teq_upper")


def at_reference_oxygen(reading: ReadTable, options: ReadOptions) -> ReadTable:
    """If asked, undo the dilution by excess air: multiply by (21 − reference) / (21 − measured)."""
    if options.oxygen is None and options.oxygen_reference is None:
        return reading
    reference = _USUAL_REFERENCE if options.oxygen_reference is None else options.oxygen_reference
    results = [
        each for each in reading.columns if is_trace(each.unit) or (options.teq and each.name in TEQ_COLUMNS)
    ]
    if not results:
        raise InvalidInputError(
            "No column is in fg, pg, ng or µg, so none can be corrected for oxygen. Name the result like "
            "'dioxin [ng/Nm3]'.",
            "unclear_oxygen",
        )
    if done := [each.name for each in results if is_oxygen(f"{each.name} {each.unit}")]:
        raise InvalidInputError(f"{listed(done)} is corrected for oxygen already.", "unclear_oxygen")
    oxygen = _oxygen_column(reading.columns, options.oxygen)

    def corrected(frame: pl.DataFrame) -> pl.DataFrame:
        measured = frame[oxygen].fill_nan(None)
        has_result = frame[results[-1].name].fill_nan(None).is_not_null()
        # A value under 1 is a fraction, not a percentage.
        is_usable = measured.is_between(1, _OXYGEN_IN_AIR, closed="left").fill_null(False)
        for at in (has_result & ~is_usable).arg_true().head(1):
            raise InvalidInputError(
                f"Column {quoted(oxygen)}, row {at + 1}: a result needs its O₂, from 1 to under 21%.",
                "unclear_oxygen",
            )
        factor = ((_OXYGEN_IN_AIR - reference) / (_OXYGEN_IN_AIR - measured)).fill_null(1.0)
        return _times(frame, {each.name: factor for each in results})

    note = f"Corrected {listed(each.name for each in results)} to {reference:g}% O₂, by {quoted(oxygen)}."
    conventions = reading.conventions.model_copy(update={"oxygen_reference": reference})
    return replace(reading.mapped(corrected, reading.columns, note), conventions=conventions)


def is_oxygen(name: str) -> bool:
    """Whether a name speaks of O₂."""
    return bool(_OXYGEN_NAME.search(name))


def _oxygen_column(columns: Sequence[Column], stated: str | None) -> str:
    numbers = [each.name for each in columns if each.kind == "number"]
    named = list(filter(is_oxygen, numbers))
    if stated in numbers or (stated is None and len(named) == 1):
        return stated or named[0]
    raise InvalidInputError(
        f"The file has no numbers under {quoted(stated)}." if stated else "The measured O₂ was not found.",
        "unclear_oxygen",
        Fix("oxygen", *named[:8], say="Name its column: {}."),
    )


def in_units(reading: ReadTable, wanted: str | None, known: Sequence[Column]) -> ReadTable:
    """Convert trace results to the unit of the earlier rows, or else to the one that is `wanted`."""
    earlier = {each.name: each.unit for each in known}
    traces = [each for each in reading.columns if each.unit and is_trace(each.unit)]
    if wanted and not traces:
        raise InvalidInputError(
            "No column is in fg, pg, ng or µg.", "unclear_unit", Fix("mass_unit", say="Leave out {}.")
        )
    factors: dict[str, float] = {}
    changed: dict[str, Column] = {}
    for column in traces:
        old = column.unit or ""
        unit = earlier.get(column.name) or (with_mass(old, wanted) if wanted else old)
        factor = mass_factor(old, unit)
        if factor is None and wanted:
            raise InvalidInputError(
                f"Column {quoted(column.name)} is in {old}, which cannot be converted to {unit}.",
                "unclear_unit",
                Fix("mass_unit", wanted.strip()[:2], say="To change only the mass, give {}."),
            )
        if factor and unit != old:
            name = column.name.replace(old, unit)
            name = column.name if any(each.name == name for each in reading.columns) else name
            factors[column.name], changed[column.name] = (
                factor,
                column.model_copy(update={"name": name, "unit": unit}),
            )
    if not changed:
        return reading

    def renamed(name: str) -> str:
        owner, mark, role = name.partition(COMPANION_MARK)
        return changed[owner].name + mark + role if owner in changed else name

    columns = tuple(changed.get(each.name, each) for each in reading.columns)
    note = f"Converted {listed(changed)} to {', '.join({str(each.unit): None for each in changed.values()})}."
    return reading.mapped(lambda frame: _times(frame, factors).rename(renamed), columns, note)


def _times(frame: pl.DataFrame, factors: Mapping[str, pl.Series | float]) -> pl.DataFrame:
    """Multiply some columns, and the limits of their bounds."""
    owners = {name: name.partition(COMPANION_MARK)[0] for name in frame.columns}
    return frame.with_columns(
        scaled(frame[name], factors[owner]) for name, owner in owners.items() if owner in factors
    )
