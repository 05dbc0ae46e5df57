"""A window's inputs, taken from the recent readings as aligning takes them from a log."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from softassay.serving.live.needs import ReadingsNeeded
from softassay.serving.live.recent import Recent
from softassay.signals.derived import statistic_of
from softassay.signals.log import LARGEST
from softassay.signals.memory import BUCKETS_PER_WINDOW, Buckets, band_edges
from softassay.signals.values import UNSEEN
from softassay.signals.window import FARTHEST, Means, Rule, SlidingWindow, integrate, mean_of, standing
from softassay_models.arrays import Indices, Mask, Matrix, Vector
from softassay_models.samples import BAND_EDGES

# The bands' first buckets among all of the past's, the latest first, and how many each has.
_BAND_STARTS = (np.array(BAND_EDGES[:-1]) - BAND_EDGES[0]) * BUCKETS_PER_WINDOW
_BAND_BUCKETS = np.diff(BAND_EDGES) * BUCKETS_PER_WINDOW


class Past(NamedTuple):
    """Each tag's bands (tags × bands), also `without` the time that the `strayed` tags spent out of range."""

    bands: Matrix
    without: Matrix
    strayed: Mask


class PeriodMeans(NamedTuple):
    """The inputs of a window that ends at `end`."""

    end: float
    means: Means


class WindowInputs:
    """A text tag's value is a position among its states. `usual` is each tag's low and high (2 × tags)."""

    def __init__(self, needs: ReadingsNeeded, recent: Recent, usual: Matrix | None = None) -> None:
        self._needs, self._recent, self._window = needs, recent, needs.window
        tags, count = needs.tags, len(needs.names)
        self.tags = recent.averages(tags)
        self._usual = np.repeat([[-LARGEST], [LARGEST]], count, axis=1) if usual is None else usual
        self._delays = np.array([needs.window.delays.get(name, 0.0) for name in needs.names])
        # An average for each tag, and after those one for each state of each text tag.
        self._states = {at: len(each.states) for at, each in enumerate(tags.channels) if each.states}
        states = [(at, state) for at, count in self._states.items() for state in range(count)]
        self._owners = np.array([*range(count), *(at for at, _ in states)])
        every = tags._replace(
            channels=tuple(tags.channels[at] for at in self._owners),
            rules=(*tags.rules, *(Rule(tags.rules[at].hold, state=state) for at, state in states)),
        )
        self._averages = replace(recent.averages(every), usual=self._usual[:, self._owners])
        self._sliding = SlidingWindow(
            recent.log, self._averages, self._delays[self._owners], self._window.length
        )
        recent.windows.add(self._sliding)
        self._statistics = {
            needs.names.index(name): term.statistic for name, term in needs.formulas.items() if term.statistic
        }
        self._past: tuple[int, Indices, Past] | None = None

    def newest(self) -> float:
        """Return the time of the newest reading of the tags, or -inf."""
        return float(self._recent.log.latest(self.tags.columns).times.max())

    def end_at(self, now: float) -> float:
        """Return the end of the window: the newest reading, or whole windows later in a feed that slow."""
        newest, length = self.newest(), self._window.length
        return newest + max((now - newest) // length, 0) * length if length and newest > -np.inf else newest

    def ending(self, end: float) -> Means:
        """Return the inputs of the window that ends then. A window of no length takes the latest values."""
        if self._window.length:
            means = self._by_tag(self._sliding.means(end), self._window.min_coverage)
            return self.with_statistics(means, end - self._window.length, end)
        since, latest, _ = self._recent.log.latest(self.tags.columns)
        values = np.where(end - since <= self.tags.rules[0], latest, np.nan)
        return Means(values, 1.0 - np.isnan(values), values, *np.zeros((4, len(values))))

    def with_statistics(self, means: Means, start: float, end: float) -> Means:
        """Put each maximum, minimum and spread of a period that memory holds in the place of its mean."""
        for at, kind in self._statistics.items():
            own, delay = self.tags.take(slice(at, at + 1)), self._delays[at]
            as_read = replace(own, rules=np.array(Rule(own.rules[0, 0]), dtype=np.float64)[:, None])
            for values, average in ((means.values, own), (means.as_read, as_read)):
                if not np.isnan(values[at]):
                    values[at] = statistic_of(
                        kind, *standing(self._recent.log, average, start - delay, end - delay)
                    )
        return means

    def sums(self, start: float, end: float) -> Matrix:
        """Return the sums over any period that memory holds. Those of neighbouring periods add up."""
        delays = self._delays[self._owners]
        return integrate(self._recent.log, self._averages, start - delays, end - delays)

    def from_sums(self, sums: Matrix, seconds: float, min_coverage: float) -> Means:
        """Return the inputs of a period that lasted these seconds."""
        return self._by_tag(Means.of(sums, seconds), min_coverage)

    def past(self, end: float) -> Past | None:
        """Return the bands before the window that ends then, if the window has a memory."""
        if self._needs.past is None:
            return None
        buckets = self._recent.buckets[self._needs.past]
        latest = band_edges(end - self._delays, self._window.length)[:, 0]
        if self._past is None or self._past[0] != buckets.revision:
            bands, without = np.empty((2, len(latest), len(_BAND_STARTS)))
            past, moved = Past(bands, without, np.empty(len(latest), bool)), np.ones(len(latest), bool)
        elif (moved := latest != self._past[1]).any():
            # Tags with delays of their own pass the grid's lines in turn, a few in every second.
            past = Past._make(each.copy() for each in self._past[2])
        else:
            return self._past[2]
        for line in set(latest[moved].tolist()):
            tags = np.flatnonzero(moved & (latest == line))
            for whole, part in zip(past, self._banded(buckets, line, tags), strict=True):
                whole[tags] = part
        self._past = buckets.revision, latest, past
        return past

    def _banded(self, buckets: Buckets, latest: int, tags: Indices) -> Past:
        """Return the past of some tags, from the buckets before the `latest`."""
        sums = buckets.sums(latest - 1 - np.arange(_BAND_BUCKETS.sum()), tags)
        if without_past := [*self._states, *self._statistics]:
            sums[:, np.isin(tags, without_past)] = 0.0
        means, (low, high) = mean_of(*sums), self._usual[:, tags, None]
        least = _BAND_BUCKETS * buckets.width * self._window.min_coverage

        def bands() -> Matrix:
            area, known = np.add.reduceat(sums, _BAND_STARTS, axis=2)
            return mean_of(area, known, least)

        if not (strayed := (means < low) | (means > high)).any():
            plain = bands()
            return Past(plain, plain, strayed.any(axis=1))
        # A wild value, which would swamp its band for days, is a failed instrument and no memory.
        wild = np.fmax(low - means, means - high) > FARTHEST * (high - low)
        sums[:, wild] = 0.0
        with_strays = bands()
        sums[:, strayed] = 0.0
        return Past(with_strays, bands(), (strayed & ~wild).any(axis=1))

    def _by_tag(self, means: Means, min_coverage: float) -> Means:
        """Leave a gap where too little is covered, and give a text tag the state that it was longest in."""
        count = at = len(self._delays)
        values = np.where(means.coverage >= min_coverage - 1e-9, means.values, np.nan)
        as_read: Vector = np.where(means.frozen + means.beyond > 0, means.as_read, values)
        for tag, states in self._states.items():
            shares, at = values[at : at + states], at + states
            if not np.isnan(values[tag]):
                unseen = 1 - shares.sum() > shares.max() + 1e-9
                values[tag] = as_read[tag] = UNSEEN if unseen else shares.round(9).argmax()
        return Means._make(each[:count] for each in means._replace(values=values, as_read=as_read))
