"""Columns of text to times, and the order of day and month that they need."""

import re
from contextlib import suppress
from datetime import date, timedelta

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells.evidence import Example
from softassay.tables.cells.time_formats import SHORT_DATE, ZONE_HOURS, TimeFormat, time_format
from softassay.tables.options import DateOrder
from softassay.wording import quoted

# Each format costs a pass over the column, and real files mix two or three.
_MOST_FORMATS = 24
_END_OF_DAY = r"([ T])24(:00(:00(\.0+)?)?( ?[-+Z].*)?)$"
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")


def parse_times(texts: pl.Series, order: DateOrder) -> tuple[pl.Series, pl.Series]:
    """Return the times written without a zone, and those written with one as naive UTC. The rest are null."""
    nothing = pl.repeat(None, len(texts), dtype=pl.Datetime("us"), eager=True)
    parsed = {False: nothing, True: nothing}
    tried: set[TimeFormat | None] = {None}
    examples = texts.drop_nulls().head(1)
    for attempt in range(_MOST_FORMATS):
        form = next((form for form in map(time_format, examples) if form not in tried), None)
        if form:
            tried.add(form)
            parsed[form.has_zone] = parsed[form.has_zone].fill_null(_parsed(texts, form, order))
        elif attempt:
            break
        left = texts.filter(parsed[False].is_null() & parsed[True].is_null()).drop_nulls()
        # Cells that differ only in their digits have one format.
        examples = left.filter(left.str.replace_all("[0-9]", "0").is_first_distinct()).head(1000)
    return parsed[False], parsed[True]


def _parsed(texts: pl.Series, form: TimeFormat, order: DateOrder) -> pl.Series:
    layout = form.under(order)
    if "%.f" in layout:
        texts = texts.str.replace("(:[0-9]{2}),", "$1.")
    if "%B" in layout:
        texts = texts.str.replace(r"(?i)sept([^e])", "Sep$1")
    times = _strptime(texts, layout)
    if times.null_count() > texts.null_count() and (ends := texts.str.contains(_END_OF_DAY)).any():
        # Hourly emission reports end each day at 24:00.
        next_days = _strptime(texts.str.replace(_END_OF_DAY, "${1}00$2"), layout) + timedelta(days=1)
        times = next_days.zip_with(ends.fill_null(False), times)
    times -= timedelta(
        hours=sum(hours for name, hours in ZONE_HOURS.items() if layout.upper().endswith(name))
    )
    # %Y also takes a two-digit year, as a year of the first century.
    return times.set(~times.dt.year().is_between(1800, 2200).fill_null(True), None)


def _strptime(texts: pl.Series, layout: str) -> pl.Series:
    return texts.str.to_datetime(layout, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)


class ShortDates:
    """A file's dates such as 03/04/2025, from which the order of day and month follows."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._seen: dict[str, tuple[str, Example]] = {}
        self._has_half_days = False

    def __bool__(self) -> bool:
        return bool(self._seen)

    def add(self, name: str, texts: pl.Series, lines: pl.Series) -> None:
        """Take note of a column's dates."""
        self._has_half_days |= bool(texts.head(1).str.contains("(?i)[AP]M$").any())
        starts = texts.str.head(10)
        first = starts.is_first_distinct()
        dates = starts.filter(first).str.extract(f"^({SHORT_DATE})")
        for text, line in zip(dates, lines.filter(first), strict=True):
            if text and text not in self._seen and any(_date(text, order) for order in _ORDERS):
                self._seen[text] = (name, Example(line, text))

    def likeliest(self, stated: DateOrder | None, earlier: DateOrder | None) -> DateOrder:
        """Return the order to read with; `check` says whether it is certain."""
        fitting = self._fitting()
        return stated or (earlier if earlier in fitting else None) or next(iter(fitting), "dmy")

    def check(self, stated: DateOrder | None, earlier: DateOrder | None) -> None:
        """Refuse dates that contradict the stated order or each other, or that leave the order open."""
        fitting = self._fitting()
        if stated and (misfit := self._misfit(stated)):
            raise InvalidInputError(
                f"{misfit} is not a date in the order {stated}.",
                "unclear_time",
                Fix("date_order", say="Check {}."),
            )
        if stated or earlier in fitting:
            return
        if not fitting:
            raise InvalidInputError(
                f"The dates mix two orders. {self._misfit('mdy')} has the day first; {self._misfit('dmy')} "
                "does not. Write them all in one way, best as 2025-03-14."
            )
        for text in self._seen:
            if len({_date(text, order) for order in fitting}) > 1:
                readings = " or ".join(str(_date(text, order)) for order in fitting)
                raise InvalidInputError(
                    f"{self._where(text)} may be {readings}.", "unclear_time", Fix("date_order", *fitting)
                )

    def _where(self, text: str) -> str:
        name, example = self._seen[text]
        return f"Column {quoted(name)}, {self._place} {example.line}: {quoted(text)}"

    def _misfit(self, order: DateOrder) -> str | None:
        return next((self._where(text) for text in self._seen if not _date(text, order)), None)

    def _fitting(self) -> list[DateOrder]:
        """Return the orders that remain possible, the one with the shortest span of time first."""
        spans = {}
        for order in _ORDERS:
            dates = [day for text in self._seen if (day := _date(text, order))]
            if dates and len(dates) == len(self._seen):
                spans[order] = max(dates) - min(dates)
        # Only with AM and PM is the month written first with points. A two-digit year seldom comes first.
        if "dmy" in spans and not self._has_half_days and all("." in text for text in self._seen):
            spans.pop("mdy", None)
        if "ymd" in spans and any(span <= spans["ymd"] for order, span in spans.items() if order != "ymd"):
            del spans["ymd"]
        return sorted(spans, key=spans.__getitem__)


def _date(text: str, order: DateOrder) -> date | None:
    fields = dict(zip(order, re.split("[-/.]", text), strict=True))
    if len(fields["y"]) == 1 or len(fields["d"]) > 2:
        return None
    year = int(fields["y"])
    with suppress(ValueError):
        return date(
            year if year > 99 else year + (2000 if year < 70 else 1900), int(fields["m"]), int(fields["d"])
        )
    return None
