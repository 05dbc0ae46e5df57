"""The long layout, with a row for each tag and time, turned into a column for each tag."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from softassay.errors import InvalidInputError
from softassay.tables.cells import vocabulary
from softassay.tables.cells.flags import check_in_log
from softassay.tables.cells.meaning import read_cell
from softassay.tables.formats.grid import BATCH_CELLS
from softassay.tables.layout.sources import ColumnSource, unique_names
from softassay.tables.options import ReadOptions, SizeLimits
from softassay.wording import counted, listed, quoted

# Beside tag, time and value, historians write a handful of columns. A wider table is no list of readings.
_MOST_COLUMNS = 12


@dataclass(frozen=True)
class Roles:
    """The columns of a long table."""

    tag: ColumnSource | None  # an export of one tag has no such column
    time: ColumnSource
    value: ColumnSource
    quality: ColumnSource | None
    unit: ColumnSource | None

    @property
    def sources(self) -> list[ColumnSource]:
        """The columns to read."""
        return [source for source in (self.tag, self.time, self.value, self.quality, self.unit) if source]


def find_roles(sources: list[ColumnSource], options: ReadOptions) -> Roles | None:
    """Return the roles if the names show a long table. If it is said to be one, the content can show them."""
    if options.layout == "wide" or (len(sources) > _MOST_COLUMNS and not options.layout):
        return None

    def named(pattern: re.Pattern[str]) -> ColumnSource | None:
        return next((source for source in others if pattern.fullmatch(source.name)), None)

    times = [source for source in sources if source.holds_times]
    others = [source for source in sources if not source.holds_times]
    tag, value, quality = map(named, (vocabulary.TAG_NAME, vocabulary.VALUE_NAME, vocabulary.QUALITY_NAME))
    if (vague := named(vocabulary.VAGUE_TAG_NAME)) and 2 * len(set(vague.sample)) <= len(vague.sample):
        tag = tag or vague
    rest = [source for source in sources if source not in (tag, value, quality, *times)]
    if options.layout:
        tag = tag or next((source for source in rest if not _holds_numbers(source)), None)
        value = value or next((source for source in rest if _holds_numbers(source)), None)
        if not quality and not sources[-1].is_named and sources[-1] not in (tag, value, *times):
            quality = sources[-1]
        if not (tag and value and times):
            raise InvalidInputError("The long layout needs a tag, a time and a value. Name the columns so.")
    elif any(
        _holds_numbers(source) and not vocabulary.BOOKKEEPING_NAME.fullmatch(source.name) for source in rest
    ):
        return None
    # The status of a lab's result is a verdict on the plant, not on the reading.
    is_result = value and value.name.casefold() == "result"
    is_one_tag = quality and not rest and not is_result and quality.holds_qualities
    if not ((tag or is_one_tag) and value and times):
        return None
    if not options.layout and sum(not time.count for time in times) > 1:
        return None
    if value.flag and not value.flag.holds_qualities:
        check_in_log(value.flag.name, value.flag.sample)
    unit = named(vocabulary.UNIT_NAME)
    return Roles(
        tag and replace(tag, kind="category"),
        times[0],
        replace(value, kind="number"),
        quality and replace(quality, kind="category"),
        unit and replace(unit, kind="category"),
    )


def _holds_numbers(source: ColumnSource) -> bool:
    return 2 * sum(read_cell(text).sort in ("number", "status") for text in source.sample) > len(
        source.sample
    )


class Pivot:
    """The readings of a long table, in order of time."""

    def __init__(self, frame: pl.LazyFrame, roles: Roles, options: ReadOptions, limits: SizeLimits) -> None:
        time, value = pl.col(roles.time.name), pl.col(roles.value.name)
        tag = pl.col(roles.tag.name) if roles.tag else pl.repeat(roles.value.name, pl.len())
        self._time = roles.time.name
        frame = frame.filter(tag.is_not_null() & time.is_not_null())
        tags = frame.select(tag.unique(maintain_order=True).head(limits.columns + 1)).collect().to_series()
        limits.check_shape(1, len(tags))
        self.notes: list[str] = []
        self._names = unique_names([self._time, *tags], self.notes)[1:]
        if alike := _lookalikes(self._names):
            self.notes.append(
                f"The tags {listed(alike)} differ only in letter case or the form of a letter, and are kept "
                "apart. If they are one tag, spell it one way."
            )
        self.units = self._units(frame, roles, dict(zip(tags, self._names, strict=True)))
        if roles.quality:
            value = pl.when(self._is_good(frame, roles.quality.name, options)).then(value)
        code = tag.cast(pl.Enum(tags)).to_physical()
        readings = frame.select(time=time, tag=code, value=value).collect(engine="streaming")
        self.count = readings.height
        self._readings = readings.sort("time", maintain_order=True)
        self._rows = self._readings["time"].rle_id().to_numpy()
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
            times = readings["time"].unique(maintain_order=True).alias(self._time)
            readings = readings.unique(["row", "tag"], keep="last")
            repeats += end - start - readings.height
            cells = np.full((len(self._names), len(times)), np.nan)
            # Values are finite, so infinity can stand for a gap until the columns are built.
            cells[readings["tag"].to_numpy(), readings["row"].to_numpy()] = readings["value"].fill_null(
                np.inf
            )
            wide = pl.DataFrame(dict(zip(self._names, cells, strict=True)))
            yield wide.select(times, pl.all().replace(np.inf, None))
        if repeats:
            self.notes.append(
                f"Of readings with the same tag and time the last is kept; {repeats:,} gave way."
            )

    @staticmethod
    def _units(frame: pl.LazyFrame, roles: Roles, names: dict[str, str]) -> dict[str, str | None]:
        units: dict[str, str | None] = dict.fromkeys(names.values(), roles.value.unit)
        if roles.tag and roles.unit:
            pairs = (
                frame.select(roles.tag.name, roles.unit.name)
                .drop_nulls()
                .unique(maintain_order=True)
                .collect()
            )
            for (tag,), group in pairs.group_by(roles.tag.name):
                if group.height > 1:
                    raise InvalidInputError(
                        f"The tag {quoted(tag)} comes in the units {listed(group[roles.unit.name])}. "
                        "Convert it to one."
                    )
                units[names[tag]] = group[roles.unit.name][0]
        return units

    def _is_good(self, frame: pl.LazyFrame, name: str, options: ReadOptions) -> pl.Expr:
        counts = dict(frame.group_by(name).len().drop_nulls().sort(name).collect().iter_rows())
        stated = {code.strip().casefold() for text in options.good_quality for code in text.split(",")}
        good = [code for code in counts if code.casefold() in stated] if stated else _good(list(counts), name)
        bad = ", ".join(f"{count:,} × {quoted(code)}" for code, count in counts.items() if code not in good)
        self.notes.append(
            f"Good qualities: {listed(good) or 'none'}." + f" Read as gaps: {bad[:500]}." * bool(bad)
        )
        return pl.col(name).is_null() | pl.col(name).is_in(pl.Series(good, dtype=pl.String).implode())


def _lookalikes(names: list[str]) -> list[str]:
    plain = [unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names]
    counts = Counter(plain)
    return [name for name, key in zip(names, plain, strict=True) if counts[key] > 1]


def _good(qualities: list[str], name: str) -> list[str]:
    """Return the good ones among a file's qualities. Systems disagree on small codes, above all on 0."""
    codes = {text: code for text in qualities if (code := _code(text)) is not None}
    words = [text for text in qualities if text not in codes]
    good = [word for word in words if vocabulary.GOOD_QUALITY.fullmatch(word)]
    known = all(
        word in good or vocabulary.BAD_QUALITY.fullmatch(word) or read_cell(word).sort == "status"
        for word in words
    )
    if known and any(code >= 2**30 for code in codes.values()):  # OPC UA
        return good + [text for text, code in codes.items() if code < 2**30]
    if known and any(code & 0x80 for code in codes.values()):  # OPC DA, WinCC and Profibus
        return good + [text for text, code in codes.items() if code & 0x80]
    if known and (not codes or (len(codes) == 1 and not good)):
        return good + list(codes)
    raise InvalidInputError(
        f"Column {quoted(name)} holds the qualities {listed(qualities)}, and systems differ on which are "
        "good. Name each good one with `good_quality`."
    )


def _code(text: str) -> int | None:
    if re.fullmatch("0[xX][0-9a-fA-F]{1,8}", text):
        return int(text, 16)
    match = re.fullmatch(r"(-?[0-9]{1,10})([.,]0+)?", text)
    return int(match[1]) % 2**32 if match else None
