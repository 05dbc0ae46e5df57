"""Estimates that were made afterwards, from readings that came late."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import sqlalchemy as sa

from softassay.store.action_schema import recomputed
from softassay.store.estimates import Entry

_PAGE = 5000
_STORED = [each.name for each in fields(Entry) if each.name != "detail"]


class Recomputed(NamedTuple):
    """An estimate that stands from its entry's `published`, when it would have been published, `until`."""

    entry: Entry
    until: float


def _within(model: str, line: str, start: float, end: float) -> tuple[Any, ...]:
    column = recomputed.c
    return column.model == model, column.line == line, column.published >= start, column.published < end


def between(connection: sa.Connection, model: str, line: str, start: float, end: float) -> list[Recomputed]:
    """Return those of a span, oldest first. None reaches over the end of a quarter of an hour."""
    query = sa.select(*recomputed.c[tuple(_STORED)], recomputed.c.until).order_by(recomputed.c.published)
    return [
        Recomputed(Entry(**dict(zip(_STORED, row[:-1], strict=True)), detail=False), row.until)
        for row in connection.execute(query.where(*_within(model, line, start, end)))
    ]


def replace(
    connection: sa.Connection, model: str, line: str, start: float, end: float, new: Sequence[Recomputed]
) -> None:
    """Replace those of a span."""
    connection.execute(recomputed.delete().where(*_within(model, line, start, end)))
    if rows := [{name: getattr(entry, name) for name in _STORED} | {"until": until} for entry, until in new]:
        connection.execute(recomputed.insert(), rows)


def expire(connection: sa.Connection, before: float) -> int:
    """Delete about a page of the old ones; return how many."""
    published = recomputed.c.published
    page = sa.select(published).where(published < before).order_by(published).limit(_PAGE)
    return connection.execute(recomputed.delete().where(published.in_(page))).rowcount
