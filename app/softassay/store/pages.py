"""Listings, a page at a time."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from softassay.schemas.pages import Page, Paging, T


def page_of(connection: sa.Connection, query: Any, paging: Paging, build: Callable[[Any], T]) -> Page[T]:
    """Run an ordered query for one page, and build an item from each row."""
    total = connection.scalar(sa.select(sa.func.count()).select_from(query.order_by(None).subquery()))
    rows = connection.execute(query.offset(paging.offset).limit(paging.limit))
    return Page(
        items=[build(row) for row in rows], total=total or 0, offset=paging.offset, limit=paging.limit
    )
