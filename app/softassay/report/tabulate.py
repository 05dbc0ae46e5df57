"""The report's tables that need arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softassay.feedback.held_out import HeldOutRow
from softassay.schemas.models import Version
from softassay_models.ensemble.pool import Candidate
from softassay_models.ensemble.tradeoff import choose


@dataclass(frozen=True)
class MapCell:
    """One LSSVM. `shade` runs from 0, for the worst, to 5, within 2% of the least error."""

    rmse: float
    shade: int
    chosen: bool


def error_map(version: Version) -> list[tuple[str, list[MapCell]]]:
    """Return a row for each kernel, with a cell for each penalty; nothing for a method without a grid."""
    if not (grid := version.details.get("error_map")):
        return []
    chosen = {
        (member.details["row"], penalty)
        for member in version.members
        for penalty in member.details["penalties"]
    }
    edges = np.min(grid["rmse"]) * np.array([1.02, 1.1, 1.25, 1.5, 2.0])
    return [
        (
            kernel,
            [
                MapCell(rmse, int((rmse <= edges).sum()), (row, penalty) in chosen)
                for penalty, rmse in zip(grid["penalties"], grid["rmse"][row], strict=True)
            ],
        )
        for row, kernel in enumerate(grid["kernels"])
    ]


def winning_ranges(candidates: Sequence[Candidate]) -> dict[int, tuple[float, float]]:
    """Return, by position, the least and greatest λ in hundredths with which a candidate is chosen."""
    ranges: dict[int, tuple[float, float]] = {}
    for tradeoff in (step / 100 for step in range(101)):
        winner = choose(candidates, tradeoff)
        ranges[winner] = ranges.get(winner, (tradeoff, tradeoff))[0], tradeoff
    return ranges


@dataclass(frozen=True)
class Exceedances:
    """Held-out rows whose assay was above the limit, and how the estimates and their intervals met them."""

    assays: int
    estimated: int
    cleared: int | None
    false_alarms: int


def exceedances(rows: Sequence[HeldOutRow], limit: float) -> Exceedances:
    """Count a regression's rows against its limit. `cleared` had their whole interval at or below it."""
    over = [row for row in rows if float(row.measured) > limit]
    estimated = sum(float(row.estimate) > limit for row in over)
    cleared = sum(row.upper is not None and row.upper <= limit for row in over)
    alarms = sum(float(row.estimate) > limit for row in rows) - estimated
    return Exceedances(len(over), estimated, None if rows[0].upper is None else cleared, alarms)
