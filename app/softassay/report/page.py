"""The evidence, laid out as HTML with no script and nothing to fetch."""

import importlib.metadata
import math
from datetime import datetime
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from softassay.figures import BASELINES, METHODS, YARDSTICKS, figure, percent
from softassay.report import plots, tabulate
from softassay.report.appraisal import appraise
from softassay.report.evidence import ReportFacts, gather
from softassay.settings import Settings
from softassay.signals.durations import format_duration, moment
from softassay.store.schema import now
from softassay_models.validation.acceptance import LEAST_CORRELATION, MOST_RELATIVE_ACCURACY

MOST_LISTED_ROWS = 300


def render(settings: Settings, name: str, number: int) -> str:
    """Return a version's report. It runs in a child process."""
    evidence = gather(settings, name, number)
    version, sensor = evidence.version, evidence.sensor
    table = sensor.lambda_table()
    page = _templates().get_template("report.html")
    return page.render(
        **vars(evidence),
        **(_regression(evidence) if sensor.task == "regression" else {}),
        appraisal=appraise(version, sensor),
        validation=sensor.validation,
        tags={tag.name: (tag, each) for tag, each in zip(sensor.tags, sensor.statistics, strict=True)},
        lambda_table=table,
        winning=tabulate.winning_ranges(sensor.pool.candidates),
        xi_curve=plots.xi_curve(table),
        error_map=tabulate.error_map(version),
        listed=[
            (number, row)
            for number, row in enumerate(evidence.rows, 1)
            if sensor.task == "regression" or row.measured != row.estimate
        ],
        replay=plots.replay(evidence.replayed, version.limit) if sensor.task == "regression" else None,
        first_assay=_first_assay(evidence),
        written=now(),
    )


def _first_assay(evidence: ReportFacts) -> datetime | None:
    """Going forward, the held-out rows begin later than the training set."""
    earlier = evidence.sensor.held_out.earlier_times
    return moment(earlier[0]) if earlier is not None and len(earlier) else evidence.rows[0].time


def _regression(evidence: ReportFacts) -> dict[str, Any]:
    points, limit = plots.points_of(evidence.sensor), evidence.version.limit
    timed = evidence.sensor.held_out.times is not None
    return {
        "plotted": len(points),
        "parity": plots.parity(points, limit),
        "errors_by_size": plots.errors_by_size(points),
        "errors_in_order": plots.errors_in_order(points, timed),
        "trend": plots.trend(points, timed, limit),
        "exceedances": None if limit is None else tabulate.exceedances(evidence.rows, limit),
    }


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("softassay.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        figure=lambda value, digits=3: figure(value, digits).replace("-", "−"),
        beside=_beside,
        against=_against,
        percent=percent,
        duration=format_duration,
        count="{:,}".format,
        exact="{:.12g}".format,
        setting=lambda value: f"{value:.0f}" if 1000 <= value < 1e6 else f"{value:.3g}",
        css_text=lambda text: "".join(f"\\{ord(each):06x}" for each in text) + " ",
        minute=_minute,
    )
    environment.globals.update(
        METHODS=METHODS,
        BASELINES=BASELINES,
        YARDSTICKS=YARDSTICKS,
        MOST_RELATIVE_ACCURACY=MOST_RELATIVE_ACCURACY,
        LEAST_CORRELATION=LEAST_CORRELATION,
        MOST_LISTED_ROWS=MOST_LISTED_ROWS,
        WORST_POINTS=plots.WORST_POINTS,
        release=importlib.metadata.version("softassay"),
    )
    return environment


def _minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def _beside(value: float | None, spread: float | None) -> str:
    """Round to the second digit of `spread`, so that a steady tag's range does not vanish."""
    if value is None or not spread or not 1e-6 < spread < 1e9:
        return figure(value, 4).replace("-", "−")
    places = max(0, 1 - math.floor(math.log10(spread)))
    return f"{round(value, places) + 0.0:.{places}f}".replace("-", "−")


def _against(value: float | None, bound: float) -> str:
    """Use enough digits that a figure which just misses its bound does not read as the bound."""
    digits = next((each for each in range(3, 17) if figure(value, each) != figure(bound, each)), 3)
    return figure(value, digits).replace("-", "−")
