"""The published estimates and the recomputed ones, as one log."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from softassay.schemas.history import Logged
from softassay.schemas.pages import Page, Paging
from softassay.signals.durations import moment
from softassay.store.action_schema import recomputed
from softassay.store.live_schema import estimates
from softassay.store.pages import page_of

_SHARED = ("published", "time", "version", "quality", "value", "lower", "upper", "bias", "label", "reasons")
# At one estimate a second, so many seconds of the log still fit in memory.
_AT_ONCE = 3 * 86400.0


class LogQuery(NamedTuple):
    """A period of one sensor's log, with or without its details and what was recomputed."""

    model: str
    line: str
    start: float
    end: float
    detail: bool = True
    recomputed: bool = True


def log_of(asked: LogQuery) -> sa.Subquery:
    """Return the rows. Only a recomputed one has an `until`, and only a published one an `id`."""

    def rows(table: sa.Table, *more: Any) -> Any:
        own = table.c.model == asked.model, table.c.line == asked.line
        return sa.select(*table.c[_SHARED], *more).where(
            *own, table.c.published.between(asked.start, asked.end)
        )

    query = rows(estimates, estimates.c.id, sa.cast(sa.null(), sa.Double).label("until"))
    if not asked.detail:
        query = query.where(~estimates.c.detail)
    if asked.recomputed:
        query = query.union_all(rows(recomputed, sa.literal_column("0").label("id"), recomputed.c.until))
    found: sa.Subquery = query.subquery()
    return found


def listing(connection: sa.Connection, asked: LogQuery, paging: Paging) -> Page[Logged]:
    """List a page, oldest first."""
    return page_of(connection, _in_order(asked), paging, _logged)


def pages(connection: sa.Connection, asked: LogQuery) -> Iterator[Sequence[Any]]:
    """Yield all rows, oldest first and some days at a time."""
    start = asked.start
    while firsts := _firsts(connection, asked._replace(start=start)):
        start, end = min(firsts), min(min(firsts) + _AT_ONCE, asked.end)
        if rows := connection.execute(_in_order(asked._replace(start=start, end=end))).all():
            yield rows
        start = math.nextafter(end, math.inf)


def _firsts(connection: sa.Connection, asked: LogQuery) -> list[float]:
    """Ask each table by itself, so that its index answers."""
    queries = (
        sa.select(sa.func.min(table.c.published)).where(
            table.c.model == asked.model,
            table.c.line == asked.line,
            table.c.published.between(asked.start, asked.end),
        )
        for table in (estimates, recomputed)
    )
    return [first for first in map(connection.scalar, queries) if first is not None]


def _in_order(asked: LogQuery) -> Any:
    log = log_of(asked)
    return log.select().order_by(log.c.published, log.c.id)


def _logged(row: Any) -> Logged:
    shown = {
        "published": moment(row.published),
        "time": moment(row.time),
        "value": row.value if row.label is None else row.label,
        "reasons": [{"code": code, "tags": tags} for code, tags in (row.reasons or {}).items()],
        "recomputed": row.until is not None,
    }
    return Logged.model_validate(row._asdict() | shown)
