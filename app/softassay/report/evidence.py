"""Everything that a report states, read from the store. An imported version has no datasets."""

from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from softassay.errors import NotFoundError
from softassay.feedback.held_out import HeldOutRow, held_out_rows
from softassay.report.appraisal import acceptance_of
from softassay.schemas.backtests import Backtest, BacktestRow
from softassay.schemas.datasets import Dataset
from softassay.schemas.models import ModelSettings, Version
from softassay.schemas.pages import Paging
from softassay.settings import Settings
from softassay.store import backtests, datasets, models, versions
from softassay.store.database import database_of
from softassay_models.sensor.fitted import Sensor
from softassay_models.validation.acceptance import Acceptance

# The parts of a recipe that can differ without changing a number, where the tags are the same.
_WORDING = {"features", "unit"}


@dataclass(frozen=True)
class ReportFacts:
    """`datasets` holds the training set, then those of its sources that still exist."""

    version: Version
    sensor: Sensor
    settings: ModelSettings
    datasets: list[Dataset]
    rows: list[HeldOutRow]
    acceptance: Acceptance | None
    backtest: Backtest | None
    replayed: list[BacktestRow]


def gather(settings: Settings, name: str, number: int) -> ReportFacts:
    """Collect the evidence on a finished version."""
    with database_of(settings).read() as connection:
        version = versions.finished(connection, name, number)
        sensor, configured = versions.sensor(connection, version), models.get(connection, name).settings
        found = [datasets.get(connection, version.dataset)] if version.dataset else []
        for source in found[0].sources if found else ():
            with suppress(NotFoundError):
                found.append(datasets.get(connection, source))
        backtest = _latest_backtest(connection, version)
        replayed = backtests.rows(connection, backtest.id, str(backtest.recommended)) if backtest else []
    acceptance = acceptance_of(version, sensor)
    return ReportFacts(
        version, sensor, configured, found, held_out_rows(sensor), acceptance, backtest, replayed
    )


def _latest_backtest(connection: sa.Connection, version: Version) -> Backtest | None:
    """Return the latest backtest of the version's dataset and recipe."""
    tests = backtests.listing(connection, Paging(), version.dataset).items if version.dataset else []
    for each in tests:
        alike = each.recipe.model_dump(exclude=_WORDING) == version.recipe.model_dump(exclude=_WORDING)
        if each.status == "succeeded" and alike and each.features == version.features:
            return each
    return None
