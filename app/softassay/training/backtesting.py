"""Replay a dataset as the plant met it: forward in time, with each result arriving late.

Nothing here estimates or learns by itself. Fits, updates, verdicts, the guard on skill and the estimates are
those of the live service, called in the order in which it would have called them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from statistics import fmean
from typing import get_args

from softassay.errors import ConflictError, InvalidInputError, NotFoundError
from softassay.feedback import promotion
from softassay.feedback.bias import bias_from, default_rule
from softassay.feedback.comparison import against_estimate, scored
from softassay.feedback.inputs import estimate_from, is_long
from softassay.feedback.later_assays import track_of
from softassay.feedback.ledger import truth
from softassay.feedback.performance import findings_of
from softassay.schemas.assays import Bias, LedgerEntry
from softassay.schemas.backtests import BacktestRow, Policy, Replayed
from softassay.schemas.models import ModelSettings, Version
from softassay.schemas.verdict import Verdict
from softassay.serving.estimate import Estimate
from softassay.serving.live.replay import Replay
from softassay.serving.live.sources import LoggedReadings
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.lines import same_line
from softassay.store import backtests, datasets, models
from softassay.store.database import database_of
from softassay.store.dataset_rows import open_table
from softassay.tables.table import Table
from softassay.training.fitting import Progress, reporter
from softassay.training.history import AssayHistory
from softassay_models.errors import FitError
from softassay_models.samples import Label

Estimator = Callable[[Served, LedgerEntry, Verdict], Estimate]


def backtest(settings: Settings, job: str) -> Replayed:
    """Run a backtest. It runs in a child process, and storing the result is left to the caller."""
    database, notes = database_of(settings), list[str]()
    with database.read() as connection:
        plan = backtests.get(connection, job)
        dataset, model_settings = datasets.get(connection, plan.dataset), ModelSettings()
        with suppress(NotFoundError):
            model_settings = models.get(connection, plan.name or "").settings
    history = AssayHistory(database, plan, dataset, model_settings)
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
            estimator = _from_log(log, plan.clock)
        first = history.first_fit()
        history.prepare_updates(first)
        notes.append(
            f"The first fit had the {first.version.version} results that were known when scoring began."
        )
        rows = _replay(history, first, estimator, reporter(database, job), notes)
    findings = findings_of(rows, plan.recipe.task == "classification", notes)
    return Replayed(findings.model_copy(update={"features": first.version.features}), rows)


class _Policy:
    """A sensor in service. Its version's number is the count of the assays that it has learned."""

    def __init__(self, served: Served, history: Sequence[LedgerEntry], has_bias: bool) -> None:
        self.served, self._has_bias = served, has_bias and not served.version.labels
        self._assays = list(history)

    def verdict(self, served: Served, known: int) -> Verdict:
        number = served.version.version
        later = [each for each in self._assays[number:known] if same_line(each.line, served.line)]
        bias = bias_from(later, number, default_rule(served) if self._has_bias else Bias())
        return Verdict(bias=bias.value, track=track_of(served, later, bias))

    def promote(self, update: Served) -> None:
        judged = (self.verdict(each, update.version.version) for each in self.served.each_line())
        promotion.check_skill(self.served.version, judged, update.version)
        self.served = update

    def publish(self, at: int, known: int, estimator: Estimator) -> BacktestRow:
        """Estimate as an assay's sampling ends, and keep that for when its result arrives."""
        served = self.served.on(self._assays[at].line)
        verdict = self.verdict(served, known)
        estimate = estimator(served, self._assays[at], verdict)
        beside = against_estimate(estimate, verdict.bias)
        assay = scored(served.version, self._assays[at].model_copy(update={"estimate": beside}))
        self._assays[at] = assay
        return _row(served.version, assay, estimate.value).model_copy(
            update={
                "lower": estimate.lower,
                "upper": estimate.upper,
                "covered": assay.covered,
                "quality": estimate.quality,
                "reasons": [each.code for each in estimate.reasons],
            }
        )


def _replay(
    history: AssayHistory, newest: Served, estimator: Estimator, progress: Progress, notes: list[str]
) -> dict[str, list[BacktestRow]]:
    assays, seen, refused = history.assays, newest.version.version, 0
    policies = {name: _Policy(newest, assays, has_bias=name == "bias") for name in get_args(Policy)}
    rows: dict[str, list[BacktestRow]] = {}
    # Assays that are under way as the sensor starts are not scored, but their results will count for it.
    for at in range(seen, len(assays)):
        progress(at / len(assays))
        known = max(history.known_at(assays[at]), seen)
        for count in history.arrivals(seen, known):
            try:
                newest = history.updated(count, newest)
                policies["auto"].promote(newest)
            except (ConflictError, InvalidInputError, FitError):
                refused += 1
        seen = known
        found = {name: policy.publish(at, known, estimator) for name, policy in policies.items()}
        if at >= history.first:
            guesses = _baselines(newest.on(assays[at].line), assays[:known], assays[at])
            found |= {name: _row(newest.version, assays[at], value) for name, value in guesses.items()}
            for name, row in found.items():
                rows.setdefault(name, []).append(row)
    if refused:
        notes.append(f"Updates that failed or did not pass the guards of a promotion: {refused}.")
    return rows


def _baselines(newest: Served, known: Sequence[LedgerEntry], assay: LedgerEntry) -> dict[str, Label | None]:
    """Return the last result, the mean or commonest one, and PLS as refitted with the newest update.

    A line goes by its own results once it has any.
    """
    version, sensor = newest.version, newest.sensor
    known = [each for each in known if same_line(each.line, assay.line)] or known
    if version.labels:
        labels = [truth(version, each.value) for each in known]
        return {"last": labels[-1], "mean": Counter(labels).most_common(1)[0][0]}
    inputs = sensor.envelope.inputs(newest.reader.read([assay.inputs or {}]))
    return {
        "last": fmean(float(each.value) for each in known if each.end == known[-1].end),
        "mean": fmean(float(each.value) for each in known),
        "pls": float(sensor.baseline.predict(inputs)["pls"][0]),
    }


def _row(version: Version, assay: LedgerEntry, value: Label | None) -> BacktestRow:
    expected = truth(version, assay.value)
    result = assay.value if expected is None else expected
    return BacktestRow(end=assay.end, line=assay.line or None, assay=result, value=value)


def _from_row(served: Served, assay: LedgerEntry, verdict: Verdict) -> Estimate:
    return estimate_from(served, assay.cells, assay.period[1], verdict)


def _from_log(log: Table, clock: str | None) -> Estimator:
    replays: dict[str, Replay] = {}

    def estimate(served: Served, assay: LedgerEntry, verdict: Verdict) -> Estimate:
        if is_long(served.window, assay):  # its row holds each of its windows, as taken from this log
            return _from_row(served, assay, verdict)
        if served.line not in replays:
            replays[served.line] = Replay(LoggedReadings(log, clock, served))
        return replays[served.line].at(assay.period[1], served).estimate(assay.period[1], verdict)

    return estimate
