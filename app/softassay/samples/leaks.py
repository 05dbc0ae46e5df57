"""Columns that would score well in validation and tell nothing about the plant: ids and target copies."""

import re

import numpy as np

from softassay_models.arrays import Vector

_FEWEST_ROWS = 6  # With fewer, a real tag can look like anything by chance.
_THING = r"(sample|obs|observation|row|record|run|batch|lot|case|test|assay|serial|probe|样本)"
_NUMBERED = r"(no|nr|num|number|index|idx|code|seq|counter|#|№)"
# "ID fan speed", "NO" and "melt index" are real tags, so these words count only in certain places.
_ID_NAME = re.compile(rf"(.*[^a-z])?id|{_THING} ?(id|{_NUMBERED})?")
_COUNTER_NAME = re.compile(rf"(.* )?{_NUMBERED}|unnamed.*")


def is_identifier(name: str, values: Vector) -> bool:
    """Whether a number column numbers the rows. A trend alone is no evidence: catalysts age."""
    known = values[~np.isnan(values)]
    if len(known) < _FEWEST_ROWS or (known != np.rint(known)).any():
        return False
    words = _words(name)
    distinct = np.unique(known)
    if _ID_NAME.fullmatch(words):
        return len(distinct) > max(2, len(known) / 10)
    if len(distinct) < len(known):
        return False
    steps = np.diff(known)
    ordered = (steps > 0).all() or (steps < 0).all()
    if ordered and _COUNTER_NAME.fullmatch(words):
        return True
    return bool((ordered or len(known) >= 20) and np.mean(np.diff(distinct) == 1) >= 0.8)


def is_row_counter(name: str, values: Vector) -> bool:
    """Whether a log's column is its row number. An hour meter also counts, so the name must say so too."""
    named = _ID_NAME.fullmatch(_words(name)) or _COUNTER_NAME.fullmatch(_words(name))
    return bool(named and len(values) >= _FEWEST_ROWS and np.mean(np.abs(np.diff(values)) == 1) > 0.9)


def _words(name: str) -> str:
    return re.sub(r"[\s_.:-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def is_relabelling(values: Vector, classes: Vector) -> bool:
    """Whether the column holds the classes under other names."""
    known = ~np.isnan(values)
    count = len(np.unique(classes[known]))
    if count < 2 or known.sum() < max(2 * _FEWEST_ROWS, 2 * count) or len(np.unique(values[known])) != count:
        return False
    return len(np.unique(values[known] + 1j * classes[known])) == count


def is_copy(values: Vector, target: Vector) -> bool:
    """Whether the column is the target in another unit, or its logarithm or root, up to rounding.

    A real tag, however well it predicts, misses the target by more than the last printed digit.
    """
    known = np.flatnonzero(~np.isnan(values))
    known = known[:: len(known) // 2000 + 1]
    values, target = values[known], target[known]
    if min(len(np.unique(values)), len(np.unique(target))) < _FEWEST_ROWS:
        return False
    with np.errstate(all="ignore"):
        return any(
            _on_a_line(shape(one), np.abs(shape(one + _last_digit(one)) - shape(one)), other)
            for one, other in ((target, values), (values, target))
            for shape in (np.positive, np.log, np.log1p, np.sqrt)
            if abs(np.corrcoef(shape(one), other)[0, 1]) > 0.999
        )


def _on_a_line(across: Vector, rounding: Vector, up: Vector) -> bool:
    across, centred = across - across.mean(), up - up.mean()
    slope = across @ centred / (across @ across)
    allowed = abs(slope) * rounding + _last_digit(up)
    # Rounding errs evenly within half a digit, which has a root mean square of 0.29 digits.
    return bool(np.sqrt(np.mean((centred - slope * across) ** 2)) <= 0.4 * np.sqrt(np.mean(allowed**2)))


def _last_digit(values: Vector) -> Vector:
    """The size of each value's last printed digit, whether decimals or significant digits were fixed."""
    magnitude = 10.0 ** np.floor(np.log10(np.where(values == 0, 1.0, np.abs(values))))
    size = np.full_like(values, 1e-6 * np.abs(values).max())
    for unit in (np.ones_like(values), magnitude):
        for digits in range(7):
            scaled = values / unit * 10.0**digits
            if np.abs(scaled - np.rint(scaled)).max() < 1e-6:
                size = np.maximum(size, unit / 10.0**digits)
                break
    return size
