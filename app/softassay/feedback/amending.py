"""Change what the ledger holds: correct, confirm, exclude and delete, each on the audit trail."""

from typing import Any, Literal

import sqlalchemy as sa

from softassay.errors import ConflictError, Fix, InvalidInputError
from softassay.feedback.comparison import scored
from softassay.feedback.entering import checked, known_results, read_value
from softassay.feedback.ledger import Ledger, on_line
from softassay.feedback.verdicts import changing
from softassay.schemas.assays import AssayId, Exclusion, LedgerEntry
from softassay.schemas.audit import Author
from softassay.serving.sensors import line_in
from softassay.store import assays, audit
from softassay.store.database import Database


def amend(
    database: Database,
    author: Author,
    name: str,
    assay: AssayId,
    value: float | str | None,
    status: Literal["accepted", "excluded"] | None,
    confirmed: bool,
) -> LedgerEntry:
    """Correct an assay's result, change its status, or both. Accepting a held assay confirms it."""
    if status == "excluded" and not (author.reason or "").strip():
        raise InvalidInputError("An exclusion must say why.", "reason_needed", Fix("reason"))
    with changing(database, author, name) as (connection, ledger):
        entry = ledger.find(assay)
        if value is not None:
            known = known_results(ledger, but=assay)
            entry = correct(
                connection, author, ledger, entry, value, known, confirmed or status == "accepted"
            )
        if status not in (None, entry.status):
            restoring = "assay_confirmed" if entry.status == "held" else "assay_restored"
            action, reason = ("assay_excluded", author.reason) if status == "excluded" else (restoring, None)
            entry = entry.model_copy(update={"status": status, "reason": reason})
            assays.amend(connection, name, entry)
            audit.record(connection, author, action, name, assay=assay, value=entry.reported or entry.value)
        return ledger.shown(entry)


def correct(
    connection: sa.Connection,
    author: Author,
    ledger: Ledger,
    entry: LedgerEntry,
    value: float | str,
    known: list[float],
    confirmed: bool,
) -> LedgerEntry:
    """Store another result for an assay. A correction can be a slip too; an excluded assay stays excluded."""
    version, result = ledger.version, read_value(ledger.version, value)
    if result == {"value": entry.value, "reported": entry.reported}:
        return entry
    first = entry.value if entry.corrected_from is None else entry.corrected_from
    new = checked(
        scored(version, entry.model_copy(update=result | {"corrected_from": first})), known, confirmed
    )
    if entry.status == "excluded":
        new = new.model_copy(update={"status": entry.status, "reason": entry.reason})
    assays.amend(connection, version.name, new)
    change: dict[str, Any] = {"before": entry.reported or entry.value, "after": new.reported or new.value}
    audit.record(
        connection, author, "assay_corrected", version.name, assay=entry.id, status=new.status, **change
    )
    return new


def remove(database: Database, author: Author, name: str, assay: AssayId) -> None:
    """Delete a posted assay, which also takes back its part in any bias."""
    with changing(database, author, name) as (connection, ledger):
        entry = ledger.find(assay)
        if entry.sheet:
            raise ConflictError(
                f"Assay {assay} is a row of a dataset, and so cannot be deleted.",
                "in_first_sheet",
                Fix("status", "excluded", say="Exclude it with {} and a reason."),
            )
        assays.delete(connection, name, assay)
        details = entry.model_dump(mode="json", include={"start", "end", "value"}) | on_line(entry.line)
        audit.record(connection, author, "assay_deleted", name, assay=assay, **details)


def exclude_period(database: Database, author: Author, name: str, period: Exclusion) -> Exclusion:
    """Leave out every assay whose sampling overlaps a period, also those that are entered later."""
    with changing(database, author, name) as (connection, _):
        line = period.line and line_in(connection, name, period.line)
        period = assays.exclude(connection, name, period.model_copy(update={"line": line}))
        details = period.model_dump(mode="json", include={"start", "end"}) | on_line(line)
        audit.record(connection, author, "period_excluded", name, period=period.id, **details)
    return period


def restore_period(database: Database, author: Author, name: str, number: int) -> None:
    """Let the assays of an excluded period count again."""
    with changing(database, author, name) as (connection, _):
        details = assays.lift(connection, name, number).model_dump(mode="json", include={"start", "end"})
        audit.record(connection, author, "period_restored", name, period=number, **details)
