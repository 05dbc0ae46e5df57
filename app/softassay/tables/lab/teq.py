"""A lab's 17 congeners for each sample, summed to a toxic equivalent with its lower and upper bound."""

import re
from dataclasses import replace
from typing import get_args

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.signals.masses import mass_factor
from softassay.tables.cells import vocabulary
from softassay.tables.cells.congeners import CONGENERS, are_congeners, congener, factors
from softassay.tables.cells.flags import without_unit
from softassay.tables.cells.numbers import scaled
from softassay.tables.columns import BOUND_ROLES, COMPANION_MARK, companion_name
from softassay.tables.options import ReadOptions, Scheme, SizeLimits
from softassay.tables.storage.parts import write_part
from softassay.tables.storage.read_table import ReadTable
from softassay.wording import counted, listed, quoted

_BELOW, _ABOVE = BOUND_ROLES["<"], BOUND_ROLES[">"]
# Parts and sums of the TEQ, which a fit would take for inputs, and facts about one congener.
_ABOUT_RESULT = re.compile(
    r".*(cd[df]|te[fq]|pcb|dioxin|furan).*|(.*\W)?(cas|lo[dq]|[em]?dl|recovery|uncertainty)(\W.*)?"
    r"|sum(me)?|total",
    re.IGNORECASE,
)
Units = dict[str, str | None]


def with_teq(reading: ReadTable, analytes: str | None, options: ReadOptions, limits: SizeLimits) -> ReadTable:
    """Return a row for each sample. Congeners have a column each, or a row each that `analytes` names."""
    names = [column.name for column in reading.columns]
    if options.teq == "none" or not (options.teq or analytes or are_congeners(names)):
        return reading
    if options.teq is None:
        raise InvalidInputError(
            "The file holds dioxin congeners, whose sum depends on the scheme of toxic equivalents.",
            "no_scheme",
            Fix("teq", *get_args(Scheme), say="Give the one that your permit names: {}."),
            Fix("teq", "none", say="Or give {} to keep them as they are."),
        )
    limits.check_shape(reading.rows, len(names), held=True)
    frame = reading.table().stored.collect()
    units = {column.name: column.unit for column in reading.columns}
    if analytes:
        frame, units = _side_by_side(frame, units, analytes)
    sums, unit = _sums(frame, units, options.teq)
    kept = [name for name in units if not (congener(name) or _ABOUT_RESULT.fullmatch(name))]
    others = [each for each in frame if each.name.partition(COMPANION_MARK)[0] in kept]
    part = write_part(pl.DataFrame([*others, *sums]), reading.parts[0].path.parent)
    columns = tuple(
        each.model_copy(update={"unit": units.get(each.name) if each.name in kept else unit})
        for each in part.columns
    )
    notes = [
        f"Summed the 17 congeners of {counted(part.rows, 'sample')} under {options.teq}. One below its limit "
        "counts as 0 in 'teq_lower', as half the limit in 'teq', and as the limit in 'teq_upper'."
    ]
    gone = dict.fromkeys([*units, *names]).keys() - {*kept, analytes}
    if gone := {name for name in gone if not congener(name)}:
        notes.append(f"Left out, with the congeners: {listed(sorted(filter(None, gone)))}.")
    said = [note for note in reading.notes if not note.startswith(("Kept", "Read as text"))]
    conventions = reading.conventions.model_copy(update={"teq": options.teq, "censored": "half"})
    return replace(reading, parts=[part], columns=columns, notes=said + notes, conventions=conventions)


def _sums(frame: pl.DataFrame, units: Units, scheme: Scheme) -> tuple[list[pl.Series], str | None]:
    """Return the bounds and the TEQ, which is itself a bound if nothing was detected, and their unit."""
    names = _congener_columns(frame, units)
    unit = next(filter(None, (units[name] for name in names.values())), None)
    if unit and "teq" in unit.casefold():
        raise InvalidInputError(
            f"The congeners are in {unit}, so they are weighted already. Use their concentrations.",
            "unclear_unit",
            Fix("teq", "none", say="Or give {} to keep the columns as they are."),
        )
    lower = upper = pl.Series([0.0])
    for each, weight in factors(scheme).items():
        name = names[each]
        weight *= _factor(name, units[name], unit)
        limit = frame.get_column(
            companion_name(name, _BELOW), default=pl.repeat(None, frame.height, dtype=pl.Float64, eager=True)
        )
        lower = lower + weight * frame[name].set(limit.is_not_null(), 0.0)
        upper = upper + weight * limit.fill_null(frame[name])
    bounds = {"teq_lower": lower, "teq_upper": upper, "teq": (lower + upper) / 2}
    if (undetected := ((lower == 0) & (upper > 0)).fill_null(False)).any():
        bounds[companion_name("teq", _BELOW)] = upper.set(~undetected, None)
    return [scaled(cells, 1.0).alias(name) for name, cells in bounds.items()], unit


def _factor(name: str, unit: str | None, wanted: str | None) -> float:
    if (factor := mass_factor(unit or wanted, wanted)) is None:
        raise InvalidInputError(
            f"{quoted(name)} is in {unit}, but others in {wanted}. Convert it.", "unclear_unit"
        )
    return factor


def _congener_columns(frame: pl.DataFrame, units: Units) -> dict[str, str]:
    """Return each congener's column, once every sample is known to have all of them or none."""
    names: dict[str, str] = {}
    for name in units:
        if (each := congener(name)) and names.setdefault(each, name) != name:
            raise InvalidInputError(
                f"Both {listed([names[each], name])} are {each}. Remove one.", "bad_congener"
            )
    if not names:
        raise InvalidInputError("The file holds no congeners.", "bad_congener", Fix("teq", "none"))
    if absent := [each for each in CONGENERS if each not in names]:
        raise InvalidInputError(
            f"The TEQ needs all 17 congeners. Missing: {listed(absent, 17)}.", "bad_congener"
        )
    # A sample without any result is still at the lab.
    is_reported = frame.select(
        pl.any_horizontal(frame[name].is_not_null() for name in names.values())
    ).to_series()
    for each, name in names.items():
        cells = frame[name].cast(pl.Float64, strict=False)
        is_above = frame.get_column(
            companion_name(name, _ABOVE), default=cells.clear(frame.height)
        ).is_not_null()
        for at in (
            ((cells.is_null() & is_reported) | (cells < 0).fill_null(False) | is_above).arg_true().head(1)
        ):
            raise InvalidInputError(
                f"{_sample(frame, at)} has no usable result for {each}. Write one below its limit as <0.002.",
                "bad_congener",
            )
    return names


def _sample(frame: pl.DataFrame, row: int) -> str:
    name = next((name for name in frame.columns if vocabulary.SAMPLE_NAME.fullmatch(name)), None)
    return f"Sample {quoted(str(frame[name][row]).removesuffix('.0')) if name else row + 1}"


def _side_by_side(frame: pl.DataFrame, units: Units, analytes: str) -> tuple[pl.DataFrame, Units]:
    """Turn a row for each sample and analyte into a row for each sample."""
    unit_name = next(filter(vocabulary.UNIT_NAME.fullmatch, units), None)
    numbers = [name for name in units if frame[name].dtype.is_numeric() and not _ABOUT_RESULT.fullmatch(name)]
    results = [name for name in numbers if vocabulary.VALUE_NAME.fullmatch(without_unit(name))] or [
        name for name in numbers if frame[name].n_unique() > frame.height / len(CONGENERS)
    ]
    if len(results) != 1:
        raise InvalidInputError(
            "The file does not show which column holds the results. Name it Result.", "unclear_layout"
        )
    [value] = results
    frame = frame.filter(frame[analytes].is_not_null())
    frame = frame.with_columns(pl.Series(analytes, [congener(name) or name for name in frame[analytes]]))
    others = [
        name
        for name in units
        if name not in (analytes, value, unit_name) and not _ABOUT_RESULT.fullmatch(name)
    ]
    samples = _sample_numbers(frame, others, analytes)
    groups = frame.select(others).with_columns(samples).group_by(samples.name, maintain_order=True)
    varies = groups.agg(pl.all().drop_nulls().n_unique() > 1)
    wide = groups.agg(pl.all().drop_nulls().first())
    wide_units = {name: units[name] for name in others if not varies[name].any()}
    columns = wide.select(list(wide_units)).get_columns()
    own = [name for name in frame.columns if name.partition(COMPANION_MARK)[0] == value]
    for (name,), rows in frame.with_columns(samples).group_by(analytes, maintain_order=True):
        if name in wide_units:
            continue
        found = rows[unit_name].to_list() if unit_name else [None] * rows.height
        unit = wide_units[name] = next(filter(None, found), units[value])
        factor = pl.Series([_factor(name, each, unit) for each in found])
        for each in own:
            empty = pl.repeat(None, wide.height, dtype=pl.Float64, eager=True).alias(
                name + each[len(value) :]
            )
            columns.append(empty.scatter(rows[samples.name], scaled(rows[each], factor)))
    return pl.DataFrame(columns), wide_units


def _sample_numbers(frame: pl.DataFrame, others: list[str], analytes: str) -> pl.Series:
    """Number the samples by the fewest columns that leave each analyte once in each."""
    ids = list(filter(vocabulary.SAMPLE_NAME.fullmatch, others))
    times = [name for name in others if frame[name].dtype.is_temporal()]
    labels = [
        name for name in others if frame[name].dtype == pl.String or vocabulary.PLACE_NAME.fullmatch(name)
    ]
    for keys in (ids or times, ids + times, ids + times + labels):
        # A report may name the sample only in its first row.
        rows = (
            frame.select(list(dict.fromkeys(keys))).fill_null(strategy="forward").rows()
            or [()] * frame.height
        )
        numbers = {key: at for at, key in enumerate(dict.fromkeys(rows))}
        samples = pl.Series(COMPANION_MARK, [numbers[key] for key in rows])
        repeated = pl.DataFrame([samples, frame[analytes]]).is_duplicated()
        if not repeated.any():
            return samples
    raise InvalidInputError(
        f"{quoted(frame[analytes].filter(repeated)[0])} stands twice in one sample. Add a column Sample that "
        "tells them apart, or remove one.",
        "bad_congener",
    )
