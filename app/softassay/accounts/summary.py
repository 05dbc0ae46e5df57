"""The stored sums, as hours, days, months or years."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from softassay.schemas.accounts import Accounts, PeriodAccount, Sums
from softassay.schemas.pages import Paging
from softassay.store import accounts, models
from softassay.store.accounts import Quarter

_HOUR = 3600.0
_NOTHING = Sums._make([0.0] * len(Sums._fields))
# Such as "ng/m³" and "ng I-TEQ/Nm3 at 11% O2".
_PER_CUBIC_METRE = re.compile(r"([^/]+?) */ *(?:[NnSs]?m\^?[3³]|н?м[3³])([^/]*)")


@dataclass(frozen=True)
class Statement:
    """Which accounts are wanted. Time after `now` is not counted."""

    model: str
    line: str
    edges: Sequence[int]
    zone: ZoneInfo
    now: float
    pending: bool


def summarise(connection: sa.Connection, asked: Statement, paging: Paging) -> Accounts:
    """Return a page of periods, and the account of them all."""
    edges, found = asked.edges, []
    has_flow = models.get(connection, asked.model).settings.flow is not None
    spans = list(pairwise(edges))
    # The database adds up each run of equally long periods, such as the days between two clock changes.
    for length, run in groupby(spans, lambda span: span[1] - span[0]):
        starts = [start for start, _ in run]
        found += accounts.summed(connection, asked.model, asked.line, starts[0], starts[-1] + length, length)
    by_period: list[list[Quarter]] = [[] for _ in spans]
    for each in found:
        by_period[bisect_right(edges, each.start) - 1].append(each)
    page = range(len(spans))[paging.offset : paging.offset + paging.limit]
    return Accounts(
        items=[_account(asked, *spans[at], by_period[at], has_flow) for at in page],
        total=len(spans),
        offset=paging.offset,
        limit=paging.limit,
        timezone=asked.zone.key,
        overall=_account(asked, edges[0], edges[-1], found, has_flow) if spans else None,
    )


def added(parts: Sequence[Quarter]) -> tuple[str | None, Sums]:
    """Add up in the latest unit. Numbers in two units have no mean, so the rest is time without one."""
    unit = next((each.unit for each in reversed(parts) if each.sums.covered), None)
    alike = [
        sums if own == unit else _NOTHING._replace(running=sums.running, stopped=sums.stopped)
        for _, _, own, sums in parts
    ]
    return unit, Sums._make(map(math.fsum, zip(_NOTHING, *alike, strict=True)))


def mass_unit(unit: str | None) -> str:
    """Return the unit of a concentration times cubic metres."""
    if match := _PER_CUBIC_METRE.fullmatch(unit or ""):
        return match[1]
    return f"{unit or 'estimate'} × m³"


def _account(
    asked: Statement, start: int, end: int, parts: Sequence[Quarter], has_flow: bool
) -> PeriodAccount:
    unit, sums = added(parts)
    seconds = max(min(end, asked.now) - start, sums.covered + sums.stopped)
    not_stopped = round(seconds - sums.stopped, 3)
    is_bounded, is_metered = math.isclose(sums.bounded, sums.valued), has_flow and sums.metered > 0
    return PeriodAccount(
        start=datetime.fromtimestamp(start, asked.zone),
        end=datetime.fromtimestamp(end, asked.zone),
        mean=ratio(sums.area, sums.valued),
        lower=ratio(sums.area_lower, sums.valued) if is_bounded else None,
        upper=ratio(sums.area_upper, sums.valued) if is_bounded else None,
        unit=unit,
        mass=sums.mass if is_metered else None,
        mass_lower=sums.mass_lower if is_metered and is_bounded else None,
        mass_upper=sums.mass_upper if is_metered and is_bounded else None,
        mass_unit=mass_unit(unit) if is_metered else None,
        mass_hours=_hours(sums.metered if has_flow else 0.0),
        hours=_hours(seconds),
        covered_hours=_hours(sums.covered),
        stopped_hours=_hours(sums.stopped),
        uncovered_hours=_hours(seconds - sums.covered - sums.stopped),
        running_hours=_hours(sums.running),
        coverage=share(sums.covered, not_stopped),
        good_share=share(sums.good, not_stopped) if sums.running else None,
        hours_over_limit=_hours(sums.over) if sums.judged else None,
        hours_maybe_over_limit=_hours(sums.maybe_over) if sums.judged else None,
        recomputed=sums.recomputed > 0,
        recomputed_hours=_hours(sums.recomputed),
        versions=sorted({each.version for each in parts if each.sums.covered and each.unit == unit}),
        pending=asked.pending,
    )


def ratio(amount: float, weight: float) -> float | None:
    """Return a mean, or None if nothing was weighed."""
    return amount / weight if weight else None


def share(part: float, whole: float) -> float | None:
    """Return a share of some seconds, or None if there are none."""
    return min(round(part / whole, 6), 1.0) if whole else None


def _hours(seconds: float) -> float:
    """Round away what floating point leaves of the differences of large times."""
    return abs(round(seconds / _HOUR, 6))
