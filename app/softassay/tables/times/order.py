"""Clocks that run backwards: twelve hours without AM and PM, midnight under the old date, and a reset."""

from datetime import timedelta

import polars as pl

from softassay.errors import Fix, InvalidInputError

_TIME, _TAG = pl.col("time"), pl.col("tag")
_DAY, _HALF_DAY = timedelta(days=1), timedelta(hours=12)
_AS_WRITTEN = Fix("backward_clock", "as_written", say="If the times are right, give {}.")
# Less is a row that was logged late. More is another export or unit below the first, and not a clock's doing.
_RESET = (timedelta(minutes=10), timedelta(hours=2))
# A shorter or sparser table may be a lab sheet, whose rows need have no order.
_FEWEST_ROWS, _LONGEST_STEP = 30, timedelta(hours=1)


class RowOrder:
    """Checks a log's clock against the order of its rows, a batch at a time."""

    def __init__(self, where: str, clock: str | None) -> None:
        self._where, self._clock = where, clock
        self.doubt: InvalidInputError | None = None
        self.midnights = 0

    def mended(self, local: pl.Series, lines: pl.Series, tags: pl.Series | None) -> pl.Series:
        """Return the times that the rows' order shows to be meant."""
        steps = local.diff()
        back = int((steps < timedelta(0)).sum())
        if self._clock == "as_written" or not (back or self._clock):
            return local
        rows = pl.DataFrame({"time": local, "line": lines}).with_columns(
            tag=pl.lit("") if tags is None else tags
        )
        newest_first = back > int((steps > timedelta(0)).sum()) + 1
        rows = rows.reverse() if newest_first else rows
        times = self._by_half_days(rows) if self._clock else self._with_midnights(rows)
        return times.reverse() if newest_first else times

    def check_reset(self, utc: pl.Series, lines: pl.Series) -> None:
        """Take note of an orderly log that goes back and covers some time again."""
        steps = utc.diff()
        back, forth = steps < timedelta(0), steps.filter(steps > timedelta(0))
        is_orderly = len(forth) >= _FEWEST_ROWS * back.sum() > 0 and forth.median() <= _LONGEST_STEP  # type: ignore[operator]
        if self._clock or not is_orderly:
            return
        for at in ((-steps).is_between(*_RESET) & (utc > utc.min())).arg_true().head(1):
            self.doubt = self.doubt or InvalidInputError(
                f"{self._where} {lines[at]}: the clock goes back by {-steps[at]}.",
                "unclear_time",
                Fix("timezone", say="If summer time ended there, give {}, such as Europe/Berlin."),
                _AS_WRITTEN,
            )

    def _with_midnights(self, rows: pl.DataFrame) -> pl.Series:
        """Move 0:00, and a night shift's later hours, to the next day where they follow 23:00 of one date."""
        before, day = _TIME.shift().over(_TAG), _TIME.dt.truncate("1d")
        turns = rows.with_columns(before=before).filter(_TIME.ne_missing(pl.col("before")))
        self._check_twelve_hours(turns)
        step = before - _TIME.shift(2).over(_TAG)
        goes_on = (before.dt.truncate("1d") == day) & (before > _TIME) & (_TIME + _DAY - before <= step)
        late = (
            turns.with_columns(
                date=day.rle_id().over(_TAG),
                goes_on=goes_on.fill_null(False),
                next=_TIME.shift(-1).over(_TAG),
            )
            .with_columns(first=_TIME.first().over(_TAG, "date"))
            .filter(pl.col("goes_on").cum_max().over(_TAG, "date"))
        )
        # Rows that would meet those before or after them are another unit's day.
        last = _TIME.max()
        is_free = ((last < pl.col("first")) | (last == day)) & (
            pl.col("next").last() > last + _DAY
        ).fill_null(True)
        moved = late.filter(is_free.over(_TAG, "date"))["line"]
        self.midnights += len(moved)
        # Rows that follow with the same stamp move along.
        starts = pl.when(_TIME.ne_missing(before)).then(pl.col("line")).forward_fill().over(_TAG)
        return rows.select(
            pl.when(starts.is_in(moved.implode())).then(_TIME + _DAY).otherwise(_TIME)
        ).to_series()

    def _check_twelve_hours(self, turns: pl.DataFrame) -> None:
        hour, before = _TIME.dt.hour(), pl.col("before")
        if not turns.select(hour.is_between(1, 12).all()).item():
            return
        back = turns.filter(_TIME.dt.date() == before.dt.date(), before > _TIME, before.dt.hour() >= 11)
        for line in (back if back.height > 1 else back.filter(hour <= 2))["line"].head(1):
            self.doubt = self.doubt or InvalidInputError(
                f"{self._where} {line}: the clock goes back within a day, and no hour is above 12. It may "
                "be a twelve-hour clock without AM and PM.",
                "unclear_time",
                Fix("backward_clock", "12h", say="Give {} to tell them from the order of the rows."),
                _AS_WRITTEN,
            )

    def _by_half_days(self, rows: pl.DataFrame) -> pl.Series:
        """A day's afternoon starts where its clock goes back. A first day without that is all afternoon."""
        day = _TIME.dt.date()
        rows = rows.with_columns(time=pl.when(_TIME.dt.hour() >= 12).then(_TIME - _HALF_DAY).otherwise(_TIME))
        rows = rows.with_columns(turns=(_TIME.shift() > _TIME).fill_null(False).cum_sum().over(_TAG, day))
        turns = pl.col("turns").max().over(_TAG, day)
        is_first, is_last = day == day.min().over(_TAG), day == day.max().over(_TAG)
        for line in rows.filter((turns > 1) | ((turns == 0) & (is_first == is_last)))["line"].head(1):
            self.doubt = self.doubt or InvalidInputError(
                f"{self._where} {line}: the rows of this day do not show which are before noon. Export the "
                "times with AM and PM, or from 0 to 23 hours.",
                "unclear_time",
            )
        is_afternoon = (pl.col("turns") > 0) | ((turns == 0) & is_first)
        return rows.select(pl.when(is_afternoon).then(_TIME + _HALF_DAY).otherwise(_TIME)).to_series()
