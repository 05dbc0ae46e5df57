"""Which numbers a historian writes for no value, and when one of them cannot be a reading."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import numpy.typing as npt

_NINES = (9999.0, 9999.9, 9999.99, 99999.0, 999999.0)
_NEGATIVE = (-999.0, -999.25, -999.9, -999.99, -32767.0, -32768.0, *(-code for code in _NINES))
CODES = frozenset({*_NEGATIVE, *_NINES, 32767.0, 65535.0})
_LARGEST_FLOAT32 = (3.4e38, 3.403e38)  # to however many digits it is printed
_TIMES_LARGER = 5
_SPANS_AWAY = 50
_FEWEST_LEVELS = 10


def is_code(value: object) -> bool:
    """Whether this is one of the numbers that stand for no value, also after a trip through float32."""
    if not isinstance(value, float):
        return False
    is_listed = (code := round(value, 2)) in CODES and math.isclose(value, code, rel_tol=1e-7)
    return is_listed or _LARGEST_FLOAT32[0] <= abs(value) <= _LARGEST_FLOAT32[1]


@dataclass(frozen=True)
class Extent:
    """The range of a column without its codes, and whether it varies as a measurement does."""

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

    def rules_out(self, code: float) -> bool:
        """Whether no reading of this column can have the code's value."""
        if code < 0:
            return self.low > code / _TIMES_LARGER
        # A peak can drive an analyser to its full scale, and a status word can be 0 or 65535.
        is_apart = self.varies and code - self.high > _SPANS_AWAY * (self.high - self.low)
        return self.high < code / _TIMES_LARGER and (is_apart or code >= _LARGEST_FLOAT32[0])

    def nearest_codes(self) -> tuple[float, float]:
        """Return the negative and the positive code from which on, outwards, all are ruled out."""
        codes = [*filter(self.rules_out, CODES), -_LARGEST_FLOAT32[0], _LARGEST_FLOAT32[0]]
        return max(code for code in codes if code < 0), min(code for code in codes if code > 0)
