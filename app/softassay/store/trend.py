"""The log of estimates, thinned for a plot."""

from typing import Literal

import sqlalchemy as sa

from softassay.schemas.history import Stretch, Trend
from softassay.signals.durations import moment
from softassay.store.history import LogQuery, log_of

_QUALITIES: tuple[Literal["good", "uncertain", "bad"], ...] = ("good", "uncertain", "bad")


def trend(
    connection: sa.Connection, model: str, start: float, end: float, points: int, line: str = ""
) -> Trend:
    """Summarise a period in at most `points` stretches."""
    step, log = max((end - start) / (points - 1), 1.0), log_of(LogQuery(model, line, start, end)).c
    rank = sa.case({quality: rank for rank, quality in enumerate(_QUALITIES)}, value=log.quality)
    query = (
        sa.select(
            sa.cast((log.published - start) / step, sa.Integer).label("stretch"),
            sa.func.min(log.published).label("first"),
            sa.func.min(log.value).label("least"),
            sa.func.max(log.value).label("most"),
            sa.func.min(log.lower).label("lower"),
            sa.func.max(log.upper).label("upper"),
            sa.func.min(sa.cast(log.label, sa.Text)).label("label"),  # "over" comes before "under"
            sa.func.max(rank).label("worst"),
            sa.func.max(log.version).label("version"),
            sa.func.max(log.until).label("recomputed_until"),
        )
        .group_by("stretch")
        .order_by("stretch")
    )
    stretches = [
        Stretch.model_validate({**row._mapping, "time": moment(row.first), "quality": _QUALITIES[row.worst]})
        for row in connection.execute(query)
    ]
    return Trend(step=step, points=stretches)
