"""Numbers such as -9999, which a historian writes where it has no reading.

Whether one is a code depends on its whole column. Each part is written by what its own rows show, and only a
part that the whole column contradicts is written again.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from softassay.signals.codes import TIMES_LARGER, Extent, is_code
from softassay.tables.columns import BOUND_ROLES, Column
from softassay.tables.options import ReadOptions
from softassay.tables.storage.parts import Part, described, recounted, scan, write_part
from softassay.wording import counted, listed
from softassay_models.arrays import Vector

# A system has a code for each kind of fault. A tag with more far values than this is simply spread out.
_MOST_CODES = 8


@dataclass(frozen=True)
class _Sighting:
    """A column of one part: the rows of each far value, the other values, and those written as gaps."""

    rows: Mapping[float, pl.Series]
    rest: Extent
    blanked: Collection[float] = ()

    def applied(self, cells: pl.Series) -> pl.Series:
        for code, rows in self.rows.items():
            cells = cells.set(rows, None if code in self.blanked else code)
        return cells


class Codes:
    """Writes a file's parts, with a gap for each code that is plainly no reading."""

    def __init__(
        self, folder: Path, earlier: Sequence[Column], options: ReadOptions, sparse: bool = False
    ) -> None:
        self._keep = options.codes == "keep"
        self._folder, self._earlier, self._sparse = folder, earlier, sparse
        self._seen: dict[Path, dict[str, _Sighting]] = {}
        self.notes: list[str] = []

    def write(self, frame: pl.DataFrame) -> Part:
        """Write a part. Only a column whose least or greatest value may be a code costs any work."""
        columns = {column.name: column for column in described(frame, self._sparse)}
        seen = {
            name: sighting
            for name, column in columns.items()
            if not self._keep and _may_end_in_code(column) and (sighting := _sighted(frame, column))
        }
        if seen:
            frame = frame.with_columns(sighting.applied(frame[name]) for name, sighting in seen.items())
        is_changed = any(sighting.blanked for sighting in seen.values())
        part = write_part(frame, self._folder, self._sparse, () if is_changed else tuple(columns.values()))
        self._seen[part.path] = seen
        return part

    def settled(self, parts: list[Part], columns: Sequence[Column]) -> tuple[list[Part], tuple[Column, ...]]:
        """Judge each code by its whole column, and return the parts and columns that follow."""
        counts: dict[str, Counter[float]] = defaultdict(Counter)
        for part in parts:
            for name, sighting in self._seen[part.path].items():
                counts[name].update({code: int(rows.sum()) for code, rows in sighting.rows.items()})
        if not counts:
            return parts, tuple(columns)
        rests = self._rests(parts)
        known = {column.name: column.gaps for column in self._earlier}
        far = {name: _codes_among(found, rests[name], known.get(name, ())) for name, found in counts.items()}
        parts = [self._corrected(part, far) for part in parts]
        gaps = {
            name: {_written(code): n for code, n in found.items()} for name, found in far.items() if found
        }
        columns = tuple(
            column.model_copy(update={"gaps": column.gaps | gaps.get(column.name, {})})
            for column in recounted(columns, parts)
        )
        kept = [
            each.name for each in columns if {each.min, each.max} & set(filter(is_code, counts[each.name]))
        ]
        self.notes = _notes(gaps, kept)
        return parts, columns

    def _rests(self, parts: list[Part]) -> dict[str, Extent]:
        rests: dict[str, Extent] = defaultdict(Extent)
        for columns, seen in [
            (self._earlier, {}),
            *((part.columns, self._seen[part.path]) for part in parts),
        ]:
            for column in columns:
                if column.name in seen:
                    rests[column.name] |= seen[column.name].rest
                elif isinstance(column.min, float) and isinstance(column.max, float):
                    # Only its ends are known, and a status word has no fractions.
                    varies = column.min < column.max and bool(column.min % 1 or column.max % 1)
                    rests[column.name] |= Extent(column.min, column.max, varies)
        return rests

    def _corrected(self, part: Part, far: Mapping[str, Collection[float]]) -> Part:
        wrong = {
            name: replace(sighting, blanked=far[name])
            for name, sighting in self._seen[part.path].items()
            if any((code in far[name]) != (code in sighting.blanked) for code in sighting.rows)
        }
        if not wrong:
            return part
        frame = scan([part.path], part.columns).collect()
        frame = frame.with_columns(sighting.applied(frame[name]) for name, sighting in wrong.items())
        return write_part(frame, self._folder, self._sparse)


def _written(code: float) -> str:
    return f"{code:.7g}" if code % 1 else f"{code:.10g}"


def _may_end_in_code(column: Column) -> bool:
    low, high = column.min, column.max
    if not (isinstance(low, float) and isinstance(high, float)):
        return False
    return low <= -1 or TIMES_LARGER * low < high or low == high or is_code(high) or is_code(low)


def _sighted(frame: pl.DataFrame, column: Column) -> _Sighting | None:
    """Take the values that stand alone off both ends, until a reading stands at each."""
    values = frame[column.name].to_numpy()
    others = values[~np.isnan(values)] if column.missing else values
    # A lab's >9999 has been read as 9999, and is no code.
    has_bounds = BOUND_ROLES[">"] in column.companions
    rows: dict[float, pl.Series] = {}
    while len(others) and len(rows) < _MOST_CODES:
        ends = [float(others.min()), *([] if has_bounds else [float(others.max())])]
        far = next((end for end in ends if is_code(end) or _stands_alone(end, others)), None)
        if far is None:
            break
        rows[far], others = pl.Series(values == far), others[others != far]
    if not rows:
        return None
    rest = Extent.of(others)
    return _Sighting(rows, rest, _codes_among({value: int(at.sum()) for value, at in rows.items()}, rest))


def _stands_alone(end: float, values: Vector) -> bool:
    """Whether no other value comes near this least or greatest one."""
    near = values <= end / TIMES_LARGER if end < 0 else values >= end / TIMES_LARGER
    return abs(end) >= 1 and np.count_nonzero(near) == np.count_nonzero(values == end)


def _codes_among(counts: Mapping[float, int], rest: Extent, known: Collection[str] = ()) -> dict[float, int]:
    """Judge far values from the inside out: one that stays is a reading, by which the next is judged."""
    codes = {}
    for value in sorted(counts, key=abs):
        if rest.rules_out(value, counts[value] > 1) or _written(value) in known:
            codes[value] = counts[value]
        else:
            rest |= Extent(value, value)
    return codes


def _notes(gaps: Mapping[str, Mapping[str, int]], kept: list[str]) -> list[str]:
    notes = []
    if gaps:
        codes = ", ".join(dict.fromkeys(code for counts in gaps.values() for code in counts))
        total = sum(sum(counts.values()) for counts in gaps.values())
        notes.append(
            f"Read as gaps: {counted(total, 'cell')} of {listed(gaps)} with a code for no value ({codes}), "
            "far from every reading. `codes=keep` keeps them as numbers."
        )
    if kept:
        notes.append(
            f"The least or greatest value of {listed(kept)} looks like a code for no value, but could be a "
            "reading and is kept. If it is a code, empty those cells."
        )
    return notes
