"""Bring one sensor's sums up to date with the log of estimates, and with readings that came late."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, reduce
from typing import Literal, NamedTuple

import sqlalchemy as sa

from softassay.accounts import spans, survey
from softassay.accounts.flow import flow_of, volumes
from softassay.accounts.recomputing import Recomputer
from softassay.accounts.timeline import Meaning, Timeline
from softassay.errors import NotFoundError
from softassay.schemas.accounts import QUARTER, Book, Span
from softassay.schemas.verdict import Verdict
from softassay.serving.live.publications import LONGEST_STANDING
from softassay.serving.live.watch import needs_of
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.store import accounts, estimates, readings, recomputed, versions
from softassay.store.accounts import Quarter
from softassay.store.database import database_of
from softassay.store.recomputed import Recomputed

# `heavy` work was left alone; what is `unfinished` ran out of time, or was overtaken by another process.
Progress = Literal["done", "unfinished", "heavy"]

# Work is light enough to do beside the polls with so many new readings, and so many seconds to sum.
_FEW_READINGS, _SHORT_TIME = 20_000, 4 * 3600


class Piece(NamedTuple):
    """A span as it has been worked out. `late` is None if its recomputed estimates stay as they are."""

    span: Span
    quarters: Sequence[Quarter] = ()
    late: Sequence[Recomputed] | None = None


class Posting:
    """Each piece commits together with the book, so the work can be killed, or be done by two processes.

    Without a `verdict` the version is not in service, and recomputes nothing.
    """

    def __init__(self, settings: Settings, served: Served, verdict: Verdict | None) -> None:
        self._database = database_of(settings)
        self._served, self._verdict, self._now = served, verdict, time.time()
        self._name, self._line = served.version.name, served.line
        days = min(settings.reading_retention_days, settings.estimate_retention_days)
        self._whole_since = int(self._now - days * 86400 + needs_of(served).reach)
        self._meaning_of = cache(self._meaning)

    def run(self, seconds: float | None) -> Progress:
        """Work for about so long; with None, only if the work is light."""
        began, is_light = time.monotonic(), seconds is None
        with self._database.read() as connection:
            stored, last = accounts.book(connection, self._name, self._line), readings.last_id(connection)
            book, recomputer = survey.with_estimates(connection, self._served, stored, self._now), None
            if self._verdict:
                if is_light and last - (book.last_reading or 0) > _FEW_READINGS:
                    return "heavy"
                book = survey.with_readings(connection, self._served, book, last, self._now)
                recomputer = Recomputer(connection, self._served, self._verdict)
            while (replays := bool(recomputer and book.to_recompute)) or book.to_sum:
                due = book.to_recompute if replays else book.to_sum
                if is_light and sum(end - start for start, end in due) > _SHORT_TIME:
                    return "heavy"
                if seconds is not None and time.monotonic() - began > seconds and book is stored:
                    return "unfinished"
                span = spans.first_piece(due)
                if not (piece := self._piece(connection, span, recomputer if replays else None, is_light)):
                    return "heavy"
                left = spans.without(book.to_recompute, span) if replays else book.to_recompute
                book = book.model_copy(
                    update={"to_recompute": left, "to_sum": spans.without(book.to_sum, span)}
                )
                if not self._store(stored, book, piece):
                    return "unfinished"
                stored = book
        return "done" if book == stored or self._store(stored, book, Piece((0, 0))) else "unfinished"

    def _piece(
        self, connection: sa.Connection, span: Span, recomputer: Recomputer | None, is_light: bool
    ) -> Piece | None:
        """Work a span out, or return None if that needs a replay and the work is to be light."""
        start, end = span[0], max(min(span[1], self._now), span[0])
        published = estimates.entries(connection, self._name, start - LONGEST_STANDING, end, True, self._line)
        if recomputer is None:
            late = recomputed.between(connection, self._name, self._line, *span)
        elif (gaps := Timeline(start, end, published).gaps()) and is_light:
            return None
        else:
            late = recomputer.over(gaps)
        timeline, flow = Timeline(start, end, published, late), flow_of(self._served)
        gas = volumes(connection, self._served, flow, timeline.cuts) if flow and timeline.entries else None
        return Piece(span, timeline.quarters(self._meaning_of, gas), late if recomputer else None)

    def _meaning(self, number: int) -> Meaning:
        """A version that has been deleted is taken to have meant what this one means."""
        version = self._served.version
        if number != version.version:
            with suppress(NotFoundError), self._database.read() as connection:
                version = versions.get(connection, self._name, number)
        own = self._served.settings.of_line(self._line).limit
        return Meaning(version.unit, version.limit if own is None or version.labels else own)

    def _store(self, before: Book, book: Book, piece: Piece) -> bool:
        """Store a piece, unless another process has been quicker or the model is gone."""
        sensor = self._name, self._line
        with self._database.write(accounts.LOCK) as connection:
            if not accounts.set_book(connection, *sensor, self._served.version.job, before, book):
                return False
            for start, end in reduce(spans.without, self._irreplaceable(connection, piece), [piece.span]):
                quarters = [each for each in piece.quarters if start <= each.start < end]
                accounts.replace(connection, *sensor, start, end, quarters)
                if piece.late is not None:
                    late = [each for each in piece.late if start <= each.entry.published < end]
                    recomputed.replace(connection, *sensor, start, end, late)
        return True

    def _irreplaceable(self, connection: sa.Connection, piece: Piece) -> list[Span]:
        """Return the old quarters that knew more than is known now, as their sources may have expired."""
        start, end = piece.span[0], min(piece.span[1], self._whole_since)
        old = accounts.summed(connection, self._name, self._line, start, end, QUARTER) if start < end else []
        lost: Counter[tuple[int, str]] = Counter()
        for sign, quarters in ((1, old), (-1, piece.quarters)):
            for each in quarters:
                lost[each.start, "known"] += sign * round(each.sums.covered + each.sums.stopped)
                lost[each.start, "published"] += sign * round(each.sums.covered - each.sums.recomputed)
                lost[each.start, "metered"] += sign * round(each.sums.metered)
        return spans.merged((first, first + QUARTER) for (first, _), seconds in lost.items() if seconds > 1)
