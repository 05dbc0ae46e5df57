"""Everything that a report states, read from the store. An imported version has no datasets."""

from contextlib import suppress
from dataclasses import dataclass

from softassay.errors import NotFoundError
from softassay.feedback.held_out import HeldOutRow, held_out_rows
from softassay.schemas.datasets import Dataset
from softassay.schemas.models import ModelSettings, Version
from softassay.settings import Settings
from softassay.store import datasets, models, versions
from softassay.store.database import database_of
from softassay_models.sensor.fitted import Sensor
from softassay_models.validation.acceptance import Acceptance, assess_acceptance


@dataclass(frozen=True)
class ReportFacts:
    """`datasets` holds the training set, then those of its sources that still exist."""

    version: Version
    sensor: Sensor
    settings: ModelSettings
    datasets: list[Dataset]
    rows: list[HeldOutRow]
    acceptance: Acceptance | None


def gather(settings: Settings, name: str, number: int) -> ReportFacts:
    """Collect the evidence on a finished version."""
    with database_of(settings).read() as connection:
        version = versions.finished(connection, name, number)
        sensor, configured = versions.sensor(connection, version), models.get(connection, name).settings
        found = [datasets.get(connection, version.dataset)] if version.dataset else []
        for source in found[0].sources if found else ():
            with suppress(NotFoundError):
                found.append(datasets.get(connection, source))
    acceptance = None
    if sensor.task == "regression":
        acceptance = assess_acceptance(
            sensor.held_out.target, sensor.held_out_estimates().value, version.limit
        )
    return ReportFacts(version, sensor, configured, found, held_out_rows(sensor), acceptance)
