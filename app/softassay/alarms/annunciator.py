"""Keep the stored alarms in step with the live estimates. Every API process does, and each fires once."""

import threading
from collections.abc import Collection, Iterable, Iterator
from typing import get_args

from softassay.alarms import rules
from softassay.schemas.alarms import Acknowledgement, AlarmEvent, AlarmKind
from softassay.schemas.audit import Author
from softassay.serving.live import Live
from softassay.serving.live.publish import Answer
from softassay.signals.lines import sensor_key
from softassay.store import events, webhook
from softassay.store.database import Database
from softassay.store.events import Alarm, Lasting
from softassay.store.schema import now

_KINDS: tuple[AlarmKind, ...] = get_args(AlarmKind)


class Annunciator:
    """The store holds all state, so a process that is killed loses none."""

    def __init__(self, database: Database, live: Live) -> None:
        self._database, self._live = database, live
        self._checking = threading.Lock()

    def check(self, also: Collection[str] = ()) -> None:
        """Store what the latest estimates change. The models in `also` are estimated afresh in any case.

        A process may lag another by a moment, and must not undo what that one has just decided. So it reads
        the alarms first, then catches up with the store and estimates, and writes only if the alarms are
        still as it read them.
        """
        with self._checking:
            with self._database.read() as connection:
                before = events.lasting(connection)
            suggested = self._changes(before.alarms, list(self._live.answers.values()))
            if not (names := {*also, *(alarm.model for _, alarm in suggested)}):
                return
            concerned = [alarm for alarm in before.alarms if alarm.model in names]
            if changes := list(self._changes(concerned, self._live.afresh(names))):
                self._store(before, changes)

    def _changes(
        self, alarms: Iterable[Alarm], answers: Iterable[Answer]
    ) -> Iterator[tuple[Alarm | None, Alarm]]:
        """Yield each alarm that changes, as it was and as it is."""
        lasting, time = {(each.model, each.line, each.kind): each for each in alarms}, now()
        for sight in map(_sight, answers):
            for kind in _KINDS:
                old = lasting.pop((sight.estimate.model, sight.line, kind), None)
                if (new := rules.advance(kind, old, sight, time)) and new != old:
                    yield old, new
        sensors = self._live.sensors
        for old in lasting.values():
            # A sensor that is in service but has no estimate yet, as after a start, keeps its alarms.
            is_gone = (
                sensor_key(old.model, old.line) not in sensors.active and old.model not in sensors.unloadable
            )
            if is_gone and (new := rules.ended(old, time, "out_of_service")):
                yield old, new

    def _store(self, before: Lasting, changes: Iterable[tuple[Alarm | None, Alarm]]) -> None:
        with self._database.write(events.LOCK) as connection:
            if events.lasting(connection) != before:
                return
            for old, new in changes:
                if (event := events.save(connection, new)) and (new.end or not (old and old.raised)):
                    webhook.queue(connection, "alarm.ended" if new.end else "alarm.raised", event)


def acknowledge(database: Database, author: Author, model: str, number: int) -> AlarmEvent:
    """Note who has seen an alarm. The first acknowledgement stands."""
    with database.write(events.LOCK) as connection:
        event = events.get(connection, model, number)
        if event.acknowledged is None:
            seen = Acknowledgement(time=now(), by=author.actor, note=author.reason)
            event = events.acknowledge(connection, event, seen)
            webhook.queue(connection, "alarm.acknowledged", event)
        return event


def _sight(answer: Answer) -> rules.Sight:
    served = answer.watch.served
    labels = served.sensor.labels
    is_silent = any(each.code == "no_readings" for each in answer.estimate.reasons)
    return rules.Sight(
        served.line,
        answer.estimate,
        answer.verdict,
        served.settings.alarms,
        str(labels[-1]) if labels else None,
        has_readings=not is_silent or answer.newest > served.version.created.timestamp(),
    )
