"""The log of published estimates."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields

import sqlalchemy as sa

from softassay.schemas.history import shows_stop
from softassay.store.live_schema import estimates
from softassay.store.schema import models
from softassay_models.samples import Label

LOCK = "estimates"
_PAGE = 5000
_SAME_MOMENT = 3.0


@dataclass(frozen=True)
class Entry:
    """One row of the log. Entries are equal when they say the same, whenever they were published."""

    model: str
    published: float = field(compare=False)
    detail: bool = field(compare=False)
    time: float = field(compare=False)
    version: int
    quality: str
    value: float | None
    lower: float | None
    upper: float | None
    bias: float
    label: Label | None
    reasons: dict[str, list[str]] | None
    line: str = ""

    @property
    def has_value(self) -> bool:
        """Whether it has a number or a label."""
        return self.value is not None or self.label is not None

    @property
    def is_stop(self) -> bool:
        """Whether the plant was known to stand."""
        return shows_stop(self.reasons or ())

    @property
    def state(self) -> tuple[object, ...]:
        """What must change for the entry to be more than a detail."""
        bias = None if self.value == 0 else self.bias  # at the floor it moves with every reading
        return self.version, self.quality, bias, self.label, set(self.reasons or ())


_ENTRIES = sa.select(*(estimates.c[each.name] for each in fields(Entry))).order_by(
    estimates.c.published, estimates.c.id
)


def add(connection: sa.Connection, entries: Sequence[Entry]) -> None:
    """Log entries, except those that another process has just logged and those of deleted models."""
    since = min(entry.published for entry in entries) - _SAME_MOMENT
    names = set(connection.scalars(sa.select(models.c.name)))
    recent = _ENTRIES.where(estimates.c.detail.in_([True, False]), estimates.c.published >= since)
    last = {(row.model, row.line): Entry(*row) for row in connection.execute(recent)}
    rows = []
    for entry in entries:
        before = last.get((entry.model, entry.line))
        repeats = (
            before == entry
            and entry.published - before.published <= _SAME_MOMENT
            and (before.time == entry.time or entry.quality == "bad")
            and (entry.detail or not before.detail)
        )
        if entry.model in names and not repeats:
            rows.append(asdict(entry))
            last[entry.model, entry.line] = entry
    if rows:
        connection.execute(estimates.insert(), rows)


def entries(
    connection: sa.Connection, model: str, start: float, end: float, detail: bool, line: str = ""
) -> list[Entry]:
    """Return what was published in a period, oldest first."""
    log = estimates.c
    query = _ENTRIES.where(log.model == model, log.line == line, log.published.between(start, end))
    return [Entry(*row) for row in connection.execute(query if detail else query.where(~log.detail))]


def since(
    connection: sa.Connection, model: str, line: str, cursor: int
) -> tuple[int, tuple[float, float] | None]:
    """Return the last id of the log, and the first and last time of a sensor's entries after `cursor`."""
    log = estimates.c
    # Ids become visible in order. SQLite would use that of a detail again, once it has expired.
    last = connection.scalar(sa.select(log.id).where(~log.detail).order_by(log.id.desc()).limit(1)) or 0
    # Going on from a cursor, the concatenation keeps the planner from reading the model's whole index.
    own = (log.model + "" if cursor else log.model) == model
    query = sa.select(sa.func.min(log.published), sa.func.max(log.published))
    first, latest = connection.execute(query.where(log.id > cursor, own, log.line == line)).one()
    return last, None if first is None else (first, latest)


def expire(connection: sa.Connection, before: float, detail: bool) -> int:
    """Delete a page of the old entries of one kind; return how many."""
    old = sa.select(estimates.c.id).where(estimates.c.detail == detail, estimates.c.published < before)
    # Without the order, Postgres expects old details everywhere and reads the whole log to find none.
    page = old.order_by(estimates.c.published).limit(_PAGE)
    return connection.execute(estimates.delete().where(estimates.c.id.in_(page))).rowcount
