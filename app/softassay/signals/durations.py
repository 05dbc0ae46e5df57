"""Lengths of time as people write them: "6h", "20m", "1h 30m"."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

LONGEST = 366 * 86400.0
# A time before 1971 comes from a clock that was never set, and a sender's may run a minute ahead of ours.
EARLIEST, CLOCK_SKEW = 366 * 86400.0, 60.0
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {
    86400: ("d", "day", "days"),
    3600: ("h", "hr", "hrs", "hour", "hours"),
    60: ("m", "min", "mins", "minute", "minutes"),
    1: ("s", "sec", "secs", "second", "seconds"),
}
_SECONDS = {name: seconds for seconds, names in _UNITS.items() for name in names}
_PART = re.compile(r"(\d+(?:\.\d+)?) *([a-z]+) *")


@lru_cache(maxsize=4096)  # each tag of each sensor has a few, and mostly the same
def parse_duration(text: str) -> float:
    """Seconds in a text such as "1h 30m". A bare number is refused: 6 could be hours or seconds."""
    tidy = text.strip().lower()
    if tidy == "0":
        return 0.0
    parts = _PART.findall(tidy[:60])
    if not parts or _PART.sub("", tidy[:60]) or tidy[60:] or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f"{text[:60]!r} is not a length of time. Write it with a unit: '6h', '20m', '90s'.")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if seconds > LONGEST:
        raise ValueError(f"{text!r} is longer than the limit of 366 days.")
    return seconds


def format_duration(seconds: float) -> str:
    """Write seconds in the form that `parse_duration` reads, to the microsecond."""
    parts = []
    for size in (86400, 3600, 60):
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count:.0f}{_UNITS[size][0]}")
    if round(seconds, 6) or not parts:
        parts.append(f"{seconds:.6f}".rstrip("0").rstrip(".") + "s")
    return " ".join(parts)


def moment(seconds: float) -> datetime:
    """The time of UTC seconds. Unlike `fromtimestamp` on Windows, it also takes those before 1970."""
    return _EPOCH + timedelta(seconds=seconds)


Duration = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(str(value))),
    PlainSerializer(format_duration, return_type=str),
    WithJsonSchema({"type": "string", "examples": ["6h", "20m"]}),
]
"""Seconds inside the program; a text with a unit when it is validated or written out."""
