"""Keep what the lab says about a model's versions equal to what its ledger holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from softassay.errors import ConflictError
from softassay.feedback.bias import bias_from
from softassay.feedback.cusum import lab_drift
from softassay.feedback.held_out import TrainingRows
from softassay.feedback.later_assays import track_of
from softassay.feedback.ledger import Ledger, current_version, on_line, sheet_of
from softassay.schemas.assays import Bias
from softassay.schemas.audit import Author
from softassay.schemas.models import ModelSettings, Version
from softassay.schemas.verdict import Verdict
from softassay.serving.served import Served
from softassay.signals.lines import lines_in_service
from softassay.store import assays, audit, models, versions
from softassay.store.database import Database

Biases = dict[int, dict[str, Bias]]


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


def renew(connection: sa.Connection, author: Author, name: str, biases: Biases | None = None) -> None:
    """Work out afresh the verdicts on the version in service and on those that have a bias, line by line."""
    model, found = models.get(connection, name), {}
    biases = assays.biases_of(connection, name) if biases is None else biases
    for number in {*biases, *filter(None, [model.active_version])}:
        version = versions.get(connection, name, number)
        ledger, load = (
            Ledger(connection, version),
            cache(partial(_served, connection, version, model.settings)),
        )
        for line in lines_in_service(version.lines, model.settings.lines) or [""]:
            history, before = ledger.with_status("accepted", line), biases.get(number, {}).get(line, Bias())
            bias = bias_from(history, number, before)
            if bias.value != before.value:
                moved: dict[str, Any] = {"before": before.value, "after": bias.value, **on_line(line)}
                audit.record(connection, author, "bias_moved", name, number, **moved)
            track, added = None, set(version.assays.added if version.assays else ())
            posted = [each for each in history if isinstance(each.id, int) and each.id not in added]
            if posted and (served := load()):
                learned = TrainingRows(served.on(line))
                track = track_of(served.on(line), [each for each in posted if not learned.holds(each)], bias)
            reasons = ("held_assay",) if ledger.with_status("held", line) else ()
            drift = lab_drift(history, version).drift
            found[version.job, line] = (
                Verdict(bias=bias.value, reasons=reasons, track=track, drift=drift),
                bias,
            )
    assays.set_verdicts(connection, name, found)


def _served(connection: sa.Connection, version: Version, settings: ModelSettings) -> Served | None:
    try:
        return Served(version, versions.sensor(connection, version), settings)
    except ConflictError:  # a version that cannot be loaded publishes nothing, and must not lock the ledger
        return None


def set_bias(database: Database, author: Author, served: Served, rule: Bias) -> Bias:
    """Switch a version's bias update on or off, for one line."""
    name, number = served.version.name, served.version.version
    if rule.enabled and served.version.labels:
        raise ConflictError(f"Model {name!r} gives labels, which take no bias. Retrain it instead.")
    with database.write(models.LOCK) as connection:
        audit.refuse_stale(connection, author, name)
        # It may have been deleted since the caller looked, and even made again.
        version = versions.finished(connection, name, number)
        bias = bias_from(Ledger(connection, version).with_status("accepted", served.line), number, rule)
        details = bias.model_dump(exclude={"steps"}) | on_line(served.line)
        audit.record(connection, author, "bias_set", name, number, **details)
        biases = assays.biases_of(connection, name)
        biases.setdefault(number, {})[served.line] = bias
        renew(connection, author, name, biases)
    return bias
