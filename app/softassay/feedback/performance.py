"""Score a backtest's rows, and choose among the policies."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import get_args

from softassay.figures import YARDSTICKS, percent
from softassay.schemas.backtests import BacktestFindings, BacktestRow, Performance, Policy, Yardstick

# A policy that changes more must cut the error by this share. Less is within the luck of one replay.
_WORTH_IT = 0.05
# With fewer scored assays, the standard error of an RMSE is over 15% of it.
_FEW = 20
_POLICIES = {"bias": "the bias update", "auto": "automatic upkeep"}


def findings_of(
    rows: Mapping[str, Sequence[BacktestRow]], labels: bool, notes: list[str]
) -> BacktestFindings:
    """Score every policy and baseline, and recommend the simplest policy that no other clearly beats."""
    scores = _scores(rows, labels)
    errors = {
        name: (1 - (each.accuracy or 0)) if labels else (each.rmse or 0) for name, each in scores.items()
    }
    policies: tuple[Policy, ...] = get_args(Policy)
    least = min(errors[name] for name in policies)
    chosen = next(name for name in policies if errors[name] * (1 - _WORTH_IT) <= least)
    if chosen == "fixed":
        advice = "Keep the sensor fixed: neither a bias update nor refits would have clearly helped."
    else:
        gain = percent(1 - errors[chosen] / errors["fixed"])
        advice = f"Switch on {_POLICIES[chosen]}: its error was {gain} below that of a fixed sensor."
    baselines = [name for name in get_args(Yardstick) if name in rows]
    if errors[best := min(baselines, key=errors.__getitem__)] < errors[chosen] * (1 - _WORTH_IT):
        advice += f" A baseline did better still ({YARDSTICKS[best]}): check that the sensor earns its place."
    if len(rows["last"]) < _FEW:
        advice += f" With fewer than {_FEW} scored assays, this is weak evidence."
    return BacktestFindings(
        scored=len(rows["last"]),
        policies={name: scores[name] for name in policies},
        baselines={name: scores[name] for name in baselines},
        lines={
            line: _scores(
                {name: [row for row in each if row.line == line] for name, each in rows.items()}, labels
            )
            for line in sorted({row.line for row in rows["last"] if row.line})
        },
        recommended=chosen,
        advice=advice,
        notes=notes,
    )


def _scores(rows: Mapping[str, Sequence[BacktestRow]], labels: bool) -> dict[str, Performance]:
    return {name: _performance(each, rows["last"], labels) for name, each in rows.items()}


def _performance(rows: Sequence[BacktestRow], last: Sequence[BacktestRow], labels: bool) -> Performance:
    """Without an estimate an operator goes by the last result, so silence earns a policy nothing."""
    pairs = [
        (row.assay, other.value if row.value is None else row.value)
        for row, other in zip(rows, last, strict=True)
    ]
    found: dict[str, float] = {}
    if labels:
        found["accuracy"] = fmean(assay == value for assay, value in pairs)
    else:
        errors = [float(assay) - float(value or 0) for assay, value in pairs]
        found |= {"rmse": math.hypot(*errors) / math.sqrt(len(errors)), "mean_error": fmean(errors)}
    if rows[0].quality:
        found |= {quality: fmean(row.quality == quality for row in rows) for quality in ("good", "bad")}
    good = [row for row in rows if row.quality == "good" and row.lower is not None and row.upper is not None]
    if good:
        found["covered_when_good"] = fmean(bool(row.covered) for row in good)
        found["width"] = median((row.upper or 0) - (row.lower or 0) for row in good)
    return Performance(**found)
