"""Times as callers send them."""

import re
import time
from datetime import datetime
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator

from softassay.errors import Fix, InvalidInputError
from softassay.schemas.alignment import AlignRequest
from softassay.schemas.models import ModelSettings
from softassay.signals.durations import CLOCK_SKEW, EARLIEST, moment

_JUST_NOW = 600.0
_CHECK_CLOCK = "Check {}, and the sender's clock."


def _restore_plus(given: Any) -> Any:
    """A `+` typed into a URL arrives as a space."""
    return (
        re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", given[:60]) if isinstance(given, str) else given
    )


QueryTime = Annotated[datetime, BeforeValidator(_restore_plus)]

Mapped = TypeVar("Mapped", AlignRequest, ModelSettings)


def with_map_in_utc(asked: Mapped, zone: str) -> Mapped:
    """Return a request whose tag map has its dates in UTC."""
    tag_map = tuple(
        each.model_copy(update={"start": each.start and moment(instant(each.start, zone, "tag_map"))})
        for each in asked.tag_map
    )
    return asked.model_copy(update={"tag_map": tag_map}) if tag_map else asked


def instant(given: datetime, zone: str, field: str) -> float:
    """Return UTC seconds. A time without an offset is in the service's zone."""
    if given.tzinfo is not None:
        seconds = given.timestamp()
    else:
        seconds, other = (given.replace(tzinfo=ZoneInfo(zone), fold=fold).timestamp() for fold in (0, 1))
        if seconds != other:
            # When the clocks go back an hour comes twice. Only a time just past shows which is meant.
            near = [each for each in (seconds, other) if abs(time.time() - each) < _JUST_NOW]
            if not near:
                raise InvalidInputError(
                    f"The clocks of {zone} changed around {given}.",
                    "bad_time",
                    Fix(field, say="Send {} with its offset."),
                )
            seconds = near[0]
    if seconds < EARLIEST:
        raise InvalidInputError(f"{given} is before 1971.", "bad_time", Fix(field, say=_CHECK_CLOCK))
    return seconds


def past_instant(given: datetime, zone: str, field: str) -> float:
    """Return UTC seconds, and refuse a time in the future."""
    seconds = instant(given, zone, field)
    if (ahead := seconds - time.time()) > CLOCK_SKEW:
        read_as = "" if given.tzinfo else f" (read as {zone} time; add an offset or set SOFTASSAY_TIMEZONE)"
        raise InvalidInputError(
            f"{given.isoformat()}{read_as} is {ahead / 60:,.0f} min in the future. Nothing was stored.",
            "bad_time",
            Fix(field, say=_CHECK_CLOCK),
        )
    return seconds


def period(start: datetime | None, end: datetime | None, zone: str, days: float) -> tuple[float, float]:
    """Return a period's UTC seconds. By default it ends now and lasts these days."""
    last = time.time() if end is None else instant(end, zone, "end")
    first = last - days * 86400 if start is None else instant(start, zone, "start")
    if first > last:
        raise InvalidInputError(
            "The period ends before it starts.",
            "bad_time",
            Fix("start", say="Give an earlier {}."),
            Fix("end", say="Or give a later {}, which is now by default."),
        )
    return first, last
