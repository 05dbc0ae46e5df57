"""The long layout, with a row for each tag and time, turned into a column for each tag."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.signals.masses import mass_factor
from softassay.tables.cells import vocabulary
from softassay.tables.cells.flags import check_in_log
from softassay.tables.cells.meaning import read_cell
from softassay.tables.columns import BOUND_ROLES, companion_name
from softassay.tables.formats.grid import BATCH_CELLS
from softassay.tables.layout.sources import MOST_LEVELS, ColumnSource, unique_names
from softassay.tables.layout.statuses import as_status, is_status, speaks_of_validity
from softassay.tables.options import ReadOptions, SizeLimits
from softassay.tables.repeats import check_told_apart
from softassay.wording import counted, listed, quoted

# Beside tag, time and value, historians write a handful of columns. A wider table is no list of readings.
_MOST_COLUMNS = 12
_FLAGS = re.compile("flags?", re.IGNORECASE)


@dataclass(frozen=True)
class Roles:
    """The columns of a long table. `others` have few texts, and may tell two readings of one tag apart."""

    tag: ColumnSource
    time: ColumnSource
    value: ColumnSource
    unit: ColumnSource | None
    others: list[ColumnSource]

    @property
    def sources(self) -> list[ColumnSource]:
        """The columns to read."""
        return [source for source in (self.tag, self.time, self.value, self.unit, *self.others) if source]


def find_roles(sources: list[ColumnSource], options: ReadOptions, notes: list[str]) -> Roles | None:
    """Return the roles if the names show a long table. If it is said to be one, the content can show them."""
    is_said = options.layout == "long"
    if not is_said and (options.layout or len(sources) > _MOST_COLUMNS):
        return None

    def named(pattern: re.Pattern[str]) -> ColumnSource | None:
        return next((source for source in others if pattern.fullmatch(source.name)), None)

    times = [source for source in sources if source.holds_times]
    others = [source for source in sources if not source.holds_times]
    tag, value, unit = map(named, (vocabulary.TAG_NAME, vocabulary.VALUE_NAME, vocabulary.UNIT_NAME))
    unit = None if unit and unit.is_place and not any(map(vocabulary.UNIT.fullmatch, unit.levels)) else unit
    if (vague := named(vocabulary.VAGUE_TAG_NAME)) and 2 * len(set(vague.sample)) <= len(vague.sample):
        tag = tag or vague
    statuses = list(filter(is_status, others))
    rest = [source for source in others if source not in (tag, value, unit, *statuses)]
    if not tag and value and times:
        tag = _telling_tags(rest, value, times[0])
        rest = [source for source in rest if source is not tag]
    if is_said:
        tag = tag or next((source for source in rest if not _holds_numbers(source)), None)
        value = value or next((source for source in rest if _holds_numbers(source)), None)
        rest = [source for source in rest if source not in (tag, value)]
        statuses = statuses or [source for source in rest[-1:] if not source.is_named]
        if not (tag and value and times):
            raise InvalidInputError("The long layout needs a tag, a time and a value. Name the columns so.")
    if not (tag and value and times):
        return None
    statuses = statuses or [
        each
        for each in rest
        if _has_few(each) and (speaks_of_validity(each) or (_FLAGS.fullmatch(each.name) and not each.kind))
    ]
    rest = [source for source in rest if source not in statuses]
    is_wide = sum(not time.rewrite for time in times) > 1 or any(_is_measured(each, value) for each in rest)
    if is_wide and not is_said:
        return None
    if value.flag and not speaks_of_validity(value.flag):
        check_in_log(value.flag.name, value.flag.sample)
    if unused := [*(each for each in rest if not each.is_place), *times[1:]]:
        notes.append(f"Left out {listed(each.name for each in unused)}: neither tag, time nor value.")
    return Roles(
        replace(tag, kind="category"),
        times[0],
        replace(value, kind="number", statuses=tuple(map(as_status, statuses))),
        unit and replace(unit, kind="category"),
        [replace(each, kind="category") for each in rest if _has_few(each) and each.sample != value.sample],
    )


def _telling_tags(others: list[ColumnSource], value: ColumnSource, time: ColumnSource) -> ColumnSource | None:
    """Return the text column, of whatever name, that tells apart a log's values of one time."""
    is_log = not value.name.casefold().startswith(("result", "conc"))
    times = list(zip(*(each.sample for each in time.inputs), strict=False))
    if not is_log or 1.5 * len(set(times)) > len(times):
        return None
    for each in others:
        is_label = not (each.kind or each.is_place or _holds_numbers(each) or speaks_of_validity(each))
        if is_label and len(set(zip(times, each.sample, strict=False))) == len(times) > len(set(each.sample)):
            return each
    return None


def _has_few(source: ColumnSource) -> bool:
    return 1 < len(source.levels) < MOST_LEVELS // 2


def _is_measured(source: ColumnSource, value: ColumnSource) -> bool:
    """Whether a further column holds measurements, which the long layout would lose."""
    is_bookkeeping = vocabulary.BOOKKEEPING_NAME.fullmatch(source.name) or vocabulary.PLACE_NAME.fullmatch(
        source.name
    )
    is_copy = source.name.casefold().endswith("value") and len(set(source.sample) & set(value.sample)) > 1
    return _holds_numbers(source) and not (is_bookkeeping or is_copy or source is value.limit)


def _holds_numbers(source: ColumnSource) -> bool:
    return 2 * sum(read_cell(text).sort in ("number", "status") for text in source.sample) > len(
        source.sample
    )


class Pivot:
    """The readings of a long table, in order of time."""

    def __init__(self, frame: pl.LazyFrame, roles: Roles, limits: SizeLimits) -> None:
        time, tag = pl.col(roles.time.name), pl.col(roles.tag.name)
        self._roles = roles
        self._frame = frame = frame.filter(tag.is_not_null() & time.is_not_null())
        tags = frame.select(tag.unique(maintain_order=True).head(limits.columns + 1)).collect().to_series()
        limits.check_shape(1, len(tags))
        self.notes: list[str] = []
        self._keys = {"time": roles.time.name} | self._places()
        self._names = unique_names([*self._keys.values(), *tags], self.notes)[len(self._keys) :]
        if alike := _lookalikes(self._names):
            self.notes.append(
                f"The tags {listed(alike)} differ only in letter case or the form of a letter, and are kept "
                "apart. If they are one tag, spell it one way."
            )
        units, factor = self._units()
        self.units = {
            name: units.get(each, roles.value.unit) for each, name in zip(tags, self._names, strict=True)
        }
        bounds = {role: companion_name(roles.value.name, role) for role in BOUND_ROLES.values()}
        self._bounds = {role: name for role, name in bounds.items() if name in frame.collect_schema()}
        numbers = {
            key: pl.col(name) * factor for key, name in {"value": roles.value.name, **self._bounds}.items()
        }
        code = tag.cast(pl.Enum(tags)).to_physical()
        keys = {key: pl.col(name) for key, name in self._keys.items()}
        readings = frame.select(**keys, tag=code, **numbers).collect(engine="streaming")
        self.count = readings.height
        self._readings = readings.sort(list(keys), maintain_order=True)
        row = pl.struct(list(keys)) if len(keys) > 1 else pl.col("time")
        self._rows = self._readings.select(row.rle_id()).to_series().to_numpy()
        limits.check_shape(int(self._rows[-1]) if self.count else 0, len(tags))
        self.notes.append(
            f"The layout is long: {counted(self.count, 'reading')} of {counted(len(tags), 'tag')} "
            "became a column for each tag. `layout=wide` keeps the rows as they are."
        )

    def frames(self) -> Iterator[pl.DataFrame]:
        """Yield the wide table in batches, with NaN where a row holds no reading of a tag."""
        step = max(1, BATCH_CELLS // len(self._names))
        edges = np.searchsorted(self._rows, np.arange(0, int(self._rows[-1]) + step + 1, step))
        repeats = 0
        for start, end in pairwise(edges):
            if start == end:
                continue
            readings = self._readings[start:end].with_columns(row=self._rows[start:end] - self._rows[start])
            times = (
                readings.filter(pl.col("row").is_first_distinct()).select(list(self._keys)).rename(self._keys)
            )
            readings = readings.unique(["row", "tag"], keep="last")
            repeats += end - start - readings.height
            # Values are finite, so infinity can stand for a gap until the columns are built.
            wide = self._spread(readings.with_columns(pl.col("value").fill_null(np.inf)), "value", len(times))
            wide = wide.select(*times, pl.all().replace(np.inf, None))
            for role in self._bounds:
                limits = self._spread(readings, role, len(times)).fill_nan(None)
                wide = wide.with_columns(
                    each.alias(companion_name(each.name, role)) for each in limits if each.count()
                )
            yield wide
        if repeats:
            keys = [*self._keys.values(), self._roles.tag.name]
            others = [each.name for each in self._roles.others if each.name not in keys]
            check_told_apart(self._frame, keys, [self._roles.value.name], others, "Readings of one tag")
            self.notes.append(
                f"Of readings with the same tag and time the last is kept; {repeats:,} gave way."
            )

    def _places(self) -> dict[str, str]:
        """Return the columns, such as Line, in which a tag has several values. Each then has its own rows."""
        places = {}
        for source in (each for each in self._roles.others if each.is_place):
            pairs = self._frame.select(self._roles.tag.name, source.name).drop_nulls().unique().collect()
            if pairs[self._roles.tag.name].is_duplicated().any():
                places[source.key] = source.name
            else:
                self.notes.append(f"Left out {quoted(source.name)}: each tag has only one.")
        return places

    def _spread(self, readings: pl.DataFrame, name: str, rows: int) -> pl.DataFrame:
        cells = np.full((len(self._names), rows), np.nan)
        cells[readings["tag"].to_numpy(), readings["row"].to_numpy()] = readings[name].to_numpy()
        return pl.DataFrame(dict(zip(self._names, cells, strict=True)))

    def _units(self) -> tuple[dict[str, str | None], pl.Expr]:
        """Return each tag's unit, and the factor that brings a row's value into it."""
        units: dict[str, str | None] = {}
        factor = pl.lit(1.0)
        if not self._roles.unit:
            return units, factor
        tag_name, name = self._roles.tag.name, self._roles.unit.name
        pairs = self._frame.select(tag_name, name).drop_nulls().unique(maintain_order=True).collect()
        for tag, unit in pairs.iter_rows():
            if (times := mass_factor(unit, units.setdefault(tag, unit))) is None:
                raise InvalidInputError(
                    f"The tag {quoted(tag)} comes in the units {listed([units[tag] or '', unit])}. "
                    "Convert it to one.",
                    "unclear_unit",
                    Fix("where", f"{name}={units[tag]}", f"{name}={unit}", say="Or read one at a time: {}."),
                )
            if times != 1:
                factor = (
                    pl.when((pl.col(tag_name) == tag) & (pl.col(name) == unit)).then(times).otherwise(factor)
                )
        return units, factor


def _lookalikes(names: list[str]) -> list[str]:
    plain = [unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names]
    counts = Counter(plain)
    return [name for name, key in zip(names, plain, strict=True) if counts[key] > 1]
