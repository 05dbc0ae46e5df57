"""Assays that came back from the lab, and the bias that they have put on a version."""

import sqlalchemy as sa

from softassay.errors import NotFoundError
from softassay.schemas.assays import Assay, Bias
from softassay.schemas.models import Version
from softassay.store.live_schema import assays, biases
from softassay.store.schema import versions

LOCK = "assays"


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
        raise NotFoundError(f"Model {model!r} has no assay {number}.", "no_assay", model=model)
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
