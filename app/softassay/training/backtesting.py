"""Replay a dataset as the plant met it: forward in time, with each result arriving late.

Nothing here estimates or learns by itself. Fits, updates, verdicts, the guard on skill and the estimates are
those of the live service, called in the order in which it would have called them.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from statistics import fmean

import numpy as np
import polars as pl

from softassay.errors import ConflictError, Fix, InvalidInputError, NotFoundError
from softassay.feedback import promotion
from softassay.feedback.bias import bias_from, default_rule
from softassay.feedback.comparison import against_estimate, scored
from softassay.feedback.following import follow_ledger
from softassay.feedback.inputs import estimate_from, with_cells
from softassay.feedback.later_assays import track_of
from softassay.feedback.ledger import truth
from softassay.feedback.performance import findings_of
from softassay.feedback.sheet import assayed, clocks_of, rows_of
from softassay.samples.alignment.averaging import relearned
from softassay.samples.checks import find_column
from softassay.schemas.assays import Bias, LedgerEntry
from softassay.schemas.backtests import Backtest, BacktestRow, Replayed
from softassay.schemas.datasets import Dataset
from softassay.schemas.models import ModelSettings, Outcome, Version
from softassay.schemas.verdict import Verdict
from softassay.serving.estimate import Estimate
from softassay.serving.live.replay import Replay
from softassay.serving.live.sources import LoggedReadings
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.durations import moment
from softassay.store import backtests, datasets, models
from softassay.store.database import Database, database_of
from softassay.store.dataset_rows import open_table
from softassay.tables.storage.summary import table_of
from softassay.tables.table import Table
from softassay.training.fitting import Progress, learn, reporter
from softassay.training.outcome import describe
from softassay.training.upkeep import recipe_after
from softassay_models.errors import FitError
from softassay_models.samples import Label

Estimator = Callable[[Served, LedgerEntry, Verdict], Estimate]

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


def backtest(settings: Settings, job: str) -> Replayed:
    """Run a backtest. It runs in a child process, and storing the result is left to the caller."""
    database, notes = database_of(settings), list[str]()
    with database.read() as connection:
        plan = backtests.get(connection, job)
        dataset, model_settings = datasets.get(connection, plan.dataset), ModelSettings()
        with suppress(NotFoundError):
            model_settings = models.get(connection, plan.name or "").settings
    history = _History(database, plan, dataset, model_settings)
    if history.left_out:
        notes.append(f"Assays left out for want of a time, or by the model's ledger: {history.left_out:,}.")
    with ExitStack() as stack:
        estimator: Estimator = _from_row
        try:
            log = stack.enter_context(open_table(database, dataset.sources[0] if dataset.window else ""))
        except NotFoundError:
            notes.append("There is no process log, so each estimate was made from its assay's own row.")
        else:
            history.forget_later_assays(log)
            estimator = partial(_from_log, Replay(LoggedReadings(log, plan.clock)))
        first = history.first_fit()
        notes.append(
            f"The first fit had the {first.version.version} results that were known when scoring began."
        )
        rows = _replay(history, first, estimator, reporter(database, job), notes)
    findings = findings_of(rows, plan.recipe.task == "classification", notes)
    return Replayed(findings.model_copy(update={"features": first.version.features}), rows)


class _History:
    """The assays in the order of sampling, which is also the order in which their results arrive."""

    def __init__(self, database: Database, plan: Backtest, dataset: Dataset, settings: ModelSettings) -> None:
        self._plan, self._dataset, self._settings = plan, dataset, settings
        target, clocks = plan.recipe.target, clocks_of(dataset)
        unfitted = self._version(Outcome(), 1)
        with open_table(database, dataset.id) as table:
            count = table.rows - find_column(table.columns, target, "target").missing
            if plan.name:
                table, _ = follow_ledger(database, unfitted, dataset, table, lambda _: None)
            frame = assayed(table, target).collect()
        timed = [row for row in rows_of(frame.lazy(), target, clocks) if row.end]
        timed.sort(key=lambda row: row.end or moment(0))
        _check_count(len(timed), plan.first)
        self.left_out = count - len(timed)
        self._frame: pl.DataFrame = frame[[row.row for row in timed]]
        inputs = self._frame.drop(pl.selectors.temporal()).iter_rows(named=True)
        self.assays = [
            with_cells(LedgerEntry(**row._asdict(), received=plan.created, quantity=unfitted.quantity), cells)
            for row, cells in zip(timed, inputs, strict=True)
        ]
        self._ends = [assay.period[1] for assay in self.assays]
        self.first, self._known_at_first = plan.first, self.known_at(self.assays[plan.first])

    def forget_later_assays(self, log: Table) -> None:
        """Learn the checks on the readings again, from what the first fit could have known."""
        if (window := self._dataset.window) and self._known_at_first:
            starts, ends = np.array([each.period for each in self.assays[: self._known_at_first]]).T
            window = relearned(window, log, self._plan.clock, starts, ends)
            self._dataset = self._dataset.model_copy(update={"window": window})

    def first_fit(self) -> Served:
        """Return the version with which every policy starts."""
        try:
            return self.fitted(self._known_at_first, None)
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

    def fitted(self, count: int, previous: Served | None) -> Served:
        """Return the version that the first `count` assays give, as a first fit or as an update."""
        units = {column.name: column.unit for column in self._dataset.columns}
        recipe = recipe_after(previous.version) if previous else self._plan.recipe
        table = table_of(self._frame.head(count), units)
        sensor, source = learn(table, self._dataset, recipe, previous.sensor if previous else None)
        return Served(self._version(describe(sensor, source), count), sensor, self._settings)

    def _version(self, outcome: Outcome, number: int) -> Version:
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
            origin="fit",
            created=plan.created,
            dataset=plan.dataset,
            recipe=plan.recipe,
        )


class _Policy:
    """A sensor in service. Its version's number is the count of the assays that it has learned."""

    def __init__(self, served: Served, rule: Bias, history: Sequence[LedgerEntry]) -> None:
        self.served, self._rule = served, rule
        self._assays = list(history)

    def verdict(self, known: int) -> Verdict:
        later = self._assays[self.served.version.version : known]
        bias = bias_from(later, self.served.version.version, self._rule)
        return Verdict(bias=bias.value, track=track_of(self.served, later, bias))

    def publish(self, at: int, known: int, estimator: Estimator) -> BacktestRow:
        """Estimate as an assay's sampling ends, and keep that for when its result arrives."""
        version, verdict, assay = self.served.version, self.verdict(known), self._assays[at]
        estimate = estimator(self.served, assay, verdict)
        beside = against_estimate(estimate, verdict.bias)
        self._assays[at] = assay = scored(version, assay.model_copy(update={"estimate": beside}))
        return _row(version, assay, estimate.value).model_copy(
            update={
                "lower": estimate.lower,
                "upper": estimate.upper,
                "covered": assay.covered,
                "quality": estimate.quality,
                "reasons": [each.code for each in estimate.reasons],
            }
        )


def _replay(
    history: _History, newest: Served, estimator: Estimator, progress: Progress, notes: list[str]
) -> dict[str, list[BacktestRow]]:
    assays, seen = history.assays, newest.version.version
    rule = Bias() if newest.version.labels else default_rule(newest.version)
    policies = {
        name: _Policy(newest, rule if name == "bias" else Bias(), assays)
        for name in ("fixed", "bias", "auto")
    }
    auto, refused = policies["auto"], 0
    rows: dict[str, list[BacktestRow]] = {}
    # Assays that are under way as the sensor starts are not scored, but their results will count for it.
    for at in range(seen, len(assays)):
        progress(at / len(assays))
        known = max(history.known_at(assays[at]), seen)
        for count in history.arrivals(seen, known):
            try:
                newest = history.fitted(count, auto.served)
                promotion.check_skill(auto.served.version, auto.verdict(count), newest.version)
                auto.served = newest
            except (ConflictError, InvalidInputError, FitError):
                refused += 1
        seen = known
        found = {name: policy.publish(at, known, estimator) for name, policy in policies.items()}
        if at >= history.first:
            guesses = _baselines(newest, assays[:known], assays[at])
            found |= {name: _row(newest.version, assays[at], value) for name, value in guesses.items()}
            for name, row in found.items():
                rows.setdefault(name, []).append(row)
    if refused:
        notes.append(f"Updates that failed or did not pass the guards of a promotion: {refused}.")
    return rows


def _baselines(newest: Served, known: Sequence[LedgerEntry], assay: LedgerEntry) -> dict[str, Label | None]:
    """Return the last result, the mean or commonest one, and PLS as refitted with the newest update."""
    version, sensor = newest.version, newest.sensor
    last = [each for each in known if each.end == known[-1].end]
    if version.labels:
        labels = [truth(version, each.value) for each in known]
        return {"last": labels[-1], "mean": Counter(labels).most_common(1)[0][0]}
    inputs = sensor.envelope.inputs(newest.reader.read([assay.inputs or {}]))
    return {
        "last": fmean(float(each.value) for each in last),
        "mean": fmean(float(each.value) for each in known),
        "pls": float(sensor.baseline.predict(inputs)["pls"][0]),
    }


def _row(version: Version, assay: LedgerEntry, value: Label | None) -> BacktestRow:
    expected = truth(version, assay.value)
    return BacktestRow(end=assay.end, assay=assay.value if expected is None else expected, value=value)


def _from_row(served: Served, assay: LedgerEntry, verdict: Verdict) -> Estimate:
    return estimate_from(served, assay.cells, assay.period[1], verdict)


def _from_log(replay: Replay, served: Served, assay: LedgerEntry, verdict: Verdict) -> Estimate:
    return replay.at(assay.period[1], served).estimate(assay.period[1], verdict)
