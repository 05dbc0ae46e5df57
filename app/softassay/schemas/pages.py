"""Listings, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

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
