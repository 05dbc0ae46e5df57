"""Assays that came back from the lab, and the bias that they have put on a version."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from softassay.errors import NotFoundError
from softassay.store.live_schema import assays, biases
from softassay.store.records import Version
from softassay.store.schema import versions
from softassay_models.samples import Label

LOCK = "assays"


class Published(BaseModel, frozen=True):
    """What a sensor published while an assay was sampled."""

    value: float | Label = Field(description="The time-weighted mean, or the label published for longest.")
    lower: float | None
    upper: float | None
    versions: list[int]
    coverage: float = Field(description="The share of the assay's window in which there was a value.")
    good: float = Field(description="The share of the assay's window in which the quality was `good`.")


class Comparison(BaseModel, frozen=True):
    """The estimate that an assay is held against."""

    basis: Literal["published_at_end", "published_mean", "replayed"] = Field(
        description="For a model of window means, what it published as sampling ended covers the same hours "
        "as the assay. If too little was published, the estimate is replayed from the stored readings."
    )
    version: int | None = Field(description="Null if several versions served during the window.")
    value: float | Label
    lower: float | None
    upper: float | None
    bias: float
    good: bool


class Assay(BaseModel, frozen=True):
    """A lab result beside the sensor's estimate for the same hours."""

    id: int = 0
    start: datetime
    end: datetime
    value: int | float | str
    received: datetime
    published: Published | None
    estimate: Comparison | None
    residual: float | None = Field(None, description="The assay minus the estimate.")
    covered: bool | None = Field(
        None, description="Whether the interval held the assay, or the label was right."
    )
    inputs: dict[str, float | str | None] | None = Field(description="The tags' means over the window.")
    inputs_version: int | None = Field(
        None, description="The version whose window took `inputs` from the readings. Null if they were sent."
    )
    notes: list[str] = []


class BiasStep(BaseModel, frozen=True):
    """One sampling period's part in a bias."""

    assays: list[int] = Field(description="Replicates of one period make one step.")
    error: float = Field(description="The assay minus the estimate without any bias.")
    bias: float


class Bias(BaseModel, frozen=True):
    """An offset on one version's estimates."""

    enabled: bool = False
    gain: float = 0.3
    bound: float = 0.0
    value: float = 0.0
    steps: list[BiasStep] = []


def add(connection: sa.Connection, model: str, assay: Assay) -> Assay:
    """Store an assay, and return it with its id."""
    record = assay.model_dump(mode="json", exclude={"id"})
    number = connection.scalar(assays.insert().values(model=model, record=record).returning(assays.c.id))
    return assay.model_copy(update={"id": number})


def every(connection: sa.Connection, model: str) -> list[Assay]:
    """Return a model's assays in the order in which they were sampled."""
    rows = connection.execute(assays.select().where(assays.c.model == model))
    return sorted((Assay(id=row.id, **row.record) for row in rows), key=lambda each: (each.end, each.id))


def delete(connection: sa.Connection, model: str, number: int) -> Assay:
    """Remove an assay, and return it."""
    query = assays.delete().where(assays.c.model == model, assays.c.id == number)
    record = connection.scalar(query.returning(assays.c.record))
    if record is None:
        raise NotFoundError(f"Model {model!r} has no assay {number}. GET /models/{model}/assays lists them.")
    return Assay(id=number, **record)


def bias_values(connection: sa.Connection) -> dict[str, float]:
    """Return every bias by the id of its version."""
    return {row.version: row.record["value"] for row in connection.execute(biases.select())}


def biases_of(connection: sa.Connection, model: str) -> dict[tuple[str, int], Bias]:
    """Return a model's biases by the id and the number of their version."""
    query = sa.select(biases, versions.c.number).join(versions).where(versions.c.model == model)
    return {(row.version, row.number): Bias(**row.record) for row in connection.execute(query)}


def bias_of(connection: sa.Connection, version: Version) -> Bias:
    """Return a version's bias, which is off until someone sets it."""
    return biases_of(connection, version.name).get((version.job, version.version), Bias())


def set_bias(connection: sa.Connection, version_id: str, bias: Bias | None) -> None:
    """Replace or remove a version's bias."""
    connection.execute(biases.delete().where(biases.c.version == version_id))
    if bias is not None:
        connection.execute(biases.insert().values(version=version_id, record=bias.model_dump()))
