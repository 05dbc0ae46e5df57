"""Cut a JSON body's one long list into short ones, which are parsed in turn.

A parser holds the interpreter until it is done, and needs ten times the text's size. Given a large body
whole, it would stop every poll and could exhaust the memory.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from softassay.errors import Fix, TooLargeError

# Parsing so many bytes takes about as long as a poll does.
_PIECE_BYTES = 2**17
# No item, and no set of other fields, needs more bytes than this for each tag.
_BYTES_A_TAG = 400
_BETWEEN = re.compile(rb"[}\]]\s*(,)\s*[{\[]")
_END = re.compile(rb".*[}\]]\s*\]", re.DOTALL)
_ESCAPE = re.compile(rb"\\.", re.DOTALL)


class CutBody:
    """A large body's `rest`, in which the list `field` is empty, and the number of that list's `pieces`.

    A small body is all rest. Nothing here checks the JSON: if the rest and each piece are valid, so is the
    body.
    """

    def __init__(self, body: bytes, field: str, most_tags: int) -> None:
        self.rest, self.pieces, self._body, self._cuts = body, 0, body, []
        if len(body) <= _PIECE_BYTES:
            return
        self._field, self._most = field, _PIECE_BYTES + _BYTES_A_TAG * most_tags
        opening = re.compile(rb'"%b"\s*:\s*(\[)\s*[{\[]' % field.encode()).search(body, 0, _PIECE_BYTES)
        if opening and (end := _END.match(body, max(len(body) - _PIECE_BYTES, opening.end()))):
            self.rest = body[: opening.end(1)] + body[end.end() - 1 :]
            self._cuts = [opening.start(1), *self._commas(opening.start(1), end.end() - 1), end.end() - 1]
            self.pieces = len(self._cuts) - 1
        if len(self.rest) > self._most:
            raise self._too_large()

    def piece(self, number: int) -> bytes:
        """Return some of the items as a JSON list."""
        return b"[%b]" % self._body[self._cuts[number] + 1 : self._cuts[number + 1]]

    def most_items(self) -> int:
        """Return a quick upper bound on the objects in the list."""
        return sum(self._count(b"{", *span) for span in pairwise(self._cuts))

    def _commas(self, start: int, end: int) -> Iterator[int]:
        """Yield commas between two items, about a piece apart."""
        at = start + _PIECE_BYTES
        while found := _BETWEEN.search(self._body, at, min(start + self._most, end)):
            at = found.end()
            if self._is_in_text(start, found.start(1)):
                at = self._body.find(b'"', at) + 1 or end
            else:
                yield (start := found.start(1))
                at = start + _PIECE_BYTES
        if end - start > self._most:
            raise self._too_large()

    def _is_in_text(self, start: int, end: int) -> bool:
        if self._body.find(b"\\", start, end) < 0:
            return self._count(b'"', start, end) % 2 == 1
        return _ESCAPE.sub(b"", self._body[start:end]).count(b'"') % 2 == 1

    def _count(self, mark: bytes, start: int, end: int) -> int:
        """numpy counts five times as fast as `bytes` does."""
        return int(np.count_nonzero(np.frombuffer(self._body, np.uint8, end - start, start) == ord(mark)))

    def _too_large(self) -> TooLargeError:
        return TooLargeError(
            f"The body has over {self._most:,} bytes that are not a list of rows, or is cut short.",
            "too_large",
            Fix(self._field, say="Send one JSON object, whose {} is a list with an object for each row."),
        )
