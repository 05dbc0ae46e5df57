"""Axes with round ticks, and the marks that a plot draws on them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from softassay.signals.durations import moment

_DAY = 86400
_CLOCK_STEPS = (
    1,
    5,
    15,
    60,
    300,
    900,
    3600,
    3 * 3600,
    6 * 3600,
    12 * 3600,
    _DAY,
    2 * _DAY,
    7 * _DAY,
    14 * _DAY,
)
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 600, 6000, 60000)
_MOST_TIME_TICKS = 7
_LETTER_WIDTH = 7


@dataclass(frozen=True)
class Axis:
    """The values that a plot spans in one direction."""

    title: str
    low: float
    high: float
    ticks: dict[float, str]

    def share(self, value: float) -> float:
        """Return how far along a value lies. One beyond an end is drawn at that end."""
        return min(1.0, max(0.0, (value - self.low) / (self.high - self.low)))


def number_axis(title: str, values: Iterable[float], whole: bool = False) -> Axis:
    """Span the values, with ticks at multiples of 1, 2 or 5."""
    low, high = _padded(values)
    power = math.floor(math.log10((high - low) / 7))
    step = next(each * 10.0**power for each in (1, 2, 5, 10) if (high - low) / (each * 10.0**power) <= 7)
    step = max(step, 1.0) if whole else step
    ticks = [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    labels = [f"{tick:.{max(0, -math.floor(math.log10(step)))}f}" for tick in ticks]
    if any(len(label) > 8 for label in labels):
        labels = [
            np.format_float_scientific(tick, 11, trim="-", exp_digits=1) if tick else "0" for tick in ticks
        ]
    return Axis(title, low, high, dict(zip(ticks, labels, strict=True)))


def time_axis(title: str, seconds: Iterable[float]) -> Axis:
    """Span UTC seconds, with ticks on the clock or the calendar."""
    low, high = _padded(seconds, least=60)
    least = (high - low) / _MOST_TIME_TICKS
    if step := next((each for each in _CLOCK_STEPS if each >= least), None):
        ticks = [float(count * step) for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
        pattern = "%Y-%m-%d" if step >= _DAY else "%m-%d %H:%M" if step >= 60 else "%H:%M:%S"
    else:
        months = next(each for each in _MONTH_STEPS if each * 30.5 * _DAY >= least)
        counts = range(moment(low).year * 12, moment(high).year * 12 + 12)
        firsts = (datetime(n // 12, n % 12 + 1, 1, tzinfo=UTC).timestamp() for n in counts if n % months == 0)
        ticks, pattern = [each for each in firsts if low <= each <= high], "%Y-%m"
    return Axis(title, low, high, {tick: moment(tick).strftime(pattern) for tick in ticks})


def _padded(values: Iterable[float], least: float = 0.0) -> tuple[float, float]:
    every = list(values)
    low, high = min(every), max(every)
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
    margin = max(0.04 * (high - low if least else span), least)
    return low - margin, high + margin


@dataclass(frozen=True)
class Mark:
    """A dot, or with a second point a line. `kind` is its class in the style sheet."""

    kind: str
    x: float
    y: float
    x2: float | None = None
    y2: float | None = None
    label: str | None = None


@dataclass
class Plot:
    """A frame with two axes. The margins hold the ticks and titles."""

    x: Axis
    y: Axis
    width: int
    height: int
    marks: list[Mark] = field(default_factory=list)
    left, right, top, bottom = 66, 16, 8, 40

    def across(self, value: float) -> float:
        """Return a value's distance from the picture's left edge."""
        return round(self.left + self.x.share(value) * (self.width - self.left - self.right), 1)

    def down(self, value: float) -> float:
        """Return a value's distance from the picture's top edge."""
        return round(self.top + (1 - self.y.share(value)) * (self.height - self.top - self.bottom), 1)

    def x_ticks(self) -> list[tuple[float, str]]:
        """Return the ticks along the foot: every other one, if their labels would touch."""
        ticks = list(self.x.ticks.items())
        needed = len(ticks) * (1 + max(len(label) for _, label in ticks)) * _LETTER_WIDTH
        return ticks[:: 2 if needed > self.width - self.left - self.right else 1]

    def dot(self, kind: str, x: float, y: float) -> None:
        """Add a dot."""
        self.marks.append(Mark(kind, self.across(x), self.down(y)))

    def line(self, kind: str, start: tuple[float, float], end: tuple[float, float], label: str = "") -> None:
        """Add a line, with a label at its end."""
        ends = self.across(start[0]), self.down(start[1]), self.across(end[0]), self.down(end[1])
        self.marks.append(Mark(kind, *ends, label=label))

    def level(self, kind: str, y: float, label: str = "") -> None:
        """Add a line across the frame, if the axis reaches it."""
        if self.y.low <= y <= self.y.high:
            self.line(kind, (self.x.low, y), (self.x.high, y), label)
