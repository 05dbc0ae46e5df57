"""Which of a file's columns become the table's, under which names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import polars as pl

from softassay.errors import InvalidInputError
from softassay.tables.cells import flags, vocabulary
from softassay.tables.cells.meaning import read_cell
from softassay.tables.cells.time_formats import time_format
from softassay.tables.columns import COMPANION_MARK, Kind
from softassay.tables.formats.grid import Batches, Grid
from softassay.tables.layout.header import Header
from softassay.tables.options import ReadOptions, as_text
from softassay.wording import listed, quoted

_MIDNIGHT = r"[ T](00?:00(:00(\.0+)?)?|12:00(:00(\.0+)?)? ?[Aa][Mm])$"
_PERIOD = re.compile(r"(.* )?[0-9]{1,2}:[0-9]{2} ?- ?[0-9]{1,2}:[0-9]{2}")


@dataclass(frozen=True)
class Count:
    """A way to write a time as one number, and the range in which a number is taken for it."""

    description: str
    low: float
    high: float
    milliseconds: float = 0
    at_1970: float = 0

    def written(self, cell: pl.Expr) -> pl.Expr:
        """Rewrite the cells in range as ISO 8601."""
        number = cell.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        number = pl.when(number.is_between(self.low, self.high)).then(number)
        if not self.milliseconds:
            digits = number.cast(pl.Int64).cast(pl.String).str.pad_end(14, "0")
            text = digits.str.replace("^(....)(..)(..)(..)(..)(..)$", "$1-$2-$3 $4:$5:$6")
            return pl.coalesce(text, cell)
        time = ((number - self.at_1970) * self.milliseconds).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        # A count of days is seldom written to better than a second. The Unix epoch is in UTC.
        text = time.dt.round("1s").dt.to_string() if self.at_1970 else time.dt.to_string() + "Z"
        return pl.coalesce(text, cell)


# Each range runs from 1990 to about 2050.
_COUNTS = (
    Count("spreadsheet day numbers", 32874, 55000, 86_400_000, 25569),
    Count("dates without separators", 1990_0101, 2050_1231),
    Count("times without separators", 1990_0101_0000, 2050_1231_2400),
    Count("times without separators", 1990_0101_000000, 2050_1231_240000),
    Count("Unix seconds", 6.3e8, 2.6e9, 1000),
    Count("Unix milliseconds", 6.3e11, 2.6e12, 1),
)


@dataclass(frozen=True)
class ColumnSource:
    """Where a column of the table comes from. A time of day takes its day from the column `date`."""

    index: int
    name: str
    unit: str | None
    sample: list[str]
    is_named: bool
    kind: Kind | None = None
    count: Count | None = None
    date: "ColumnSource | None" = None
    quality: "ColumnSource | None" = None
    flag: "ColumnSource | None" = None

    @property
    def key(self) -> str:
        """The column's name in a batch."""
        return str(self.index)

    @property
    def holds_times(self) -> bool:
        """Whether the first rows show it to be a time column."""
        return bool(self.count or self.date) or self.mostly("time")

    @property
    def holds_qualities(self) -> bool:
        """Whether the first rows plainly call a reading good."""
        return any(text == "192" or vocabulary.GOOD_QUALITY.fullmatch(text) for text in self.sample)

    def mostly(self, sort: str) -> bool:
        """Whether nine in ten of the first cells that say anything are of this sort."""
        return bool(self._sorts) and self._sorts.count(sort) >= 0.9 * len(self._sorts)

    @cached_property
    def _sorts(self) -> list[str]:
        sorts = (cell.sort for cell in map(read_cell, self.sample) if cell.sort not in ("status", "word"))
        return list(islice(sorts, 20))


@dataclass(frozen=True)
class FileLayout:
    """The table's columns, and how many fields a row of the file may have."""

    header: Header
    sources: list[ColumnSource]
    width: int
    batches: Batches
    notes: list[str] = field(default_factory=list)


def find_layout(grid: Grid, header: Header, options: ReadOptions) -> FileLayout:
    """Name the columns, read counts as times, join dates with times of day, and apply the user's kinds."""
    notes = list(header.notes)
    width = _width(grid, header)
    given = [_tidy(name) for name in header.names[:width]]
    names = unique_names(given, notes)
    batches = Batches(grid, header.first_line, width)
    sources = []
    for index, name in enumerate(names):
        sample = [row.cells[index] for row in header.data if index < len(row.cells) and row.cells[index]]
        sample += _late_flag(name, sample, batches.first[str(index)])
        unit = header.units[index] or _unit_in(name)
        sources.append(ColumnSource(index, name, unit, sample, bool(given[index]), _kind(name, options)))
    if unknown := [name for name in (*options.number, *options.category, *options.time) if name not in names]:
        raise InvalidInputError(
            f"The file has no column {listed(unknown)}. Its columns are {listed(names, 30)}."
        )
    if any(given) and not given[0] and len(sources) > 1 and _counts_rows(sources[0].sample):
        notes.append("Left out the first column, which has no name and numbers the rows.")
        del sources[0]
    sources = _joined([_with_count(source, notes) for source in sources], notes)
    for source in sources:
        _check_not_period(source)
    sources = _with_flags(sources, [row.cells for row in header.data], notes)
    if not options.layout and any(source.holds_times for source in sources):
        sources = _with_qualities(sources, notes)
    return FileLayout(header, sources, width, batches, notes)


def _late_flag(name: str, sample: list[str], cells: pl.Series) -> list[str]:
    """Return a `<` that a column shows only below the rows of its sample."""
    if any(read_cell(text).is_value for text in sample) or flags.holds_flags(name, sample):
        return []
    texts = cells.drop_nulls().unique(maintain_order=True).str.strip_chars()
    if any(read_cell(text).is_value for text in texts.head(20)):
        return []
    return texts.filter(flags.bounds(name, texts).is_not_null()).head(1).to_list()


def _width(grid: Grid, header: Header) -> int:
    """Count the fields. A separator that ends the header makes no column, unless rows fill it in step."""
    width = len(header.names)
    fits = all(len(row.cells) <= width for row in header.data)
    while width > 1 and not header.names[width - 1] and not grid.typed:
        if (fits or not header.rows) and any(any(row.cells[width - 1 : width]) for row in header.data):
            break
        width -= 1
    return width if header.rows or width == len(header.names) else len(header.names)


def _tidy(name: str) -> str:
    """Remove padding, line breaks and invisible characters, and the guard that our own downloads add."""
    name = re.sub(r"^'(?=[-+=@])", "", re.sub(r"\s*[\r\n\t]\s*", " ", name))
    visible = "".join(character for character in name if unicodedata.category(character) not in ("Cc", "Cf"))
    return unicodedata.normalize("NFC", visible).replace("\xa0", " ").strip()


def unique_names(given: list[str], notes: list[str]) -> list[str]:
    """Return a distinct name for each column, and note those that had to change."""
    taken, names, renamed = set(given), dict[str, None](), []
    copies: dict[str, int] = {}
    for index, name in enumerate(given, 1):
        # polars would take these for patterns.
        usable = f"({name})" if name == "*" or (name.startswith("^") and name.endswith("$")) else name
        usable = usable.replace(COMPANION_MARK, " ")
        stem = new = usable or f"column_{index}"
        while new in names or (new != name and new in taken):
            copies[stem] = copies.get(stem, 1) + 1
            new = f"{stem}_{copies[stem]}"
        names[new] = None
        if name and new != name:
            renamed.append(new)
    if renamed:
        notes.append(f"Repeated or reserved names became {listed(renamed)}.")
    return list(names)


def _unit_in(name: str) -> str | None:
    match = re.search(r"\[([^][]+)\]$|\(([^()]+)\)$", name)
    inner = match and (match[1] or match[2]).strip()
    return inner if inner and len(inner) > (inner != "%") and vocabulary.UNIT.fullmatch(inner) else None


def _kind(name: str, options: ReadOptions) -> Kind | None:
    kinds: Iterable[Kind] = ("number", "category", "time")
    return next((kind for kind in kinds if name in getattr(options, kind)), None)


def _counts_rows(sample: list[str]) -> bool:
    return len(sample) > 1 and any(sample == [str(n + first) for n in range(len(sample))] for first in (0, 1))


def _with_count(source: ColumnSource, notes: list[str]) -> ColumnSource:
    is_time = vocabulary.TIME_NAME.fullmatch(source.name) and not vocabulary.DURATION_NAME.fullmatch(
        source.name
    )
    if source.kind != "time" and (source.kind or source.unit or not is_time):
        return source
    cells = [read_cell(text) for text in source.sample]
    numbers = [cell.value(",") or 0 for cell in cells if cell.sort == "number"]
    for count in _COUNTS:
        if numbers and count.low <= min(numbers) and max(numbers) <= count.high:
            notes.append(f"Column {quoted(source.name)} holds {count.description}, read as times.")
            return replace(source, count=count)
    return source


def _is_date(source: ColumnSource) -> bool:
    if source.kind or source.count:
        return not source.kind and all(text.isdigit() and len(text) <= 8 for text in source.sample)
    if not source.mostly("time"):
        return False
    forms = [time_format(re.sub(_MIDNIGHT, "", text)) for text in source.sample]
    return not any(form and form.has_clock for form in forms)


def _joined(sources: list[ColumnSource], notes: list[str]) -> list[ColumnSource]:
    """Give each time of day the nearest date before it, else the one after it."""
    dates = [source for source in sources if _is_date(source)]
    joined: list[ColumnSource] = []
    for source in sources:
        if dates and not source.kind and source.mostly("clock"):
            date = min(dates, key=lambda date: (date.index > source.index, abs(date.index - source.index)))
            belongs = abs(date.index - source.index) == 1 or vocabulary.CLOCK_NAME.fullmatch(source.name)
            if belongs and not vocabulary.DURATION_NAME.fullmatch(source.name):
                source = replace(source, date=date, unit=None)
                notes.append(f"Joined the date in {quoted(date.name)} to the time in {quoted(source.name)}.")
        if joined and _ends_period(joined[-1], source):
            source = replace(source, date=joined[-1], unit=None)
            notes.append(f"The times in {quoted(source.name)} follow those in {quoted(joined[-1].name)}.")
        if dates and source.sample and not (source.kind or source.holds_times):
            _check_not_time_of_day(source)
        joined.append(source)
    used = {source.date.index for source in joined if source.date and source.date in dates}
    return [source for source in joined if source.index not in used]


def _ends_period(start: ColumnSource, end: ColumnSource) -> bool:
    """Whether a time of day such as 14:00 closes a period that starts at 2025-03-14 08:00."""
    if end.kind or end.date or not vocabulary.END_NAME.fullmatch(end.name) or not end.mostly("clock"):
        return False
    return start.mostly("time") and not any(form and form.has_zone for form in map(time_format, start.sample))


def _check_not_time_of_day(source: ColumnSource) -> None:
    """Beside a date, an unread time of day would move every row to midnight."""
    if vocabulary.TIME_OF_DAY_NAME.fullmatch(source.name) and not source.unit:
        raise InvalidInputError(
            f"Column {quoted(source.name)} holds {listed(source.sample, 2)}, which cannot be joined to the "
            f"date. Write times as 08:30, or give `number={source.name}` or `category={source.name}`."
        )


def _check_not_period(source: ColumnSource) -> None:
    """08:00-14:00 would pass for a time with an offset from UTC."""
    period = next(filter(_PERIOD.fullmatch, source.sample), None)
    if period and not source.kind and source.holds_times:
        raise InvalidInputError(
            f"Column {quoted(source.name)} holds {quoted(period)}, which may be a period or a time with an "
            "offset from UTC. Put a start and an end in columns of their own, or write an offset as "
            "2025-03-14T08:00-05:00.",
            "unclear_time",
            as_text(source.name),
        )


def _with_flags(
    sources: list[ColumnSource], rows: Sequence[Sequence[str]], notes: list[str]
) -> list[ColumnSource]:
    """Attach a column of `<` and `>` to the results that it qualifies."""
    found = [each for each in sources if not each.kind and flags.holds_flags(each.name, each.sample)]
    if not found:
        return sources
    others = [each for each in sources if not (each in found or each.holds_times or each.kind == "category")]
    names = {each.index: each.name for each in others}
    numbers = [each.index for each in others if each.mostly("number")]
    owners: dict[int, ColumnSource] = {}
    for flag in found:
        if flags.compare_with_limit(flag.name, flag.sample, len(rows), names):
            continue
        repeats = flags.repeated_in(flag.name, flag.index, rows)
        index = flags.owner(flag.name, names, numbers, repeats, None if flag.is_named else flag.index + 1)
        if owners.setdefault(index, flag) is not flag:
            raise flags.unclear(flag.name, [names[number] for number in numbers])
        notes.append(f"Joined the < and > in {quoted(flag.name)} to the results in {quoted(names[index])}.")
    used = {flag.index for flag in owners.values() if not flag.holds_qualities}
    return [replace(each, flag=owners.get(each.index)) for each in sources if each.index not in used]


def _with_qualities(sources: list[ColumnSource], notes: list[str]) -> list[ColumnSource]:
    """Attach a column such as `T quality` to the tag `T` or `T value`."""
    tags = {re.sub("(?i)[ _./:-]*value$", "", source.name): source for source in sources}
    qualities = {}
    for source in sources:
        named = vocabulary.TAG_QUALITY_NAME.fullmatch(source.name)
        tag = tags.get(named["tag"]) if named and not source.kind else None
        if tag and not tag.holds_times and source.holds_qualities:
            qualities[tag.index] = source
    if qualities:
        notes.append(
            f"Left out {listed(source.name for source in qualities.values())}: a reading of bad quality "
            "there is a gap. `layout=wide` keeps the columns as they are."
        )
    used = {source.index for source in qualities.values()}
    return [replace(each, quality=qualities.get(each.index)) for each in sources if each.index not in used]
