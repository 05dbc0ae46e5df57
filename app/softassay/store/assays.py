"""The stored part of each model's ledger, and the biases and verdicts that follow from it.

Every change holds `models.LOCK`, so that none can cross a promotion or a deletion.
"""

from collections.abc import Mapping

import sqlalchemy as sa

from softassay.errors import NotFoundError
from softassay.schemas.assays import AssayId, Bias, Exclusion, LedgerEntry
from softassay.schemas.models import Version
from softassay.schemas.verdict import Verdict
from softassay.store import live_schema
from softassay.store.live_schema import assays, biases, exclusions
from softassay.store.schema import versions


def add(connection: sa.Connection, model: str, entry: LedgerEntry) -> LedgerEntry:
    """Store a posted assay, and return it with its id."""
    record = entry.model_dump(mode="json", exclude={"id"})
    number = connection.scalar(assays.insert().values(model=model, record=record).returning(assays.c.id))
    return entry.model_copy(update={"id": number})


def amend(connection: sa.Connection, model: str, entry: LedgerEntry) -> None:
    """Store an assay in place of the one with its id."""
    record = entry.model_dump(mode="json")
    if not connection.execute(assays.update().where(_is(model, entry.id)).values(record=record)).rowcount:
        connection.execute(assays.insert().values(model=model, record=record))


def every(connection: sa.Connection, model: str) -> list[LedgerEntry]:
    """Return a model's stored assays in the order in which they were sampled."""
    rows = connection.execute(assays.select().where(assays.c.model == model).order_by(assays.c.id))
    entries = (LedgerEntry.model_validate({"id": row.id, **row.record}) for row in rows)
    return sorted(entries, key=lambda each: each.period[1])


def delete(connection: sa.Connection, model: str, assay: AssayId) -> None:
    """Remove a stored assay."""
    connection.execute(assays.delete().where(_is(model, assay)))


def _is(model: str, assay: AssayId) -> sa.ColumnElement[bool]:
    column = assays.c.id if isinstance(assay, int) else assays.c.record["id"].as_string()
    return (assays.c.model == model) & (column == assay)


def excluded_periods(connection: sa.Connection, model: str) -> list[Exclusion]:
    """Return a model's excluded periods, the earliest first."""
    query = exclusions.select().where(exclusions.c.model == model).order_by(*exclusions.c["start", "id"])
    return [Exclusion.model_validate(row) for row in connection.execute(query)]


def exclude(connection: sa.Connection, model: str, period: Exclusion) -> Exclusion:
    """Store an excluded period, and return it with its id."""
    insert = exclusions.insert().values(model=model, **period.model_dump(exclude={"id"}))
    return Exclusion.model_validate(connection.execute(insert.returning(exclusions)).one())


def lift(connection: sa.Connection, model: str, number: int) -> Exclusion:
    """Remove an excluded period, and return it."""
    query = exclusions.delete().where(exclusions.c.model == model, exclusions.c.id == number)
    if (row := connection.execute(query.returning(exclusions)).first()) is None:
        raise NotFoundError(f"Model {model!r} has no excluded period {number}.", "no_exclusion", model=model)
    return Exclusion.model_validate(row)


def verdicts(connection: sa.Connection) -> dict[str, Verdict]:
    """Return every verdict by the id of its version."""
    return {row.version: Verdict(**row.record) for row in connection.execute(live_schema.verdicts.select())}


def verdict_of(connection: sa.Connection, version: Version) -> Verdict:
    """Return one version's verdict."""
    table = live_schema.verdicts
    return Verdict(**connection.scalar(sa.select(table.c.record).where(table.c.version == version.job)) or {})


def set_verdicts(connection: sa.Connection, model: str, by_version: Mapping[str, Verdict]) -> None:
    """Replace the verdicts of a model's versions."""
    table, own = live_schema.verdicts, sa.select(versions.c.id).where(versions.c.model == model)
    connection.execute(table.delete().where(table.c.version.in_(own)))
    for version_id, verdict in by_version.items():
        connection.execute(table.insert().values(version=version_id, record=verdict.model_dump(mode="json")))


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
