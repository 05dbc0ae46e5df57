"""Readings as callers send them, as the store packs them, and as arrays over some channels."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import orjson

from softassay.serving.live.needs import Channel
from softassay.signals.lines import same_line
from softassay.signals.tag_map import Feed, spliced
from softassay.signals.values import Categories, CodeBounds, Value, as_number, without_codes
from softassay.store.readings import Packed, unpack_tags
from softassay_models.arrays import Indices, Mask, Matrix, Vector

# A gap that ends the hold even of a sparse tag: its source can no longer be reached.
CUT_OFF = -math.inf
_CELLS_AT_ONCE = 150_000


class Reading(NamedTuple):
    """Tag values at one time (UTC seconds; None for now). A tag that is left out keeps its last value.

    A reading without a `line` serves every line.
    """

    values: Mapping[str, Value]
    time: float | None = None
    line: str = ""

    def packed(self, now: float) -> Packed:
        """Keep a value both as a number and as text, because each model decides which it is."""
        values = self.values
        numbers = [each if type(each) is float else as_number(each) for each in values.values()]
        texts = {tag: str(each)[:200] for tag, each in values.items() if isinstance(each, str | bool)}
        return Packed.of(now if self.time is None else self.time, tuple(values), numbers, texts, self.line)


class Scans(NamedTuple):
    """Readings (rows × channels) in order of arrival. A cell that is not `present` says nothing."""

    times: Vector
    received: Vector
    values: Matrix
    present: Mask


class Channels:
    """Some channels of one line, each with its column, and how their readings become `Scans`.

    Readings are first laid out with a column for each of `tags`: the plant tag of each feed of each channel.
    """

    def __init__(self, channels: Iterable[Channel], line: str = "") -> None:
        self.columns = {channel: column for column, channel in enumerate(dict.fromkeys(channels))}
        self.line = line
        feeds = [(channel, feed) for channel in self.columns for feed in channel.feeds]
        self.tags = [feed.tag for _, feed in feeds]
        self.states = {at: Categories(each.states) for at, (each, _) in enumerate(feeds) if each.states}
        self._sparse = np.array([channel.sparse for channel, _ in feeds], dtype=bool)
        self._codes = np.array([_as_sent(each.codes, feed) for each, feed in feeds]).reshape(-1, 2).T.copy()
        self._firsts = np.cumsum([0, *(len(channel.feeds) for channel in self.columns)])
        self._mapped = [each for each in self.columns if each.feeds != (Feed(each.feeds[0].tag),)]
        self._layout = lru_cache(maxsize=4096)(self._find_layout)

    def in_parts(self, page: Sequence[Packed]) -> Iterator[Scans]:
        """Read stored readings a few at a time. Each thread keeps the memory that its largest work took."""
        rows = max(_CELLS_AT_ONCE // len(self.tags), 1)
        return (self.unpack(page[at : at + rows]) for at in range(0, len(page), rows))

    def unpack(self, batch: Sequence[Packed]) -> Scans:
        """Read stored readings, and pass over those of other lines."""
        batch = [each for each in batch if not each.line or same_line(each.line, self.line)]
        values = np.full((len(batch), len(self.tags)), np.nan)
        present = np.zeros(values.shape, dtype=bool)
        if batch:
            columns, places = zip(*(self._layout(each.tags) for each in batch), strict=True)
            sizes, counts = np.array([len(each.numbers) // 8 for each in batch]), list(map(len, columns))
            cells = np.concatenate(columns) + (np.arange(len(batch)) * len(self.tags)).repeat(counts)
            numbers = np.frombuffer(b"".join([each.numbers for each in batch]), "<f8")
            values.put(cells, numbers[np.concatenate(places) + (sizes.cumsum() - sizes).repeat(counts)])
            present.put(cells, True)
        cut_off = values == CUT_OFF
        for row, each in enumerate(batch if self.states else ()):
            texts = orjson.loads(each.texts) if each.texts else {}
            for at, states in self.states.items():
                values[row, at] = states.position(texts.get(self.tags[at], float(values[row, at])))
        times, received = np.array([(each.time, each.received) for each in batch]).reshape(-1, 2).T
        return self.cleaned(Scans(times, received, values, present), cut_off)

    def cleaned(self, scans: Scans, cut_off: Mask | bool = False) -> Scans:
        """Turn readings of `tags` into those of the channels.

        Codes become gaps. A sparse tag's gaps are passed over, and so are the rows that then say nothing.
        """
        values = without_codes(scans.values, self._codes)
        present = scans.present & (~(np.isnan(values) & self._sparse) | cut_off)
        if self._mapped:
            sent, came = values, present
            values, present = sent[:, self._firsts[:-1]], came[:, self._firsts[:-1]]
            for channel in self._mapped:
                at = self.columns[channel]
                own = slice(*self._firsts[at : at + 2])
                values[:, at], present[:, at] = spliced(
                    channel.feeds, scans.times, sent[:, own], came[:, own]
                )
        rows = present.any(axis=1)
        return Scans(scans.times[rows], scans.received[rows], values[rows], present[rows])

    def _find_layout(self, tags: bytes) -> tuple[Indices, Indices]:
        """Return which of our tags a reading with these tags has, and where it has them."""
        places = {tag: place for place, tag in enumerate(unpack_tags(tags))}
        pairs = [(at, places[tag]) for at, tag in enumerate(self.tags) if tag in places]
        columns, found = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return columns, found


def _as_sent(codes: CodeBounds, feed: Feed) -> list[float]:
    """A code for no value is known by its digits, so it is looked for before the scale and the offset."""
    return sorted((bound - feed.offset) / feed.scale for bound in codes)
