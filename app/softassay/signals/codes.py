"""A historian's code for no value, known by its shape: one exact value, far from all others.

A value between zero and a tag's readings is never a code, since that is what a stopped plant reads. A file
shows a code by repeating it exactly. A value that arrives alone shows it only by digits that were made up.
"""

import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import numpy.typing as npt

# A process may double or treble. No reading that is five times all others stands without any in between.
TIMES_LARGER = 5
# Upsets go upwards, and by many times the usual range, so a high code must be very far off.
_SPANS_AWAY = 50
# A peak is cut off at an analyser's full scale: a round number, up to this many times the usual reading.
_FULL_SCALE_TIMES = 100
# Outdoor temperatures, drafts and the offsets of idle transmitters lie above minus this.
_SMALLEST_CODE = 50.0
# An idle transmitter reads below zero by less than this share of its range.
_OFFSET_SHARE = 0.05
# A tag with fewer values may be a set point or a status word, whose levels can lie anywhere.
_FEWEST_LEVELS = 10
# No instrument reads this much in any unit.
_HUGE = 1e20
_MADE_UP = re.compile(r"(\d)\1{3,}|999|\d9{3,}|99925")


def is_code(value: object) -> bool:
    """Whether the digits look made up: -99, 6999, -888.88, -200, 32767, 3.4e38. It may still be a reading."""
    if not isinstance(value, float) or not _SMALLEST_CODE <= abs(value) < math.inf:
        return False
    return _is_round(value) or _is_made_up(value)


def _digits(value: float) -> str:
    """Seven digits are what survives a trip through float32."""
    return f"{abs(value):.6e}"[:8].replace(".", "").rstrip("0")


def _is_round(value: float) -> bool:
    return value.is_integer() and len(_digits(value)) == 1 and not -100 < value < 1e6


def _is_made_up(value: float) -> bool:
    if abs(value) >= 1e6 and not value.is_integer():
        return False
    wholes = (int(_digits(value)), int(abs(value)) if value.is_integer() else 0)
    ends_register = any(n >= 2**15 - 1 and (n & (n + 1) == 0 or n & (n - 1) == 0) for n in wholes)
    is_nines = _MADE_UP.fullmatch(_digits(value)) or re.fullmatch(r"(-99|-?999)9*\.0", str(value))
    return bool(is_nines) or ends_register or abs(value) >= _HUGE


@dataclass(frozen=True)
class Extent:
    """The range of a tag without its codes, and whether it varies as a measurement does."""

    low: float = np.inf
    high: float = -np.inf
    varies: bool = False

    @classmethod
    def of(cls, readings: npt.NDArray[np.float64]) -> Self:
        """Measure readings that have no gaps."""
        levels = np.unique(readings[:: len(readings) // 500 + 1])
        low, high = readings.min(initial=np.inf), readings.max(initial=-np.inf)
        return cls(float(low), float(high), len(levels) >= _FEWEST_LEVELS)

    def __or__(self, other: "Extent") -> "Extent":
        return Extent(min(self.low, other.low), max(self.high, other.high), self.varies or other.varies)

    def nearest_codes(self) -> tuple[float, float]:
        """Return the negative and the positive number from which on, outwards, `is_code` decides."""
        away = self.high + _SPANS_AWAY * (self.high - self.low) if self.varies else _HUGE
        low, high = (min(max(end, -1e300), 1e300) for end in (self.low, self.high))
        return min(TIMES_LARGER * low, -_SMALLEST_CODE), min(max(TIMES_LARGER * high, away), 1e301)

    def rules_out(self, value: float, repeated: bool = False) -> bool:
        """Whether this value is a code among these readings. It is `repeated` if a file has it twice."""
        below, above = self.nearest_codes()
        span = self.high - self.low
        if is_code(value) and (_is_made_up(value) or repeated or 0 < span < abs(value - self.low)):
            return not below < value < above
        if not (repeated and self.varies):
            return False
        if value >= 0:
            is_full_scale = len(_digits(value)) <= 2 and value < _FULL_SCALE_TIMES * self.high
            return value >= max(above, _SMALLEST_CODE) and not is_full_scale
        # Such as -1 among 7.0 to 7.9.
        is_apart = self.low >= 0 and value.is_integer() and self.low - value > span
        return (value <= below or is_apart) and -value >= _OFFSET_SHARE * self.high
