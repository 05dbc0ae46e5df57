"""Keep what the lab says about a model's versions equal to what its ledger holds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from softassay.errors import ConflictError
from softassay.feedback.bias import bias_from
from softassay.feedback.cusum import lab_drift
from softassay.feedback.held_out import TrainingRows
from softassay.feedback.later_assays import track_of
from softassay.feedback.ledger import Ledger, current_version, sheet_of
from softassay.schemas.assays import Bias, LedgerEntry
from softassay.schemas.audit import Author
from softassay.schemas.models import Version
from softassay.schemas.verdict import Verdict
from softassay.serving.served import Served
from softassay.store import assays, audit, models, versions
from softassay.store.database import Database
from softassay_models.sensor.runtime import Track


@contextmanager
def changing(database: Database, author: Author, name: str) -> Iterator[tuple[sa.Connection, Ledger]]:
    """Yield a transaction for a change to a model's ledger. All that follows from it commits with it."""
    with database.read() as connection:
        version = current_version(connection, name)
    sheet = sheet_of(database, version)
    with database.write(models.LOCK) as connection:
        models.get(connection, name)
        audit.refuse_stale(connection, author, name)
        yield connection, Ledger(connection, version, sheet)
        renew(connection, author, name)
        models.note_change(connection, name)


def renew(connection: sa.Connection, author: Author, name: str) -> None:
    """Work out afresh the verdicts on the version in service and on those that have a bias."""
    biases = {number: bias for (_, number), bias in assays.biases_of(connection, name).items()}
    if active := models.get(connection, name).active_version:
        biases.setdefault(active, Bias())
    found = {}
    for number, before in biases.items():
        version = versions.get(connection, name, number)
        ledger = Ledger(connection, version)
        history = ledger.with_status("accepted")
        bias = bias_from(history, number, before)
        assays.set_bias(connection, version.job, bias if bias.enabled else None)
        if bias.value != before.value:
            audit.record(
                connection, author, "bias_moved", name, number, before=before.value, after=bias.value
            )
        found[version.job] = Verdict(
            bias=bias.value,
            reasons=("held_assay",) if ledger.with_status("held") else (),
            track=_track(connection, version, history, bias),
            drift=lab_drift(history, version).drift,
        )
    assays.set_verdicts(connection, name, found)


def _track(
    connection: sa.Connection, version: Version, history: Sequence[LedgerEntry], bias: Bias
) -> Track | None:
    added = set(version.assays.added if version.assays else ())
    if not (posted := [each for each in history if isinstance(each.id, int) and each.id not in added]):
        return None
    try:
        sensor = versions.sensor(connection, version)
    except ConflictError:  # a version that cannot be loaded publishes nothing, and must not lock the ledger
        return None
    served, learned = (
        Served(version, sensor, models.get(connection, version.name).settings),
        TrainingRows(version, sensor),
    )
    return track_of(served, [each for each in posted if not learned.holds(each)], bias)


def set_bias(database: Database, author: Author, version: Version, rule: Bias) -> Bias:
    """Switch a version's bias update on or off."""
    if rule.enabled and version.labels:
        raise ConflictError(f"Model {version.name!r} gives labels, which take no bias. Retrain it instead.")
    with database.write(models.LOCK) as connection:
        audit.refuse_stale(connection, author, version.name)
        # It may have been deleted since the caller looked, and even made again.
        version = versions.finished(connection, version.name, version.version)
        bias = bias_from(Ledger(connection, version).with_status("accepted"), version.version, rule)
        assays.set_bias(connection, version.job, bias if bias.enabled else None)
        details = bias.model_dump(exclude={"steps"})
        audit.record(connection, author, "bias_set", version.name, version.version, **details)
        renew(connection, author, version.name)
    return bias
