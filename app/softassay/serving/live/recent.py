"""The recent readings, in memory and in time order, however late or often they arrived."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import orjson

from softassay.signals.codes import is_code
from softassay.signals.values import Value, as_number
from softassay.signals.window import Log, SlidingWindow, text_code
from softassay.store.readings import Packed, unpack_tags
from softassay_models.arrays import Indices, Mask, Matrix, Vector

# Past the horizon, this many rows stay, so that a tag of a slow log can be seen to freeze.
FEWEST_ROWS = 2000
# 800 MB: two days of 300 tags at one reading a second. Beyond it the oldest rows go, and coverage falls.
MOST_CELLS = 50_000_000
# A gap that ends the hold even of a sparse tag: its source can no longer be reached.
CUT_OFF = -math.inf


class Channel(NamedTuple):
    """A tag, read as a number or as text. The empty values of a `sparse` one are passed over.

    A code for no value, such as -9999, is a gap from `codes` outwards, as it was in the uploaded log.
    """

    tag: str
    text: bool = False
    sparse: bool = False
    codes: tuple[float, float] = (-math.inf, math.inf)


class Reading(NamedTuple):
    """Tag values at one time (UTC seconds; None for now). A tag that is left out keeps its last value."""

    values: Mapping[str, Value]
    time: float | None = None

    def packed(self, now: float) -> Packed:
        """Keep a value both as a number and as text, because each model decides which it is."""
        values = self.values
        numbers = [each if type(each) is float else as_number(each) for each in values.values()]
        texts = {tag: str(each)[:200] for tag, each in values.items() if isinstance(each, str | bool)}
        return Packed.of(now if self.time is None else self.time, tuple(values), numbers, texts)


def code_of(value: str | float) -> float:
    """Return the number that stands for a category in the log; NaN for a gap."""
    if isinstance(value, float):
        value = str(value).removesuffix(".0") if math.isfinite(value) else ""
    return text_code(value.strip()) if value.strip() else math.nan


class Recent:
    """A log of some channels that reaches `horizon` seconds behind its newest row. Not thread-safe."""

    def __init__(self, channels: Iterable[Channel], horizon: float) -> None:
        self.columns = {channel: column for column, channel in enumerate(dict.fromkeys(channels))}
        self.horizon = horizon
        self.windows: dict[Hashable, SlidingWindow] = {}
        self.revision = 0
        width = len(self.columns)
        self._room = Log(np.empty(0), np.empty((0, width)), np.empty((0, width)))
        self.log = Log(self._room.times, self._room.values, self._room.since)
        self._floor = -math.inf
        self._texts = [(channel.tag, column) for channel, column in self.columns.items() if channel.text]
        self._sparse = np.array([channel.sparse for channel in self.columns], dtype=bool)
        self._codes = np.array([channel.codes for channel in self.columns]).reshape(-1, 2).T.copy()
        self._layout = lru_cache(maxsize=256)(self._find_layout)
        # Each column's last number, and the time since which it has shown no other.
        self._last = np.full(width, np.nan)
        self.unchanged_since: Vector = np.full(width, np.inf)

    def insert(self, batch: Sequence[Packed]) -> None:
        """Add readings, given in order of arrival: of two for one tag and time, the later counts."""
        if len(held := self.log.times) >= FEWEST_ROWS:
            self._floor = max(self._floor, min(held[-1] - self.horizon, held[-FEWEST_ROWS]))
        times, readings, present = self._unpack([each for each in batch if each.time > self._floor])
        if not len(times):
            return
        log, earliest = self.log, float(times.min())
        for window in self.windows.values():
            window.forget_after(earliest)
        # The rows from `first` on are rebuilt. The row before them comes along to be carried forward.
        first = int(log.times.searchsorted(earliest))
        seed = min(first, 1)
        kept = slice(first - seed, None)
        own = log.since[kept] == log.times[kept, None]
        own[:seed] = True
        times = np.concatenate([log.times[kept], times])
        order = np.argsort(times, kind="stable")
        tail = Log.of(
            times[order], np.vstack([log.values[kept], readings])[order], np.vstack([own, present])[order]
        )
        since = np.where(tail.since < earliest, log.since[first - 1], tail.since) if seed else tail.since
        rows = np.flatnonzero(np.diff(tail.times, append=np.inf) > 0)[seed:]
        tail = Log(tail.times[rows], tail.values[rows], since[rows])
        self._note_changes(first, tail)
        self._write(first, tail)
        self.revision += 1

    def _find_layout(self, tags: bytes) -> tuple[Indices, Indices]:
        """Return our columns that a reading with these tags has, and where it has them."""
        places = {tag: place for place, tag in enumerate(unpack_tags(tags))}
        pairs = [(column, places[each.tag]) for each, column in self.columns.items() if each.tag in places]
        columns, found = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return columns, found

    def _unpack(self, batch: Sequence[Packed]) -> tuple[Vector, Matrix, Mask]:
        readings = np.full((len(batch), len(self.columns)), np.nan)
        present = np.zeros(readings.shape, dtype=bool)
        for row, each in enumerate(batch):
            columns, places = self._layout(each.tags)
            readings[row, columns] = np.frombuffer(each.numbers, "<f8")[places]
            present[row, columns] = True
        cut_off = readings == CUT_OFF
        for row, each in enumerate(batch if self._texts else ()):
            texts = orjson.loads(each.texts) if each.texts else {}
            for tag, column in self._texts:
                readings[row, column] = code_of(texts.get(tag, float(readings[row, column])))
        gaps = ~np.isfinite(readings)
        if (far := (readings <= self._codes[0]) | (readings >= self._codes[1])).any():
            gaps[far] |= np.fromiter(map(is_code, readings[far].tolist()), bool)
        readings[gaps] = np.nan
        present &= ~(gaps & self._sparse) | cut_off
        rows = present.any(axis=1)
        return np.array([each.time for each in batch])[rows], readings[rows], present[rows]

    def _note_changes(self, first: int, tail: Log) -> None:
        """Gaps do not end a rest: an instrument that comes back with the same value is still frozen."""
        if (undone := self.unchanged_since >= tail.times[0]).any():
            self._last[undone] = self.log.values[first - 1, undone] if first else np.nan
            self.unchanged_since[undone] = self.log.since[first - 1, undone] if first else np.inf
        values = np.vstack([self._last, tail.values])
        starts = np.vstack([self.unchanged_since, tail.since])
        known, columns = ~np.isnan(values), np.arange(values.shape[1])
        rows = np.arange(len(values))[:, None]
        self._last = values[(known * rows).max(axis=0), columns]
        last_other = np.where(known & (values != self._last), rows, -1).max(axis=0)
        resting = known & (rows > last_other)
        self.unchanged_since = np.where(resting.any(axis=0), starts[resting.argmax(axis=0), columns], np.inf)

    def _write(self, first: int, tail: Log) -> None:
        if first + len(tail.times) > len(self._room.times):
            first = self._make_room(first, tail)
        room, end = self._room, first + len(tail.times)
        room.times[first:end], room.values[first:end], room.since[first:end] = (
            tail.times,
            tail.values,
            tail.since,
        )
        # The sliding windows hold this same object.
        self.log.times, self.log.values, self.log.since = (
            room.times[:end],
            room.values[:end],
            room.since[:end],
        )

    def _make_room(self, first: int, tail: Log) -> int:
        """Move the rows that are still needed to a larger array, and return how many they are."""
        log, width = self.log, len(self.columns)
        expired = int(log.times.searchsorted(tail.times[0] - self.horizon)) - 1
        rows = first + len(tail.times)
        dropped = min(max(min(expired, rows - FEWEST_ROWS), rows - MOST_CELLS // width, 0), max(first - 1, 0))
        if dropped:
            self._floor = max(self._floor, log.times[dropped])
            for window in self.windows.values():
                window.forget_before(log.times[dropped])
        size = (rows - dropped) * 5 // 4 + 64
        room = Log(np.empty(size), np.empty((size, width), order="F"), np.empty((size, width), order="F"))
        for new, old in ((room.times, log.times), (room.values, log.values), (room.since, log.since)):
            new[: first - dropped] = old[dropped:first]
        self._room = room
        return first - dropped
