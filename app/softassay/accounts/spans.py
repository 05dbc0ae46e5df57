"""Sets of spans of time, in whole quarters of an hour."""

import math
from collections.abc import Iterable

from softassay.schemas.accounts import QUARTER, Span

# What is worked out, and stored, at a time.
_PIECE = 86400


def merged(spans: Iterable[tuple[float, float]]) -> list[Span]:
    """Widen spans to whole quarters, and join those that touch."""
    joined: list[Span] = []
    for first, last in sorted(spans):
        start, end = math.floor(first / QUARTER) * QUARTER, math.ceil(last / QUARTER) * QUARTER
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif start < end:
            joined.append((start, end))
    return joined


def first_piece(spans: list[Span]) -> Span:
    """Return at most a day from the start."""
    start, end = spans[0]
    return start, min(end, start + _PIECE)


def without(spans: list[Span], piece: Span) -> list[Span]:
    """Return what is left of spans when a piece is taken out."""
    sides = (
        side for start, end in spans for side in ((start, min(end, piece[0])), (max(start, piece[1]), end))
    )
    return [(start, end) for start, end in sides if start < end]
