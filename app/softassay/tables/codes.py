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

from softassay.signals.codes import CODES, Extent, is_code
from softassay.tables.columns import Column
from softassay.tables.options import ReadOptions
from softassay.tables.storage.parts import Part, described, recounted, scan, write_part
from softassay.wording import counted, listed


@dataclass(frozen=True)
class _Sighting:
    """A column of one part: the rows of each code, the other values, and the codes written as gaps."""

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
        """Write a part. Only a column whose least or greatest value is a code costs any work."""
        columns = {column.name: column for column in described(frame, self._sparse)}
        coded = [] if self._keep else [name for name, column in columns.items() if _ends_in_code(column)]
        seen = {name: _sighted(frame[name]) for name in coded}
        if seen:
            changed = pl.DataFrame([sighting.applied(frame[name]) for name, sighting in seen.items()])
            columns |= {column.name: column for column in described(changed, self._sparse)}
            frame = frame.with_columns(changed.get_columns())
        part = write_part(frame, self._folder, self._sparse, tuple(columns.values()))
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
        # A lab's >9999 has been read as 9999.
        censored = {column.name for column in columns if column.censored}
        far = {
            name: {
                code: count
                for code, count in found.items()
                if rests[name].rules_out(code) and (code < 0 or name not in censored)
            }
            for name, found in counts.items()
        }
        parts = [self._corrected(part, far) for part in parts]
        gaps = {name: {f"{code:g}": n for code, n in found.items()} for name, found in far.items() if found}
        columns = tuple(
            column.model_copy(update={"gaps": column.gaps | gaps.get(column.name, {})})
            for column in recounted(columns, parts)
        )
        self.notes = _notes(gaps, [column.name for column in columns if _ends_in_code(column)])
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


def _ends_in_code(column: Column) -> bool:
    return is_code(column.min) or is_code(column.max)


def _sighted(cells: pl.Series) -> _Sighting:
    """Take codes off both ends of the values until a reading stands at each."""
    values = cells.to_numpy()
    others = values[~np.isnan(values)]
    rows: dict[float, pl.Series] = {}
    rest = Extent()
    while len(others):
        low, high = float(others.min()), float(others.max())
        code = next(filter(is_code, (low, high)), None)
        if code is None or len(rows) == len(CODES):
            rest = Extent.of(others)
            break
        rows[code], others = pl.Series(values == code), others[others != code]
    return _Sighting(rows, rest, [code for code in rows if rest.rules_out(code)])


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
