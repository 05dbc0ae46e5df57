"""The report's plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from softassay.report.axes import Axis, Plot, number_axis, time_axis
from softassay.schemas.backtests import BacktestRow
from softassay_models.ensemble.tradeoff import LambdaRow
from softassay_models.sensor.fitted import Sensor

MOST_POINTS, WORST_POINTS = 600, 20
_WIDE, _HALF = 700, 340


@dataclass(frozen=True)
class PlotPoint:
    """A held-out row. `at` is its time or its number."""

    at: float
    lab: float
    estimate: float
    bounds: tuple[float, float] | None

    @property
    def kind(self) -> str:
        """Whether the interval missed the assay."""
        return "missed" if self.bounds and not self.bounds[0] <= self.lab <= self.bounds[1] else "held"


def points_of(sensor: Sensor) -> list[PlotPoint]:
    """List a regression's held-out rows; of many, an even sample and the worst."""
    lab, (value, lower, upper) = sensor.held_out.target, sensor.held_out_estimates()
    times, rows = sensor.held_out.times, np.arange(len(lab))
    if len(rows) > MOST_POINTS:
        even = np.linspace(0, len(lab) - 1, MOST_POINTS - WORST_POINTS).astype(np.intp)
        rows = np.union1d(even, np.argsort(np.abs(lab - value))[-WORST_POINTS:])
    return [
        PlotPoint(
            float(row + 1 if times is None else times[row]),
            float(lab[row]),
            float(value[row]),
            None if lower is None or upper is None else (float(lower[row]), float(upper[row])),
        )
        for row in rows
    ]


def parity(points: Sequence[PlotPoint], limit: float | None) -> Plot:
    """Plot estimates against assays, on equal axes."""
    values = _with_limit([value for each in points for value in (each.lab, each.estimate)], limit)
    plot = Plot(number_axis("Lab", values), number_axis("Held-out estimate", values), _HALF, 306)
    plot.line("ideal", (plot.x.low, plot.x.low), (plot.x.high, plot.x.high))
    if limit is not None:
        plot.level("limit", limit, "limit")
    for each in points:
        plot.dot(each.kind, each.lab, each.estimate)
    return plot


def errors_by_size(points: Sequence[PlotPoint]) -> Plot:
    """Plot errors against estimates, which shows whether they grow with the value."""
    across = number_axis("Held-out estimate", (each.estimate for each in points))
    return _errors(points, [each.estimate for each in points], across, _HALF, 306)


def errors_in_order(points: Sequence[PlotPoint], timed: bool) -> Plot:
    """Plot errors over time, which shows drift."""
    return _errors(points, [each.at for each in points], _order(points, timed), _WIDE, 180)


def trend(points: Sequence[PlotPoint], timed: bool, limit: float | None) -> Plot:
    """Plot each assay on its held-out interval."""
    values = [value for each in points for value in (each.lab, each.estimate, *(each.bounds or ()))]
    plot = Plot(
        _order(points, timed), number_axis("Lab and estimate", _with_limit(values, limit)), _WIDE, 230
    )
    for each in points:
        if each.bounds:
            plot.line("interval", (each.at, each.bounds[0]), (each.at, each.bounds[1]))
    for each in points:
        plot.dot("estimate", each.at, each.estimate)
        plot.dot(each.kind, each.at, each.lab)
    if limit is not None:
        plot.level("limit", limit, "limit")
    return plot


def replay(rows: Sequence[BacktestRow], limit: float | None) -> Plot | None:
    """Plot a backtest's assays on what would have been published; of many, an even sample."""
    points = [
        PlotPoint(
            row.end.timestamp(),
            float(row.assay),
            float(row.value),
            None if row.lower is None or row.upper is None else (row.lower, row.upper),
        )
        for row in rows[:: len(rows) // MOST_POINTS + 1]
        if row.value is not None
    ]
    return trend(points, True, limit) if points else None


def xi_curve(rows: Sequence[LambdaRow]) -> Plot:
    """Plot ξ against the ensemble's size."""
    sizes = [row.size for row in rows]
    across = number_axis("Members", [min(sizes) - 0.3, max(sizes) + 0.3], whole=True)
    plot = Plot(across, number_axis("ξ", (row.xi for row in rows)), 300, 230)
    for before, after in pairwise(rows):
        plot.line("curve", (before.size, before.xi), (after.size, after.xi))
    for row in rows:
        plot.dot("chosen" if row.selected else "held", row.size, row.xi)
    return plot


def _errors(
    points: Sequence[PlotPoint], places: Sequence[float], across: Axis, width: int, height: int
) -> Plot:
    errors = [each.lab - each.estimate for each in points]
    most = max(map(abs, errors))
    plot = Plot(across, number_axis("Lab − estimate", [-most, most]), width, height)
    plot.level("ideal", 0)
    for each, place, error in zip(points, places, errors, strict=True):
        plot.dot(each.kind, place, error)
    return plot


def _order(points: Sequence[PlotPoint], timed: bool) -> Axis:
    places = [each.at for each in points]
    return time_axis("Time (UTC)", places) if timed else number_axis("Row", places, whole=True)


def _with_limit(values: list[float], limit: float | None) -> list[float]:
    """A limit far from the data stays out of the picture, which it would squash."""
    span = max(values) - min(values)
    return (
        [*values, limit]
        if limit is not None and min(values) - span / 2 <= limit <= max(values) + span / 2
        else values
    )
