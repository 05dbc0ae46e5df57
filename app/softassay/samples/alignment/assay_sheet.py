"""The lab sheet's side of an alignment."""

from collections.abc import Collection, Sequence
from datetime import datetime

import numpy as np
import polars as pl

from softassay.errors import Fix, InvalidInputError, TooLargeError
from softassay.samples.checks import find_column, find_time_column, unfit
from softassay.samples.frames import pick, seconds
from softassay.samples.lines import line_names, spelled
from softassay.schemas.alignment import AlignRequest, Skipped
from softassay.signals.durations import LONGEST, moment
from softassay.tables.columns import COMPANION_MARK, Column
from softassay.tables.table import Table
from softassay.tables.times.zones import on_wall_clock
from softassay_models.arrays import Vector

MOST_MEANS = 20_000_000


class AssaySheet:
    """The lab sheet: the windows of its usable assays in time order, and why the others are skipped."""

    def __init__(self, table: Table, request: AlignRequest, logged_lines: Sequence[str] = ()) -> None:
        self._target = find_column(table.columns, request.target, "target", "the assay dataset").name
        if table.rows * len(table.columns) > MOST_MEANS:
            raise TooLargeError(
                f"The assay dataset has more than {MOST_MEANS:,} cells. Are the log and the sheet swapped?"
            )
        self._frame = pick(table, table.stored.collect_schema()).collect()
        if self._frame[self._target].dtype.is_temporal():
            raise unfit(f"{self._target!r} holds times.", "target", "Give the column of results as {}.")
        self.notes: list[str] = []
        self._starts, self._ends = self._windows(table.columns, request)
        if request.start is None or request.window is None:
            self._check_not_dates(table, request)
        lengths = self._ends - self._starts
        self._line, lines = request.line, [""] * table.rows
        if self._line:
            cells = self._frame[find_column(table.columns, self._line, "line", "the assay dataset").name]
            lines = spelled(cells, line_names(cells, logged_lines))
            self._frame = self._frame.with_columns(pl.Series(self._line, lines))
        self.reasons: dict[int, str] = {}
        for unusable, reason in (
            (self._frame[self._target].is_null().to_numpy(), f"It has no value of {self._target!r}."),
            (np.isnan(lengths), "It has no time."),
            (lengths <= 0, "Its end is not after its start."),
            (lengths > LONGEST, "Its window is longer than a year."),
            (np.array([bool(self._line) and not line for line in lines]), "It names no line."),
            (
                np.array([bool(logged_lines) and line not in logged_lines for line in lines]),
                "The log has no rows of its line.",
            ),
        ):
            self.reasons = dict.fromkeys(np.flatnonzero(unusable).tolist(), reason) | self.reasons
        order = np.argsort(self._starts, kind="stable")
        self.rows = order[~np.isin(order, list(self.reasons))]
        if not len(self.rows):
            raise self.nothing_left()
        self.lines = [lines[row] for row in self.rows]
        self.spans = self.starts, self.ends = self._starts[self.rows], self._ends[self.rows]

    def _windows(self, columns: tuple[Column, ...], request: AlignRequest) -> tuple[Vector, Vector]:
        def times(field: str, name: str | None) -> Vector:
            return seconds(self._frame[find_time_column(columns, name, field, "the assay dataset")])

        if request.window is None:
            return times("start", request.start), times("end", request.end)
        if request.start is not None:
            starts = times("start", request.start)
            return starts, starts + request.window
        ends = times("end", request.end)
        return ends - request.window, ends

    def _check_not_dates(self, table: Table, request: AlignRequest) -> None:
        """A date alone is read as its first moment, so a window that ends there lies in the day before."""
        name = find_time_column(table.columns, request.end, "end", "the assay dataset")
        ends = on_wall_clock(self._frame[name].drop_nulls(), table.conventions.timezone)
        is_dated = name in table.conventions.dates_only
        if len(ends) < 2 - is_dated or (ends != ends.dt.truncate("1d")).any():
            return
        if is_dated and request.end is None and (request.window or 0) < 86400:
            raise InvalidInputError(
                f"The lab sheet gives only dates in {name!r}, so each window would lie in the evening "
                "before. Add the times of sampling if they are known.",
                "unclear_time",
                Fix("start", name, say="To average from the start of each day, give {}"),
                Fix("window", "1d", say="and for the whole day {}."),
                Fix("end", name, say="If sampling did end as that day began, give {}."),
            )
        self.notes.append(
            "Every window ends at midnight. If the lab sheet gives only dates, that is the start of "
            "the day: name the column as the start of sampling, or add the times of sampling."
        )

    def skipped(self) -> list[Skipped]:
        def known(stamp: float) -> datetime | None:
            return None if np.isnan(stamp) else moment(stamp)

        return [
            Skipped(row=row + 1, start=known(self._starts[row]), end=known(self._ends[row]), reason=reason)
            for row, reason in sorted(self.reasons.items())
        ]

    def nothing_left(self) -> InvalidInputError:
        some = " ".join(f"Row {each.row}: {each.reason}" for each in self.skipped()[:3])
        return InvalidInputError(f"None of the {len(self._frame)} assays can be aligned. {some}")

    def joined(self, means: list[pl.Series], coverage: Vector) -> pl.DataFrame:
        """Start, end, the means, their coverage, the sheet's other columns (to group by) and the target."""
        sheet = self._frame[self.rows]
        taken = {self._target, *(each.name for each in means)}

        def renamed(cells: pl.Series) -> pl.Series:
            name = _free_name(cells.name, taken)
            taken.add(name)
            return cells.alias(name)

        start, end = (
            renamed(pl.Series(name, np.rint(stamps * 1e6).astype(np.int64)).cast(pl.Datetime("us", "UTC")))
            for name, stamps in (("start", self.starts), ("end", self.ends))
        )
        others = [
            each
            for each in sheet
            if each.name != self._target and not each.dtype.is_temporal() and COMPANION_MARK not in each.name
        ]
        bounds = [each for each in sheet if each.name.startswith(self._target + COMPANION_MARK)]
        extras = map(renamed, [pl.Series("coverage", coverage), *others])
        frame = pl.DataFrame([start, end, *means, *extras, sheet[self._target], *bounds])
        return frame.filter(~np.isin(self.rows, list(self.reasons)))


def _free_name(name: str, taken: Collection[str]) -> str:
    return _free_name(f"{name} (assay)", taken) if name in taken else name
