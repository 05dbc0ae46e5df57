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
from softassay.store.live_schema import assays, exclusions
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


def verdicts(connection: sa.Connection) -> dict[tuple[str, str], Verdict]:
    """Return every verdict by the id of its version, and its line."""
    rows = connection.execute(sa.select(*live_schema.verdicts.c["version", "line", "record"]))
    return {(row.version, row.line): Verdict(**row.record) for row in rows}


def verdicts_of(connection: sa.Connection, version: Version) -> dict[str, Verdict]:
    """Return one version's verdicts by line."""
    table = live_schema.verdicts
    rows = connection.execute(sa.select(*table.c["line", "record"]).where(table.c.version == version.job))
    return {row.line: Verdict(**row.record) for row in rows}


def biases_of(connection: sa.Connection, model: str) -> dict[int, dict[str, Bias]]:
    """Return the bias updates that are switched on, by the number of their version and by line."""
    table, found = live_schema.verdicts, dict[int, dict[str, Bias]]()
    query = sa.select(*table.c["line", "bias"], versions.c.number).join(versions)
    for row in connection.execute(query.where(versions.c.model == model)):
        if row.bias["enabled"]:
            found.setdefault(row.number, {})[row.line] = Bias(**row.bias)
    return found


def set_verdicts(
    connection: sa.Connection, model: str, found: Mapping[tuple[str, str], tuple[Verdict, Bias]]
) -> None:
    """Replace all of a model's verdicts and biases, which come by the id of their version, and line."""
    table, own = live_schema.verdicts, sa.select(versions.c.id).where(versions.c.model == model)
    connection.execute(table.delete().where(table.c.version.in_(own)))
    for (version_id, line), (verdict, bias) in found.items():
        records = {"record": verdict.model_dump(mode="json"), "bias": bias.model_dump()}
        connection.execute(table.insert().values(version=version_id, line=line, **records))
