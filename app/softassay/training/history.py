"""A dataset's assays as they arrived, and the version that the results known at any time give."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from softassay.errors import Fix, InvalidInputError
from softassay.feedback.following import follow_ledger
from softassay.feedback.inputs import with_cells
from softassay.feedback.sheet import assayed, clocks_of, line_column_of, rows_of
from softassay.samples.alignment.aligning import relearned
from softassay.samples.checks import find_column
from softassay.schemas.assays import LedgerEntry
from softassay.schemas.backtests import Backtest
from softassay.schemas.datasets import Dataset
from softassay.schemas.models import ModelSettings, Origin, Outcome, Recipe, Version
from softassay.serving.served import Served
from softassay.signals.durations import moment
from softassay.signals.lines import find_line
from softassay.store.database import Database
from softassay.store.dataset_rows import open_table
from softassay.tables.storage.summary import table_of
from softassay.tables.table import Table
from softassay.training.fitting import learn
from softassay.training.outcome import describe
from softassay.training.upkeep import recipe_after
from softassay_models.errors import FitError
from softassay_models.sensor.fitted import Sensor

_USUAL_FIRST = 40
# Each scored assay costs an update. Years of daily assays fit within this.
MOST_SCORED = 2000


def checked_first(dataset: Dataset, target: str, first: int | None) -> int:
    """Refuse a dataset that cannot be replayed, and return how many assays are not scored."""
    count = dataset.rows - find_column(dataset.columns, target, "target").missing
    if clocks_of(dataset) is None:
        raise InvalidInputError(
            "A backtest needs the time of each assay, and the dataset has no column of times.",
            "cannot_backtest",
        )
    first = first or max(min(_USUAL_FIRST, count // 2), 1)
    _check_count(count, first)
    return first


def _check_count(count: int, first: int) -> None:
    if not 0 < count - first <= MOST_SCORED:
        span = f"from {max(count - MOST_SCORED, 1):,} to {count - 1:,}"
        raise InvalidInputError(
            f"{max(count - first, 0):,} of {count:,} assays would be scored, not 1 to {MOST_SCORED:,}.",
            "cannot_backtest",
            Fix("first", say=f"Give a {{}} {span}."),
        )


class AssayHistory:
    """The assays in the order of sampling, which is also the order in which their results arrive."""

    def __init__(self, database: Database, plan: Backtest, dataset: Dataset, settings: ModelSettings) -> None:
        self._plan, self._dataset, self._settings = plan, dataset, settings
        self._whole: Sensor | None = None
        target, clocks = plan.recipe.target, clocks_of(dataset)
        unfitted = self._version(Outcome(), 1, "fit")
        with open_table(database, dataset.id) as table:
            count = table.rows - find_column(table.columns, target, "target").missing
            if plan.name:
                table, _ = follow_ledger(database, unfitted, dataset, table, lambda _: None)
            frame = assayed(table, target).collect()
        rows = rows_of(frame.lazy(), target, clocks, line_column_of(dataset, plan.recipe.line))
        timed = [row for row in rows if row.end]
        timed.sort(key=lambda row: row.end or moment(0))
        _check_count(len(timed), plan.first)
        self.left_out = count - len(timed)
        self._frame: pl.DataFrame = frame[[row.row for row in timed]]
        self.assays = self._with_rows(
            [LedgerEntry(**row._asdict(), received=plan.created, quantity=unfitted.quantity) for row in timed]
        )
        self._ends = [assay.period[1] for assay in self.assays]
        self.first, self._known_at_first = plan.first, self.known_at(self.assays[plan.first])
        self._dataset = dataset.model_copy(update={"columns": self._table(self._known_at_first).columns})

    def forget_later_assays(self, log: Table) -> None:
        """Learn the tags' rhythms and the checks on them again, from what the first fit could have known."""
        if (window := self._dataset.window) is None or not self._known_at_first:
            return
        starts, ends = np.array([each.period for each in self.assays]).T
        lines = [find_line(each.line, window.lines) or "" for each in self.assays]
        window, rows = relearned(window, log, self._plan.clock, (starts, ends, lines), self._known_at_first)
        self._dataset = self._dataset.model_copy(update={"window": window})
        if rows is not None:
            self._frame = self._frame.with_columns(rows)
            self.assays = self._with_rows(self.assays)

    def first_fit(self) -> Served:
        """Return the version with which every policy starts."""
        try:
            return self._served(self._known_at_first, self._plan.recipe, None)
        except (InvalidInputError, FitError) as error:
            cause = f"The {self._known_at_first} results that had arrived when scoring began give no model."
            fixes = Fix("first", say="Give a larger {},"), Fix("lab_delay", say="or check {}.")
            raise InvalidInputError(f"{cause} {error}", "cannot_backtest", *fixes) from None

    def known_at(self, assay: LedgerEntry) -> int:
        """Count the results that had arrived when this assay's sampling ended. Its own never has."""
        return bisect_right(self._ends, assay.period[1] - max(self._plan.lab_delay, 1e-3) + 1e-6)

    def arrivals(self, after: int, upto: int) -> list[int]:
        """Return the count of known results after each arrival. Replicates arrive together."""
        return [count for count in range(after + 1, upto + 1) if self._ends[count] > self._ends[count - 1]]

    def prepare_updates(self, first: Served) -> None:
        """Do the work that all updates share in one pass. Each takes only what came from its own rows."""
        if first.sensor.history:
            with suppress(InvalidInputError, FitError):
                table = self._table(len(self.assays))
                self._whole = learn(table, self._dataset, recipe_after(first.version), first.sensor)[0]

    def updated(self, count: int, previous: Served) -> Served:
        """Return the version that upkeep makes from the first `count` assays."""
        source, whole = previous.sensor, self._whole
        # Until a new category has come, say, the whole has other rows, and would spare no work.
        if whole and whole.history and source.history:
            own = source.history.prints
            source = whole if whole.history.shared_rows(own) == len(own) else source
        return self._served(count, recipe_after(previous.version), source)

    def _served(self, count: int, recipe: Recipe, source: Sensor | None) -> Served:
        sensor, outcome = learn(self._table(count), self._dataset, recipe, source)
        return Served(
            self._version(describe(sensor, outcome), count, "upkeep" if source else "fit"),
            sensor,
            self._settings,
        )

    def _with_rows(self, assays: Sequence[LedgerEntry]) -> list[LedgerEntry]:
        rows = self._frame.drop(pl.selectors.temporal()).iter_rows(named=True)
        return list(map(with_cells, assays, rows))

    def _table(self, count: int) -> Table:
        return table_of(self._frame.head(count), {each.name: each.unit for each in self._dataset.columns})

    def _version(self, outcome: Outcome, number: int, origin: Origin) -> Version:
        plan = self._plan
        return Version(
            **dict(outcome),
            **plan.recipe.model_dump(include={"method", "task", "target", "unit", "limit"}),
            name=plan.name or plan.id,
            version=number,
            job=f"{plan.id}.{number}",
            status="succeeded",
            error=None,
            active=True,
            origin=origin,
            created=plan.created,
            dataset=plan.dataset,
            recipe=plan.recipe,
        )
