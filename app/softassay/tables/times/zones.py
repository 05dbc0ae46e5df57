"""Local times to UTC, through the hours that clocks skip and repeat."""

import re
from datetime import date, datetime
from itertools import pairwise
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.tables.options import fixed_offset
from softassay.wording import quoted


def on_wall_clock(times: pl.Series, zone: str) -> pl.Series:
    """Return UTC times as a clock in this zone shows them."""
    offset = fixed_offset(zone)
    return (times.dt.convert_time_zone(zone) if offset is None else times + offset).dt.replace_time_zone(None)


def stated_zone(words: str, column: str) -> str:
    """Return the zone that a header names. CET may or may not keep summer time, so it is asked about."""
    plain = re.sub(r"(?i)^(UTC|GMT)", "UTC", words.replace(" ", "").replace("−", "-"))
    if plain == "UTC" or fixed_offset(plain) is not None or ("/" in plain and plain in available_timezones()):
        return plain
    raise InvalidInputError(
        f"The file gives the zone of {quoted(column)} as {quoted(words)}, which is ambiguous.",
        "unclear_time",
        Fix("timezone", say="Give {}, such as Europe/Berlin, or +01:00 for a clock without summer time."),
    )


class LocalClock:
    """Converts one column, batch after batch. The rows' order tells the two passes of a repeated hour."""

    def __init__(self, zone: str, where: str) -> None:
        self.zone = zone
        self._where = where
        self._backwards: bool | None = None
        self._repeated: dict[tuple[date, str | None], list[datetime]] = {}
        self.skipped: InvalidInputError | None = None

    @property
    def undecided(self) -> int:
        """How many times lie in a repeated hour of which the file shows only one pass."""
        return sum(len(times) for times in self._repeated.values() if self._turn(times) == len(times))

    def to_utc(self, local: pl.Series, lines: pl.Series, tags: pl.Series | None) -> pl.Series:
        """Return naive UTC times. In the long layout, each tag passes through the hour by itself."""
        if (offset := fixed_offset(self.zone)) is not None:
            return local - offset
        if self.zone == "UTC" or local.null_count() == len(local):
            return local
        early, late = self._in_utc(local, "earliest"), self._in_utc(local, "latest")
        if early.null_count() > local.null_count() and not self.skipped:
            at = (early.is_null() & local.is_not_null()).arg_true()[0]
            digits = f"{local[at].replace(tzinfo=ZoneInfo(self.zone)):%z}"
            winter = f"{digits[:3]}:{digits[3:5]}"
            self.skipped = InvalidInputError(
                f"{self._where} {lines[at]}: {local[at]} does not exist in {self.zone}, where the clocks "
                "went forward.",
                "unclear_time",
                Fix("timezone", winter, say="If the logger ignores summer time, give {}."),
            )
        repeated = early != late
        if self._backwards is None:
            self._backwards = _runs_backwards(local, repeated)
        rows = self._second_passes(repeated.arg_true().to_list(), local, tags)
        return early.scatter(rows, late.gather(rows)) if rows else early

    def _in_utc(self, local: pl.Series, ambiguous: Literal["earliest", "latest"]) -> pl.Series:
        try:
            zoned = local.dt.replace_time_zone(self.zone, ambiguous=ambiguous, non_existent="null")
        except pl.exceptions.ComputeError:
            # polars has its own list of zones, without the system's `localtime` and `posix/…`.
            raise InvalidInputError(
                f"Times cannot be read in {self.zone!r}.",
                "unclear_time",
                Fix("timezone", say="Give {}, such as Europe/Berlin or +01:00."),
            ) from None
        return zoned.dt.convert_time_zone("UTC").dt.replace_time_zone(None)

    def _second_passes(self, rows: list[int], local: pl.Series, tags: pl.Series | None) -> list[int]:
        places = []
        for row in rows:
            key = (local[row].date(), None if tags is None else tags[row])
            times = self._repeated.setdefault(key, [])
            places.append((key, len(times)))
            times.append(local[row])
        turns = {key: self._turn(self._repeated[key]) for key in {key for key, _ in places}}
        return [
            row for row, (key, at) in zip(rows, places, strict=True) if (at >= turns[key]) != self._backwards
        ]

    def _turn(self, times: list[datetime]) -> int:
        """Return the index at which the clock is set back."""
        for at, (before, after) in enumerate(pairwise(times), 1):
            if after > before if self._backwards else after < before:
                return at
        # An hourly log shows the same time twice; a sorted one shows every time twice, which tells nothing.
        return 1 if len(times) == 2 and times[0] == times[1] else len(times)


def _runs_backwards(local: pl.Series, repeated: pl.Series) -> bool:
    """Whether the newest rows come first. Steps outside the repeated hour say it best."""
    for times, least in ((local.filter(~repeated), 1), (local.drop_nulls(), 2)):
        steps = times.diff().dt.total_microseconds()
        back, forth = int((steps < 0).sum()), int((steps > 0).sum())
        if back != forth:
            return back > forth and back >= least
    return False
