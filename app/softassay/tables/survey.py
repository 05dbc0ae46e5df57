"""Convert batches of text by a plan, while gathering the evidence that confirms or corrects the plan."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from softassay.tables.cells import numbers, vocabulary
from softassay.tables.cells.evidence import ENOUGH_VALUES, ColumnEvidence, Example
from softassay.tables.cells.meaning import Cell, read_cell
from softassay.tables.cells.results import result_of
from softassay.tables.columns import BOUND_ROLES, COMPANION_MARK, Kind, companion_name
from softassay.tables.formats.grid import LINE, Grid
from softassay.tables.layout.qualifiers import unit_factors
from softassay.tables.layout.sources import ColumnSource
from softassay.tables.options import Censored, Conventions, DateOrder, Mark, ReadOptions
from softassay.tables.times.order import RowOrder
from softassay.tables.times.parsing import ShortDates, parse_times
from softassay.tables.times.zones import LocalClock, stated_zone
from softassay.wording import quoted

# Judging a text takes Python; so many of a batch show what a column is.
_JUDGED_LABELS = 2000
# In a column that is said to hold numbers, 0.031* is 0.031.
_FOOTNOTE = r"([0-9]) ?(\*+|[†‡#]|[¹²³⁴]\))\s*$"


@dataclass(frozen=True)
class ReadingPlan:
    """How to read a file: each column's kind and decimal mark, and the date order."""

    kinds: Mapping[str, Kind]
    marks: Mapping[str, Mark]
    order: DateOrder = "dmy"


@dataclass(frozen=True)
class Context:
    """What holds for every pass over one file. Rows that differ in `series` have a clock of their own."""

    grid: Grid
    sources: list[ColumnSource]
    options: ReadOptions
    earlier: Conventions
    series: list[ColumnSource]

    @property
    def censored(self) -> Censored:
        """What a result below its limit is read as."""
        return self.options.censored or self.earlier.censored

    def zone(self, source: ColumnSource) -> str:
        """Return the zone of a column's times that name none."""
        if self.options.timezone or not source.zone:
            return self.options.timezone or self.earlier.timezone
        return stated_zone(source.zone, source.name)


class Survey:
    """One pass over a file."""

    def __init__(self, context: Context, plan: ReadingPlan, before: "Survey | None" = None) -> None:
        self.context = context
        self.plan = plan
        # Proof of a decimal mark is sought only while it is in doubt, so what a pass has found is handed on.
        self.evidence: dict[str, ColumnEvidence] = {
            key: ColumnEvidence(marks=before.evidence[key].marks if before else set()) for key in plan.kinds
        }
        self.dates = ShortDates(context.grid.place)
        self.clocks: dict[str, LocalClock] = {}
        self.order: RowOrder | None = None
        self._padded: set[str] = set()
        self._forced = {source.key for source in context.sources if source.name in context.options.number}

    def convert(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Return the batch typed and named."""
        kinds = self.plan.kinds
        columns = self._numbers(batch, [key for key, kind in kinds.items() if kind == "number"])
        starts: dict[int, pl.Series] = {}
        for source in self.context.sources:
            if kinds[source.key] == "category":
                columns[source.key] = self._labels(batch, source.key)
            elif kinds[source.key] == "time":
                columns[source.key] = self._times(batch, source, starts)
            elif source.units:
                columns |= self._in_one_unit(columns, source, batch[source.units.key].str.strip_chars())
        names = {source.key: source.name for source in self.context.sources}
        named = [columns.pop(key).alias(name) for key, name in names.items()]
        for companion, cells in columns.items():
            key, role = companion.split(COMPANION_MARK)
            named.append(cells.alias(companion_name(names[key], role)))
        return pl.DataFrame(named)

    def revised(self) -> ReadingPlan:
        """Return the plan that the evidence calls for."""
        options = self.context.options
        kinds = {
            source.key: source.kind or self.evidence[source.key].kind() for source in self.context.sources
        }
        in_file = self.marks_in_file(kinds)
        marks = {
            key: options.decimal or self.proven_mark(key, in_file) or "."
            for key, kind in kinds.items()
            if kind == "number"
        }
        order = self.dates.likeliest(options.date_order, self.context.earlier.date_order)
        return ReadingPlan(kinds, marks, order)

    def marks_in_file(self, kinds: Mapping[str, Kind]) -> set[Mark]:
        """Return the decimal marks that the number columns prove."""
        return {mark for key, kind in kinds.items() if kind == "number" for mark in self.evidence[key].marks}

    def proven_mark(self, key: str, in_file: set[Mark]) -> Mark | None:
        """Return a column's decimal mark, if anything shows it."""
        return numbers.proven_mark(self.evidence[key], in_file, self.context.earlier.decimal)

    def _numbers(self, batch: pl.DataFrame, keys: list[str]) -> dict[str, pl.Series]:
        if not keys:
            return {}
        marks = self.plan.marks
        plain = batch.select(
            numbers.plain_numbers(pl.col(key), marks[key], key in self._padded) for key in keys
        )
        columns: dict[str, pl.Series] = {}
        for key, column, total in zip(keys, plain, plain.sum().row(0), strict=True):
            if not math.isfinite(total):
                column = column.set(~column.is_finite().fill_null(True), None)
            evidence = self.evidence[key]
            evidence.counts["number"] += column.count()
            if len(evidence.values) < ENOUGH_VALUES:
                evidence.values.update(column.drop_nulls().head(10 * ENOUGH_VALUES))
            has_odd = column.null_count() > batch.get_column(key).null_count()
            columns |= self._with_odd_numbers(batch, key, column) if has_odd else {key: column}
        in_file = self.marks_in_file(self.plan.kinds)
        for key, column in zip(keys, plain, strict=True):
            if self._needs_proof(key, in_file):
                numbers.note_marks(self.evidence[key], batch.get_column(key), column, batch[LINE], marks[key])
                in_file |= self.evidence[key].marks
        return columns

    def _needs_proof(self, key: str, in_file: set[Mark]) -> bool:
        mark = self.plan.marks[key]
        if self.context.grid.typed and mark == ".":
            return False
        return mark not in self.evidence[key].marks and in_file != {mark}

    def _with_odd_numbers(self, batch: pl.DataFrame, key: str, column: pl.Series) -> dict[str, pl.Series]:
        """Read, one distinct text at a time, the cells that are not plain numbers. Bounds get companions."""
        texts = batch.get_column(key)
        if key in self._forced:
            texts = texts.str.replace(_FOOTNOTE, "$1")
        cells = self._judge(self.evidence[key], texts, batch[LINE], column.is_null())
        mark, rule = self.plan.marks[key], self.context.censored
        results = {text: each for text, cell in cells.items() if (each := result_of(cell, mark, rule))}
        if not results:
            return {key: column}
        if any(text != text.strip() for text in results):
            self._padded.add(key)

        def spread(by_text: Mapping[str, float | None]) -> pl.Series:
            return texts.replace_strict(by_text, default=None, return_dtype=pl.Float64)

        columns = {key: column.fill_null(spread({text: each.value for text, each in results.items()}))}
        for bound, role in BOUND_ROLES.items():
            if limits := {text: each.limit for text, each in results.items() if each.bound == bound}:
                columns[companion_name(key, role)] = spread(limits)
        return columns

    @staticmethod
    def _in_one_unit(
        columns: dict[str, pl.Series], source: ColumnSource, units: pl.Series
    ) -> dict[str, pl.Series]:
        found = units.filter(columns[source.key].is_not_null()).fill_null("").unique(maintain_order=True)
        factors = unit_factors(source, found.to_list())
        factor = units.replace_strict(factors, default=1.0, return_dtype=pl.Float64)
        own = {key: cells for key, cells in columns.items() if key.partition(COMPANION_MARK)[0] == source.key}
        # A negative code for no value keeps its digits, by which it is known.
        return {
            key: cells.zip_with((cells < 0).fill_null(True), numbers.scaled(cells, factor))
            for key, cells in own.items()
        }

    def _judge(
        self,
        evidence: ColumnEvidence,
        texts: pl.Series,
        lines: pl.Series,
        chosen: pl.Series,
        most: int | None = None,
    ) -> dict[str, Cell]:
        """Add the chosen cells to the evidence, and return what each distinct text says."""
        chosen = chosen & texts.is_not_null()
        texts, lines = texts.filter(chosen).rechunk(), lines.filter(chosen)
        first = texts.arg_unique()[:most]
        cells = {}
        found = zip(texts.gather(first), lines.gather(first), texts.unique_counts(), strict=False)
        for text, line, count in found:
            cell = cells[text] = read_cell(text)
            evidence.add(cell, Example(line, text.strip()), count)
            is_own_number = self.context.grid.typed and cell.proves == "." and "," not in text
            if cell.proves and not is_own_number:
                evidence.marks.add(cell.proves)
        return cells

    def _labels(self, batch: pl.DataFrame, key: str) -> pl.Series:
        texts = batch[key].str.strip_chars()
        self._judge(self.evidence[key], texts, batch[LINE], texts.is_not_null(), _JUDGED_LABELS)
        is_gap = texts.str.contains(f"(?i)^{vocabulary.NO_VALUE.pattern}?$").fill_null(False)
        return texts.set(is_gap, None).str.replace("^'([-+=@])", "$1").str.replace_all("\0", "", literal=True)

    def _times(self, batch: pl.DataFrame, source: ColumnSource, starts: dict[int, pl.Series]) -> pl.Series:
        texts, lines, evidence = batch[source.key].str.strip_chars(), batch[LINE], self.evidence[source.key]
        local, zoned = parse_times(texts, self.plan.order)
        self.dates.add(source.name, texts, lines)
        unread = local.is_null() & zoned.is_null()
        evidence.counts["time"] += len(texts) - int(unread.sum())
        before = evidence.counts["time"]
        self._judge(evidence, texts, lines, unread, _JUDGED_LABELS)
        evidence.impossible += evidence.counts["time"] - before
        where = f"Column {quoted(source.name)}, {self.context.grid.place}"
        keys = [each.key for each in self.context.series]
        tags = batch.select(pl.concat_str(keys, separator="\t", ignore_nulls=True))[:, 0] if keys else None
        # The first time column is the log's clock.
        order = None
        if not starts:
            order = self.order = self.order or RowOrder(where, self.context.options.backward_clock)
            local = order.mended(local, lines, tags)
        starts[source.index] = local
        if source.date:
            # Of two times of day that share a date, an end before the start is on the next day.
            start = starts.setdefault(source.date.index, local)
            local = (local + timedelta(days=1)).zip_with((local < start).fill_null(False), local)
        if local.null_count() < len(local):
            if source.key not in self.clocks:
                self.clocks[source.key] = LocalClock(self.context.zone(source), where)
            utc = self.clocks[source.key].to_utc(local, lines, tags)
            if order and tags is None:
                order.check_reset(utc, lines)
            zoned = zoned.fill_null(utc)
        return zoned.dt.replace_time_zone("UTC")
