"""The sums behind the accounts, and each sensor's book of how far they reach."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from softassay.schemas.accounts import QUARTER, Book, Span, Sums
from softassay.store.action_schema import books, quarters
from softassay.store.schema import versions

# Whoever changes a book, or the sums and recomputed estimates that go with it, holds this lock.
LOCK = "accounts"


class Quarter(NamedTuple):
    """What one version gave in the quarter of an hour, or the longer time, from `start` on."""

    start: int
    version: int
    unit: str | None
    sums: Sums


def book(connection: sa.Connection, model: str, line: str) -> Book:
    """Return a sensor's book, which is blank at first."""
    query = sa.select(books.c.record).where(books.c.model == model, books.c.line == line)
    return Book.model_validate(connection.scalar(query) or {})


def set_book(connection: sa.Connection, model: str, line: str, job: str, old: Book, new: Book) -> bool:
    """Replace a sensor's book, unless it has changed or the version that wrote it is gone. Say if it was."""
    exists = connection.scalar(sa.select(versions.c.id).where(versions.c.id == job))
    if not exists or book(connection, model, line) != old:
        return False
    connection.execute(books.delete().where(books.c.model == model, books.c.line == line))
    connection.execute(books.insert().values(model=model, line=line, record=new.model_dump(mode="json")))
    return True


def first_start(connection: sa.Connection, model: str, line: str) -> int | None:
    """Return the start of a sensor's first quarter."""
    query = sa.select(sa.func.min(quarters.c.start)).where(quarters.c.model == model, quarters.c.line == line)
    found: int | None = connection.scalar(query)
    return found


def spans_held(connection: sa.Connection, model: str, line: str) -> list[Span]:
    """Return, for each day with any quarters, the span from the first to the end of the last."""
    column = quarters.c
    query = sa.select(sa.func.min(column.start), sa.func.max(column.start) + QUARTER)
    query = query.where(column.model == model, column.line == line).group_by(column.start // 86400)
    return [(start, end) for start, end in connection.execute(query)]


def summed(
    connection: sa.Connection, model: str, line: str, start: int, end: int, step: int
) -> list[Quarter]:
    """Add up a span's quarters in steps of so many seconds, oldest first."""
    column = quarters.c
    query = (
        sa.select(
            ((column.start - start) // step).label("step"),
            column.version,
            column.unit,
            *(sa.func.sum(column[name]) for name in Sums._fields),
        )
        .where(column.model == model, column.line == line, column.start >= start, column.start < end)
        .group_by("step", column.version, column.unit)
        .order_by(sa.func.max(column.start), column.version)
    )
    rows = connection.execute(query).all()
    return [Quarter(start + row[0] * step, row[1], row[2], Sums._make(row[3:])) for row in rows]


def replace(
    connection: sa.Connection, model: str, line: str, start: int, end: int, new: Sequence[Quarter]
) -> None:
    """Replace the quarters of a span."""
    column = quarters.c
    own = column.model == model, column.line == line, column.start >= start, column.start < end
    connection.execute(quarters.delete().where(*own))
    rows = [
        {"model": model, "line": line, "start": each.start, "version": each.version, "unit": each.unit}
        | each.sums._asdict()
        for each in new
    ]
    if rows:
        connection.execute(quarters.insert(), rows)
