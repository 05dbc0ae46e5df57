"""Listings, a page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

T = TypeVar("T")


@dataclass(frozen=True)
class Paging:
    """Which page is wanted."""

    offset: int = 0
    limit: int = 100


class Page(BaseModel, Generic[T], frozen=True):
    """Some of `total` items."""

    items: list[T]
    total: int
    offset: int
    limit: int


def page_from(items: Sequence[T], paging: Paging) -> Page[T]:
    """Cut one page from a list that is already in memory."""
    cut = list(items[paging.offset : paging.offset + paging.limit])
    return Page(items=cut, total=len(items), offset=paging.offset, limit=paging.limit)


def page_of(connection: sa.Connection, query: Any, paging: Paging, build: Callable[[Any], T]) -> Page[T]:
    """Run an ordered query for one page, and build an item from each row."""
    total = connection.scalar(sa.select(sa.func.count()).select_from(query.order_by(None).subquery()))
    rows = connection.execute(query.offset(paging.offset).limit(paging.limit))
    return Page(
        items=[build(row) for row in rows], total=total or 0, offset=paging.offset, limit=paging.limit
    )
