"""Rows that a later file sends again: exports overlap at midnight, and a lab revises its sheet.

A row that is sent again stays one row, and takes what the later file says of it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from polars.selectors import by_name

from softassay.errors import Fix, InvalidInputError
from softassay.tables.cells import vocabulary
from softassay.tables.columns import BOUND_ROLES, COMPANION_MARK, Change, Column, companion_name
from softassay.tables.layout.statuses import BAD_STATUS
from softassay.tables.repeats import names_a_kind
from softassay.tables.storage.parts import Part, recounted, scan, write_part
from softassay.tables.storage.read_table import ReadTable
from softassay.tables.storage.summary import combined, time_of
from softassay.wording import counted

# Enough for any lab sheet. A log that was exported in another way may change in every cell.
_MOST_CHANGES = 200
# Exports may disagree on the last rows of one, which were not yet complete.
_FEW_ROWS = 3


def merged(held: ReadTable, new: ReadTable, may_revise: bool) -> ReadTable:
    """Return the held rows, brought up to date, and after them the rows that are new.

    Unless the new rows `may_revise` them, many that disagree with the held ones are refused.
    """
    columns = combined([(held.columns, held.rows), (new.columns, new.rows)])
    merge = _Merge(held, new, columns, held.sparse or new.sparse, list(held.parts))
    added = [kept for part in new.parts if (kept := merge.new_rows(part))]
    if not may_revise and merge.contradicted > max(_FEW_ROWS, merge.repeated / 2):
        raise InvalidInputError(
            f"{counted(merge.contradicted, 'row')} have the times of another file's, but other values. If "
            "the files are of different lines, upload each alone, or give them a column Line.",
            "mixed_rows",
            Fix("combine", "true", say="If the later file is to replace the earlier, give {}."),
        )
    parts = [*merge.parts, *added]
    columns = recounted(columns, parts) if merge.repeated else columns
    before, sent = ({each.name: each.gaps for each in table.columns} for table in (held, new))
    columns = tuple(
        _with_gaps(each, before.get(each.name, {}), sent.get(each.name, {}), merge) for each in columns
    )
    notes = list(new.notes)
    if merge.repeated:
        notes.append(
            f"{counted(merge.repeated, 'row')} of the earlier ones came again, and each stays one row."
        )
    if merge.changed:
        notes.append(f"The later file revised or filled in {counted(merge.changed, 'cell')} of those rows.")
    changes = (*held.changes, *merge.changes)[:_MOST_CHANGES]
    return replace(new, parts=parts, columns=columns, notes=notes, sparse=merge.sparse, changes=changes)


@dataclass
class _Merge:
    held: ReadTable
    new: ReadTable
    columns: tuple[Column, ...]
    sparse: bool
    parts: list[Part]
    repeated: int = 0
    changed: int = 0
    contradicted: int = 0
    changes: list[Change] = field(default_factory=list)
    # By column: the new file's gaps that added no gap, and the earlier gaps that were filled.
    spare_gaps: Counter[str] = field(default_factory=Counter)
    filled_gaps: Counter[str] = field(default_factory=Counter)

    def new_rows(self, part: Part) -> Part | None:
        """Work a part's repeated rows into the earlier parts, and return the rest of it."""
        earlier = {column.name for column in self.held.columns}
        shared = [column for column in self.new.columns if column.name in earlier]
        rows = None
        for at, old_part in enumerate(self.parts):
            if _are_apart(part, old_part):
                continue
            rows = scan([part.path], self.columns).collect() if rows is None else rows
            old = scan([old_part.path], self.columns).collect()
            pairs = _pairs(old, rows, shared)
            if pairs.height:
                updated = self._updated(
                    old, rows[pairs["new"]], pairs["old"], sum(each.rows for each in self.parts[:at])
                )
                if not updated.equals(old):
                    self.parts[at] = write_part(updated, part.path.parent, self.sparse)
                rows = rows.filter(~pl.int_range(pl.len()).is_in(pairs["new"].implode()))
                self.repeated += pairs.height
        if rows is None or rows.height == part.rows:
            return part
        return write_part(rows, part.path.parent, self.sparse) if rows.height else None

    def _updated(
        self, old: pl.DataFrame, again: pl.DataFrame, places: pl.Series, offset: int
    ) -> pl.DataFrame:
        """An empty cell erases nothing, but a result whose status is no longer good is taken out."""
        before, updates = old[places], []
        contradicted = pl.repeat(False, len(places), eager=True)
        earlier, time = {column.name for column in self.held.columns}, time_of(self.columns)
        for column in self.new.columns:
            names = [name for name in old.columns if name.partition(COMPANION_MARK)[0] == column.name]
            was, now = before[column.name], again[column.name]
            is_given = now.is_not_null() | (BAD_STATUS in column.gaps) | was.is_null()
            was_unread = (
                was.is_nan().fill_null(False)
                if column.kind == "number"
                else was.clear(len(was)).is_not_null()
            )
            if column.kind == "number":
                is_given = (is_given | was_unread) & ~now.is_nan().fill_null(False)
            differs = (
                is_given
                & pl.select(
                    pl.any_horizontal(before[name].ne_missing(again[name]) for name in names)
                ).to_series()
            )
            self.spare_gaps[column.name] += (
                int((now.is_null() & ~differs).sum()) if column.name in earlier else 0
            )
            self.filled_gaps[column.name] += int((was.is_null() & differs).sum())
            if differs.any():
                at = places.filter(differs)
                updates += [old[name].clone().scatter(at, again[name].filter(differs)) for name in names]
            revised = (differs & ~was_unread & (column.name in earlier)).arg_true()
            self.changed += len(revised)
            contradicted |= differs & ~was_unread & was.is_not_null()
            for row in revised[: max(0, _MOST_CHANGES - len(self.changes))]:
                self.changes.append(
                    Change(
                        row=offset + places[row] + 1,
                        time=again[time.name][row] if time else None,
                        column=column.name,
                        before=_shown(before, column.name, row),
                        after=_shown(again, column.name, row),
                    )
                )
        self.contradicted += int(contradicted.sum())
        return old.with_columns(updates)


def _pairs(old: pl.DataFrame, new: pl.DataFrame, shared: Sequence[Column]) -> pl.DataFrame:
    """Return the places, `old` and `new`, of the rows that are one. Equal rows pair up first."""
    names = [column.name for column in shared]
    pairs = _paired(old, new, names, pl.DataFrame(schema={"old": pl.UInt32, "new": pl.UInt32}))
    ids = list(filter(vocabulary.SAMPLE_NAME.fullmatch, names))
    time = time_of(shared)
    # Sample numbers may start again in each file, so they count alone only where a sheet plainly came again.
    keys = [ids] if ids and (pairs.height or (not time and old.schema[ids[0]] == pl.String)) else []
    if time:
        keys.append(
            [
                time.name,
                *ids,
                *(name for name in names if name not in ids and _identifies(name, time.name, old, new)),
            ]
        )
        # A sample whose start was corrected still has its end.
        keys += [[each.name, *ids] for each in shared if ids and each.kind == "time" and each is not time]
    elif len(names) > 2 and 2 * pairs.height >= old.height:
        # A sheet's result is its last column.
        keys.append(names[:-1])
    for key in keys:
        pairs = _paired(old, new, key, pairs)
    return pairs


def _identifies(name: str, time: str, old: pl.DataFrame, new: pl.DataFrame) -> bool:
    """Whether rows of one time that differ in this column are about different things."""
    if names_a_kind(name) or old.schema[name] != pl.String or vocabulary.FLAG_NAME.fullmatch(name):
        return names_a_kind(name)
    is_fixed = all(
        each.height > 1 and each[name].n_unique() == 1 and each[name].count() for each in (old, new)
    )
    return bool(is_fixed) or any(each.n_unique([time, name]) > each[time].n_unique() for each in (old, new))


def _paired(old: pl.DataFrame, new: pl.DataFrame, key: list[str], pairs: pl.DataFrame) -> pl.DataFrame:
    """Add the pairs that a key gives among the rows left. Replicates pair up in their order."""

    def left(rows: pl.DataFrame, side: str) -> pl.DataFrame:
        keyed = rows.select(
            key=pl.struct(by_name(key)).hash(), known=pl.any_horizontal(by_name(key).is_not_null())
        )
        keyed = keyed.with_row_index(side).filter("known", ~pl.col(side).is_in(pairs[side].implode()))
        return keyed.select(side, "key", turn=pl.int_range(pl.len()).over("key"))

    found = left(old, "old").join(left(new, "new"), on=["key", "turn"])
    return pl.concat([pairs, found.select("old", "new")]).sort("old")


def _are_apart(one: Part, other: Part) -> bool:
    """Whether no time of one part can be in the other."""
    first, second = time_of(one.columns), time_of(other.columns)
    if not first or not second or first.name != second.name or (first.missing and second.missing):
        return False
    ends: list[Any] = [first.min, first.max, second.min, second.max]
    return bool(ends[1] < ends[2] or ends[3] < ends[0])


def _shown(rows: pl.DataFrame, name: str, row: int) -> Any:
    for bound, role in BOUND_ROLES.items():
        if (limits := rows.get_column(companion_name(name, role), default=None)) is not None and limits[
            row
        ] is not None:
            return f"{bound}{limits[row]:g}"
    return rows[name][row]


def _with_gaps(column: Column, before: dict[str, int], sent: dict[str, int], merge: _Merge) -> Column:
    """Count each special cell once. Only counts are known, so the texts that both files have go first."""
    gaps = Counter(column.gaps)
    twice, gone = Counter(before) & Counter(sent), Counter(before) - Counter(sent)
    for counts, spare in ((twice, merge.spare_gaps[column.name]), (gone, merge.filled_gaps[column.name])):
        for text, count in counts.items():
            gaps[text] -= min(count, spare)
            spare -= min(count, spare)
    return column.model_copy(update={"gaps": dict(+gaps)})
