"""Enter a lab result into the ledger, beside what the sensor said while it was sampled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from softassay.errors import Fix, InvalidInputError
from softassay.feedback import inputs, slips
from softassay.feedback.comparison import against_estimate, against_log, scored
from softassay.feedback.ledger import Ledger, on_line, sample_of, truth
from softassay.feedback.long_means import narrowed
from softassay.feedback.verdicts import changing
from softassay.schemas.assays import AssayId, LedgerEntry
from softassay.schemas.audit import Author
from softassay.schemas.models import Version
from softassay.serving.live.publications import LONGEST_STANDING
from softassay.serving.live.sources import ReadingSource
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.settings import Settings
from softassay.signals.durations import moment
from softassay.signals.values import Value
from softassay.store import assays, audit, estimates, schema
from softassay.store.database import Database, database_of
from softassay.tables.cells.results import read_result
from softassay.wording import listed, quoted

# Long-term samplers collect for four to six weeks.
LONGEST_SAMPLING = 45 * 86400.0
_NO_READINGS = (
    "No readings cover this period, so no fit can use it yet. Send it again with a log of those days."
)
_TOO_LONG = "The means that came with it were not used: over so many days they hide the peaks that count."
_REPLAYED = "Too little was published in this period, so the estimate was made now from its inputs."


@dataclass(frozen=True)
class LabReport:
    """An assay as the lab reports it. Without `inputs`, the tags' means come from `log` or the feed."""

    start: float
    end: float
    value: float | str
    inputs: Mapping[str, Value] | None = None
    confirmed: bool = False
    log: str | None = None
    clock: str | None = None


def add(database: Database, author: Author, served: Served, report: LabReport) -> tuple[LedgerEntry, bool]:
    """Compare and store an assay. One that is sent again is stored once; then the second result is False."""
    with inputs.readings_for(database, served, report.log, report.clock) as source:
        entry = described(database, source, served, report)
    with changing(database, author, served.version.name) as (connection, ledger):
        twins = [ledger.entry(each) for each in ledger.items if sample_of(each) == sample_of(entry)]
        if same := next((each for each in twins if entry.value in (each.value, each.corrected_from)), None):
            return ledger.shown(completed(connection, author, ledger, same, entry)), False
        if twins:
            entry.notes.append(
                f"Assay {twins[0].id} has the same period, so this one counts as its replicate. If it is a "
                "correction, correct that one and delete this one."
            )
        entry = checked(entry, known_results(ledger, served), report.confirmed)
        return ledger.shown(store_new(connection, author, ledger, entry)), True


def add_apart(
    settings: Settings, author: Author, name: str, number: int, line: str, report: LabReport
) -> tuple[LedgerEntry, bool]:
    """Do the same in a child process, where going through days of readings holds no poll up."""
    database = database_of(settings)
    return add(database, author, Sensors(database).load(name, number).on(line, live=True), report)


def store_new(connection: sa.Connection, author: Author, ledger: Ledger, entry: LedgerEntry) -> LedgerEntry:
    """Store an assay that the ledger does not have."""
    name, action = ledger.version.name, "assay_held" if entry.status == "held" else "assay_added"
    entry = assays.add(connection, name, entry)
    result = entry.reported or entry.value
    audit.record(connection, author, action, name, assay=entry.id, value=result, **on_line(entry.line))
    return entry


def completed(
    connection: sa.Connection, author: Author, ledger: Ledger, stored: LedgerEntry, again: LedgerEntry
) -> LedgerEntry:
    """Give a posted assay that had no inputs those that it has been sent again with."""
    if stored.sheet or stored.inputs or not again.inputs:
        return stored
    kept = stored.model_dump(include={"id", "value", "reported", "status", "reason", "corrected_from"})
    entry = scored(ledger.version, again.model_copy(update=kept | {"received": stored.received}))
    assays.amend(connection, ledger.version.name, entry)
    audit.record(connection, author, "assay_inputs_given", ledger.version.name, assay=entry.id)
    return entry


def known_results(ledger: Ledger, served: Served | None = None, but: AssayId | None = None) -> list[float]:
    """Return the accepted numbers. An imported version has those that it was trained on."""
    if ledger.version.labels and ledger.version.limit is None:
        return []
    values = [each.value for each in ledger.items if each.id != but and ledger.status_of(each) == "accepted"]
    if served and not ledger.sheet and not served.version.labels:
        values += [*served.sensor.held_out.earlier, *served.sensor.held_out.target]
    return [float(value) for value in values if not isinstance(value, str)]


def checked(entry: LedgerEntry, known: list[float], confirmed: bool) -> LedgerEntry:
    """Refuse an impossible result, and return an unlikely one as held."""
    doubt = None
    if not confirmed and not isinstance(entry.value, str):
        slips.refuse_impossible(entry.value, known)
        doubt = slips.why_unlikely(entry, known)
    if doubt:
        doubt += " It changes nothing until it is confirmed; the estimates are uncertain until then."
    return entry.model_copy(update={"status": "held" if doubt else "accepted", "reason": doubt})


def read_value(version: Version, given: float | str) -> dict[str, Any]:
    """Return the `value` of a result, and how it was `reported` if it is only a bound."""
    if version.labels and version.limit is None:
        if (label := truth(version, given.strip() if isinstance(given, str) else given)) is None:
            cause = f"The result {quoted(str(given))} is none of the model's labels."
            raise InvalidInputError(
                cause,
                "bad_result",
                Fix("value", say=f"Give {{}} as one of {listed(map(str, version.labels))}."),
            )
        return {"value": label, "reported": None}
    value, bound, limit = read_result(given, version.censored)
    return {"value": value, "reported": bound and f"{bound}{limit:.12g}"}


def described(database: Database, source: ReadingSource, served: Served, report: LabReport) -> LedgerEntry:
    """Read a result, take its inputs, and hold it against the estimate for the same hours."""
    version, start, end = served.version, report.start, report.end
    if not 0 <= end - start <= LONGEST_SAMPLING:
        raise InvalidInputError(
            "Sampling must end after it starts, by at most 45 days.",
            "bad_time",
            Fix("end", say="Correct {}."),
        )
    window = version.window.length if version.window else None
    if start == end and window:
        start -= window
    entry = LedgerEntry(
        line=served.line,
        start=moment(start),
        end=moment(end),
        received=schema.now(),
        quantity=version.quantity,
        **read_value(version, report.value),
    )
    is_long, notes = inputs.is_long(served.window, entry), []
    if report.inputs is None or is_long:
        entry = inputs.with_readings(entry, source, served)
        notes += [] if report.inputs is None else [_TOO_LONG]
    else:
        entry = inputs.with_cells(entry, inputs.as_sent(served, report.inputs))

    detail = end - start <= 86400
    with database.read() as connection:
        logged = estimates.entries(
            connection, version.name, start - LONGEST_STANDING, end, detail, served.line
        )
    parts = inputs.parts_for(served, entry.cells)
    published, estimate = against_log(logged, min(start, end - 1), end, window, parts)
    if estimate and is_long:
        estimate = estimate.model_copy(
            update=narrowed(served, estimate.value, estimate.lower, estimate.upper)
        )
    notes += [] if entry.inputs else [_NO_READINGS]
    if estimate is None and entry.inputs:
        estimate = against_estimate(inputs.estimate_from(served, entry.cells, end))
        notes.append(_REPLAYED)
    found = {"published": published, "estimate": estimate, "notes": notes}
    return scored(version, entry.model_copy(update=found))
