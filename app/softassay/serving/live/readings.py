"""Readings as callers send them, as the store packs them, and as arrays over some channels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import orjson

from softassay.serving.live.needs import Channel
from softassay.signals.values import Categories, Value, as_number, without_codes
from softassay.store.readings import Packed, unpack_tags
from softassay_models.arrays import Indices, Mask, Matrix, Vector

# A gap that ends the hold even of a sparse tag: its source can no longer be reached.
CUT_OFF = -math.inf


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


class Scans(NamedTuple):
    """Readings (rows × channels) in order of arrival. A cell that is not `present` says nothing."""

    times: Vector
    received: Vector
    values: Matrix
    present: Mask


class Channels:
    """Some channels, each with its column, and how their readings become `Scans`."""

    def __init__(self, channels: Iterable[Channel]) -> None:
        self.columns = {channel: column for column, channel in enumerate(dict.fromkeys(channels))}
        self.states = {
            at: (each.tag, Categories(each.states)) for each, at in self.columns.items() if each.states
        }
        self._sparse = np.array([channel.sparse for channel in self.columns], dtype=bool)
        self._codes = np.array([channel.codes for channel in self.columns]).reshape(-1, 2).T.copy()
        self._layout = lru_cache(maxsize=4096)(self._find_layout)

    def unpack(self, batch: Sequence[Packed]) -> Scans:
        """Read stored readings."""
        values = np.full((len(batch), len(self.columns)), np.nan)
        present = np.zeros(values.shape, dtype=bool)
        for row, each in enumerate(batch):
            columns, places = self._layout(each.tags)
            values[row, columns] = np.frombuffer(each.numbers, "<f8")[places]
            present[row, columns] = True
        cut_off = values == CUT_OFF
        for row, each in enumerate(batch if self.states else ()):
            texts = orjson.loads(each.texts) if each.texts else {}
            for column, (tag, states) in self.states.items():
                values[row, column] = states.position(texts.get(tag, float(values[row, column])))
        times, received = np.array([(each.time, each.received) for each in batch]).reshape(-1, 2).T
        return self.cleaned(Scans(times, received, values, present), cut_off)

    def cleaned(self, scans: Scans, cut_off: Mask | bool = False) -> Scans:
        """Turn codes into gaps, and pass over a sparse tag's gaps and the rows that then say nothing."""
        values = without_codes(scans.values, self._codes)
        present = scans.present & (~(np.isnan(values) & self._sparse) | cut_off)
        rows = present.any(axis=1)
        return Scans(scans.times[rows], scans.received[rows], values[rows], present[rows])

    def _find_layout(self, tags: bytes) -> tuple[Indices, Indices]:
        """Return our columns that a reading with these tags has, and where it has them."""
        places = {tag: place for place, tag in enumerate(unpack_tags(tags))}
        pairs = [(column, places[each.tag]) for each, column in self.columns.items() if each.tag in places]
        columns, found = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return columns, found
