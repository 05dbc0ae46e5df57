"""The rows of data, without the empty rows, totals, footers and repeated headers among them."""

import math
import re
from collections.abc import Iterator
from itertools import chain, pairwise

import polars as pl

from softassay.errors import InvalidInputError
from softassay.tables.cells import flags, vocabulary
from softassay.tables.cells.meaning import read_cell
from softassay.tables.formats.grid import LINE, Grid
from softassay.tables.layout.file_layout import FileLayout
from softassay.tables.layout.sources import ColumnSource
from softassay.tables.layout.statuses import BAD_STATUS, StatusCheck
from softassay.tables.options import ReadOptions
from softassay.wording import counted, listed, quoted

# More rows of text than this at the end are data, not a footer.
_FOOTER_ROWS = 20
_TIME_OF_DAY = r"(T|,? +|_)[0-9]{1,2}:[0-9]{2}.*"


def _is_blank(cell: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars().fill_null("") == ""


class Body:
    """One pass over the rows. A batch has the line, and a column of text for each source."""

    def __init__(self, grid: Grid, layout: FileLayout, options: ReadOptions) -> None:
        self._tag = layout.roles.tag if layout.roles else None
        self._grid = grid
        self._layout = layout
        self._dropped: dict[str, tuple[int, int]] = {}
        self._last_dates: dict[str, str | None] = {}
        inputs = {part.index: part for source in layout.sources for part in source.inputs}
        statuses = {status.key: status for source in layout.sources for status in source.statuses}
        self._status_names = [status.name for status in statuses.values()]
        self.statuses = {key: StatusCheck(status, options) for key, status in statuses.items()}
        self._inputs = [inputs[index] for index in sorted(inputs)]
        self._filled = [source for source in self._inputs if source.sample] or self._inputs
        self._valued = {source.key for source in self._filled[:8] if _holds_values(source)}

    def __iter__(self) -> Iterator[pl.DataFrame]:
        batches = map(self._filtered, self._layout.batches)
        filled = (batch for batch in batches if batch.height)
        for batch, following in pairwise(chain(filled, [None])):
            assert batch is not None
            batch = self._without_footer(batch) if following is None else batch
            if batch.height:
                yield self._assembled(batch)

    def notes(self) -> list[str]:
        """Say what was left out."""
        notes = [
            f"Left out {counted(count, 'row')} {what}, first at {self._grid.place} {line}."
            for what, (count, line) in self._dropped.items()
        ]
        if self.statuses:
            notes.append(
                f"Left out {listed(self._status_names)}: a reading whose status is not good is a gap. "
                "`layout=wide` keeps the columns as they are."
            )
        return notes + list(dict.fromkeys(each.note() for each in self.statuses.values()))[:3]

    def _drop(self, batch: pl.DataFrame, lines: list[int], what: str) -> pl.DataFrame:
        if not lines:
            return batch
        count, first = self._dropped.get(what, (0, min(lines)))
        self._dropped[what] = (count + len(lines), first)
        return batch.filter(~pl.col(LINE).is_in(lines))

    def _filtered(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = self._without_extra_fields(batch)
        lead = self._filled[0]
        cells = batch[lead.key].str.strip_chars().fill_null("")
        if (cells == "").any():
            rows = batch.filter(cells == "")
            blank = rows.filter(_is_blank(pl.concat_str(pl.exclude(LINE), ignore_nulls=True)))[LINE]
            kept = ~batch[LINE].is_in(blank.implode())
            batch, cells = batch.filter(kept), cells.filter(kept)
        repeated = self._repeated_header(batch, cells)
        events = batch[LINE].filter(cells.str.contains(vocabulary.LOGGER_EVENT)).to_list()
        totals = cells.str.contains(f"(?i)^{vocabulary.TOTAL.pattern}$") if lead.key in self._valued else None
        batch = self._drop(batch, [] if totals is None else batch[LINE].filter(totals).to_list(), "of totals")
        batch = self._drop(
            self._drop(batch, repeated, "repeating the header"), events, "of the logger's own events"
        )
        if self._layout.where is None:
            return batch
        return self._drop(
            batch, batch.filter(~self._layout.where)[LINE].to_list(), "that `where` does not pick"
        )

    def _without_extra_fields(self, batch: pl.DataFrame) -> pl.DataFrame:
        width = self._layout.width
        if str(width) not in batch.columns:
            return batch
        if batch[str(width)].null_count() < batch.height:
            rows = batch.filter(~_is_blank(pl.col(str(width))))
            # A remark may hold separators.
            remarks = rows["0"].str.contains("^(# |//)").fill_null(False)
            for line, extra in rows.filter(~remarks).select(LINE, str(width)).head(1).iter_rows():
                raise InvalidInputError(
                    f"Line {line} has more fields than the table's {counted(width, 'column')}: "
                    f"{quoted(extra)} is extra. Remove it, name its column, or put quotes round a cell "
                    "that holds the separator."
                )
            batch = self._drop(batch, rows[LINE].to_list(), "of remarks")
        return batch.drop(str(width))

    def _repeated_header(self, batch: pl.DataFrame, cells: pl.Series) -> list[int]:
        """Find the header's rows where files were joined end to end."""
        header = self._layout.header
        if not header.rows or not self._valued:
            return []
        lead, width = self._filled[0].index, self._layout.width
        known = [(row.cells + [""] * width)[:width] for row in header.rows]
        starts = {row[lead] for row in known} | {name for name in known[0] if read_cell(name).is_text}
        rows = batch.filter(
            cells.str.strip_chars("\ufeff").is_in(starts - {""} if len(known) == 1 else starts)
        )
        lines = []
        for line, *texts in rows.head(1000).select(LINE, *map(str, range(width))).iter_rows():
            row = [(text or "").strip(" \t\ufeff") for text in texts]
            if row in known:
                lines.append(line)
            elif 2 * len(set(row) & set(known[0]) - {""}) > width > 1:
                raise InvalidInputError(
                    f"{self._grid.place.capitalize()} {line} starts a table with other columns. "
                    "Upload each table as a file of its own; they are then matched by name."
                )
        return lines

    def _without_footer(self, batch: pl.DataFrame) -> pl.DataFrame:
        keys = [source.key for source in self._inputs]
        lines, labels = [], []
        for line, *texts in batch.tail(_FOOTER_ROWS).select(LINE, *keys).reverse().iter_rows():
            cells = {
                key: text.strip() for key, text in zip(keys, texts, strict=True) if text and text.strip()
            }
            if not cells or not self._is_footer(batch, cells):
                break
            lines.append(line)
            labels.append(next(iter(cells.items())))
        # Alone in a text column, Min or Max is a level.
        if (
            len(labels) == 1
            and labels[0][0] not in self._valued
            and labels[0][1].lower().startswith(("min", "max"))
        ):
            lines = []
        batch = self._drop(batch, lines, "of totals or remarks below the table")
        return self._drop(
            batch, batch[LINE].tail(1).to_list() if self._ends_in_sums(batch) else [], "of totals"
        )

    def _is_footer(self, batch: pl.DataFrame, cells: dict[str, str]) -> bool:
        key, text = next(iter(cells.items()))
        if not read_cell(text).is_text:
            return False
        if (
            self._tag
            and key == self._tag.key
            and any(read_cell(each).sort == "time" for each in cells.values())
        ):
            return False
        if (vocabulary.NAMED_TOTAL if key in self._valued else vocabulary.TOTAL).fullmatch(text):
            # "Max" can be a level of a category, and is then not alone.
            return key in self._valued or (batch[key].str.strip_chars() == text).sum() == 1
        if key == self._filled[0].key and key in self._valued and text.endswith(":"):
            return True
        if len(self._filled) == 1:
            return text.startswith("```")
        is_remark = key in self._valued or re.search(r"^[#*`]| .* ", text)
        return bool(is_remark) and key == self._filled[0].key and len(cells) == 1

    def _ends_in_sums(self, batch: pl.DataFrame) -> bool:
        """Whether the last row, without a label, is the sum of those above in every number column."""
        if batch.height < 4 or batch[LINE][0] != self._layout.header.first_line:
            return False
        matches = 0
        for source in self._filled:
            last = read_cell(batch[source.key][-1] or "")
            if last.sort == "empty":
                continue
            above = batch[source.key].head(-1).str.replace(",", ".").cast(pl.Float64, strict=False)
            if last.sort != "number" or not math.isclose(last.value(".") or 0, above.sum(), rel_tol=1e-6):
                return False
            matches += (above != 0).sum() > 2
        return matches >= 2

    def _assembled(self, batch: pl.DataFrame) -> pl.DataFrame:
        rewrites = [each.rewrite(pl.col(each.key)).alias(each.key) for each in self._inputs if each.rewrite]
        batch = batch.with_columns(rewrites) if rewrites else batch
        is_bad = {key: check.is_bad(batch[key]) for key, check in self.statuses.items()}
        changed = []
        for source in self._layout.sources:
            if len(source.inputs) == 1:
                continue
            cells = batch[source.key]
            bound = flags.bounds(source.flag.name, batch[source.flag.key]) if source.flag else None
            if bound is not None:
                cells = flags.qualified(cells, bound)
            if source.limit:
                cells = flags.at_limit(cells, batch[source.limit.key], bound)
            if source.date:
                clock = cells.str.strip_chars().replace("", None)
                joined = self._dates(batch[source.date.key], source.key) + " " + clock
                cells = clock.zip_with(~clock.str.contains("[0-9]").fill_null(False), joined)
            for status in source.statuses:
                cells = cells.set(is_bad[status.key], BAD_STATUS)
            changed.append(cells.alias(source.key))
        return batch.with_columns(changed) if changed else batch

    def _dates(self, cells: pl.Series, key: str) -> pl.Series:
        """Return each row's date. Reports often write it only on the first row of each day."""
        dates = cells.str.strip_chars().str.replace(_TIME_OF_DAY, "").replace("", None).forward_fill()
        if (last := self._last_dates.get(key)) is not None:
            dates = dates.fill_null(last)
        self._last_dates[key] = dates[-1]
        return dates


def _holds_values(source: ColumnSource) -> bool:
    cells = [read_cell(text) for text in source.sample if not vocabulary.TOTAL.fullmatch(text)]
    return sum(cell.is_value for cell in cells) > sum(cell.is_text for cell in cells)
