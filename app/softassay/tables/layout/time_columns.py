"""Find the columns of times: counts, dates with their times of day, local words for noon, and zones."""

import re
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells import vocabulary
from softassay.tables.cells.meaning import read_cell
from softassay.tables.cells.time_formats import SHORT_DATE, ZONE, time_format
from softassay.tables.formats.grid import Grid
from softassay.tables.layout.sources import ColumnSource, Rewrite
from softassay.tables.options import ReadOptions, as_text
from softassay.wording import listed, quoted

_MIDNIGHT = r"[ T](00?:00(:00(\.0+)?)?|12:00(:00(\.0+)?)? ?[Aa][Mm])$"
_ISO_DATE = r"^([0-9]{4})-([0-9]{2})-([0-9]{2})"
_DOTTED = r"(^|[ T])([0-9]{1,2})[.h]([0-5][0-9])"
# A word before or after a time of day, such as odp. or 下午.
_HALF_DAY = re.compile(r"(?:^| )([^\W\d]+) ?\d\d?:[\d:]+$|\d:[\d:]+ ?([^\W\d](?:[^\W\d]|[. ])*)$")
_DAYS_1900_TO_1904 = 1462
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


def with_times(
    sources: list[ColumnSource], grid: Grid, options: ReadOptions, notes: list[str]
) -> list[ColumnSource]:
    """Return the columns, with each time in one column and in a form that can be parsed."""
    sources = [_readable(source, grid, options, notes) for source in sources]
    sources = _joined(_with_noon_column(sources, notes), notes)
    for source in sources:
        _check_not_period(source)
    return sources


def _readable(source: ColumnSource, grid: Grid, options: ReadOptions, notes: list[str]) -> ColumnSource:
    if source.kind not in (None, "time") or not source.sample:
        return source
    if source.mostly("number"):
        return _with_count(source, grid, notes)
    if source.mostly("time"):
        return _unswapped(source, options.swapped_dates, notes)
    if not source.mostly("garbled"):
        return source
    if (dotted := source.rewritten(_undotted)).mostly("time"):
        return dotted
    return _with_half_days(source, options)


def _with_count(source: ColumnSource, grid: Grid, notes: list[str]) -> ColumnSource:
    is_time = vocabulary.TIME_NAME.fullmatch(source.name) and not vocabulary.DURATION_NAME.fullmatch(
        source.name
    )
    if not source.kind and (not is_time or (source.unit or "utc").lower() != "utc"):
        return source
    cells = [read_cell(text) for text in source.sample]
    numbers = [cell.value(",") or 0 for cell in cells if cell.sort == "number"]
    for count in _COUNTS:
        if count.low <= min(numbers) and max(numbers) <= count.high:
            if count.at_1970 and grid.counts_from_1904:
                count = replace(count, at_1970=count.at_1970 - _DAYS_1900_TO_1904)
            notes.append(f"Column {quoted(source.name)} holds {count.description}, read as times.")
            return source.rewritten(count.written)
    return source


def _unswapped(source: ColumnSource, swapped: bool | None, notes: list[str]) -> ColumnSource:
    """A spreadsheet that expects the month first makes April 3 of 04/03, and leaves 18/03 as text."""
    if swapped:
        notes.append(f"Swapped day and month back in the spreadsheet's own dates in {quoted(source.name)}.")
        early = _ISO_DATE.replace("-([0-9]{2})-([0-9]{2})", "-([0-9]{2})-(0[1-9]|1[0-2])")
        return source.rewritten(lambda cell: cell.str.replace(early, "$1-$3-$2"))
    dates = source.cells.str.head(10).unique(maintain_order=True).drop_nulls()
    taken = [match for text in dates if (match := re.match(_ISO_DATE, text))]
    left = [match[0] for text in dates if (match := re.match(SHORT_DATE, text))]
    if (
        swapped is None
        and left
        and all(max(map(int, re.split("[-/.]", text)[:2])) > 12 for text in left)
        and all(int(match[3]) <= 12 for match in taken)
        and (doubtful := [match[0] for match in taken if match[2] != match[3]])
    ):
        raise InvalidInputError(
            f"Column {quoted(source.name)} holds {quoted(left[0])} as text, and dates only up to the 12th "
            f"of a month, such as {doubtful[0]}. A spreadsheet may have swapped their day and month.",
            "unclear_time",
            Fix("swapped_dates", "true", say="Give {} to swap them back."),
            Fix("swapped_dates", "false", say="If they are right, give {}."),
        )
    return source


def _with_half_days(source: ColumnSource, options: ReadOptions) -> ColumnSource:
    """Put AM and PM in place of a language's own words for them."""
    found = [_HALF_DAY.search(text) for text in source.sample]
    if not all(found) or vocabulary.DURATION_NAME.fullmatch(source.name):
        return source
    texts = (
        source.cells.drop_nulls().str.replace_all("[0-9]", "0").str.strip_chars().unique(maintain_order=True)
    )
    words = list(dict.fromkeys(match[1] or match[2] for match in map(_HALF_DAY.search, texts) if match))
    plain = {re.sub(r"\W", "", word).lower(): word for word in words}
    am, pm = options.am or plain.get("am"), options.pm or plain.get("pm")
    halves = {word: "AM" if word == am or (pm and word != pm) else "PM" for word in words}
    zone = ", ".join(words) if all(ZONE.search(f"({word})") for word in words) and not (am or pm) else None
    halves = dict.fromkeys(words, "") if zone or set(plain) <= {"h", "uhr", "hrs"} else halves
    read = replace(source.rewritten(partial(_in_english, halves=halves)), zone=zone)
    if len(words) > 2 or not (read.mostly("time") or read.mostly("clock")):
        return source
    is_answered = {am, pm} & set(words) or (len(words) == 1 and (am or pm)) or not any(halves.values())
    if is_answered:
        return read
    raise InvalidInputError(
        f"Column {quoted(source.name)} holds times such as {quoted(source.sample[0])}, with a word that "
        "is not known.",
        "unclear_time",
        Fix("pm", *words, say="Name the word for after noon: {}."),
        Fix("am", say="If all are before noon, give {}."),
    )


def _in_english(cell: pl.Expr, halves: dict[str, str]) -> pl.Expr:
    for word, half in halves.items():
        bare = cell.str.replace(f" ?{pl.escape_regex(word)}", "").str.strip_chars()
        cell = pl.when(cell.str.contains(word, literal=True)).then(bare + f" {half}".rstrip()).otherwise(cell)
    return cell


def _with_noon_column(sources: list[ColumnSource], notes: list[str]) -> list[ColumnSource]:
    """Join a column of AM and PM to the twelve-hour times before it."""
    for time, half in pairwise(sources):
        is_half = half.sample and not half.kind and {text.upper() for text in half.sample} <= {"AM", "PM"}
        if is_half and not time.rewrite and not time.cells.str.contains("(^|[ T])(00?|1[3-9]|2.):").any():
            joined = replace(time, rewrite=partial(_followed_by, key=half.key))
            if time.mostly("clock") or (time.mostly("time") and time.sample[0][-3:-2] == ":"):
                notes.append(f"Joined the AM and PM in {quoted(half.name)} to {quoted(time.name)}.")
                return [joined if each is time else each for each in sources if each is not half]
    return sources


def _followed_by(cell: pl.Expr, key: str) -> pl.Expr:
    return cell.str.strip_chars() + " " + pl.col(key).str.strip_chars()


def _from_share_of_day(cell: pl.Expr) -> pl.Expr:
    share = cell.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return ((share * 86_400).round() * 1000).cast(pl.Int64).cast(pl.Datetime("ms")).dt.to_string("%T")


def _undotted(cell: pl.Expr) -> pl.Expr:
    with_seconds = cell.str.strip_chars().str.replace(rf"{_DOTTED}\.([0-5][0-9])$", "$1$2:$3:$4")
    return with_seconds.str.replace(f"{_DOTTED}$", "$1$2:$3")


def _unpacked(cell: pl.Expr, digits: int) -> pl.Expr:
    padded = cell.str.strip_chars().str.zfill(digits).str.replace(r"^(\d\d)(\d\d)(\d\d)?$", "$1:$2:$3")
    return pl.when(cell.str.contains(r"^\s*\d+\s*$")).then(padded.str.strip_suffix(":")).otherwise(cell)


def _from_hours(cell: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars().str.replace(r"^(\d\d?)(\.0+)?$", "$1:00")


def _as_clock(source: ColumnSource) -> ColumnSource:
    """Beside a date, read 8, 0830 or 08.30 as a time of day. Unread, it would put every row at midnight."""
    is_hour = vocabulary.HOUR_NAME.fullmatch(source.name)
    is_named = is_hour or (vocabulary.TIME_OF_DAY_NAME.fullmatch(source.name) and not source.unit)
    texts = [text for text in source.sample if read_cell(text).sort != "status"]
    if not texts or source.mostly("clock") or not (source.kind == "time" or (is_named and not source.kind)):
        return source

    def all_are(pattern: str) -> bool:
        return all(re.fullmatch(pattern, text) for text in texts)

    rewrite: Rewrite | None = None
    if all_are(r"[012]?\d[.h][0-5]\d(\.[0-5]\d)?"):
        # 8.30 could also be a decimal hour.
        rewrite, is_sure = _undotted, not all_are(r"[1-9]\d?\.\d\d|0\.\d\d")
    elif source.holds_times:
        return source
    elif all_are(r"([01]?\d|2[0-4])(\.0+)?"):
        rewrite, is_sure = _from_hours, bool(is_hour)
    elif all_are(r"0([.,]\d+)?"):
        rewrite, is_sure = _from_share_of_day, False
    elif all_are(r"\d{1,6}"):
        digits = 4 if max(map(len, source.levels)) <= 4 else 6
        rewrite, is_sure = (
            partial(_unpacked, digits=digits),
            all_are(rf"[012]\d([0-5]\d){{{digits // 2 - 1}}}"),
        )
    if rewrite and (is_sure or source.kind):
        return source.rewritten(rewrite)
    raise _unjoined(source, can_join=rewrite is not None)


def _unjoined(source: ColumnSource, can_join: bool) -> InvalidInputError:
    as_time = [Fix("time", source.name, say="If these are times of day, give {}.")] if can_join else []
    return InvalidInputError(
        f"Column {quoted(source.name)} holds {listed(source.sample, 2)}, which cannot be joined to the date "
        "with certainty." + ("" if can_join else " Write times of day as 08:30."),
        "unclear_time",
        *as_time,
        Fix("number" if source.mostly("number") else "category", source.name, say="If not, give {}."),
    )


def _is_date(source: ColumnSource) -> bool:
    if source.kind not in (None, "time") or not source.mostly("time"):
        return False
    forms = [time_format(re.sub(_MIDNIGHT, "", text)) for text in source.sample]
    return not any(form and form.has_clock for form in forms)


def holds_only_dates(source: ColumnSource, grid: Grid) -> bool:
    """Whether the file gives no time of day. A workbook's date comes with a midnight that nobody wrote."""
    return not source.date and _is_date(source) and (grid.place == "row" or ":" not in "".join(source.sample))


def _joined(sources: list[ColumnSource], notes: list[str]) -> list[ColumnSource]:
    """Give each time of day the nearest date before it, else the one after it."""
    dates = [source for source in sources if _is_date(source)]
    # 08.10.00 passes for a date.
    dates = [each for each in dates if not vocabulary.TIME_OF_DAY_NAME.fullmatch(each.name)] or dates
    minutes = {each.index - 1: each for each in sources if _holds_minutes(each)}
    joined: list[ColumnSource] = []
    used = set()
    for source in sources:
        if dates and source not in dates:
            source = _as_clock(source)
        if dates and source.kind in (None, "time") and source.mostly("clock"):
            date = min(dates, key=lambda date: (date.index > source.index, abs(date.index - source.index)))
            belongs = abs(date.index - source.index) == 1 or vocabulary.CLOCK_NAME.fullmatch(source.name)
            is_duration = vocabulary.DURATION_NAME.fullmatch(source.name)
            if source.kind or source.rewrite or (belongs and not is_duration):
                if source.rewrite is _from_hours and (beside := minutes.get(source.index)):
                    source = replace(source, rewrite=partial(_with_minutes, minutes=beside.key))
                    used.add(beside.index)
                source = replace(source, date=date, unit=None)
                used.add(date.index)
                notes.append(f"Joined the date in {quoted(date.name)} to the time in {quoted(source.name)}.")
        if joined and _ends_period(joined[-1], source):
            source = replace(source, date=joined[-1], unit=None)
            notes.append(f"The times in {quoted(source.name)} follow those in {quoted(joined[-1].name)}.")
        joined.append(source)
    for source in joined if dates and not used else ():
        if source.mostly("clock") and not (source.kind or vocabulary.DURATION_NAME.fullmatch(source.name)):
            raise _unjoined(source, can_join=True)
    return [source for source in joined if source.index not in used]


def _holds_minutes(source: ColumnSource) -> bool:
    is_named = vocabulary.MINUTE_NAME.fullmatch(source.name) and not source.kind
    return bool(is_named) and all(re.fullmatch(r"[0-5]?\d", text) for text in source.sample)


def _with_minutes(hours: pl.Expr, minutes: str) -> pl.Expr:
    return _from_hours(hours).str.strip_suffix("00") + pl.col(minutes).str.strip_chars().str.zfill(2)


def _ends_period(start: ColumnSource, end: ColumnSource) -> bool:
    """Whether a time of day such as 14:00 closes a period that starts at 2025-03-14 08:00."""
    if end.kind or end.date or not vocabulary.END_NAME.fullmatch(end.name) or not end.mostly("clock"):
        return False
    return start.mostly("time") and not any(form and form.has_zone for form in map(time_format, start.sample))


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
