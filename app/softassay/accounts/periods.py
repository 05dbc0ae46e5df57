"""Hours, days, months and years on the plant's clocks."""

from datetime import datetime
from zoneinfo import ZoneInfo

from softassay.errors import Fix, TooLargeError
from softassay.schemas.accounts import QUARTER, PeriodKind

MOST_PERIODS = 20_000
# In hours: the usual length of each kind, and a step from a period's start that ends inside the next one.
_USUAL = {"hour": 1, "day": 24, "month": 730.5, "year": 8766}
_INTO_NEXT = {"hour": 1, "day": 36, "month": 32 * 24, "year": 367 * 24}


def edges_of(kind: PeriodKind, start: float, end: float, zone: ZoneInfo) -> list[int]:
    """Return the UTC seconds at which the whole periods that overlap a span begin and end."""
    if (end - start) / 3600 / _USUAL[kind] > MOST_PERIODS:
        raise TooLargeError(
            f"One answer holds at most {MOST_PERIODS:,} periods.",
            "too_large",
            Fix("period", say="Choose a longer {},"),
            Fix("start", say="or a later {}."),
        )
    edges = [_start_of(kind, start, zone)]
    while edges[-1] < end:
        following = _start_of(kind, edges[-1] + 3600 * _INTO_NEXT[kind], zone)
        edges.append(max(following, edges[-1] + QUARTER))
    return edges


def _start_of(kind: PeriodKind, instant: float, zone: ZoneInfo) -> int:
    """An hour that comes twice is two periods, and a day whose midnight comes twice starts at the first."""
    local = datetime.fromtimestamp(instant, zone).replace(minute=0, second=0, microsecond=0)
    if kind != "hour":
        local = local.replace(hour=0, fold=0)
    if kind in ("month", "year"):
        local = local.replace(day=1, month=1 if kind == "year" else local.month)
    return int(local.timestamp()) // QUARTER * QUARTER
